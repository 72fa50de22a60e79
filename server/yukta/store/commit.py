"""The changes that will be committed together, and those who wait for them."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from yukta.eventloop.waiters import wake
from yukta.run.record import Run
from yukta.store.interface import LOG_KIND, ROW_BYTES, Batch, DocumentRow, JournalRow, SizeChange
from yukta.store.marks import mark_rows
from yukta.store.records import to_row

DOCUMENTS = ""
"""Stands where a run's id would, for the part of a batch that belongs to no run."""


class Commit:
    """A handle on one batch. Many runs keep theirs for long, so it holds none of the batch's data."""

    __slots__ = ("callbacks", "charges", "clients", "done", "rejected", "waiters")

    def __init__(self, done: bool = False) -> None:
        self.done = done
        self.rejected: set[str] = set()
        self.charges: dict[str, int] = {}
        """Its bytes by session, until it is done."""
        self.callbacks: list[Callable[[], object]] = []
        self.waiters: list[asyncio.Future[None]] = []
        self.clients: list[asyncio.Future[None]] = []

    def then(self, callback: Callable[[], object]) -> None:
        if self.done:
            callback()
        else:
            self.callbacks.append(callback)

    async def wait(self) -> None:
        """However long the database takes. Cancelling the wait does not cancel the commit."""
        if not self.done:
            waiter = asyncio.get_running_loop().create_future()
            self.waiters.append(waiter)
            await waiter

    def release_runs(self, most: int) -> bool:
        """The others are left to `announce`. False if none was waiting."""
        self.done, first, self.waiters = True, self.waiters[:most], self.waiters[most:]
        awaited = bool(first)
        wake(first)
        return awaited

    def announce(self) -> None:
        wake(self.waiters)
        for callback in self.callbacks:
            callback()
        self.callbacks.clear()
        wake(self.clients)


@dataclass(slots=True)
class _Entries:
    encoded: list[bytes]
    kinds: int
    last_sequence: int
    session_id: str


class Changes:
    """A batch that is still growing. A run that changes several times is written once, as it is at the end."""

    def __init__(self) -> None:
        self.commit = Commit()
        self.count = 0
        self.size_bytes = 0
        self.oldest_reader = 0
        self.uncounted: dict[str, int] = {}
        """Bytes by session that are too few to have been charged yet."""
        self.documents: dict[tuple[str, str], bytes | None] = {}
        self.deleted_runs: list[str] = []
        self.deleted_journal: list[tuple[str, int]] = []
        self.freed: list[SizeChange] = []
        self._runs: dict[str, tuple[Run, bytes | None]] = {}
        self._journal: dict[tuple[str, bool], _Entries] = {}

    def save_run(self, run: Run, payload: bytes | None) -> None:
        # Kept in the order of the last change, so that a slot is still freed before it is taken if the batch is split.
        earlier = self._runs.pop(run.id, None)
        self._runs[run.id] = earlier or (run, payload)

    def replace_payload(self, run: Run, payload: bytes, old_bytes: int) -> None:
        if self._runs.pop(run.id, (run, None))[1] is None:  # The old one is in an earlier batch, and has been counted.
            self.freed.append((run.session_id, run.id, 0, -ROW_BYTES - old_bytes))
        self._runs[run.id] = run, payload

    def append(self, run_id: str, sequence: int, kind: int, entry: bytes, session_id: str) -> None:
        if (entries := self._journal.get(name := (run_id, kind == LOG_KIND))) is None:
            self._journal[name] = _Entries([entry], kind, sequence, session_id)
        else:
            entries.encoded.append(entry)
            entries.kinds |= kind
            entries.last_sequence = sequence

    def to_batch(self, now_ms: int) -> tuple[Batch, list[SizeChange]]:
        """Also gives what the batch does to the sessions' stored bytes."""
        batch = Batch([], [], [], self.deleted_runs, self.deleted_journal, self.oldest_reader, [])
        sizes: list[SizeChange] = []
        for (run_id, _), entries in self._journal.items():
            json = b"[%b]" % b",".join(entries.encoded)
            batch.journal.append(JournalRow(run_id, entries.last_sequence, entries.kinds, now_ms, json))
            sizes.append((entries.session_id, run_id, entries.last_sequence, ROW_BYTES + len(json)))
        for run, payload in self._runs.values():
            batch.runs.append((row := to_row(run), payload))
            if payload is not None:
                sizes.append((run.session_id, run.id, 0, ROW_BYTES + len(payload)))
                if run.labels or run.concurrency_key is not None:
                    batch.marks += mark_rows(run)
            if run.ended_at_ms is not None:
                sizes.append((run.session_id, run.id, 0, len(row.detail)))
        for (kind, key), body in self.documents.items():
            batch.documents.append(DocumentRow(kind, key, body))
        return batch, sizes + self.freed


def split_by_run(batch: Batch) -> dict[str, Batch]:
    parts: defaultdict[str, Batch] = defaultdict(Batch)
    parts[DOCUMENTS] = Batch([], [], batch.documents, batch.deleted_runs, batch.deleted_journal, batch.oldest_reader)
    for run in batch.runs:
        parts[run[0].id].runs.append(run)
    for row in batch.journal:
        parts[row.run_id].journal.append(row)
    for mark in batch.marks:
        parts[mark.run_id].marks.append(mark)
    return parts
