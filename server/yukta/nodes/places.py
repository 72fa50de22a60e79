"""How an attempt waits for what nodes share: outside its time limits, and without keeping what others need."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import AbstractContextManager, asynccontextmanager, contextmanager
from contextvars import ContextVar
from typing import Protocol, Self

from yukta.sharing.resource import Claim, Resource
from yukta.workflow.protocol import Attempt


class Claimant(Protocol):
    """An attempt, or a part of one that has a time limit of its own."""

    @property
    def session_id(self) -> str: ...

    def waiting(self, lack: tuple[str, str]) -> AbstractContextManager[object]: ...


CLAIMANT: ContextVar[Claimant] = ContextVar("claimant")
"""The innermost time limit, for code that a library calls."""


class TimeLimit:
    def __init__(self, outer: Claimant, timeout: asyncio.Timeout) -> None:
        self.session_id = outer.session_id
        self._outer = outer
        self._timeout = timeout

    @contextmanager
    def waiting(self, lack: tuple[str, str]) -> Iterator[None]:
        with self.paused(), self._outer.waiting(lack):
            yield

    @contextmanager
    def paused(self) -> Iterator[None]:
        clock, due = asyncio.get_running_loop().time, self._timeout.when()
        if due is None or self._timeout.expired():
            yield
            return
        left_s = due - clock()
        self._timeout.reschedule(None)
        try:
            yield
        finally:
            self._timeout.reschedule(clock() + left_s)


@asynccontextmanager
async def time_limit(claimant: Claimant, seconds: float) -> AsyncIterator[TimeLimit]:
    """As `asyncio.timeout`, but its clock stands still while it waits for a share."""
    async with asyncio.timeout(seconds) as timeout:
        token = CLAIMANT.set(limit := TimeLimit(claimant, timeout))
        try:
            yield limit
        finally:
            CLAIMANT.reset(token)


class Place:
    """One of a resource, for work that fills memory.

    It is given back for as long as the attempt waits for memory: the one attempt that may then go on could need it.
    """

    def __init__(self, resource: Resource, attempt: Attempt, size_bytes: int = 0) -> None:
        self._size_bytes = size_bytes
        self._resource = resource
        self._attempt = attempt
        self._claim: Claim | None = None

    async def __aenter__(self) -> Self:
        try:
            while self._claim is None:  # Memory may have run out while it stood in line.
                await self._take()
                await self._attempt.hold(self._size_bytes, self._give_back)
                self._size_bytes = 0
        except BaseException:
            self._give_back()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        self._give_back()

    async def hold(self, size_bytes: int) -> None:
        await self._attempt.hold(size_bytes, self._give_back)
        if self._claim is None:
            await self._take()

    async def _take(self) -> None:
        self._claim = await self._resource.take(self._attempt.session_id, self._attempt.waiting)

    def _give_back(self) -> None:
        if self._claim is not None:
            claim, self._claim = self._claim, None
            self._resource.give_back(claim)
