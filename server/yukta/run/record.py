"""What is stored of a run beside its journal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from yukta.contracts.statuses import UNFINISHED, Compensation, ControlState, OnConflict, Status, StopMode
from yukta.contracts.traces import Trace
from yukta.run.crashes import Suspicion
from yukta.run.mailbox import EMPTY, Mailbox
from yukta.run.states import PARKED, TRANSITIONS

STATUS_AFTER_STOP = {StopMode.DRAIN: Status.STOPPED, StopMode.CANCEL: Status.CANCELLED, StopMode.KILL: Status.CANCELLED}
MAX_PARKINGS = 20


class Task(NamedTuple):
    """One node's part in a run."""

    node_id: str
    type: str
    status: Status
    started_at_ms: int | None
    ended_at_ms: int | None
    metadata: Mapping[str, Any]


class Inheritance(NamedTuple):
    """Progress that a new run takes over from an earlier one before it begins."""

    run_id: str
    rerun: Sequence[str] | None
    """Nodes that start afresh. None for a recovery, which carries on exactly where the run was."""


class Parking(NamedTuple):
    since_ms: int
    due_ms: int
    """When it next has something to do, if it is not paused. Its children have times of their own."""
    children: Sequence[str]


class Arrival(NamedTuple):
    """When a deferred run came due and joined the queue."""

    at_ms: int
    id: str
    """One of the runs' ids that no run has, which gives it its place among them."""


class Trigger(NamedTuple):
    type: str
    node_id: str


class Ending(NamedTuple):
    """The outcome that a run will end with, once it has been undone and its `finally` has been called."""

    status: Status
    error: str | None


@dataclass(slots=True, eq=False)
class Run:
    id: str
    session_id: str
    workflow_id: str
    definition_version: int
    submitted_at_ms: int
    status: Status = Status.QUEUED
    priority: int = 0
    concurrency_key: str | None = None
    idempotency_key: str | None = None
    labels: Mapping[str, str] | None = None
    """They never change. Its children, restarts and recoveries have the same."""
    started_at_ms: int | None = None
    ended_at_ms: int | None = None
    error: str | None = None
    attempt: int = 1
    suspicion: Suspicion | None = None
    large_payload_bytes: int = 0
    """SQLite writes the payload again whenever the record changes."""
    tasks: Sequence[Task] | None = None
    """Set when it parks or the engine ends it. Otherwise, and after a crash, the journal knows more."""

    timeout_ms: int = 0
    control_state: ControlState | None = None
    paused_at_ms: int | None = None
    paused_ms: int = 0
    stopping: StopMode | None = None

    parking: Parking | None = None
    parked_ms: int = 0
    """Not counting time for which it was also paused."""
    parkings: Sequence[Sequence[int]] = ()
    """From when to when it has been parked, for its timeline. Past MAX_PARKINGS, the oldest two become one."""
    wake_at_ms: int | None = None
    """Set while it is parked: when it or one of its children is next due."""

    parent_id: str | None = None
    root_id: str | None = None
    depth: int = 0
    restart_of: str | None = None
    recovered_as: str | None = None
    origin: str | None = None
    """What message ids derive from, if not this run's id."""
    inherits: Inheritance | None = None
    """Cleared once that progress is in this run's own journal."""

    trigger: Trigger | None = None
    """Where it begins, if its start has named a trigger."""
    mailbox: Mailbox = EMPTY
    undoes: bool = False
    """It, or a child that it may have, has something to call before it ends."""
    ending: Ending | None = None
    compensation: Compensation | None = None

    on_conflict: OnConflict | None = None
    """Set if it was accepted under a start rule, and so stands in its key's line."""
    debounced_bytes: int = 0
    """The size of its payload, if later starts may replace that."""
    arrival: Arrival | None = None
    trace: Trace | None = None

    @property
    def deferred(self) -> bool:
        """It is parked until its time to begin."""
        return self.parking is not None and self.status is Status.QUEUED

    def defer(self, now_ms: int, due_ms: int) -> None:
        self.parking = Parking(now_ms, due_ms, ())

    def come_due(self, arrival: Arrival) -> None:
        self.parking, self.wake_at_ms, self.parked_ms, self.arrival = None, None, 0, arrival

    @property
    def finished(self) -> bool:
        return self.status not in UNFINISHED

    @property
    def paused(self) -> bool:
        return self.control_state is ControlState.PAUSED

    @property
    def parent_node_id(self) -> str | None:
        return self.origin.partition("/")[2] if self.parent_id and self.origin else None

    def begin(self, now_ms: int, timeout_ms: int) -> None:
        self._become(Status.RUNNING)
        self.started_at_ms = now_ms
        self.timeout_ms = timeout_ms
        if self.paused:
            self.paused_at_ms = now_ms

    def end(self, status: Status, now_ms: int, error: str | None = None) -> None:
        self._become(status)
        self._end_tasks(status, now_ms)
        self._note_parking(now_ms)
        self.parking = self.wake_at_ms = self.suspicion = None
        self.ended_at_ms = now_ms
        self.error = error

    def begin_ending(self, ending: Ending, now_ms: int) -> None:
        """Its tasks stay as they are from here on."""
        self._end_tasks(ending.status, now_ms)
        self.ending, self.suspicion = ending, None
        if self.paused:
            self.resume(now_ms)

    def reopen(self, now_ms: int) -> None:
        """It has ended without being undone. It is parked, and due for that at once."""
        self.ending = self.ending or Ending(self.status, self.error)
        self._check(PARKED)
        self.status, self.ended_at_ms, self.error, self.stopping = Status.RUNNING, None, None, None
        self.started_at_ms, self.control_state, self.paused_at_ms = self.started_at_ms or now_ms, None, None
        self.parking = Parking(now_ms, now_ms, ())

    def carry_on_from(self, aborted: "Run") -> None:
        self.attempt, self.inherits, self.trigger = aborted.attempt + 1, aborted.inheritance(None), aborted.trigger
        self.mailbox, self.undoes, self.ending = aborted.mailbox, aborted.undoes, aborted.ending

    @property
    def awaits_undoing(self) -> bool:
        """It has ended, and what it did has neither been undone nor been handed to another run."""
        has_skipped_it = self.status is Status.ABORTED or (self.finished and self.started_at_ms is None)
        return has_skipped_it and self.undoes and self.recovered_as is None

    def _end_tasks(self, status: Status, now_ms: int) -> None:
        if self.parking is not None and self.tasks is not None:
            self.tasks = [_ended(task, status, now_ms) for task in self.tasks]

    def park(self, parking: Parking, tasks: Sequence[Task]) -> None:
        self._check(PARKED)
        self.parking, self.tasks, self.suspicion = parking, self.tasks if self.ending else tasks, None

    def wake(self, now_ms: int) -> None:
        self._check(Status.RUNNING)
        self._count_parked_time(now_ms)
        self.parking, self.wake_at_ms, self.tasks = None, None, self.tasks if self.ending else None

    def pause(self, now_ms: int) -> None:
        self._count_parked_time(now_ms)
        self.control_state = ControlState.PAUSED
        if self.status is Status.RUNNING:
            self.paused_at_ms = now_ms

    def resume(self, now_ms: int) -> None:
        self._count_parked_time(now_ms)
        self.control_state = ControlState.RESUMED
        if self.parking is not None:
            self.parking = self.parking._replace(due_ms=max(self.parking.due_ms, now_ms))
        if self.paused_at_ms is not None:
            self.paused_ms += now_ms - self.paused_at_ms
            self.paused_at_ms = None

    def unpaused_clock_ms(self, now_ms: int) -> int:
        """A clock that stands still during a pause. Deadlines and batches' timers are set by it."""
        return (self.paused_at_ms or now_ms) - self.paused_ms

    def running_ms(self, now_ms: int) -> int:
        """Time queued, paused or parked does not count."""
        return max(0, self.unpaused_clock_ms(now_ms) - (self.started_at_ms or now_ms) - self.parked_ms)

    def inheritance(self, rerun: Sequence[str] | None) -> Inheritance:
        """For a run that carries this one on. If this one had yet to copy its own, that is passed on."""
        if self.inherits is None:
            return Inheritance(self.id, rerun)
        if rerun is None:
            return self.inherits
        return Inheritance(self.inherits.run_id, sorted({*rerun, *(self.inherits.rerun or ())}))

    def parked_spans(self) -> list[tuple[int, int | None]]:
        """The last has no end if it is parked now. A pause splits a time of parking on record, but not here."""
        spans: list[tuple[int, int | None]] = [(since_ms, until_ms) for since_ms, until_ms in self.parkings]
        if self.parking is not None and self.started_at_ms is not None:
            goes_on = spans and spans[-1][1] == self.parking.since_ms
            spans.append((spans.pop()[0] if goes_on else self.parking.since_ms, None))
        return spans

    def _note_parking(self, now_ms: int) -> None:
        if self.parking is not None and self.started_at_ms is not None:
            spans = [(since_ms, until_ms or now_ms) for since_ms, until_ms in self.parked_spans()]
            self.parkings = spans if len(spans) <= MAX_PARKINGS else [(spans[0][0], spans[1][1]), *spans[2:]]

    def _count_parked_time(self, now_ms: int) -> None:
        self._note_parking(now_ms)
        if self.parking is not None:
            self.parked_ms += 0 if self.paused else now_ms - self.parking.since_ms
            self.parking = self.parking._replace(since_ms=now_ms)

    def _become(self, status: Status) -> None:
        self._check(status)
        self.status = status

    def _check(self, after: str) -> None:
        before = self.status if self.parking is None or self.deferred else PARKED
        if (before, after) not in TRANSITIONS:
            raise RuntimeError(f"run {self.id} cannot go from {before} to {after}")


def _ended(task: Task, status: Status, now_ms: int) -> Task:
    if task.status not in UNFINISHED:
        return task
    metadata = {name: value for name, value in task.metadata.items() if not name.startswith("waiting")}
    status = Status.STOPPED if status is Status.STOPPED else Status.CANCELLED
    return task._replace(status=status, ended_at_ms=now_ms, metadata=metadata)
