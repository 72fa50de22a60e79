"""The types that evaluate expressions or templates: MAPPER and FILTER."""

from abc import abstractmethod
from collections.abc import Sequence
from enum import StrEnum
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, field_validator

from yukta.contracts import payloads
from yukta.contracts.base import Model
from yukta.contracts.documents import Name
from yukta.contracts.errors import BadInput, Problem
from yukta.nodes.environment import NodeEnvironment
from yukta.nodes.expressions import Expression
from yukta.nodes.fields import MAX_FIELDS, field_problems, put
from yukta.nodes.protocol import DEFAULT_PORT, ERROR_PORT, Attempt, NodeError, Output, Processor, output
from yukta.nodes.templates import Template

MAX_BYTES_ON_LOOP = 64 * 1024
"""Input size times formulas. More than that is evaluated on a thread, as is any formula that loops."""

Source = Annotated[
    str, BeforeValidator(lambda value: payloads.encode(value).decode() if isinstance(value, int | float) else value)
]
"""YAML reads a bare `true` or `1` as a value; as source text it means the same."""


class _Evaluator(Processor):
    instant = True

    def __init__(self, formulas: Sequence[Expression | Template], environment: NodeEnvironment) -> None:
        self._threads = environment.evaluation_threads
        self._uses_metadata = any(formula.uses_metadata for formula in formulas)
        loops = any(formula.loops for formula in formulas)
        self._max_bytes_on_loop = 0 if loops else MAX_BYTES_ON_LOOP // max(len(formulas), 1)

    async def process(self, json: bytes, attempt: Attempt) -> Sequence[Output]:
        metadata = attempt.metadata if self._uses_metadata else None
        if len(json) <= self._max_bytes_on_loop:
            return self._evaluate(json, metadata)
        return await self._threads.run(type(self).__name__.upper(), lambda: self._evaluate(json, metadata))

    @abstractmethod
    def _evaluate(self, json: bytes, metadata: dict[str, Any] | None) -> Sequence[Output]: ...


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


class Mapper(_Evaluator):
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
        super().__init__([formula for _, formula in self._fields], environment)
        self._drop_original = options.drop_original

    def _evaluate(self, json: bytes, metadata: dict[str, Any] | None) -> Sequence[Output]:
        payload = payloads.decode(json)
        mapped: dict[str, Any] = {}
        if not self._drop_original and payload is not None:
            if not isinstance(payload, dict):
                raise NodeError("dropOriginal: false needs a payload that is an object")
            mapped.update(payload)
        variables = {"payload": payload, "metadata": metadata}
        for path, formula in self._fields:
            try:
                put(mapped, path, formula.evaluate(variables))
            except NodeError as error:
                raise NodeError(f"mapping.{'.'.join(path)}: {error}") from None
        return (output(mapped),)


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


class Filter(_Evaluator):
    """Passes on the messages for which a condition holds."""

    def __init__(self, options: FilterOptions, environment: NodeEnvironment) -> None:
        try:
            self._condition = Expression(options.condition, environment.max_message_bytes)
        except ValueError as error:
            raise BadInput.at("condition", str(error)) from None
        if not self._condition.may_be_boolean:
            raise BadInput.at("condition", "it must give true or false")
        super().__init__([self._condition], environment)
        self._discard_port = options.discard_port
        self.ports = frozenset({DEFAULT_PORT, options.discard_port or DEFAULT_PORT})

    def _evaluate(self, json: bytes, metadata: dict[str, Any] | None) -> Sequence[Output]:
        try:
            verdict = self._condition.evaluate({"payload": payloads.decode(json), "metadata": metadata})
        except NodeError as error:
            raise NodeError(f"condition: {error}") from None
        if not isinstance(verdict, bool):
            raise NodeError(f"condition: it must give true or false, but gave {repr(verdict)[:80]}")
        if verdict:
            return (Output(json),)
        return (Output(json, self._discard_port),) if self._discard_port else ()
