"""What the types that evaluate expressions or templates share."""

import pickle
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Annotated, Any

from pydantic import BeforeValidator

from yukta.contracts import payloads
from yukta.contracts.errors import BadInput, Problem
from yukta.expressions.cel import Expression
from yukta.expressions.templates import Template
from yukta.nodes.environment import NodeEnvironment
from yukta.nodes.formula_pool import BoundExceeded, Request
from yukta.workflow.names import NAMES
from yukta.workflow.protocol import Attempt, NodeError, Output, Processor

MAX_INLINE_BYTES = 64 * 1024
MAX_INLINE_WORK = 200_000
"""The input's size times the weight of the node's formulas. Past either bound they run in a process of the pool."""
_MIN_INPUT_BYTES = 64
"""A formula works on its own literals even if it is given nothing."""

Source = Annotated[
    str, BeforeValidator(lambda value: payloads.encode(value).decode() if isinstance(value, int | float) else value)
]
"""YAML reads a bare `true` or `1` as a value; as source text it means the same."""


class Evaluator(Processor):
    instant = True

    def __init__(self, by_option: Mapping[str, Expression | Template], environment: NodeEnvironment) -> None:
        self.objections = [Problem(option, each.objection) for option, each in by_option.items() if each.objection]
        """Mistakes with which it still runs. They refuse a definition that is applied, but not one that is stored."""
        self._place = f"{next(iter(by_option))[:300]}: " if len(by_option) == 1 else ""
        self._pool = environment.formula_pool
        self.sources = by_option
        self._names = sorted({path[0] for formula in by_option.values() for path in formula.paths} - {"payload"})
        weight = sum(formula.weight for formula in by_option.values())
        self._max_inline_bytes = min(MAX_INLINE_BYTES, MAX_INLINE_WORK / max(weight, 1))
        self._max_message_bytes = environment.max_message_bytes

    async def process(self, json: bytes, attempt: Attempt) -> Sequence[Output]:
        others = {name: _json_of(name, attempt) for name in self._names}
        if len(json) + _MIN_INPUT_BYTES + sum(map(len, others.values())) <= self._max_inline_bytes:
            return self.evaluate(json, others)
        try:
            request = Request(self._pickled, json, others)
            return await self._pool.run(attempt, request, self._max_message_bytes)
        except BoundExceeded as error:
            raise NodeError(f"{self._place}{error}") from None

    def evaluate(self, json: bytes, others: Mapping[str, bytes]) -> Sequence[Output]:
        variables = {"payload": payloads.decode(json)}
        for name, other in others.items():
            variables[name] = payloads.decode(other)
        return self._evaluate(json, variables)

    @cached_property
    def _pickled(self) -> bytes:
        return pickle.dumps(self.evaluate)

    def __getstate__(self) -> dict[str, Any]:
        """What a process of the pool needs in order to call `evaluate`."""
        return vars(self) | {"_pool": None}

    @abstractmethod
    def _evaluate(self, json: bytes, variables: dict[str, Any]) -> Sequence[Output]: ...


def _json_of(name: str, attempt: Attempt) -> bytes:
    return payloads.encode_stored(attempt.metadata) if name == "metadata" else getattr(attempt, f"{name}_json")


def compile_expression(
    option: str, source: str, environment: NodeEnvironment, names: tuple[str, ...] = NAMES
) -> Expression:
    try:
        return Expression(source, environment.max_message_bytes, names)
    except ValueError as error:
        raise BadInput.at(option, str(error)) from None


def compile_condition(
    option: str, source: str, environment: NodeEnvironment, names: tuple[str, ...] = NAMES
) -> Expression:
    condition = compile_expression(option, source, environment, names)
    if not condition.may_be_boolean:
        raise BadInput.at(option, "it must give true or false")
    return condition


def value_of(option: str, expression: Expression, variables: dict[str, Any]) -> Any:
    try:
        return expression.evaluate(variables)
    except NodeError as error:
        raise NodeError(f"{option}: {error}") from None


def holds(option: str, condition: Expression, variables: dict[str, Any]) -> bool:
    verdict = value_of(option, condition, variables)
    if not isinstance(verdict, bool):
        raise NodeError(f"{option}: it must give true or false, but gave {repr(verdict)[:80]}")
    return verdict
