"""What the types that evaluate expressions or templates share."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator

from yukta.contracts import payloads
from yukta.contracts.errors import BadInput, Problem
from yukta.expressions.cel import Expression
from yukta.expressions.templates import Template
from yukta.nodes.environment import NodeEnvironment
from yukta.workflow.protocol import Attempt, NodeError, Output, Processor

MAX_BYTES_ON_LOOP = 64 * 1024
"""Input size times formulas. More than that is evaluated on a thread, as is any formula that loops."""
MAX_STEPS_ON_LOOP = 20_000_000
"""So is an input on which the formulas could together take longer than this, about 20 ms."""

Source = Annotated[
    str, BeforeValidator(lambda value: payloads.encode(value).decode() if isinstance(value, int | float) else value)
]
"""YAML reads a bare `true` or `1` as a value; as source text it means the same."""


class Evaluator(Processor):
    instant = True

    def __init__(self, by_option: Mapping[str, Expression | Template], environment: NodeEnvironment) -> None:
        self.objections = [Problem(option, each.objection) for option, each in by_option.items() if each.objection]
        """Mistakes with which it still runs. They refuse a definition that is applied, but not one that is stored."""
        formulas = list(by_option.values())
        self._threads = environment.evaluation_threads
        self._uses_metadata = any(formula.uses_metadata for formula in formulas)
        self._max_bytes_on_loop = _max_bytes_on_loop(formulas)
        self._max_message_bytes = environment.max_message_bytes

    async def process(self, json: bytes, attempt: Attempt) -> Sequence[Output]:
        metadata = attempt.metadata if self._uses_metadata else None
        if len(json) <= self._max_bytes_on_loop:
            return self._evaluate(json, metadata)
        return await self._threads.run(type(self).__name__.upper(), lambda: self._evaluate(json, metadata))

    @abstractmethod
    def _evaluate(self, json: bytes, metadata: dict[str, Any] | None) -> Sequence[Output]: ...


def _max_bytes_on_loop(formulas: Sequence[Expression | Template]) -> int:
    if any(formula.loops for formula in formulas):
        return 0
    size_bytes = MAX_BYTES_ON_LOOP // max(len(formulas), 1)
    while size_bytes and sum(formula.steps(size_bytes) for formula in formulas) > MAX_STEPS_ON_LOOP:
        size_bytes //= 4
    return size_bytes


def compile_expression(option: str, source: str, environment: NodeEnvironment) -> Expression:
    try:
        return Expression(source, environment.max_message_bytes)
    except ValueError as error:
        raise BadInput.at(option, str(error)) from None


def compile_condition(option: str, source: str, environment: NodeEnvironment) -> Expression:
    condition = compile_expression(option, source, environment)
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
