"""Bounds what the many parts of one node may make of one message. Each part is bounded by itself."""

import time

from yukta.contracts import payloads
from yukta.workflow.protocol import NodeError

MAX_CPU_S = 10
_FREE_PARTS = 8
"""Most nodes have no more, and so pay for no measuring."""


class Allowance:
    """For use on one thread."""

    __slots__ = ("_deadline", "_max_bytes", "_parts", "_spent_bytes")

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._parts = self._spent_bytes = 0
        self._deadline = 0.0

    def spend(self, value: object) -> None:
        self._parts += 1
        if self._parts <= _FREE_PARTS:
            return
        if isinstance(value, str | dict | list):
            self._spent_bytes += len(value if isinstance(value, str) else payloads.encode(value))
            if self._spent_bytes > self._max_bytes:
                raise NodeError(f"the values are together larger than {self._max_bytes} bytes")
        if self._parts % _FREE_PARTS == 1:
            self._deadline = self._deadline or time.thread_time() + MAX_CPU_S
            if time.thread_time() > self._deadline:
                raise NodeError(f"the node's expressions together take more than {MAX_CPU_S}s for one message")
