"""What the scheduler knows about one run."""

from dataclasses import dataclass, field


@dataclass(slots=True, eq=False)
class Ticket:
    """A claim on one slot. While a scheduler holds it, only that scheduler may change it."""

    run_id: str
    session_id: str
    workflow_id: str
    priority: int
    """As given; aging never changes it."""
    accepted_at_ms: int
    concurrency_key: str | None = None
    arrival: int | None = None
    """Its place among all runs, by acceptance. By default, the order in which the scheduler first sees them."""
    parked: bool = False
    """It holds its key and no slot. If it also waits, it is due, and wants a slot again."""

    set_aside: bool = field(default=False, init=False)
    """It keeps its place among the waiters, but is never started."""
    _entry: "Entry | None" = field(default=None, init=False, repr=False)
    _started_at_ms: int | None = field(default=None, init=False, repr=False)

    @property
    def waits(self) -> bool:
        return self._entry is not None


Entry = tuple[int, int, Ticket]
"""Rank (lowest first), arrival (unique, so tickets are never compared), and the ticket."""
