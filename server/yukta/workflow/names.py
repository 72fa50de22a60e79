"""The names that expressions, templates, placeholders and `ctx` see, and how to keep only what is read of them."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Protocol, TypeAlias

from yukta.contracts import payloads

NAMES = ("payload", "metadata", "start", "nodes", "run")
RUN_FIELDS = ("id", "sessionId", "workflowId", "startTime")

Path = tuple[str, ...]
"""A name, and the fields that are read below it. Whatever it ends at is read whole."""
Shape: TypeAlias = "Mapping[str, Shape] | None"
"""The fields that are read of a value, or None for all of it."""
Carried = Mapping[str, bytes]
"""What earlier nodes emitted on a message's path, as JSON, by node id."""


class Source(Protocol):
    """An expression, a template or an option with placeholders."""

    @property
    def paths(self) -> Iterable[Path]: ...

    @property
    def warning(self) -> str | None:
        """What is accepted, but will not do what it seems to."""

    @property
    def is_certain(self) -> bool:
        """If not, what looks like the name of a node may be something else."""


class Named(NamedTuple):
    """A source that says outright what it reads."""

    paths: Iterable[Path]
    warning: str | None = None
    is_certain: bool = True


def shape_of(paths: Iterable[Path]) -> Shape:
    below: dict[str, list[Path]] = {}
    for path in paths:
        if not path:
            return None
        below.setdefault(path[0], []).append(path[1 : payloads.MAX_NESTING])
    return {name: shape_of(rest) for name, rest in below.items()}


def merged(one: Shape, other: Shape) -> Shape:
    if one is None or other is None:
        return None
    if one is other:
        return one
    return {**one, **other, **{name: merged(one[name], other[name]) for name in one.keys() & other.keys()}}


def narrowed(value: Any, shape: Shape) -> Any:
    if shape is None or type(value) is not dict:
        return value
    return {name: narrowed(value[name], inner) for name, inner in shape.items() if name in value}


def narrowed_json(json: bytes, shape: Shape) -> bytes:
    return json if shape is None else payloads.encode_stored(narrowed(payloads.decode(json), shape))


def object_json(fields: Mapping[str, bytes]) -> bytes:
    return b"{%b}" % b",".join(b"%b:%b" % (payloads.encode_stored(name), json) for name, json in fields.items())
