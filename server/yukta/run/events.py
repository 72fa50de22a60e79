"""What can happen to a running run. After `Cancel`, the engine says no more of that attempt."""

from collections.abc import Sequence
from dataclasses import dataclass

from yukta.contracts.statuses import Status
from yukta.run.facts import Message
from yukta.run.job import Awaited, Job
from yukta.workflow.protocol import NodeError, Output


@dataclass(frozen=True, slots=True)
class Start:
    """It is new, resumed or woken."""

    payload: bytes


@dataclass(frozen=True, slots=True)
class Tick:
    """Time has passed, or the run has been paused or resumed. One too many does no harm."""


@dataclass(frozen=True, slots=True)
class Proceed:
    """The answer to `Signal.MORE`."""


@dataclass(frozen=True, slots=True)
class HandOver:
    """Its server is about to stop, so no new attempt begins."""


@dataclass(frozen=True, slots=True)
class Drain:
    timeout_ms: int


@dataclass(frozen=True, slots=True)
class Halt:
    """End every node now."""

    status: Status
    error: str | None = None
    unwind: bool = True
    """Whether cancelled attempts get time to clean up."""


@dataclass(frozen=True, slots=True)
class Awaits:
    job: Job
    what: Awaited
    in_line: bool = True
    """If not, a worker of the last leader may still have the attempt."""


@dataclass(frozen=True, slots=True)
class Lacks:
    """Its attempt waits for a share of something or, with None, has got it. That time is no part of its timeout."""

    job: Job
    lack: tuple[str, str] | None


@dataclass(frozen=True, slots=True)
class Began:
    """Needed only of an attempt that is placed, is throttled or has a timeout."""

    job: Job
    worker: str | None = None


@dataclass(frozen=True, slots=True)
class Outside:
    """Its attempt is a Job, which goes on without the run. The pod has the attempt's timeout."""

    job: Job
    state: str
    rests: bool
    """The attempt only waits for the Job, and can take that up again."""


@dataclass(frozen=True, slots=True)
class Emitted:
    """If the job is then suspended, its attempt waits for `Continue`."""

    job: Job
    position: int
    output: Output


@dataclass(frozen=True, slots=True)
class Called:
    job: Job
    child_id: str


@dataclass(slots=True)
class Succeeded:
    job: Job
    outputs: Sequence[Output]


@dataclass(frozen=True, slots=True)
class Scheduled:
    """The attempt of a waiting node has worked out when its message is due."""

    job: Job
    due_ms: int


@dataclass(frozen=True, slots=True)
class Failed:
    job: Job
    error: NodeError


@dataclass(frozen=True, slots=True)
class Judged:
    job: Job
    error: NodeError
    retries: bool


@dataclass(frozen=True, slots=True)
class Progressed:
    job: Job
    json: bytes


@dataclass(frozen=True, slots=True)
class Asked:
    job: Job
    key: str | None
    message: str | None


@dataclass(frozen=True, slots=True)
class Repeats:
    """The attempt has succeeded, and `until` is false of its outputs."""

    job: Job
    outputs: Sequence[Output]


@dataclass(frozen=True, slots=True)
class WillCall:
    """Of a node with `compensate`: nothing but a commit now stands between the attempt and its effects."""

    job: Job


@dataclass(frozen=True, slots=True)
class PushedBack:
    """What it called has asked for patience, and its throttles are paused."""

    job: Job
    error: NodeError
    place: int | None


@dataclass(frozen=True, slots=True)
class Interrupted:
    """Its worker was lost or has handed it back, which is not the node's failure."""

    job: Job
    cause: str
    lost: bool


@dataclass(frozen=True, slots=True)
class Replayed:
    """The next of the messages that `Replay` asked for. It is suspended as `Emitted` is."""

    job: Job
    message: Message


@dataclass(frozen=True, slots=True)
class Broke:
    """The node fails at once, whatever its options say."""

    job: Job
    cause: str


JobEvent = (
    Awaits
    | Asked
    | Repeats
    | WillCall
    | PushedBack
    | Lacks
    | Began
    | Outside
    | Emitted
    | Called
    | Succeeded
    | Scheduled
    | Failed
    | Judged
    | Progressed
    | Interrupted
    | Replayed
    | Broke
)
Event = JobEvent | Start | Tick | Proceed | HandOver | Drain | Halt
