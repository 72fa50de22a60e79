"""CEL expressions over the names of `workflow.names`."""

import re
from base64 import b64encode
from datetime import datetime, timedelta
from typing import Any

from cel_expr_python import cel  # type: ignore[import-untyped]
from cel_expr_python.ext import ext_strings  # type: ignore[import-untyped]

from yukta.expressions import numbers
from yukta.expressions.loops import runnable, with_mended_loops
from yukta.expressions.syntax import VARIABLES, paths_in, tree_of
from yukta.expressions.weights import type_parts, weight_of
from yukta.workflow.names import NAMES, RUN_FIELDS, narrowed, shape_of
from yukta.workflow.protocol import NodeError

MAX_EXPRESSION_CHARACTERS = 10_000
_MAX_TYPE_PARTS = 80
_LOOP_WEIGHT = 64
"""A turn of a loop costs far more than reading a byte, however little it does."""
_MAX_ERROR_CHARACTERS = 300

_TYPES = dict.fromkeys(VARIABLES, cel.Type.DYN)
_CEL = cel.NewEnv(variables=_TYPES, extensions=[ext_strings.ExtStrings()])
_UNTYPED_CEL = cel.NewEnv(config=numbers.UNTYPED_OPERATORS, variables=_TYPES, extensions=[ext_strings.ExtStrings()])

# These read the source as text. A match inside a string literal only costs a shortcut, never a right answer.
_PATH = re.compile(rf"({'|'.join(NAMES)})(\.[A-Za-z_][A-Za-z0-9_]*+)*")
_LOOP = re.compile(r"\b(all|exists|exists_one|map|filter)\s*[(/]")

_STATUS = re.compile(r"^[A-Z_]+: (ERROR: <input>:)?| \(in container ''\)| \[[A-Z_]+\]$")
_SCALARS = (cel.Type.STRING, cel.Type.BOOL, cel.Type.INT, cel.Type.DOUBLE, cel.Type.NULL, cel.Type.UINT)


class Expression:
    """Raises ValueError if the source does not compile."""

    warning = None
    is_certain = True

    def __init__(self, source: str, max_result_bytes: int, names: tuple[str, ...] = NAMES) -> None:
        if len(source) > MAX_EXPRESSION_CHARACTERS:
            raise ValueError(f"an expression has at most {MAX_EXPRESSION_CHARACTERS} characters")
        try:
            tree = tree_of(_CEL.compile(source, disable_check=True).serialize())
            if type_parts(tree, {}) > _MAX_TYPE_PARTS:
                raise ValueError("the expression builds values that are nested too deeply")
            self.weight = weight_of(tree) + _LOOP_WEIGHT * len(_LOOP.findall(source))
            self.paths = frozenset(paths_in(tree))
            checked = _checked(source)
        except RecursionError:
            raise ValueError("the expression is nested too deeply") from None
        except RuntimeError as error:
            raise ValueError(f"the expression does not compile: {_explain(str(error))}") from None
        if unknown := sorted({path[0] for path in self.paths} - set(names)):
            raise ValueError(f"{unknown[0]!r} cannot be read here; the variables are {', '.join(names)}")
        if unknown := sorted({path[1] for path in self.paths if path[0] == "run" and path[1:]} - set(RUN_FIELDS)):
            raise ValueError(f"run has no field {unknown[0][:80]!r}; it has {', '.join(RUN_FIELDS)}")
        self._source, self._names = source, names
        self._max_result_bytes = max_result_bytes
        self._path = source.strip().split(".") if _PATH.fullmatch(source.strip()) else None
        self._shape = shape_of(self.paths)
        self.may_be_boolean = checked.return_type() in (cel.Type.BOOL, cel.Type.DYN)
        self.objection: str | None = None
        try:
            self._program = with_mended_loops(checked) if _LOOP.search(source) else runnable(checked)
        except (RuntimeError, RecursionError):
            self._program = checked
            if _LOOP.search(source):
                self.objection = "the expression is nested too deeply"

    def __reduce__(self) -> tuple[Any, ...]:
        return Expression, (self._source, self._max_result_bytes, self._names)

    def evaluate(self, variables: dict[str, Any]) -> Any:
        if self._path is not None:
            # Looked up directly, a value keeps the order of its fields and integers beyond 64 bits.
            value: Any = variables
            for key in self._path:
                if not isinstance(value, dict) or key not in value:
                    break
                value = value[key]
            else:
                return value

        # CEL converts all that it is given, so it is given only what the expression names.
        data = narrowed(variables, self._shape)
        _refuse_nul(data)
        try:
            result = self._program.eval(data=data)
            if result.type() in _SCALARS:
                return result.plain_value()
            return _Conversion(self._max_result_bytes).to_json(result)
        except (RuntimeError, ValueError, OverflowError) as error:
            raise NodeError(_explain(str(error))) from None


def _checked(source: str) -> cel.Expression:
    try:
        return _CEL.compile(source)
    except RuntimeError as error:
        if not numbers.are_mixed(str(error)):
            raise
    return _UNTYPED_CEL.compile(source)


def _refuse_nul(data: dict[str, Any]) -> None:
    values: list[Any] = list(data.values())
    for value in values:
        if isinstance(value, str):
            if "\0" in value:
                # The library cuts text there, so that "admin\0x" would equal "admin".
                raise NodeError("an expression cannot read text that contains the NUL character")
        elif isinstance(value, dict):
            values += value
            values += value.values()
        elif isinstance(value, list):
            values += value


class _Conversion:
    """A result can repeat a large value many times at no cost to CEL, so copying it out has a budget."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._spent_bytes = 0

    def to_json(self, result: cel.Value) -> Any:
        value = result.value()
        if result.type() == cel.Type.ERROR:
            raise NodeError(_explain(str(value)))
        self._spend(len(value) if isinstance(value, str | bytearray) else 1)
        if isinstance(value, list):
            return [self.to_json(item) for item in value]
        if isinstance(value, dict):
            # CEL's order differs between processes, and a node that runs again must give the same bytes.
            keys = sorted(value, key=str)
            self._spend(sum(len(str(key)) for key in keys))
            return {key: self.to_json(value[key]) for key in keys}
        if isinstance(value, datetime):
            return value.isoformat().replace("+00:00", "Z")
        if isinstance(value, timedelta):
            return f"{value.total_seconds():f}".rstrip("0").removesuffix(".") + "s"
        if isinstance(value, bytes | bytearray):
            return b64encode(value).decode()
        return value.name().lower() if isinstance(value, cel.Type) else value

    def _spend(self, size_bytes: int) -> None:
        self._spent_bytes += size_bytes
        if self._spent_bytes > self._max_bytes:
            raise NodeError(f"the result is larger than yukta.limits.max-message ({self._max_bytes} bytes)")


def _explain(cel_error: str) -> str:
    message = _STATUS.sub("", cel_error.partition("\n")[0])[:_MAX_ERROR_CHARACTERS]
    lowered = message.lower()
    if "overload" in lowered and "_+_" in message and "string" in lowered:
        return f"{message}; to join text with another value, convert it with string(x)"
    if "undeclared reference" in lowered:
        return f"{message}; the variables are {', '.join(NAMES)}, and text needs quotes, as in \"'text'\""
    if "key not found" in lowered or "no_such_field" in lowered:
        return f"{message}; test for an optional field with has(payload.field)"
    if "select to non-message" in lowered:
        return "it reads a field of something that is not an object, such as null"
    if "iteration budget" in lowered:
        return f"{message}; an expression may loop 10,000 times in all"
    return message
