"""What a worker and its child say to each other over their socket: a header, and the three parts that it measures."""

import struct
from enum import IntEnum
from typing import NamedTuple

from yukta.contracts import payloads
from yukta.workflow.protocol import Output

HEADER = struct.Struct("!B3Q")


class Kind(IntEnum):
    # From the worker.
    SETUP = 1
    """A `Setup`."""
    CALL = 2
    """A `Call`, the node's options, the payload."""
    CONTINUE = 3
    """What was yielded is sent."""
    # From the child.
    BEGUN = 4
    """From here on the function may have had effects."""
    LOGGED = 5
    """The line, the level."""
    YIELDED = 6
    """An output."""
    RETURNED = 7
    """An output, or nothing."""
    FAILED = 8
    """The error."""
    UNFIT = 9
    """Why the child can run nothing."""
    OUT_OF_MEMORY = 10


class Setup(NamedTuple):
    modules: list[str]
    path: list[str]
    max_message_bytes: int
    max_data_bytes: int | None


class Call(NamedTuple):
    type_name: str
    number: int
    message_id: str
    epoch: int
    metadata: dict[str, object]


def encode(kind: Kind, first: bytes = b"", second: bytes = b"", third: bytes = b"") -> bytes:
    return b"".join((HEADER.pack(kind, len(first), len(second), len(third)), first, second, third))


def parts_of(output: Output) -> tuple[bytes, bytes, bytes]:
    metadata = b"" if output.metadata is None else payloads.encode_stored(output.metadata)
    return output.json, output.port.encode(), metadata


def output_of(json: bytes, port: bytes, metadata: bytes) -> Output:
    return Output(json, port.decode(), payloads.decode(metadata) if metadata else None)
