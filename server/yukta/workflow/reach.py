"""What each node reads beside its input, and so what messages must carry for the nodes behind."""

from collections.abc import Iterator, Mapping
from graphlib import TopologicalSorter
from typing import NamedTuple

from yukta.contracts.documents import WorkflowDocument
from yukta.contracts.errors import Problem
from yukta.workflow.names import Shape, Source, merged, shape_of
from yukta.workflow.validation import suggestion


class Reach(NamedTuple):
    names: frozenset[str] = frozenset()
    start: Shape = None
    nodes: Mapping[str, Shape] = {}
    """The earlier nodes that it reads."""
    carries: Mapping[str, Shape] = {}
    """The earlier nodes that some later node reads."""


class Reaches:
    """Of a workflow whose graph is sound. `sources` are by node id, and then by option."""

    def __init__(self, workflow: WorkflowDocument, sources: Mapping[str, Mapping[str, Source]]) -> None:
        self._sources = sources
        self._read = {
            node_id: shape_of(path for source in options.values() for path in source.paths) or {}
            for node_id, options in sources.items()
        }
        self._earlier: dict[str, set[str]] = {node.node_id: set() for node in workflow.nodes}
        self._carries: dict[str, dict[str, Shape]] = {node.node_id: {} for node in workflow.nodes}
        if any("nodes" in read for read in self._read.values()):
            self._follow(workflow)

    def of(self, node_id: str) -> Reach:
        read = self._read[node_id]
        return Reach(frozenset(read), read.get("start"), self._nodes_read_by(node_id), self._carries[node_id])

    def problems(self) -> Iterator[tuple[Problem, bool]]:
        """Each with whether it is certainly a mistake. Places are relative to the workflow."""
        for node_id, options in self._sources.items():
            earlier = self._earlier[node_id]
            for option, source in options.items():
                place = f"nodes[{node_id}].config.{option[:300]}".removesuffix(".")
                if source.warning is not None:
                    yield Problem(place, source.warning), False
                named = {path[1] for path in source.paths if path[0] == "nodes" and len(path) > 1}
                for name in sorted(named - earlier):
                    if name in self._earlier:
                        yield Problem(place, f"{name!r} is not before this node: no edges lead from it to here"), True
                    else:
                        yield (
                            Problem(place, f"unknown node {name[:80]!r}{suggestion(name, earlier)}"),
                            source.is_certain,
                        )

    def _nodes_read_by(self, node_id: str) -> dict[str, Shape]:
        earlier, shape = self._earlier[node_id], self._read[node_id].get("nodes", {})
        return dict.fromkeys(sorted(earlier)) if shape is None else {n: shape[n] for n in shape if n in earlier}

    def _follow(self, workflow: WorkflowDocument) -> None:
        parents: dict[str, set[str]] = {node.node_id: set() for node in workflow.nodes}
        for edge in workflow.edges:
            parents[edge.target].add(edge.source)
        order = list(TopologicalSorter(parents).static_order())
        for node_id in order:
            self._earlier[node_id].update(parents[node_id], *(self._earlier[each] for each in parents[node_id]))
        for node_id in reversed(order):
            wanted = merged(self._nodes_read_by(node_id), self._carries[node_id]) or {}
            for parent in parents[node_id]:
                carries = self._carries[parent]
                for name in wanted.keys() & self._earlier[parent]:
                    carries[name] = merged(carries.get(name, {}), wanted[name])
