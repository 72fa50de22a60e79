"""Locks by name, which take memory only while they are held."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Hashable, Iterator
from contextlib import asynccontextmanager
from typing import Generic, TypeVar

_Name = TypeVar("_Name", bound=Hashable)


class Locks(Generic[_Name]):
    def __init__(self) -> None:
        self._lines: dict[_Name, deque[asyncio.Future[None]] | None] = {}
        """Those that are held, each with its waiters if it has had any."""

    def __iter__(self) -> Iterator[_Name]:
        return iter(self._lines)

    @asynccontextmanager
    async def holding(self, name: _Name) -> AsyncIterator[None]:
        await self.acquire(name)
        try:
            yield
        finally:
            self.release(name)

    async def acquire(self, name: _Name) -> None:
        if name not in self._lines:
            self._lines[name] = None
            return
        line = self._lines[name] = self._lines[name] or deque()
        line.append(turn := asyncio.get_running_loop().create_future())
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():  # The lock had just been passed to it.
                self.release(name)
            raise

    def release(self, name: _Name) -> None:
        line = self._lines[name]
        while line:
            if not (turn := line.popleft()).done():
                turn.set_result(None)
                return
        del self._lines[name]
