"""One input at one node, through all of its attempts."""

from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import Any

from yukta.run.facts import Message, Wait
from yukta.workflow.plan import PlannedNode
from yukta.workflow.protocol import Output


class Phase(Enum):
    READY = auto()
    """Its next attempt begins as soon as the run is not held."""
    PLACING = auto()
    """The engine looks for a worker. Until it has one, the attempt has not begun."""
    RUNNING = auto()
    SUSPENDED = auto()
    """It has sent an output, and waits for room behind the node."""
    CALLING = auto()
    """It waits for a child run."""
    WAITING = auto()
    """It waits for a stored time."""
    DONE = auto()
    """Its outputs wait for those of earlier inputs, or for room."""


AT_THE_ENGINE = (Phase.PLACING, Phase.RUNNING, Phase.SUSPENDED, Phase.CALLING)


class Job:
    """Only the run's state changes it. The engine reads what to attempt, and names the job in its events."""

    phase = Phase.READY
    number = 1
    """Of its attempt."""
    wait: Wait | None = None
    timeout_at_ms: int | None = None
    since_ms: int | None = None
    """When it was suspended, or joined the line for a worker."""
    awaits_worker = False
    workers_lost = 0
    child_id: str | None = None
    outputs: Sequence[Output] = ()
    failure: Mapping[str, Any] | None = None

    def __init__(self, planned: PlannedNode, message: Message, inputs: Sequence[Message]) -> None:
        self.planned = planned
        self.message = message
        self.inputs = inputs
        """What the message was made of: itself, or the members of a batch."""
