"""A message between two nodes of a run."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Message(NamedTuple):
    key: str
    """Unique within the run, and the same on every replay."""
    json: bytes
    port: str
    metadata: Mapping[str, Any] | None
    source: str
    """The id of the node that sent it."""
    place: int
    """Its position among all that this node has sent, from 0."""
