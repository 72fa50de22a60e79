"""A validated workflow in the form that the engine runs. All of its runs share it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from graphlib import TopologicalSorter

from yukta.contracts.errors import Problem
from yukta.contracts.statuses import OnConflict
from yukta.workflow.ids import message_key
from yukta.workflow.names import Source
from yukta.workflow.options import Checkpoint, EngineOptions, Slot
from yukta.workflow.protocol import (
    Attempt,
    Condition,
    Demands,
    InputCheck,
    Listener,
    NodeError,
    Output,
    Processor,
    Role,
    StartKey,
    Waiter,
)
from yukta.workflow.reach import Reach

API_TRIGGER = "API_TRIGGER"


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
class Placed:
    """What a worker needs to run a node."""

    pool: str
    options_json: bytes


class Absent(Processor):
    """Stands for a placed type that only the workers have. It is planned as a user's node with side effects."""

    side_effects = is_users_code = True
    ports = None

    def __init__(self, sources: Mapping[str, Source]) -> None:
        self.sources = sources

    async def process(self, json: bytes, attempt: Attempt) -> Sequence[Output]:
        raise NodeError("this node type is not installed on the server")


@dataclass(frozen=True, slots=True)
class PlannedNode:
    index: int
    node_id: str
    type: str
    processor: Processor
    options: EngineOptions
    attempt_timeout_ms: int
    """The lesser of `engine.elementTimeoutMs` and `timeoutSeconds`; 0 for none."""
    parents: tuple[int, ...]
    links: tuple[Link, ...]
    placed: Placed | None
    demands: Demands | None = None
    """Set if it names throttles."""
    until: Condition | None = None
    """Set if it repeats."""
    hidden: bool = False
    """It is no node of the workflow, so its end is not recorded."""
    retry_when: Condition | None = None
    reach: Reach = field(default_factory=Reach)
    needs: tuple[tuple[str, str, str], ...] = field(init=False)
    """As its processor's, but all of them, and with their places in the node."""
    concurrency: int = field(init=False)
    listener: Listener | None = field(init=False)
    signal: str | None = field(init=False)
    """The name that it listens for."""
    recorded: bool = field(init=False)
    """Its progress is in the journal. A trigger's never is, since the start payload says it all."""
    is_trigger: bool = field(init=False)
    is_terminal: bool = field(init=False)
    feeds_terminal: bool = field(init=False, default=False)
    first_key: str = field(init=False)
    """Of a trigger's message."""
    waiter: Waiter | None = field(init=False)
    """Its processor, if the run does its waiting for it."""
    releases: bool = field(init=False)
    """Its waits let the run be parked."""

    def __post_init__(self) -> None:
        processor, role = self.processor, self.processor.role
        recorded = role is Role.TERMINAL or (role is Role.PROCESSOR and self.options.checkpoint is Checkpoint.ALL)
        object.__setattr__(self, "recorded", recorded)
        object.__setattr__(self, "concurrency", self.options.concurrency or processor.concurrency)
        object.__setattr__(self, "is_trigger", role is Role.TRIGGER)
        object.__setattr__(self, "is_terminal", role is Role.TERMINAL)
        object.__setattr__(self, "first_key", message_key(self.node_id, "", 0))
        waits_in_the_run = isinstance(processor, Waiter) and not self.placed and not self.demands
        object.__setattr__(self, "waiter", processor if waits_in_the_run else None)
        listener = processor if isinstance(processor, Listener) else None
        object.__setattr__(self, "listener", listener)
        object.__setattr__(self, "signal", listener and (listener.signal or self.node_id))
        object.__setattr__(self, "releases", (self.options.slot or processor.slot) is Slot.RELEASE)
        object.__setattr__(self, "needs", tuple(dict.fromkeys(self._needs())))

    def _needs(self) -> Iterator[tuple[str, str, str]]:
        if self.processor.is_users_code:
            yield "node_types", "type", self.type
        if self.placed is not None:
            yield "pools", "config.engine.placement.pool", self.placed.pool
        yield from ((kind, f"config.{option}", name) for kind, option, name in self.processor.needs)
        for option, source in self.processor.sources.items():
            secrets = (path[1] for path in source.paths if len(path) == 2 and path[0] == "secret")
            yield from (("secrets", f"config.{option}", name) for name in secrets)


@dataclass(frozen=True, slots=True)
class StartRule:
    on_conflict: OnConflict
    key: StartKey | None = None
    debounce_ms: int = 0
    max_delay_ms: int = 0


@dataclass(frozen=True, slots=True)
class Plan:
    workflow_id: str
    nodes: tuple[PlannedNode, ...]
    """In the order of the document."""
    warnings: tuple[Problem, ...] = ()
    """What is accepted but will not do what it seems to."""
    finally_id: str | None = None
    """The workflow that is called last."""
    start: StartRule | None = None
    input: InputCheck | None = None
    entrances: tuple[PlannedNode, ...] = field(init=False)
    """The triggers at which a run may begin. Any other emits in every run."""
    by_default: frozenset[str] = field(init=False)
    """Where a run begins that was not given a trigger."""
    begins_elsewhere: bool = field(init=False)
    """It has entrances, but no API_TRIGGER."""
    compensates: bool = field(init=False)
    unrecorded: frozenset[str] = field(init=False)
    has_unrecorded_steps: bool = field(init=False)
    has_buffers: bool = field(init=False)
    last_first: tuple[int, ...] = field(init=False)
    """Its nodes' indexes, each before its parents'."""
    calls: frozenset[str] = field(init=False)
    """The workflows that it runs as children."""
    may_idle: bool = field(init=False)
    """It has a wait that releases, or a child that may have one."""

    def __post_init__(self) -> None:
        unrecorded = [node for node in self.nodes if not node.recorded]
        object.__setattr__(self, "unrecorded", frozenset(node.node_id for node in unrecorded))
        object.__setattr__(self, "has_unrecorded_steps", not all(node.is_trigger for node in unrecorded))
        object.__setattr__(self, "has_buffers", any(node.options.edge_buffer for node in self.nodes))
        for parent in (self.nodes[index] for node in self.nodes if node.is_terminal for index in node.parents):
            object.__setattr__(parent, "feeds_terminal", True)
        children = {node.index: [link.child for link in node.links] for node in self.nodes}
        object.__setattr__(self, "last_first", tuple(TopologicalSorter(children).static_order()))
        undoers = [node.options.compensate for node in self.nodes if node.options.compensate]
        object.__setattr__(self, "compensates", bool(undoers))
        callees = [*(node.processor.calls for node in self.nodes), *undoers, self.finally_id]
        object.__setattr__(self, "calls", frozenset(filter(None, callees)))
        waits = any(node.releases or node.until for node in self.nodes)
        object.__setattr__(self, "may_idle", bool(self.calls) or waits)
        entrances = tuple(node for node in self.nodes if node.is_trigger and node.processor.passes_through)
        object.__setattr__(self, "entrances", entrances)
        defaults = [node for node in entrances if node.type == API_TRIGGER]
        object.__setattr__(self, "begins_elsewhere", bool(entrances and not defaults))
        defaults = defaults or list(entrances[:1])
        object.__setattr__(self, "by_default", frozenset(node.node_id for node in defaults))
