"""The types that reshape or drop a message: MAPPER and FILTER."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Any

from pydantic import Field, field_validator

from yukta.contracts.base import Model
from yukta.contracts.documents import Name
from yukta.contracts.errors import BadInput, Problem
from yukta.expressions.allowance import Allowance
from yukta.expressions.cel import Expression
from yukta.expressions.templates import Template
from yukta.nodes.builtin.evaluation import Evaluator, Source, compile_condition, holds
from yukta.nodes.environment import NodeEnvironment
from yukta.workflow.fields import MAX_FIELDS, field_problems, put
from yukta.workflow.limits import check_size
from yukta.workflow.protocol import DEFAULT_PORT, ERROR_PORT, NodeError, Output, output


class MapperMode(StrEnum):
    PROJECTION = "PROJECTION"
    TEMPLATE = "TEMPLATE"


class MapperOptions(Model):
    mode: MapperMode = MapperMode.PROJECTION
    """Whether `mapping` holds CEL expressions or Handlebars templates."""
    mapping: dict[str, Source] = Field(max_length=MAX_FIELDS)
    """From each field of the new payload to its expression or template. Dots in a name nest."""
    drop_original: bool = Field(default=True, strict=True)
    """If false, the fields are set on the incoming payload."""


class Mapper(Evaluator):
    """Builds a new payload from expressions or templates."""

    def __init__(self, options: MapperOptions, environment: NodeEnvironment) -> None:
        kind = Expression if options.mode is MapperMode.PROJECTION else Template
        problems = list(field_problems("mapping", options.mapping))
        self._fields: list[tuple[list[str], Expression | Template]] = []
        for name, source in options.mapping.items():
            try:
                self._fields.append((name.split("."), kind(source, environment.max_message_bytes)))
            except ValueError as error:
                problems.append(Problem(f"mapping.{name[:300]}", str(error)))
        if problems:
            raise BadInput(problems)
        super().__init__({f"mapping.{'.'.join(path)}": formula for path, formula in self._fields}, environment)
        self._drop_original = options.drop_original

    def _evaluate(self, json: bytes, variables: dict[str, Any]) -> Sequence[Output]:
        payload = variables["payload"]
        mapped: dict[str, Any] = {}
        if not self._drop_original and payload is not None:
            if not isinstance(payload, dict):
                raise NodeError("dropOriginal: false needs a payload that is an object")
            mapped.update(payload)
        allowance = Allowance(self._max_message_bytes)
        for path, formula in self._fields:
            try:
                value = formula.evaluate(variables)
                allowance.spend(value)
                put(mapped, path, value)
            except NodeError as error:
                raise NodeError(f"mapping.{'.'.join(path)}: {error}") from None
        # An output that is too large is not even sent back from a process of the pool.
        return (check_size(output(mapped), self._max_message_bytes),)


class FilterOptions(Model):
    condition: Source
    """A CEL expression. A message passes if it is true."""
    discard_port: Name | None = None
    """Where the other messages go. Without it they are dropped."""

    @field_validator("discard_port")
    @classmethod
    def _not_reserved(cls, port: str | None) -> str | None:
        if port in (DEFAULT_PORT, ERROR_PORT, "*"):
            raise ValueError(f"the port {port!r} has a meaning of its own: choose another name")
        return port


class Filter(Evaluator):
    """Passes on the messages for which a condition holds."""

    def __init__(self, options: FilterOptions, environment: NodeEnvironment) -> None:
        self._condition = compile_condition("condition", options.condition, environment)
        super().__init__({"condition": self._condition}, environment)
        self._discard_port = options.discard_port
        self.ports = frozenset({DEFAULT_PORT, options.discard_port or DEFAULT_PORT})

    def _evaluate(self, json: bytes, variables: dict[str, Any]) -> Sequence[Output]:
        if holds("condition", self._condition, variables):
            return (Output(json),)
        return (Output(json, self._discard_port),) if self._discard_port else ()
