"""What a restart or a recovery takes over from the journal of an earlier run."""

from collections.abc import Container

from yukta.contracts.statuses import Status
from yukta.run.facts import Entry, Kind
from yukta.workflow.plan import Plan

UNDOING = "/undo"
"""The hidden node that calls `compensate` and `finally`. No user's id has a slash."""
_FRESH_START = ("failures", "pushBacks", "question")


def inherited(entry: Entry, rerun: Container[str] | None) -> Entry | None:
    """`rerun` is None for a recovery. Time limits begin again, as the new run's own timeout does."""
    kind = entry["kind"]
    if kind == Kind.TIMER:
        return None
    if rerun is not None:
        # A restart gives failed nodes and messages another chance, asks again, and starts new children.
        failed = entry["status"] != Status.SUCCESS if kind == Kind.NODE_END else any(map(entry.get, _FRESH_START))
        if failed or kind in (Kind.CHILD, Kind.ANSWER) or entry["node"] in rerun or entry["node"] == UNDOING:
            return None
    return entry | {"timeoutAt": None} if kind == Kind.CHILD else entry


def nodes_to_rerun(earlier: Plan, plan: Plan, node_id: str, was_undone: bool) -> list[str]:
    """For a restart from a node: that node, nodes that were undone or no longer fit, and all behind them."""

    def shapes(of: Plan) -> dict[str, object]:
        return {
            node.node_id: (node.type, node.recorded, {of.nodes[parent].node_id for parent in node.parents})
            for node in of.nodes
        }

    before, now = shapes(earlier), shapes(plan)
    again = {node_id, *(node.node_id for node in earlier.nodes if was_undone and node.options.compensate)}
    pending = [node for node in plan.nodes if node.node_id in again or before.get(node.node_id) != now[node.node_id]]
    rerun = before.keys() - now.keys()
    while pending:
        node = pending.pop()
        if node.node_id not in rerun:
            rerun.add(node.node_id)
            pending += (plan.nodes[link.child] for link in node.links)
    return sorted(rerun)
