"""Bounds the size of what the many parts of one node make of one message. Each part is bounded by itself."""

from yukta.contracts import payloads
from yukta.workflow.protocol import NodeError

_FREE_PARTS = 8
"""Most nodes have no more, and so pay for no measuring."""


class Allowance:
    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._parts = self._spent_bytes = 0

    def spend(self, value: object) -> None:
        self._parts += 1
        if self._parts > _FREE_PARTS and isinstance(value, str | dict | list):
            self._spent_bytes += len(value if isinstance(value, str) else payloads.encode(value))
            if self._spent_bytes > self._max_bytes:
                raise NodeError(f"the values are together larger than {self._max_bytes} bytes")
