"""Bounds the documents that wait to be compiled. Each takes many times its size in memory."""

from collections.abc import Iterator
from contextlib import contextmanager

from starlette.exceptions import HTTPException

MAX_BACKLOG_BYTES = 4 * 2**20


class Backlog:
    def __init__(self) -> None:
        self._size_bytes = 0

    @contextmanager
    def holding(self, document: bytes) -> Iterator[None]:
        """One document always fits."""
        if self._size_bytes and self._size_bytes + len(document) > MAX_BACKLOG_BYTES:
            message = f"documents of {self._size_bytes} bytes wait to be checked, and this one does not fit; try again"
            raise HTTPException(503, message, {"Retry-After": "5"})
        self._size_bytes += len(document)
        try:
            yield
        finally:
            self._size_bytes -= len(document)
