"""The state of a run, and the only ways in which its status may change."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from yukta.contracts.statuses import UNFINISHED, ControlState, Status, StopMode

_MAY_BECOME = {
    Status.QUEUED: {Status.RUNNING, Status.CANCELLED, Status.TIMED_OUT, Status.FAILURE},
    Status.RUNNING: {
        Status.SUCCESS,
        Status.FAILURE,
        Status.STOPPED,
        Status.CANCELLED,
        Status.TIMED_OUT,
        Status.ABORTED,
    },
}

STATUS_AFTER_STOP = {StopMode.DRAIN: Status.STOPPED, StopMode.CANCEL: Status.CANCELLED, StopMode.KILL: Status.CANCELLED}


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
    started_at_ms: int | None = None
    ended_at_ms: int | None = None
    error: str | None = None
    attempt: int = 1
    tasks: Sequence[Task] | None = None
    """Set when the engine ends the run. Until then, and after a crash, the journal knows more."""

    timeout_ms: int = 0
    control_state: ControlState | None = None
    paused_at_ms: int | None = None
    paused_ms: int = 0
    stopping: StopMode | None = None

    parent_id: str | None = None
    root_id: str | None = None
    depth: int = 0
    restart_of: str | None = None
    recovered_as: str | None = None
    origin: str | None = None
    """What message ids derive from, if not this run's id."""
    inherits: Inheritance | None = None
    """Cleared once that progress is in this run's own journal."""

    @property
    def finished(self) -> bool:
        return self.status not in UNFINISHED

    @property
    def paused(self) -> bool:
        return self.control_state is ControlState.PAUSED

    def begin(self, now_ms: int, timeout_ms: int) -> None:
        self._become(Status.RUNNING)
        self.started_at_ms = now_ms
        self.timeout_ms = timeout_ms
        if self.paused:
            self.paused_at_ms = now_ms

    def end(self, status: Status, now_ms: int, error: str | None = None) -> None:
        self._become(status)
        self.ended_at_ms = now_ms
        self.error = error

    def pause(self, now_ms: int) -> None:
        self.control_state = ControlState.PAUSED
        if self.status is Status.RUNNING:
            self.paused_at_ms = now_ms

    def resume(self, now_ms: int) -> None:
        self.control_state = ControlState.RESUMED
        if self.paused_at_ms is not None:
            self.paused_ms += now_ms - self.paused_at_ms
            self.paused_at_ms = None

    def running_ms(self, now_ms: int) -> int:
        """Time queued or paused does not count."""
        if self.started_at_ms is None:
            return 0
        return max(0, (self.paused_at_ms or now_ms) - self.started_at_ms - self.paused_ms)

    def bequeath(self, rerun: Sequence[str] | None) -> Inheritance:
        """What a run that carries this one on inherits. If this one had yet to copy its own, that is passed on."""
        if self.inherits is None:
            return Inheritance(self.id, rerun)
        if rerun is None:
            return self.inherits
        return Inheritance(self.inherits.run_id, sorted({*rerun, *(self.inherits.rerun or ())}))

    def _become(self, status: Status) -> None:
        if status not in _MAY_BECOME.get(self.status, ()):
            raise RuntimeError(f"run {self.id} cannot go from {self.status} to {status}")
        self.status = status
