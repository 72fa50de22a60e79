"""One input at one node, through all of its attempts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from yukta.run.facts import Message, Wait
from yukta.workflow.names import Carried
from yukta.workflow.plan import PlannedNode
from yukta.workflow.protocol import Output

# Plain words and not an enum, whose members Python 3.11 is slow to look up.
Phase = Literal[
    "ready",  # Its next attempt begins as soon as the run is not held.
    "placing",  # The engine gets it a worker or a permit. Until it has them, the attempt has not begun.
    "running",
    "suspended",  # It has sent an output, and waits for room behind the node.
    "calling",  # It waits for a child run.
    "waiting",  # It waits for a stored time.
    "done",  # Its outputs wait for those of earlier inputs, or for room.
]
_MOST_TRACED = 64
Awaited = Literal["worker", "throttle"]
AT_THE_ENGINE: tuple[Phase, ...] = ("placing", "running", "suspended", "calling")


@dataclass(slots=True, eq=False)
class Job:
    """Only the run's state changes it. The engine reads what to attempt, and names the job in its events."""

    planned: PlannedNode
    message: Message
    inputs: Sequence[Message]
    """What the message was made of: itself, or the members of a batch."""
    phase: Phase = "ready"
    number: int = 1
    """Of its attempt."""
    times: int = 0
    """How often a node that repeats has run to its end for this input."""
    wait: Wait | None = None
    waits_since_ms: int = 0
    timeout_at_ms: int | None = None
    since_ms: int | None = None
    """When it was suspended, or joined the line for a worker, a permit or a share."""
    lack: tuple[str, str] | None = None
    """The limit that its attempt waits for, and why."""
    awaits: Awaited | None = None
    outside: tuple[str, bool] | None = None
    """The state of its container, and whether the attempt only waits for that."""
    place: int | None = None
    """In its throttles' line, if it was pushed back."""
    workers_lost: int = 0
    child_id: str | None = None
    outputs: Sequence[Output] = ()
    held_bytes: int = 0
    """Beside its inputs."""
    failure: Mapping[str, Any] | None = None
    is_part: bool = False
    """Of a batch that spills."""
    carried: Carried | None = None
    """By its outputs."""
    began_ms: int = 0
    took_ms: int = 0
    """Both of its last attempt."""

    def is_traced(self, depth: int) -> bool:
        """Only the first of a fan-out are, and the deeper the run, the fewer."""
        return max(self.message.place, self.times, self.number - 1) < max(_MOST_TRACED >> 3 * depth, 1)

    @property
    def call_key(self) -> str:
        """The same for all attempts. Each time of a node that repeats is a call of its own."""
        return f"{self.message.key}/{self.times}" if self.times else self.message.key
