"""Users' JSON values, which are kept whole: big integers stay exact and nothing is coerced silently."""

import json
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from pydantic_core import from_json

MAX_NESTING = 100

_MAY_OVERFLOW = re.compile(rb"[0-9](?:[eE]|[0-9]{20})")
"""A number such as 1e999 is read as infinity."""

encoder = partial(json.JSONEncoder, ensure_ascii=False, allow_nan=False, check_circular=False, separators=(",", ":"))
_encode = encoder().encode


class NotJson(ValueError):
    pass


def encode(value: object, as_text: Callable[[object], str] = _encode) -> bytes:
    try:
        text = as_text(value).encode()
    except RecursionError:
        raise NotJson(f"it contains itself, or is nested deeper than {MAX_NESTING} levels") from None
    except UnicodeEncodeError:
        raise NotJson("it contains a lone surrogate, which is not text") from None
    except (TypeError, ValueError) as error:
        raise NotJson(str(error)) from None
    check_nesting(value, text)
    return text


def encode_stored(value: object) -> bytes:
    """For what `decode` returned, which needs no checks."""
    return _encode(value).encode()


def same_value(one: object, other: object) -> bool:
    """Equality as JSON has it: key order does not matter and 1 is 1.0, but 1 is not true."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(same_value(value, other[key]) for key, value in one.items())
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(same_value, one, other))
    return one == other and isinstance(one, bool) == isinstance(other, bool)


def decode(text: bytes) -> Any:
    try:
        return from_json(text, allow_inf_nan=False)
    except ValueError as error:
        raise NotJson(str(error)) from None


def decode_checked(text: bytes) -> Any:
    """For JSON from outside: what it returns can be encoded again."""
    value = decode(text)
    if _MAY_OVERFLOW.search(text):
        encode(value)
    else:
        check_nesting(value, text)
    return value


def check_json_nesting(text: bytes) -> None:
    """For JSON that was put together from pieces."""
    if _may_be_too_deep(text):
        check_nesting(decode(text), text)


def _may_be_too_deep(text: bytes) -> bool:
    return len(text) >= 2 * MAX_NESTING and text.count(b"[") + text.count(b"{") >= MAX_NESTING


def check_nesting(value: object, text: bytes) -> None:
    """`text` is the value's JSON; counting its brackets spares most values the walk."""
    if not _may_be_too_deep(text):
        return
    level = [value]
    for _ in range(MAX_NESTING + 1):
        containers = [item.values() if isinstance(item, dict) else item for item in level if isinstance(item, _NESTS)]
        if not containers:
            return
        level = [item for container in containers for item in container]
    raise NotJson(f"it is nested deeper than {MAX_NESTING} levels")


_NESTS = (dict, list, tuple)
