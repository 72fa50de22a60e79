"""The node types that a process knows."""

import inspect
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from yukta.contracts.base import Model
from yukta.contracts.errors import BadInput
from yukta.nodes.builtin import (
    basic,
    children,
    containers,
    fans,
    flow,
    http,
    processes,
    schedule,
    shaping,
    signals,
    waits,
    webhook,
)
from yukta.nodes.environment import NodeEnvironment
from yukta.nodes.python import functions
from yukta.nodes.python.config import ConfigModel
from yukta.nodes.python.declaration import Declaration, declarations
from yukta.nodes.python.signature import Signature
from yukta.workflow.protocol import Processor, Role

ENTRY_POINT_GROUP = "yukta.nodes"
_OF_THE_RUN = ("AGGREGATE", "JOIN", "SLEEP", "WAIT_FOR_SIGNAL", children.TYPE)


@dataclass(frozen=True, slots=True)
class NodeType:
    name: str
    description: str
    options: type[Model]
    """Its `config`, apart from `engine` and `timeoutSeconds`."""
    build: Callable[[Any, NodeEnvironment], Processor]
    """Takes an instance of `options`. Raises `BadInput` with places relative to `config`."""
    role: Role = Role.PROCESSOR
    blocking: bool = False
    """A plain function: it needs a thread on a server, and a process on a worker."""
    config: ConfigModel | None = None
    """Of a user's type that declares one. It checks what `options` lets through."""
    reads_start: bool = False
    """Its function does, through `ctx`."""

    @property
    def placeable(self) -> bool:
        """It keeps no state between messages, and needs nothing of its run."""
        return self.role is Role.PROCESSOR and self.name not in _OF_THE_RUN

    def options_schema(self) -> dict[str, Any]:
        return self.options.model_json_schema() if self.config is None else self.config.schema


class NodeRegistry:
    """Iterates over its types by name."""

    def __init__(self, types: Iterable[NodeType]) -> None:
        self._types = {node_type.name: node_type for node_type in types}
        self.names = sorted(self._types)

    def get(self, name: str) -> NodeType | None:
        return self._types.get(name)

    def __iter__(self) -> Iterator[NodeType]:
        return (self._types[name] for name in self.names)


def _built_in(name: str, processor: type[Processor], options: type[Model]) -> NodeType:
    return NodeType(name, inspect.getdoc(processor) or "", options, processor, processor.role)


BUILT_IN_TYPES = (
    _built_in("API_TRIGGER", basic.ApiTrigger, basic.NoOptions),
    _built_in("SCHEDULE_TRIGGER", schedule.ScheduleTrigger, schedule.ScheduleTriggerOptions),
    _built_in("CONSTANT_SOURCE", basic.ConstantSource, basic.ConstantSourceOptions),
    _built_in("WEBHOOK_TRIGGER", webhook.WebhookTrigger, webhook.WebhookTriggerOptions),
    _built_in("MAPPER", shaping.Mapper, shaping.MapperOptions),
    _built_in("FILTER", shaping.Filter, shaping.FilterOptions),
    _built_in("BRANCH", flow.Branch, flow.BranchOptions),
    _built_in("SPLITTER", fans.Splitter, fans.SplitterOptions),
    _built_in("AGGREGATE", fans.Aggregate, fans.AggregateOptions),
    _built_in("JOIN", fans.Join, fans.JoinOptions),
    _built_in(children.TYPE, children.SubWorkflow, children.SubWorkflowOptions),
    _built_in("DELAY", waits.Delay, waits.DelayOptions),
    _built_in("SLEEP", waits.Sleep, waits.SleepOptions),
    _built_in("WAIT_FOR_SIGNAL", signals.WaitForSignal, signals.WaitForSignalOptions),
    _built_in("HTTP_REQUEST", http.HttpRequest, http.HttpRequestOptions),
    _built_in("PROCESS_EXECUTOR", processes.ProcessExecutor, processes.ProcessExecutorOptions),
    _built_in("CONTAINER", containers.Container, containers.ContainerOptions),
    _built_in("CONSOLE_TERMINAL", basic.ConsoleTerminal, basic.NoOptions),
    _built_in("FAIL", signals.Fail, signals.FailOptions),
)


def load_registry(modules: Sequence[str]) -> NodeRegistry:
    """The built-in types, those of installed packages, and those of `modules`. Raises `BadInput`."""
    sources: list[tuple[str, Callable[[], object]]] = [
        (f"entry point {entry.name} of {ENTRY_POINT_GROUP}", entry.load)
        for entry in entry_points(group=ENTRY_POINT_GROUP)
    ]
    sources += [(f"--nodes {module}", partial(_import, module)) for module in modules]

    chosen: dict[str, Declaration] = {}
    for source, load in sources:
        for declared in _declared_by(source, load):
            if any(declared.name == built_in.name for built_in in BUILT_IN_TYPES):
                raise BadInput.at(source, f"{declared.name} is a built-in node type: choose another name")
            first = chosen.setdefault(declared.name, declared)
            if first.function is not declared.function:
                raise BadInput.at(source, f"{declared.name} is declared twice: in {first.module} and {declared.module}")
            try:
                inspect.signature(declared.function).bind("payload", "ctx")
            except TypeError:
                raise BadInput.at(source, f"the function of {declared.name} must take (payload, ctx)") from None
    return NodeRegistry([*BUILT_IN_TYPES, *map(function_type, chosen.values())])


def function_type(declared: Declaration) -> NodeType:
    description = inspect.getdoc(declared.function) or ""
    blocking = not inspect.iscoroutinefunction(declared.function) and not inspect.isasyncgenfunction(declared.function)
    signature = Signature.of(declared)
    build = partial(functions.build, declared, signature)
    reads_start = ("start",) in signature.paths
    return NodeType(
        declared.name, description, functions.AnyOptions, build, Role.PROCESSOR, blocking, signature.config, reads_start
    )


def _import(module: str) -> ModuleType:
    if module.endswith(".py") or "/" in module:
        name = Path(module).stem
        raise ImportError(f"give a module's name, such as {name}, with its folder current or on PYTHONPATH")
    # As under `python -m`; a console script does not have the current folder on its path.
    if (folder := str(Path.cwd())) not in sys.path:
        sys.path.insert(0, folder)
    return import_module(module)


def _declared_by(source: str, load: Callable[[], object]) -> list[Declaration]:
    known_before = len(declarations)
    try:
        loaded = load()
    except (Exception, SystemExit) as error:
        raise BadInput.at(source, f"cannot be loaded: {type(error).__name__}: {error}{_origin(error)}") from error

    # The module, or a part of it, may have been imported already; then loading it declares nothing anew.
    members = {id(member) for member in vars(loaded).values()} if isinstance(loaded, ModuleType) else {id(loaded)}
    found = [
        declared
        for index, declared in enumerate(declarations)
        if index >= known_before
        or id(declared.function) in members
        or (isinstance(loaded, ModuleType) and f"{declared.module}.".startswith(f"{loaded.__name__}."))
    ]
    if not found:
        raise BadInput.at(source, 'it declares no node type: mark a function with @node("NAME")')
    return found


def _origin(error: BaseException) -> str:
    """The line of the user's module at which importing failed, if it got that far."""
    lines = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.name == "<module>"]
    return f" ({lines[-1].filename}, line {lines[-1].lineno})" if lines else ""
