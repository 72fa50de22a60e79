"""What a run asks of the engine, to be done in order. A fact is an effect too: append it to the journal."""

from dataclasses import dataclass
from enum import Enum, auto

from yukta.contracts.statuses import Status
from yukta.run.facts import Fact
from yukta.run.job import Job
from yukta.workflow.plan import PlannedNode
from yukta.workflow.protocol import NodeError


class Need(Enum):
    BARRIER = auto()
    """What was just recorded cannot be computed again, so it must be committed before the next side effect."""
    MORE = auto()
    """It has stopped to let others and the store catch up, and wants a `Proceed`."""
    MAIL = auto()
    """It has used a signal, or its approvals have changed. Its mailbox must be stored with what was just recorded."""


BARRIER = Need.BARRIER


@dataclass(slots=True)
class Begin:
    """Make the job's next attempt."""

    job: Job
    streamed: int = 0
    """Outputs of an earlier attempt that are on record."""
    child_id: str | None = None
    """The child that this attempt had started before the run was interrupted or parked."""
    may_be_pushed_back: bool = True
    progress: bytes | None = None
    first: int = 0
    """The position of its first output."""


@dataclass(frozen=True, slots=True)
class Judge:
    """Ask `retry.when` about the failure of the job's attempt."""

    job: Job
    error: NodeError


@dataclass(frozen=True, slots=True)
class Replay:
    """Read what the job's node has sent from the journal, from place `first` up to `end`."""

    job: Job
    first: int
    end: int


@dataclass(frozen=True, slots=True)
class Continue:
    job: Job


@dataclass(frozen=True, slots=True)
class Cancel:
    job: Job
    timed_out: bool = False


@dataclass(frozen=True, slots=True)
class Log:
    node_id: str
    line: str
    level: str


@dataclass(frozen=True, slots=True)
class Count:
    """For the metrics: a `retry` or a `drop`."""

    node_type: str
    what: str


@dataclass(frozen=True, slots=True)
class Waited:
    """For a run that is traced: a wait is over."""

    planned: PlannedNode
    limit: str
    since_ms: int


@dataclass(frozen=True, slots=True)
class Finish:
    """The run is over. A later one keeps its outcome, but may cut the unwinding short."""

    status: Status
    error: str | None
    unwind: bool


Effect = Fact | Need | Begin | Judge | Replay | Continue | Cancel | Log | Count | Waited | Finish
