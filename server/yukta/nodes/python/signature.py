"""What a user's function says of itself: the type of its payload, and what it reads through `ctx`."""

import dis
import inspect
from collections.abc import Callable, Iterator
from dataclasses import is_dataclass
from types import CodeType, SimpleNamespace
from typing import Any, NamedTuple, Self, get_args, get_type_hints

from pydantic import BaseModel, PydanticUserError, TypeAdapter

from yukta.contracts.errors import BadInput
from yukta.nodes.python.config import ConfigModel
from yukta.nodes.python.declaration import Declaration
from yukta.workflow.names import Path


class Signature(NamedTuple):
    payload: TypeAdapter[Any] | None
    config: ConfigModel | None
    paths: frozenset[Path]

    @classmethod
    def of(cls, declared: Declaration) -> Self:
        """Raises BadInput."""
        function = inspect.unwrap(declared.function)
        if declared.config is not None and not _is_model(declared.config):
            raise BadInput.at(declared.name, "config= takes a pydantic model or a dataclass")
        parameters = list(inspect.signature(function).parameters.values())
        annotation: Any = _resolved(parameters[0].annotation, function) if parameters else None
        code = getattr(function, "__code__", None)
        paths = frozenset(_paths(code, parameters[1].name) if code and len(parameters) > 1 else ())
        try:
            payload: TypeAdapter[Any] | None = TypeAdapter(annotation) if _has_model(annotation) else None
            return cls(payload, ConfigModel(declared.config) if declared.config else None, paths)
        except PydanticUserError as error:
            cause = error.message.splitlines()[0]
            raise BadInput.at(declared.name, f"its payload or its config cannot be read from JSON: {cause}") from None


def _resolved(annotation: object, function: Callable[..., Any]) -> Any:
    """None for a name that only a type checker can see."""
    holder = SimpleNamespace(__annotations__={"payload": annotation})
    try:
        return get_type_hints(holder, getattr(function, "__globals__", {}), include_extras=True)["payload"]
    except (NameError, TypeError, SyntaxError, AttributeError):
        return None


def _is_model(annotation: object) -> bool:
    return isinstance(annotation, type) and (issubclass(annotation, BaseModel) or is_dataclass(annotation))


def _has_model(annotation: object) -> bool:
    return _is_model(annotation) or any(map(_has_model, get_args(annotation)))


def _paths(code: CodeType, ctx: str) -> Iterator[Path]:
    """`ctx.nodes["a"]` reads that node, and any other use of `ctx.nodes` reads them all."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for before, step, after, last in zip(steps, steps[1:], steps[2:], [*steps[3:], steps[-1]], strict=False):
        loaded = before.argval[-1:] if isinstance(before.argval, tuple) else (before.argval,)
        if step.opname in ("LOAD_ATTR", "LOAD_METHOD") and step.argval in ("start", "nodes") and loaded == (ctx,):
            is_index = last.opname == "BINARY_SUBSCR" or last.argrepr == "[]"
            names_one = step.argval == "nodes" and after.opname == "LOAD_CONST" and is_index
            yield ("nodes", str(after.argval)) if names_one else (step.argval,)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _paths(constant, ctx)
