"""A run that the leader holds in memory."""

import asyncio
from collections.abc import Iterator

from yukta.admission.arrivals import ClosedArrival
from yukta.admission.ticket import Ticket
from yukta.contracts.statuses import Status
from yukta.control.definitions import Definition
from yukta.engine.execution import Execution
from yukta.run.record import Run
from yukta.store.commit import Commit
from yukta.workflow.ids import arrival_of

_COMMITTED = Commit(done=True)


class LiveRun:
    """There may be a million of these, so what a queued run does not need is None."""

    __slots__ = (
        "children",
        "commit",
        "definition",
        "descendants",
        "execution",
        "payload",
        "preparing",
        "run",
        "ticket",
        "woken",
    )

    def __init__(self, run: Run, definition: Definition) -> None:
        self.run = run
        self.definition = definition
        self.commit = _COMMITTED
        """Covers the record as it is now."""
        self.ticket = None if run.parent_id else ticket_of(run)
        """Its place in the queue, or its slot. A child has none: it uses its parent's."""
        self.payload: bytes | None = None
        self.preparing: asyncio.Task[None] | asyncio.Handle | None = None
        self.execution: Execution | None = None
        self.children: dict[str, LiveRun] | None = None
        self.descendants = 0
        """The unfinished ones, if it is a root."""
        self.woken: tuple[int, int | None] | None = None
        """For a run that was parked: when it came to want a slot again, and when it got one."""

    def family(self) -> Iterator["LiveRun"]:
        """It and its unfinished descendants, parents first."""
        yield self
        for child in list((self.children or {}).values()):
            yield from child.family()

    def arrival(self, now_ms: int, refused: bool = False) -> ClosedArrival:
        """Its present claim on a slot, as the preview sees it."""
        run = self.run
        paused_ms = 0 if self.woken else run.paused_ms + now_ms - (run.paused_at_ms or now_ms)
        queued_ms = run.arrival.at_ms if run.arrival else run.submitted_at_ms
        at_ms, began_ms = self.woken or (queued_ms, run.started_at_ms and run.started_at_ms + run.parked_ms)
        names = run.id, run.session_id, run.workflow_id, run.priority, run.concurrency_key
        return at_ms, *names, began_ms, now_ms, paused_ms, refused, run.status is Status.CANCELLED, bool(self.woken)


def ticket_of(run: Run) -> Ticket:
    arrived_at_ms, arrived_as = run.arrival or (run.submitted_at_ms, run.id)
    return Ticket(
        run.id,
        run.session_id,
        run.workflow_id,
        run.priority,
        arrived_at_ms,
        None if run.parking is not None and run.deferred else run.concurrency_key,
        place_of(arrived_as),
        run.parking is not None,
    )


def place_of(run_id: str) -> int:
    """Its arrival, with room for a stand-in on either side."""
    return 4 * arrival_of(run_id)
