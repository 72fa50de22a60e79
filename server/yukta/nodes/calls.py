"""Which workflows of a session start which."""

from collections.abc import Iterator, Sequence
from graphlib import CycleError, TopologicalSorter

from yukta.contracts.documents import SessionDocument, WorkflowDocument
from yukta.contracts.errors import Problem
from yukta.nodes.builtin import children
from yukta.workflow.protocol import MAX_CHILD_DEPTH
from yukta.workflow.validation import suggestion


def calls_of(workflow: WorkflowDocument, workflow_id: str) -> Iterator[tuple[str, str]]:
    """Each workflow that it starts, with the place that names it."""
    for node in workflow.nodes:
        if node.type == children.TYPE and isinstance(callee := node.config.get("workflowId"), str):
            yield callee, f"workflows.{workflow_id}.nodes[{node.node_id}].config.workflowId"
        if isinstance(engine := node.config.get("engine"), dict) and isinstance(undo := engine.get("compensate"), str):
            yield undo, f"workflows.{workflow_id}.nodes[{node.node_id}].config.engine.compensate"
    if workflow.finally_ is not None:
        yield workflow.finally_, f"workflows.{workflow_id}.finally"


def call_problems(session: SessionDocument) -> Iterator[Problem]:
    """What is wrong with the way in which the workflows start each other."""
    calls: dict[str, dict[str, str]] = {caller: {} for caller in session.workflows}  # Each callee, with its place.
    for caller, workflow in session.workflows.items():
        for callee, field in calls_of(workflow, caller):
            if callee in calls:
                calls[caller].setdefault(callee, field)
            else:
                name = callee[:300]
                yield Problem(field, f"the session has no workflow {name!r}{suggestion(name, list(calls))}")
    try:
        callees_first = list(TopologicalSorter(calls).static_order())
    except CycleError as error:
        cycle = error.args[1][::-1]
        yield Problem(calls[cycle[0]][cycle[1]], f"workflows may not call each other in a cycle: {_route(cycle)}")
        return
    longest: dict[str, list[str]] = {}
    for caller in callees_first:
        chain = longest[caller] = [caller, *max((longest[callee] for callee in calls[caller]), key=len, default=[])]
        if len(chain) - 1 == MAX_CHILD_DEPTH + 1:  # Its own callers are too deep for the same reason.
            message = f"sub-workflows may be nested at most {MAX_CHILD_DEPTH} deep: {_route(chain)}"
            yield Problem(calls[caller][chain[1]], message)


def _route(workflow_ids: Sequence[str]) -> str:
    return " -> ".join(workflow_ids if len(workflow_ids) <= 10 else [*workflow_ids[:9], "...", workflow_ids[-1]])
