"""Reads a journal within a budget, and tells which of its entries stand for attempts."""

from collections.abc import AsyncGenerator
from typing import NamedTuple

from yukta.contracts import payloads
from yukta.run.facts import FACTS, Entry, Kind
from yukta.run.progress import REPEAT, RETRY
from yukta.store.interface import ROW_BYTES, Store

BUDGET_BYTES = 2**22
"""Of a journal, for one request. The last row may go beyond it."""
_READ_BYTES = 2**17


class Scan:
    def __init__(self, store: Store, run_id: str) -> None:
        self.read_bytes = 0
        self.at_end = False
        self._store = store
        self._run_id = run_id

    async def entries(self, after: int) -> AsyncGenerator[Entry, None]:
        """Until the journal or the budget ends, but at least one read. Each read lets others have their turn."""
        while rows := await self._store.journal(self._run_id, FACTS, after, _READ_BYTES):
            for row in rows:
                self.read_bytes += len(row.entries) + ROW_BYTES
                for entry in payloads.decode(row.entries):
                    if entry["seq"] > after:
                        yield entry
            if self.read_bytes >= BUDGET_BYTES:
                return
            after = rows[-1].last_sequence
        self.at_end = True


class Attempt(NamedTuple):
    ended_at_ms: int
    duration_ms: int
    error: str | None


def attempt_of(entry: Entry) -> Attempt | None:
    """The attempt that ended with this entry. An input's last one can be on record as FAILURE, HELD and STEP."""
    kind = entry["kind"]
    if kind == Kind.FAILURE or (kind == Kind.WAIT and entry.get("limit") in (RETRY, REPEAT)):
        error = entry.get("error")
    elif kind == Kind.HELD or entry.get("took"):
        error = (entry.get("failure") or {}).get("lastError")
    else:
        return None
    return Attempt(entry["at"], entry.get("ms", 0), error)


def is_last_attempt(entry: Entry) -> bool:
    return entry["kind"] in (Kind.FAILURE, Kind.HELD) or bool(entry.get("took"))
