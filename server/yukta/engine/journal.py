"""Writes and reads a run's journal: its facts and its log lines, in one sequence."""

from collections.abc import AsyncGenerator
from functools import partial
from itertools import islice

import orjson

from yukta.contracts import payloads
from yukta.contracts.blobs import MARK, ids_in
from yukta.contracts.times import NEVER_MS
from yukta.engine.host import Host
from yukta.run.facts import FACTS, Entry, Kind, exact
from yukta.run.inheritance import inherited
from yukta.run.record import Inheritance, Run
from yukta.store.commit import Commit
from yukta.store.interface import Store
from yukta.store.retry import retry_until_available
from yukta.workflow.limits import MAX_LINE_CHARS, MAX_LOG_CHARS, MAX_LOG_LINES, printable

_PAGE_BYTES = 2**18
_REMEMBERED_BLOBS = 64


class Journal:
    __slots__ = ("_held_blobs", "_host", "_log_chars", "_log_lines", "_run", "barrier", "latest", "sequence")

    def __init__(self, host: Host, run: Run, began: Commit, sequence: int = 0) -> None:
        self.barrier = began
        """What has to be committed before the run's next side effect."""
        self.latest = began
        self.sequence = sequence
        self._host = host
        self._run = run
        self._log_lines = 0
        self._log_chars = 0
        self._held_blobs: set[str] | None = None

    def log(self, node_id: str, line: str, level: str) -> bool:
        """False if the line was dropped because the run's log is full."""
        self._log_lines += 1
        if self._log_lines > MAX_LOG_LINES or self._log_chars > MAX_LOG_CHARS:
            self._host.metrics.dropped_log_lines.inc()
            return False
        line, level, now_ms = printable(line, MAX_LINE_CHARS), printable(level, 16), self._host.now_ms()
        self._log_chars += len(line)
        self.append([{"kind": Kind.LOG, "node": node_id, "level": level, "line": line}], now_ms)
        if self._log_lines == MAX_LOG_LINES or self._log_chars > MAX_LOG_CHARS:
            notice = f"The log is full ({MAX_LOG_LINES} lines or {MAX_LOG_CHARS} characters); later lines are dropped"
            self.append([{"kind": Kind.LOG, "node": node_id, "level": "WARN", "line": notice}], now_ms)
        return True

    def append(self, entries: list[Entry], at_ms: int) -> None:
        """Facts, or log lines, but not both."""
        run, kinds = self._run, 0
        for entry in entries:
            entry["seq"] = self.sequence = self.sequence + 1
            entry["at"] = at_ms
            kinds |= entry["kind"]
        encoded = orjson.dumps(entries)[1:-1]
        self.latest = self._host.writer.append(run.id, self.sequence, kinds, encoded, run.session_id)
        if MARK in encoded and kinds != Kind.LOG:
            self.hold(ids_in(encoded))

    def hold(self, blob_ids: set[str]) -> None:
        """It remembers the last few, since a fan-out may name the same in each message."""
        if self._held_blobs is None or len(self._held_blobs) > _REMEMBERED_BLOBS:
            self._held_blobs = set()
        self._host.blobs.hold(self._run, blob_ids - self._held_blobs)
        self._held_blobs.update(islice(blob_ids, _REMEMBERED_BLOBS))

    async def inherit(self, inheritance: Inheritance) -> None:
        """Copy an earlier run's progress, so that this run stands alone. A copy that was cut short carries on."""
        copied_before = self.sequence
        rerun = None if inheritance.rerun is None else set(inheritance.rerun)
        async for earlier in read_all(self._host.store, inheritance.run_id, FACTS):
            if (entry := inherited(earlier, rerun)) is None:
                continue
            if copied_before:
                copied_before -= 1
                continue
            self.append([{name: exact(value) for name, value in entry.items()} | {"kind": entry["kind"]}], entry["at"])
            if not self._host.shares.writes.has_room(self._run.session_id):
                await self._host.shares.writes.wait_for_room(self._run.session_id)


async def read_page(
    store: Store, run_id: str, kinds: int, after_sequence: int, max_bytes: int = _PAGE_BYTES
) -> list[Entry]:
    """The next committed entries of these kinds; empty only at the end."""
    position = after_sequence
    while rows := await store.journal(run_id, kinds, position, max_bytes):
        entries = (entry for row in rows for entry in payloads.decode(row.entries))
        if page := [entry for entry in entries if entry["kind"] & kinds and entry["seq"] > after_sequence]:
            return page
        position = rows[-1].last_sequence
    return []


async def read_all(store: Store, run_id: str, kinds: int, last: int = NEVER_MS) -> AsyncGenerator[Entry, None]:
    """Holds one page at a time, and waits out a database that is away. Knowing the `last` sequence spares a read."""
    position = 0
    while position < last and (page := await retry_until_available(partial(read_page, store, run_id, kinds, position))):
        position = page[-1]["seq"]
        for entry in page:
            yield entry
