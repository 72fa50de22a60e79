"""How a template reads, tests and prints JSON values, and the helpers that give one."""

import json
import operator
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from yukta.contracts import payloads

_INDEX = re.compile(r"0|-?[1-9][0-9]{0,9}")


def text_of(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, float):
        # As JavaScript prints a number.
        if value and not 1e-6 <= abs(value) < 1e21:
            return repr(value).replace("e-0", "e-")
        return f"{Decimal(repr(value or 0)):f}".removesuffix(".0")
    return "" if value is None else payloads.encode(value).decode()


def is_true(value: Any) -> bool:
    return bool(value) or isinstance(value, dict)


def member(value: Any, name: str) -> Any:
    if isinstance(value, dict):
        return value.get(name)
    if not isinstance(value, list | str) or not (name == "length" or _INDEX.fullmatch(name)):
        return None
    if isinstance(value, list):
        if name == "length":
            return len(value)
        return value[int(name)] if -len(value) <= int(name) < len(value) else None
    units = value.encode("utf-16-le")  # JavaScript counts text in these.
    if name == "length":
        return len(units) // 2
    start = 2 * int(name)
    return units[start : start + 2].decode("utf-16-le", "replace") if 0 <= start < len(units) else None


def _lookup(value: Any = None, key: Any = None, *_: Any) -> Any:
    if not value and not isinstance(value, list | dict):
        return value
    name = "null" if key is None else text_of(key)
    return None if isinstance(value, list) and name.startswith("-") else member(value, name)


def _join(items: Any = None, separator: Any = ",", *_: Any) -> str:
    return text_of(separator).join(map(text_of, items)) if isinstance(items, list) else text_of(items)


def _comparison(compare: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    def helper(*values: Any) -> Any:
        try:
            return compare(*values[:2])
        except TypeError:
            return compare is operator.ne

    return helper


TEXT_HELPERS: dict[str, Callable[..., Any]] = {
    "json": lambda *values: json.dumps(values[0]) if values else "",
    "uppercase": lambda value=None, *_: text_of(value).upper(),
    "lowercase": lambda value=None, *_: text_of(value).lower(),
    "trim": lambda value=None, *_: text_of(value).strip(),
    "join": _join,
    "truncate": lambda value=None, length=100, *_: text_of(value)[: int(length)],
}
HELPERS: dict[str, Callable[..., Any]] = {
    **TEXT_HELPERS,
    "lookup": _lookup,
    "default": lambda value=None, *others: others[0] if others and not is_true(value) else value,
    "eq": _comparison(operator.eq),
    "ne": _comparison(operator.ne),
    "gt": _comparison(operator.gt),
    "gte": _comparison(operator.ge),
    "lt": _comparison(operator.lt),
    "lte": _comparison(operator.le),
    "and": lambda *values: next((value for value in values if not is_true(value)), values[-1] if values else False),
    "or": lambda *values: next(filter(is_true, values), values[-1] if values else False),
    "not": lambda value=None, *_: not is_true(value),
}
BLOCK_HELPERS = ("if", "unless", "each", "with")
