"""A bounded record of recent starts, written when each is refused or ends. Unfinished runs are not in it."""

from collections import deque
from typing import NamedTuple

CAPACITY = 20_000


class Arrival(NamedTuple):
    """One start, and what became of it. Arrivals sort in the order in which they came."""

    at_ms: int
    run_id: str
    session_id: str
    workflow_id: str
    priority: int = 0
    concurrency_key: str | None = None
    started_at_ms: int | None = None
    ended_at_ms: int | None = None
    """None while it waits or runs."""
    paused_ms: int = 0
    refused: bool = False
    cancelled: bool = False
    woken: bool = False
    """It is no start, but a parked run that wants a slot again. Parking ends an arrival."""


ClosedArrival = tuple[int, str, str, str, int, str | None, int | None, int, int, bool, bool, bool]
"""The fields of an `Arrival`. A plain tuple is quicker to make, and the garbage collector stops visiting it."""


class RecentArrivals:
    """With the unfinished runs, it gives every start since `complete_since_ms` and all that ran or waited then."""

    def __init__(self, now_ms: int, capacity: int = CAPACITY) -> None:
        self.closed: deque[ClosedArrival] = deque(maxlen=capacity)
        self._began_at_ms = now_ms

    @property
    def complete_since_ms(self) -> int:
        if len(self.closed) != self.closed.maxlen:
            return self._began_at_ms
        # Others that closed in the same millisecond as the oldest may be gone.
        return (Arrival._make(self.closed[0]).ended_at_ms or 0) + 1
