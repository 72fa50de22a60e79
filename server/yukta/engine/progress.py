"""Where each node of an interrupted run had got to, worked out from the journal.

Edges are ordered and a node finishes its inputs in order, so one number for each parent says what it has taken.
A resumed node sends its recorded outputs again, and its children pass over those below their number. Memory does
not grow with the number of messages, except behind a node that records nothing: its outputs may come back in
another order, so they are known by key.
"""

from collections import defaultdict
from collections.abc import AsyncGenerator, Mapping
from dataclasses import dataclass, field

from yukta.contracts import payloads
from yukta.contracts.statuses import Status
from yukta.engine.host import Host
from yukta.engine.journal import PROGRESS, Entry, Journal, Kind, read_all, task_of
from yukta.engine.message import Message
from yukta.engine.plan import Plan
from yukta.engine.streamed import Streamed, digest_of
from yukta.nodes.protocol import Output
from yukta.store.interface import Store
from yukta.workflow.run import Inheritance, Task

_OWN_ENDS = {Status.SUCCESS, Status.FAILURE, Status.TIMED_OUT, Status.UPSTREAM_FAILED}
"""A node that was only interrupted carries on."""


@dataclass(slots=True)
class NodeProgress:
    began_at_ms: int | None = None
    processed: int = 0
    sent: int = 0
    end: Task | None = None
    taken_below: dict[str, int] = field(default_factory=dict)
    taken_keys: set[str] = field(default_factory=set)
    streamed: dict[str, Streamed] = field(default_factory=dict)
    """Outputs so far of inputs that were not finished, by key."""
    held: dict[str, list[Output]] = field(default_factory=dict)
    children: dict[str, str] = field(default_factory=dict)

    def has_taken(self, message: Message) -> bool:
        return message.place < self.taken_below.get(message.source, 0) or message.key in self.taken_keys

    def _apply(self, entry: Entry, unrecorded: set[str]) -> None:
        self.began_at_ms = self.began_at_ms or entry["at"]
        match entry["kind"]:
            case Kind.NODE_END if entry["status"] in _OWN_ENDS:
                self.end = task_of(entry)
            case Kind.HELD:
                self.held[entry["key"]] = [
                    Output(payloads.encode_stored(payload), port, metadata)
                    for port, payload, metadata in entry["outputs"]
                ]
            case Kind.CHILD:
                self.children[entry["key"]] = entry["child"]
            case Kind.STEP | Kind.RESULT:
                self.sent += len(entry.get("sent", ()))
                if "workingOn" in entry:
                    streamed = self.streamed.setdefault(entry["workingOn"], Streamed())
                    [(_, port, payload, metadata)] = entry["sent"]
                    digest = digest_of(port, payloads.encode_stored(payload), metadata)
                    streamed.add(entry.get("position", streamed.length), digest)
                for source, place, key in entry["took"]:
                    self.processed += 1
                    if source in unrecorded:
                        self.taken_keys.add(key)
                    else:
                        self.taken_below[source] = place + 1
                    for unfinished in (self.streamed, self.held, self.children):
                        unfinished.pop(key, None)


async def read_progress(store: Store, run_id: str, plan: Plan) -> Mapping[str, NodeProgress]:
    unrecorded = {node.node_id for node in plan.nodes if not node.recorded}
    progress: defaultdict[str, NodeProgress] = defaultdict(NodeProgress)
    async for entry in read_all(store, run_id, PROGRESS):
        progress[entry["node"]]._apply(entry, unrecorded)
    return dict(progress)


async def recorded_outputs(
    store: Store, run_id: str, node_id: str, first: int, end: int
) -> AsyncGenerator[Message, None]:
    """A node's outputs from place `first` up to `end`."""
    place = 0
    async for entry in read_all(store, run_id, Kind.STEP):
        if entry["node"] == node_id:
            for key, port, payload, metadata in entry["sent"]:
                if place >= first:
                    yield Message(key, payloads.encode_stored(payload), port, metadata, node_id, place)
                place += 1
            if place >= end:
                return


async def inherit(host: Host, journal: Journal, inheritance: Inheritance) -> None:
    """Copy an earlier run's progress, so that the new run stands alone. A copy that was cut short carries on."""
    copied_before = journal.sequence
    rerun = None if inheritance.rerun is None else set(inheritance.rerun)
    async for entry in read_all(host.store, inheritance.run_id, PROGRESS):
        if not _is_inherited(entry, rerun):
            continue
        if copied_before:
            copied_before -= 1
            continue
        journal.copy(entry)
        if host.writer.congested:
            await journal.latest.wait()


def _is_inherited(entry: Entry, rerun: set[str] | None) -> bool:
    if rerun is None:
        return True
    # A restart gives failed nodes, and their children, another chance.
    failed = entry["kind"] == Kind.NODE_END and entry["status"] != Status.SUCCESS
    return not failed and entry["kind"] != Kind.CHILD and entry["node"] not in rerun


def nodes_to_rerun(earlier: Plan, plan: Plan, node_id: str) -> list[str]:
    """For a restart from a node: that node, nodes whose record no longer fits the workflow, and all behind them."""

    def shapes(of: Plan) -> dict[str, object]:
        return {
            node.node_id: (node.type, node.recorded, {of.nodes[parent].node_id for parent in node.parents})
            for node in of.nodes
        }

    before, now = shapes(earlier), shapes(plan)
    pending = [node for node in plan.nodes if node.node_id == node_id or before.get(node.node_id) != now[node.node_id]]
    rerun = before.keys() - now.keys()
    while pending:
        node = pending.pop()
        if node.node_id not in rerun:
            rerun.add(node.node_id)
            pending += (plan.nodes[link.child] for link in node.links)
    return sorted(rerun)
