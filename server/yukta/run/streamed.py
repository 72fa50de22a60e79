"""What a node has already sent for an input that it has not finished.

A later attempt may repeat those outputs, or give only those that remain, or give others. So an output is passed over
only while the attempt gives exactly what an earlier one gave, from the first output on. With `ctx.progress`, it
is taken to begin where that last changed.
"""

from array import array
from collections.abc import Mapping
from hashlib import blake2b
from typing import Any

from yukta.contracts import payloads

MAX_REMEMBERED = 2**22
"""Later outputs are sent again by a later attempt."""


def digest_of(port: str, json: bytes, metadata: Mapping[str, Any] | None, progress: bytes | None = None) -> int:
    content = b"\0".join((port.encode(), json, payloads.encode_stored(metadata) if metadata else b""))
    content = content if progress is None else content + b"\0" + progress
    return int.from_bytes(blake2b(content, digest_size=8).digest())


class Streamed:
    __slots__ = ("_digests", "first", "length", "progress", "total")

    def __init__(self) -> None:
        self.total = 0
        """Outputs that were sent, by all attempts together."""
        self.length = 0
        """Outputs of the attempt that sent the last one, including those that were passed over."""
        self.progress: bytes | None = None
        self.first = 0
        """The position at which the next attempt begins."""
        self._digests = array("Q")

    def repeats(self, position: int, digest: int) -> bool:
        return position < len(self._digests) and self._digests[position] == digest

    def add(self, position: int | None, digest: int | None, progress: bytes | None = None) -> None:
        """The first release stored no position. The digest is None if no attempt can follow in this process."""
        position = self.length if position is None else position
        if progress != self.progress:
            self.progress, self.first = progress, position
        self.total += 1
        self.length = position + 1
        del self._digests[position:]
        if digest is not None and position < MAX_REMEMBERED:
            self._digests.append(digest)
