"""A Python node's own options: the model that its type declares, and the placeholders in them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from pydantic import TypeAdapter, ValidationError

from yukta.contracts import payloads
from yukta.contracts.errors import BadInput, Problem
from yukta.contracts.problems import problems_of
from yukta.expressions.placeholders import Fillable, Scope
from yukta.workflow.misplaced import advice_on
from yukta.workflow.names import Named, Source
from yukta.workflow.protocol import NodeError
from yukta.workflow.validation import suggestion

_PLACEHOLDER = re.compile(rb"\$\{(payload|metadata|start|nodes|run|secret)\b")
_UNFILLED = "its placeholders are left as they stand: declare the type with config= or placeholders=True"


class ConfigModel:
    def __init__(self, model: type) -> None:
        self.adapter: TypeAdapter[Any] = TypeAdapter(model)
        self.schema = self.adapter.json_schema()

    def problems(self, options: Mapping[str, Any]) -> Iterator[Problem]:
        """What depends on a placeholder is left until that is filled in."""
        known = self.schema.get("properties")
        unknown = set() if known is None or self.schema.get("additionalProperties") else options.keys() - known.keys()
        for name in sorted(unknown):
            hint = f": {advice}" if (advice := advice_on(name)) else suggestion(name, known or ())
            yield Problem(name[:300], f"unknown option{hint or '; the options are ' + ', '.join(known or ())}")
        constants = {name: _unescaped(value) for name, value in options.items() if name not in unknown}
        try:
            self.adapter.validate_json(payloads.encode_stored(constants))
        except ValidationError as error:
            for detail, problem in zip(error.errors(), problems_of(error), strict=False):
                is_missing = detail["type"] == "missing" and isinstance(_value_at(options, detail["loc"]), dict)
                if is_missing or Fillable(_value_at(options, detail["loc"])).is_constant:
                    yield problem
        except Exception as error:
            if Fillable(dict(options)).is_constant:
                yield Problem("", f"its config model raised {type(error).__name__}: {error}"[:1000])


class Config:
    """Of one node. Raises BadInput."""

    def __init__(self, options: dict[str, Any], model: ConfigModel | None, takes_placeholders: bool) -> None:
        self._options, self._model = options, model
        self.sources: dict[str, Source] = {}
        self.fillables: dict[str, Fillable] | None = {} if takes_placeholders else None
        problems = []
        for name, value in options.items():
            if self.fillables is not None:
                try:
                    self.sources[name] = self.fillables[name] = Fillable(value)
                except ValueError as error:
                    problems.append(Problem(name[:300], str(error)))
            elif _PLACEHOLDER.search(payloads.encode_stored(value)):
                self.sources[name] = Named((), _UNFILLED)
        if problems := problems or (list(model.problems(options)) if model else []):
            raise BadInput(problems)

    def copy(self) -> Any:
        return payloads.decode(self._json)

    def filled(self, scope: Scope) -> Any:
        """Runs the user's validators."""
        json = payloads.encode_stored({name: each.fill(scope) for name, each in (self.fillables or {}).items()})
        try:
            return self._model.adapter.validate_json(json) if self._model else payloads.decode(json)
        except ValidationError as error:
            raise misfit(error, "config") from None

    @cached_property
    def _json(self) -> bytes:
        return payloads.encode_stored(self._options)


def misfit(error: ValidationError, name: str) -> NodeError:
    problems = "; ".join(f"{each.field}: {each.message}" for each in problems_of(error, name)[:5])
    return NodeError(f"the {name} does not fit {error.title}: {problems}", kind="ValidationError", permanent=True)


def _unescaped(value: Any) -> Any:
    fillable = Fillable(value)
    return fillable.constant if fillable.is_constant else value


def _value_at(value: Any, path: Sequence[str | int]) -> Any:
    """Or the nearest above it: a place may also name a missing field, or a member of a union."""
    for step in path:
        try:
            if not isinstance(value, dict | list):
                break
            value = value[step]  # type: ignore[index]
        except (LookupError, TypeError):
            break
    return value
