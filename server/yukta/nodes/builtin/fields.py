"""Field names in which dots nest: `user.name` is `name` inside `user`."""

from collections.abc import Collection, Iterator
from typing import Any

from yukta.contracts.errors import Problem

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
