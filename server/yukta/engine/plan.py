"""A validated workflow in the form that the engine runs. All of its runs share it."""

from dataclasses import dataclass

from yukta.nodes.protocol import Processor
from yukta.workflow.options import EngineOptions


@dataclass(frozen=True, slots=True)
class Link:
    """All the edges from one node to one child."""

    child: int
    """An index into `Plan.nodes`."""
    ports: frozenset[str]
    """The ports that its edges name."""
    any_port: bool
    """One of its edges names no port, and so carries every port but `error`."""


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


@dataclass(frozen=True, slots=True)
class Plan:
    workflow_id: str
    nodes: tuple[PlannedNode, ...]
    """In the order of the document."""
