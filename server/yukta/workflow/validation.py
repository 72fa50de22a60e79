"""Checks the shape of a workflow's graph."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches
from graphlib import CycleError, TopologicalSorter

from yukta.contracts.documents import WorkflowDocument
from yukta.contracts.errors import Problem

_MAX_CYCLE_SHOWN = 12
_MAX_COMPARED_CHARACTERS = 40


@dataclass(frozen=True, slots=True)
class Roles:
    """Node ids by what their types make of them."""

    triggers: set[str] = field(default_factory=set)
    terminals: set[str] = field(default_factory=set)
    unknown: set[str] = field(default_factory=set)
    """These get the benefit of the doubt, so that one mistyped type is one problem."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """The end of a message: the nearest known name, or nothing."""
    # Comparing is quadratic in length, so long names are compared by their ends.
    candidates = {candidate[-_MAX_COMPARED_CHARACTERS:].lower(): candidate for candidate in known}
    nearest = get_close_matches(name[-_MAX_COMPARED_CHARACTERS:].lower(), candidates, n=1)
    return f"; did you mean {candidates[nearest[0]]!r}?" if nearest else ""


def graph_problems(workflow: WorkflowDocument, roles: Roles) -> Iterator[Problem]:
    """Places are relative to the workflow. Lazy, so that a caller who has seen enough pays for no more."""
    children: dict[str, list[str]] = {}
    for node in workflow.nodes:
        if node.node_id in children:
            yield Problem(f"nodes[{node.node_id}].nodeId", f"duplicate node id {node.node_id!r}")
        children[node.node_id] = []

    for index, edge in enumerate(workflow.edges):
        for end, node_id in (("source", edge.source), ("target", edge.target)):
            if node_id not in children:
                yield Problem(f"edges[{index}].{end}", f"unknown node {node_id!r}{suggestion(node_id, children)}")
        if edge.source in roles.terminals:
            yield Problem(f"edges[{index}].source", f"{edge.source!r} is a terminal, which emits nothing")
        if edge.target in roles.triggers:
            yield Problem(f"edges[{index}].target", f"{edge.target!r} is a trigger, which takes no input")
        if edge.source in children and edge.target in children:
            children[edge.source].append(edge.target)

    if cycle := _cycle(children):
        shown = cycle if len(cycle) <= _MAX_CYCLE_SHOWN else [*cycle[: _MAX_CYCLE_SHOWN - 2], "...", cycle[-1]]
        yield Problem("edges", f"the edges form a cycle: {' -> '.join(shown)}")
    if not roles.terminals and not roles.unknown:
        yield Problem("nodes", "there is no terminal: add a node of type CONSOLE_TERMINAL")
    if not roles.triggers and not roles.unknown:
        yield Problem("nodes", "there is no trigger: add a node of type API_TRIGGER or CONSTANT_SOURCE")
        return
    reached = _reachable(children, roles.triggers | roles.unknown)
    for node_id in children:
        if node_id not in reached:
            yield Problem(f"nodes[{node_id}]", "unreachable: no path of edges leads to it from a trigger")


def _cycle(children: dict[str, list[str]]) -> list[str]:
    try:
        TopologicalSorter(children).prepare()
    except CycleError as error:
        # The sorter takes its argument for predecessors, so it walks the edges backwards.
        return list(reversed(error.args[1]))
    return []


def _reachable(children: dict[str, list[str]], starts: Collection[str]) -> set[str]:
    reached, frontier = set(starts), list(starts)
    while frontier:
        found = set(children[frontier.pop()]) - reached
        reached |= found
        frontier += found
    return reached
