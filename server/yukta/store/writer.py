"""Group commit: one task writes whatever arrived during the last commit, with no timer."""

import asyncio
import logging
from collections import Counter, deque
from collections.abc import Callable, Iterable
from functools import partial
from typing import Protocol

from yukta.contracts.errors import Refused
from yukta.contracts.statuses import RefusalReason
from yukta.eventloop.waiters import wake
from yukta.run.record import Run
from yukta.sharing.resource import Resource
from yukta.store.commit import DOCUMENTS, Changes, Commit, split_by_run
from yukta.store.interface import ROW_BYTES, Batch, RecordRejected, SizeChange, Store, StoreUnavailable
from yukta.store.records import to_row
from yukta.store.retry import retry_until_available

log = logging.getLogger(__name__)

STALL_S = 5.0
"""How long a client waits for a commit."""
_BATCH_BYTES = 2 * 2**20
_UNCOUNTED_BYTES = 2**14
_GATHER_TURNS = 4
_STEP_S = 0.0001
"""About what a run takes from one commit to its next change."""
_FEWEST_FIRST = 4


class WriterObserver(Protocol):
    def committed(self, duration_s: float, sizes: list[SizeChange]) -> None:
        """Called before anyone who waits for that commit is woken."""

    def rejected(self, run_id: str, cause: str) -> None:
        """Called before anyone who waits for that commit is woken."""


class Writer:
    """Changes are committed in the order in which they were made, and none is given up while the epoch holds."""

    def __init__(
        self, store: Store, epoch: int, now_ms: Callable[[], int], observer: WriterObserver, backlog: Resource
    ) -> None:
        self.latest = Commit(done=True)
        """Covers every change so far."""
        self.stalled = False
        """A commit has been out for STALL_S, or the writer has stopped."""
        self.ended_runs: Counter[str] = Counter()
        """By session. Retention looks here for work, and takes out the sessions that it visits."""
        self._store = store
        self._epoch = epoch
        self._now_ms = now_ms
        self._observer = observer
        self._backlog = backlog
        self._open = Changes()
        self._sealed: deque[tuple[Batch, Commit, list[SizeChange]]] = deque()
        self._number = 0
        self._work = asyncio.Event()
        self._cause = ""
        self._sent_at: float | None = None
        self._watchdog: asyncio.TimerHandle | None = None
        self._quickest_s = STALL_S
        """Of the recent commits. The others took longer mostly because the event loop was busy."""

    def save_run(self, run: Run, payload: bytes | None = None) -> Commit:
        """Give the payload with the first save only."""
        changes = self._changes(len(payload or b""), run.session_id)
        changes.save_run(run, payload)
        if payload is not None and len(payload) > _UNCOUNTED_BYTES:
            run.large_payload_bytes = len(payload)
        elif run.large_payload_bytes and run.ended_at_ms is not None:
            self._charge(changes, run.session_id, run.large_payload_bytes)
        if run.ended_at_ms is not None:
            self.ended_runs[run.session_id] += 1
        return changes.commit

    def replace_payload(self, run: Run, payload: bytes, old_bytes: int) -> None:
        self._changes(len(payload), run.session_id).replace_payload(run, payload, old_bytes)
        run.large_payload_bytes = len(payload) if len(payload) > _UNCOUNTED_BYTES else 0

    def reopen(self, run: Run) -> None:
        """Call it before a run that is stored as ended is changed and saved again, so that its bytes count once."""
        self._changes().freed.append((run.session_id, run.id, 0, -len(to_row(run).detail)))

    def append(self, run_id: str, sequence: int, kind: int, entry: bytes, session_id: str) -> Commit:
        changes = self._changes(len(entry), session_id)
        changes.append(run_id, sequence, kind, entry, session_id)
        return changes.commit

    def put_document(self, kind: str, key: str, body: bytes | None) -> Commit:
        """Documents that are put with no await between them are committed together."""
        changes = self._changes()
        changes.documents[kind, key] = body
        return changes.commit

    def delete(
        self, runs: Iterable[str] = (), journal_rows: Iterable[tuple[str, int]] = (), freed: Iterable[SizeChange] = ()
    ) -> Commit:
        changes = self._changes()
        changes.freed += freed
        changes.deleted_runs += runs
        changes.deleted_journal += journal_rows
        return changes.commit

    def require_reader(self, version: int) -> None:
        """Call before a change that a release which knows only earlier schema versions would misread."""
        changes = self._changes()
        changes.oldest_reader = max(changes.oldest_reader, version)

    def require_available(self) -> None:
        """Call before changing anything for a client, so that an outage piles nothing up."""
        if self.stalled:
            raise Refused(
                RefusalReason.STORE_UNAVAILABLE,
                f"The leader cannot commit to its store ({self._cause or f'no answer in {STALL_S:g} s'}). "
                "The outcome is unknown: retry with the same Idempotency-Key.",
            )

    async def confirm(self, commit: Commit, run_id: str = DOCUMENTS) -> None:
        """Wait on behalf of a client, who is refused if the commit stalls or leaves this record out."""
        if not commit.done:
            self.require_available()
            waiter = asyncio.get_running_loop().create_future()
            commit.clients.append(waiter)
            await waiter
            if not commit.done:
                self.require_available()
                await self.confirm(commit, run_id)
        if run_id in commit.rejected:
            raise Refused(RefusalReason.STORE_UNAVAILABLE, "The database refused this record; see the server's log.")

    async def run(self) -> None:
        """Until cancelled. Raises Fenced."""
        loop = asyncio.get_running_loop()
        try:
            while True:
                if not self._sealed:
                    await self._gather()
                batch, commit, sizes = self._sealed[0]
                self._sent_at = began = loop.time()
                if self._watchdog is None:
                    self._watchdog = loop.call_later(STALL_S, self._watch, began)
                try:
                    await self._write(batch)
                except RecordRejected:
                    await self._write_in_parts(batch, commit)
                    sizes = [change for change in sizes if change[1] not in commit.rejected]
                self._sealed.popleft()
                took_s, self._sent_at = loop.time() - began, None
                if self.stalled:
                    log.warning("The store is back after %.1f s", took_s)
                self.stalled, self._cause, self._quickest_s = False, "", min(took_s, 1.01 * self._quickest_s + 1e-6)
                self._observer.committed(took_s, sizes)
                await self._complete(commit)
        finally:
            if self._watchdog is not None:
                self._watchdog.cancel()
            self._cause = "this server's term as leader has ended"
            self._turn_clients_away()

    def _changes(self, data_bytes: int = 0, session_id: str = "") -> Changes:
        """Only a payload or a journal entry can overflow into a new batch; other changes stay with the ones before."""
        changes = self._open
        if changes.size_bytes > _BATCH_BYTES and data_bytes:
            self._seal()
            changes = self._open
        if not changes.count:
            self.latest = changes.commit
            self._work.set()
        changes.count += 1
        changes.size_bytes += ROW_BYTES + data_bytes
        if data_bytes:
            changes.uncounted[session_id] = uncounted = changes.uncounted.get(session_id, 0) + data_bytes
            if uncounted > _UNCOUNTED_BYTES:
                self._charge(changes, session_id, changes.uncounted.pop(session_id))
        return changes

    def _charge(self, changes: Changes, session_id: str, size_bytes: int) -> None:
        charges = changes.commit.charges
        charges[session_id] = charges.get(session_id, 0) + size_bytes
        self._backlog.add(session_id, size_bytes)

    def _seal(self) -> None:
        batch, sizes = self._open.to_batch(self._now_ms())
        self._sealed.append((batch, self._open.commit, sizes))
        self._open = Changes()

    async def _complete(self, commit: Commit) -> None:
        """Runs go on first, for about as long as a commit takes.

        The other runs and the clients follow while the database works on what the first did, so neither side is idle.
        """
        while commit.charges:
            session_id, size_bytes = commit.charges.popitem()
            self._backlog.add(session_id, -size_bytes)
        try:
            if commit.release_runs(max(_FEWEST_FIRST, int(self._quickest_s / _STEP_S))):
                await asyncio.sleep(0)
                if self._open.count and not self._sealed:
                    self._seal()
        finally:
            commit.announce()

    async def _gather(self) -> None:
        """Let a chain of tasks that is already under way add its changes, which spares it a second commit."""
        while not self._open.count:
            self._work.clear()
            await self._work.wait()
        for _ in range(_GATHER_TURNS):
            count = self._open.count
            await asyncio.sleep(0)
            if self._open.count == count:
                break
        if not self._sealed:
            self._seal()

    async def _write(self, batch: Batch) -> None:
        self._number += 1
        await retry_until_available(partial(self._store.commit, self._epoch, self._number, batch), self._note_cause)

    def _note_cause(self, error: StoreUnavailable) -> None:
        self._cause = str(error)

    async def _write_in_parts(self, batch: Batch, commit: Commit) -> None:
        for run_id, part in split_by_run(batch).items():
            try:
                await self._write(part)
            except RecordRejected as error:
                log.error("The database refused the record of %s: %s", run_id or "a document", error)
                commit.rejected.add(run_id)
                self._observer.rejected(run_id, str(error))

    def _watch(self, sent_at: float) -> None:
        """One timer serves all commits, since setting one for each would cost more than most batches do."""
        self._watchdog, loop = None, asyncio.get_running_loop()
        if self._sent_at == sent_at:
            cause = self._cause or "no answer"
            log.error("No commit for %g s (%s); refusing changes until it succeeds", STALL_S, cause)
            self._turn_clients_away()
        elif self._sent_at is not None:
            self._watchdog = loop.call_at(self._sent_at + STALL_S, self._watch, self._sent_at)

    def _turn_clients_away(self) -> None:
        self.stalled = True
        for _, commit, _ in self._sealed:
            wake(commit.clients)
        wake(self._open.commit.clients)
