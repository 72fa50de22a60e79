"""Field names in which dots nest: `user.name` is `name` inside `user`."""

from collections.abc import Collection, Iterator
from typing import Any

from yukta.contracts import payloads
from yukta.contracts.errors import Problem
from yukta.workflow.protocol import NodeError, output

MAX_FIELDS = 1000
MAX_FIELD_DEPTH = 32


def field_problems(option: str, names: Collection[str]) -> Iterator[Problem]:
    for name in names:
        field, path = f"{option}.{name[:300]}", name.split(".")
        if not all(path) or len(path) > MAX_FIELD_DEPTH:
            yield Problem(field, f"a field's name has 1 to {MAX_FIELD_DEPTH} parts between dots, none of them empty")
            continue
        for depth in range(1, len(path)):
            if (outer := ".".join(path[:depth])) in names:
                yield Problem(field, f"it lies inside {outer[:300]!r}, which is set as well")


def put(target: dict[str, Any], path: list[str], value: object) -> None:
    """Copies the objects on the way down, since they may also be the values of other fields."""
    for key in path[:-1]:
        inner = target.get(key)
        target[key] = copy = dict(inner) if isinstance(inner, dict) else {}
        target = copy
    target[path[-1]] = value


def target_of(input_json: bytes) -> dict[str, Any]:
    """For `engine.into`. It is asked for first, so that a node has no effects whose output could go nowhere."""
    if input_json != b"null" and not input_json.startswith(b"{"):
        raise NodeError("engine.into needs an input that is an object", permanent=True)
    return payloads.decode(input_json) or {}


def set_into(target: dict[str, Any], field: str, json: bytes) -> bytes:
    put(result := dict(target), field.split("."), payloads.decode(json))
    return output(result).json
