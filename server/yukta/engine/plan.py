"""A validated workflow in the form that the engine runs. All of its runs share it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from yukta.contracts.errors import Problem
from yukta.nodes.protocol import ERROR_PORT, Attempt, NodeError, Output, Processor, Role
from yukta.workflow.options import Checkpoint, EngineOptions


@dataclass(frozen=True, slots=True)
class Link:
    """All the edges from one node to one child."""

    child: int
    """An index into `Plan.nodes`."""
    ports: frozenset[str]
    """The ports that its edges name."""
    any_port: bool
    """One of its edges names no port, and so carries every port but `error`."""

    def carries(self, port: str) -> bool:
        return port in self.ports or (self.any_port and port != ERROR_PORT)


@dataclass(frozen=True, slots=True)
class Placed:
    """What a worker needs to run a node."""

    pool: str
    options_json: bytes

    @property
    def reads_start(self) -> bool:
        """Otherwise the start payload need not travel with each message."""
        return b"${" in self.options_json and b"start" in self.options_json


class Absent(Processor):
    """Stands for a placed type that only the workers have. It is planned as a user's node with side effects."""

    side_effects = True
    ports = None

    async def process(self, json: bytes, attempt: Attempt) -> Sequence[Output]:
        raise NodeError("this node type is not installed on the server")


@dataclass(frozen=True, slots=True)
class PlannedNode:
    node_id: str
    type: str
    processor: Processor
    options: EngineOptions
    attempt_timeout_ms: int
    """The lesser of `engine.elementTimeoutMs` and `timeoutSeconds`; 0 for none."""
    parents: tuple[int, ...]
    links: tuple[Link, ...]
    placed: Placed | None
    recorded: bool = field(init=False)
    """Its progress is in the journal. A trigger's never is, since the start payload says it all."""
    taskless: bool = field(init=False)
    """It has nothing to compute and no option to honour, so it works in its caller's task unless its run is held."""

    def __post_init__(self) -> None:
        role = self.processor.role
        recorded = role is Role.TERMINAL or (role is Role.PROCESSOR and self.options.checkpoint is Checkpoint.ALL)
        object.__setattr__(self, "recorded", recorded)
        object.__setattr__(self, "taskless", self.processor.passes_through and not self.options.model_fields_set)


@dataclass(frozen=True, slots=True)
class Plan:
    workflow_id: str
    nodes: tuple[PlannedNode, ...]
    """In the order of the document."""
    warnings: tuple[Problem, ...] = ()
    """What is accepted but will not do what it seems to."""
    has_unrecorded_steps: bool = field(init=False)

    def __post_init__(self) -> None:
        unrecorded = any(node.processor.role is Role.PROCESSOR and not node.recorded for node in self.nodes)
        object.__setattr__(self, "has_unrecorded_steps", unrecorded)
