"""Stands between the engine and each node, to know when one is at work and to call a test's function in its place."""

import asyncio
import inspect
import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from typing import Any, NamedTuple

from yukta.config.loading import variable_name
from yukta.contracts.documents import NodeDocument
from yukta.contracts.errors import BadInput
from yukta.control.services import Services
from yukta.engine import attempt as engine
from yukta.expressions.placeholders import Fillable
from yukta.nodes.engine_parts import OWN_CODE
from yukta.nodes.python import functions
from yukta.nodes.python.declaration import Declaration
from yukta.nodes.python.signature import Signature
from yukta.testing.clock import VirtualLoop
from yukta.workflow.protocol import Attempt, Listener, Output, Processor, Waiter

_REPLACEMENT = "(its replacement)"
_SECRET = re.compile(r"(?<!\$)\$\{\s*secret\.([\w.-]+)\s*\}")


class Work(NamedTuple):
    node_id: str
    began_s: float
    """By the real clock."""
    attempt: engine.Attempt


class StandIns:
    def __init__(self, loop: VirtualLoop, services: Services) -> None:
        self._loop = loop
        self._services = services
        self.replacements: dict[tuple[str, str], Processor] = {}
        self.originals: dict[tuple[str, str], Processor] = {}
        self._work: dict[asyncio.Task[Any], Work] = {}

    def at_work(self) -> Iterator[Work]:
        """Without those that sleep, or that wait for the nodes behind them."""
        for task, work in self._work.items():
            sleep = self._loop.sleeps[task]
            if (sleep is None or sleep.woken.done()) and work.attempt.job.phase != "suspended":
                yield work

    def build(self, node: NodeDocument, own: Processor, function: Callable[[Any, Any], object]) -> Processor:
        """The function gets the config that the node itself would."""
        try:
            inspect.signature(function).bind("payload", "ctx")
        except TypeError:
            raise BadInput.at(node.node_id, "its replacement must be a function of (payload, ctx)") from None
        node_type = self._services.registry.get(node.type)
        model = node_type.config if node_type else None
        config = {name: value for name, value in node.config.items() if name not in ("engine", "timeoutSeconds")}
        fills = model is not None or any(isinstance(source, Fillable) for source in own.sources.values())
        declared = Declaration(node.type, function, False, __name__, placeholders=fills)
        options = functions.AnyOptions.model_validate(_without_unset_secrets(config) if fills else config)
        signature = Signature.of(declared)._replace(config=model)
        return functions.build(declared, signature, options, self._services.environment)

    def adapt(self, workflow_id: str, node_id: str, own: Processor) -> Processor:
        key, processor = (workflow_id, node_id), copy(own)
        self.originals[key] = own
        if (replacement := self.replacements.get(key)) is not None and changes_plan(own, replacement):
            if _is_run_by_the_engine(own):
                processor = copy(replacement)
                processor.role = own.role
            processor.sources = {**own.sources, _REPLACEMENT: replacement.sources[OWN_CODE]}
            processor.is_users_code = True
            processor.concurrency = 1 if replacement.streams else processor.concurrency

        async def process(json: bytes, attempt: Attempt) -> Sequence[Output]:
            chosen, task = self.replacements.get(key, own), asyncio.current_task()
            if chosen.calls:  # It only waits for its child, whose own nodes are watched.
                return await chosen.process(json, attempt)
            assert task is not None and isinstance(attempt, engine.Attempt)
            self._work[task], self._loop.sleeps[task] = Work(node_id, time.monotonic(), attempt), None
            try:
                return await chosen.process(json, attempt)
            finally:
                del self._work[task], self._loop.sleeps[task]

        vars(processor)["process"] = process
        return processor


def changes_plan(own: Processor, replacement: Processor, earlier: Processor | None = None) -> bool:
    """`earlier` is the replacement that the plan has now."""
    paths_before = set(earlier.sources[OWN_CODE].paths) if earlier else set()
    return (
        not paths_before.issuperset(replacement.sources[OWN_CODE].paths)
        or (_is_run_by_the_engine(own) and earlier is None)
        or (replacement.streams and own.concurrency > 1 and not (earlier and earlier.streams))
    )


def _is_run_by_the_engine(processor: Processor) -> bool:
    return processor.passes_through or processor.joining is not None or isinstance(processor, Waiter | Listener)


def _without_unset_secrets(value: Any) -> Any:
    """Their placeholders stay as they are written, so that a test need not give secrets to what it has replaced."""
    if isinstance(value, dict):
        return {name: _without_unset_secrets(each) for name, each in value.items()}
    if isinstance(value, list):
        return [*map(_without_unset_secrets, value)]
    if isinstance(value, str):
        return _SECRET.sub(lambda found: found[0] if secret_variable(found[1]) in os.environ else f"${found[0]}", value)
    return value


def secret_variable(name: str) -> str:
    return variable_name(f"yukta.secret.{name}")
