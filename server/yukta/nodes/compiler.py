"""Turns documents into plans, or into the list of all that is wrong with them."""

from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from math import ceil
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, Field, ValidationError

from yukta.contracts import payloads
from yukta.contracts.base import Model
from yukta.contracts.documents import NodeDocument, SessionDocument, WorkflowDocument
from yukta.contracts.errors import BadInput, Problem
from yukta.contracts.problems import MAX_PROBLEMS, place
from yukta.expressions.placeholders import Fillable
from yukta.nodes.calls import call_problems
from yukta.nodes.engine_parts import NodeParts, node_parts
from yukta.nodes.environment import NodeEnvironment
from yukta.nodes.hook_paths import path_problems
from yukta.nodes.inputs import compile_input
from yukta.nodes.python.functions import AnyOptions
from yukta.nodes.registry import NodeRegistry
from yukta.nodes.start_rules import start_rule
from yukta.workflow.misplaced import advice_on
from yukta.workflow.names import Named, Source
from yukta.workflow.options import EngineOptions, OnError
from yukta.workflow.plan import Absent, Link, Placed, Plan, PlannedNode, StartRule
from yukta.workflow.protocol import DEFAULT_PORT, ERROR_PORT, InputCheck, Listener, Processor, Role
from yukta.workflow.reach import Reaches
from yukta.workflow.validation import Roles, graph_problems, suggestion

ANY_PORT = "*"

_SMALL_CONFIG_BYTES = 1024
_SMALL_GRAPH = 20
_LONGEST_TIMEOUT_S = 3650 * 86_400

_Options = TypeVar("_Options", bound=BaseModel)
_Result = TypeVar("_Result")

Steps = Generator[bool, None, _Result]
"""Before each step it says whether that may take long."""


class CommonOptions(Model):
    """The part of `config` that every type has."""

    engine: EngineOptions | None = None
    timeout_seconds: float = Field(default=0, ge=0, le=_LONGEST_TIMEOUT_S, strict=True)


_COMMON_KEYS = ("engine", "timeoutSeconds")
_DEFAULT_ENGINE_OPTIONS = EngineOptions()


class Compiler:
    """Keeps no state and needs no event loop, so any thread may call it."""

    def __init__(self, registry: NodeRegistry, environment: NodeEnvironment) -> None:
        self._registry = registry
        self._environment = environment

    def session(self, document: SessionDocument) -> dict[str, Plan]:
        return _at_once(self.session_steps(document))

    def workflow(self, document: WorkflowDocument, workflow_id: str) -> Plan:
        return _at_once(self.workflow_steps(document, workflow_id))

    def session_steps(self, document: SessionDocument) -> Steps[dict[str, Plan]]:
        plans: dict[str, Plan] = {}
        problems: list[Problem] = []
        for workflow_id, workflow in document.workflows.items():
            try:
                plans[workflow_id] = yield from self.workflow_steps(workflow, workflow_id)
            except BadInput as error:
                problems += error.problems
                if len(problems) >= MAX_PROBLEMS:
                    break
        yield sum(len(workflow.nodes) for workflow in document.workflows.values()) > _SMALL_GRAPH
        problems += islice(call_problems(document), MAX_PROBLEMS)
        problems += islice(path_problems(document), MAX_PROBLEMS)
        if problems:
            raise BadInput(problems[:MAX_PROBLEMS])
        return plans

    def workflow_steps(self, document: WorkflowDocument, workflow_id: str, *, stored: bool = False) -> Steps[Plan]:
        """A `stored` workflow was accepted once and may have runs, so a mistake that lets it run is only a warning."""
        warnings: list[Problem] = []
        commons: dict[str, CommonOptions] = {}
        parts: dict[str, NodeParts] = {}
        start: StartRule | None = None
        input_check: InputCheck | None = None

        def check() -> Iterator[Problem | bool]:
            nonlocal start, input_check
            if document.input is not None:
                try:
                    input_check, doubts = yield from compile_input(document.input, self._environment)
                    warnings.extend(doubts)
                except BadInput as error:
                    yield from error.problems
            if document.start is not None:
                yield len(document.start.key or "") > _SMALL_CONFIG_BYTES
                try:
                    start = start_rule(document.start, self._environment)
                except BadInput as error:
                    yield from error.problems
            if document.workflow_id not in (None, workflow_id):
                yield Problem("workflowId", f"{document.workflow_id!r} differs from its key, {workflow_id!r}")
            for node in document.nodes:
                yield len(payloads.encode_stored(node.config)) > _SMALL_CONFIG_BYTES
                try:
                    commons[node.node_id] = _common_options(node)
                except BadInput as error:
                    yield from _within(f"nodes[{node.node_id}].config", error.problems)
                try:
                    parts[node.node_id] = self._parts(node, commons.get(node.node_id))
                except BadInput as error:
                    yield from _within(f"nodes[{node.node_id}]", error.problems)
                    continue
                config = f"nodes[{node.node_id}].config"
                objections = _within(config, parts[node.node_id].objections)
                if stored:
                    warnings.extend(objections)
                else:
                    yield from objections
                warnings.extend(_within(config, self._idle_options(node)))
            yield len(document.nodes) + len(document.edges) > _SMALL_GRAPH
            yield from graph_problems(document, self._roles(document))
            yield from _port_problems(document, parts, commons)

        problems: list[Problem] = []
        for found in check():
            if isinstance(found, bool):
                yield found
                continue
            problems.append(found)
            if len(problems) == MAX_PROBLEMS:
                break
        if not problems:
            reaches = Reaches(document, {node_id: each.sources for node_id, each in parts.items()})
            for problem, is_mistake in islice(reaches.problems(), MAX_PROBLEMS**2):
                (problems if is_mistake and not stored else warnings).append(problem)
        if problems:
            raise BadInput(list(_within(f"workflows.{workflow_id}", problems[:MAX_PROBLEMS])))
        nodes = tuple(_planned_nodes(document, parts, commons, reaches))
        if any(node.releases for node in nodes):
            advice = "once this node has worked, the run keeps its slot until the nodes just behind it have ended"
            unrecorded = (node for node in nodes if not node.recorded and not node.is_trigger)
            warnings += (Problem(f"nodes[{node.node_id}].config.engine.checkpoint", advice) for node in unrecorded)
        return Plan(
            workflow_id,
            nodes,
            tuple(_within(f"workflows.{workflow_id}", warnings[:MAX_PROBLEMS])),
            document.finally_,
            start,
            input_check,
        )

    def _idle_options(self, node: NodeDocument) -> Iterator[Problem]:
        """A built-in type refuses the options that it does not know, but a user's type takes any."""
        node_type = self._registry.get(node.type)
        if node_type is None or (node_type.options is AnyOptions and node_type.config is None):
            for option in _own_options(node):
                if advice := advice_on(option):
                    yield Problem(option[:300], f"it is only passed to {node.type} in ctx.config: {advice}")

    def _parts(self, node: NodeDocument, common: CommonOptions | None) -> NodeParts:
        """`common` is None if it is faulty. Places are relative to the node."""
        node_type, engine = self._registry.get(node.type), (common and common.engine) or _DEFAULT_ENGINE_OPTIONS
        if node_type is None and engine.placement is None:
            hint = suggestion(node.type, self._registry.names) or "; load your own types with --nodes MODULE"
            raise BadInput.at("type", f"unknown node type {node.type!r}{hint}")
        placeable = node_type is None or node_type.placeable
        if engine.placement and not placeable:
            cause = "a trigger, a terminal, a batch, a join, a wait or a sub-workflow needs the run's state"
            raise BadInput.at("config.engine.placement", f"{node.type} cannot run on a worker: {cause}")
        try:
            if node_type is None:
                processor: Processor = Absent(_likely_sources(_own_options(node)))
            else:
                options = _parse(node_type.options, _own_options(node), _COMMON_KEYS)
                processor = node_type.build(options, self._environment)
            return node_parts(node.type, placeable, processor, engine, self._environment)
        except BadInput as error:
            raise BadInput(list(_within("config", error.problems))) from None

    def _roles(self, document: WorkflowDocument) -> Roles:
        roles = Roles()
        for node in document.nodes:
            node_type = self._registry.get(node.type)
            if node_type is None and _is_placed(node):
                continue
            if node_type is None:
                roles.unknown.add(node.node_id)
            elif node_type.role is Role.TRIGGER:
                roles.triggers.add(node.node_id)
            elif node_type.role is Role.TERMINAL:
                roles.terminals.add(node.node_id)
        return roles


def _at_once(steps: Steps[_Result]) -> _Result:
    while True:
        try:
            next(steps)
        except StopIteration as end:
            result: _Result = end.value
            return result


def _likely_sources(options: dict[str, Any]) -> dict[str, Source]:
    """Only its workers know whether the type takes placeholders."""
    sources: dict[str, Source] = {}
    for name, value in options.items():
        with suppress(ValueError):
            sources[name] = Named(Fillable(value).paths, is_certain=False)
    return sources


def _within(prefix: str, problems: Iterable[Problem]) -> Iterator[Problem]:
    return (Problem(f"{prefix}.{problem.field}".removesuffix("."), problem.message) for problem in problems)


def _common_options(node: NodeDocument) -> CommonOptions:
    return _parse(CommonOptions, {key: node.config[key] for key in _COMMON_KEYS if key in node.config})


def _is_placed(node: NodeDocument) -> bool:
    engine = node.config.get("engine")
    return isinstance(engine, dict) and engine.get("placement") is not None


def _own_options(node: NodeDocument) -> dict[str, Any]:
    return {key: value for key, value in node.config.items() if key not in _COMMON_KEYS}


def _parse(model: type[_Options], config: Mapping[str, Any], other_keys: Sequence[str] = ()) -> _Options:
    try:
        return model.model_validate(config)
    except ValidationError as error:
        details = error.errors(include_url=False, include_context=False, include_input=False)
    problems = []
    for detail in details[:MAX_PROBLEMS]:
        message = detail["msg"].removeprefix("Value error, ")
        if detail["type"] == "extra_forbidden":
            *path, name = detail["loc"]
            known = [*_option_names(model, path), *other_keys]
            message = "unknown option" + (suggestion(str(name), known) or f"; the options are {', '.join(known)}")
        problems.append(Problem(place(detail["loc"]), message))
    raise BadInput(problems)


def _option_names(model: type[BaseModel], path: Sequence[str | int]) -> list[str]:
    """The keys that the model accepts at `path`."""
    fields = {field.alias or name: field.annotation for name, field in model.model_fields.items()}
    if not (path := [step for step in path if isinstance(step, str)]):
        return list(fields)
    annotation = fields.get(str(path[0]))
    return [name for member in _models_in(annotation) for name in _option_names(member, path[1:])]


def _models_in(annotation: object) -> list[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [model for argument in get_args(annotation) for model in _models_in(argument)]


def _port_problems(
    document: WorkflowDocument, parts: Mapping[str, NodeParts], commons: Mapping[str, CommonOptions]
) -> Iterator[Problem]:
    for index, edge in enumerate(document.edges):
        port, field = edge.source_port, f"edges[{index}].sourcePort"
        if port is None or port == ANY_PORT or edge.source not in parts or edge.source not in commons:
            continue
        ports = parts[edge.source].processor.ports
        if port == ERROR_PORT:
            if (commons[edge.source].engine or _DEFAULT_ENGINE_OPTIONS).on_error is not OnError.ROUTE:
                yield Problem(field, f"{edge.source!r} has the port 'error' only with config.engine.onError: ROUTE")
        elif ports is not None and port not in ports:
            hint = suggestion(port, ports) or f"; it has {', '.join(map(repr, sorted(ports)))}"
            yield Problem(field, f"unknown port {port!r} of node {edge.source!r}{hint}")


def _planned_nodes(
    document: WorkflowDocument,
    parts: Mapping[str, NodeParts],
    commons: Mapping[str, CommonOptions],
    reaches: Reaches,
) -> Iterator[PlannedNode]:
    index_of = {node.node_id: index for index, node in enumerate(document.nodes)}
    parents: list[set[int]] = [set() for _ in document.nodes]
    ports_by_child: list[dict[int, set[str]]] = [{} for _ in document.nodes]
    for edge in document.edges:
        source, target = index_of[edge.source], index_of[edge.target]
        parents[target].add(source)
        # A rejected message must not reach what waits for an approval along an edge that names no port.
        unnamed = DEFAULT_PORT if isinstance(parts[edge.source].processor, Listener) else ANY_PORT
        ports_by_child[source].setdefault(target, set()).add(edge.source_port or unnamed)

    for index, node in enumerate(document.nodes):
        common, own = commons[node.node_id], parts[node.node_id]
        options = own.options
        timeouts_ms = (options.element_timeout_ms, ceil(common.timeout_seconds * 1000))
        yield PlannedNode(
            index=index,
            node_id=node.node_id,
            type=node.type,
            processor=own.processor,
            options=options,
            attempt_timeout_ms=min(filter(None, timeouts_ms), default=0),
            parents=tuple(sorted(parents[index])),
            links=tuple(
                Link(child, frozenset(ports - {ANY_PORT}), ANY_PORT in ports)
                for child, ports in ports_by_child[index].items()
            ),
            placed=Placed(options.placement.pool, payloads.encode(_own_options(node))) if options.placement else None,
            demands=own.demands,
            until=own.until,
            retry_when=own.retry_when,
            reach=reaches.of(node.node_id),
        )
