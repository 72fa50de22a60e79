"""Stands between the engine and each node, to know when one is at work and to call a test's function in its place."""

import asyncio
import inspect
import time
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, NamedTuple

from yukta.contracts.documents import NodeDocument
from yukta.contracts.errors import BadInput
from yukta.engine import attempt as engine
from yukta.nodes.environment import NodeEnvironment
from yukta.nodes.python.declaration import Declaration
from yukta.nodes.registry import function_type
from yukta.testing.clock import VirtualLoop
from yukta.workflow.plan import PlannedNode
from yukta.workflow.protocol import Attempt, Listener, Output, Processor, Waiter


class Work(NamedTuple):
    node_id: str
    began_s: float
    """By the real clock."""
    attempt: engine.Attempt


class StandIns:
    def __init__(self, loop: VirtualLoop, environment: NodeEnvironment) -> None:
        self._loop = loop
        self._environment = environment
        self._replacements: dict[tuple[str, str], Processor] = {}
        self._work: dict[asyncio.Task[Any], Work] = {}

    def at_work(self) -> Iterator[Work]:
        """Without those that sleep, or that wait for the nodes behind them."""
        for task, work in self._work.items():
            sleep = self._loop.sleeps[task]
            if (sleep is None or sleep.woken.done()) and work.attempt.job.phase != "suspended":
                yield work

    def replace(self, workflow_id: str, node: NodeDocument, function: Callable[[Any, Any], object]) -> None:
        try:
            inspect.signature(function).bind("payload", "ctx")
        except TypeError:
            raise BadInput.at(node.node_id, "its replacement must be a function of (payload, ctx)") from None
        node_type = function_type(Declaration(node.type, function, False, __name__))
        config = {name: value for name, value in node.config.items() if name not in ("engine", "timeoutSeconds")}
        options = node_type.options.model_validate(config)
        self._replacements[workflow_id, node.node_id] = node_type.build(options, self._environment)

    def adapt(self, workflow_id: str, node: PlannedNode) -> PlannedNode:
        key, own = (workflow_id, node.node_id), node.processor
        if is_run_by_the_engine(own) and key in self._replacements:
            processor = copy(self._replacements[key])
            processor.role = own.role
        else:
            processor = copy(own)

        async def process(json: bytes, attempt: Attempt) -> Sequence[Output]:
            chosen, task = self._replacements.get(key, own), asyncio.current_task()
            if chosen.calls:  # It only waits for its child, whose own nodes are watched.
                return await chosen.process(json, attempt)
            assert task is not None and isinstance(attempt, engine.Attempt)
            self._work[task], self._loop.sleeps[task] = Work(node.node_id, time.monotonic(), attempt), None
            try:
                return await chosen.process(json, attempt)
            finally:
                del self._work[task], self._loop.sleeps[task]

        vars(processor)["process"] = process
        return replace(node, processor=processor)


def is_run_by_the_engine(processor: Processor) -> bool:
    """Replacing such a node changes the plan of its workflow."""
    return processor.passes_through or isinstance(processor, Waiter | Listener)
