"""A wall clock that moves only when it is told to, and an event loop whose timers follow it.

The loop's own time also passes as usual, so threads, sockets and programs work as they do on a server.
"""

import asyncio
import selectors
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, TypeVarTuple

from yukta.engine.attempt import AT_WORK
from yukta.eventloop.waiters import wake
from yukta.store.interface import Batch
from yukta.store.reads import Rows
from yukta.store.sqlite import SqliteStore

_Arguments = TypeVarTuple("_Arguments")
_Result = TypeVar("_Result")

_NEVER_S = 1e10
_ROUNDING_S = 0.002
"""The engine sets no timer for less than a millisecond."""


class _Selector(selectors.DefaultSelector):
    def __init__(self, on_idle: Callable[[], bool]) -> None:
        super().__init__()
        self._on_idle = on_idle

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        events = super().select(0)
        return events if events or timeout == 0 or self._on_idle() else super().select(timeout)


class Sleep(NamedTuple):
    due_ms: int
    woken: asyncio.Future[None]


class VirtualLoop(asyncio.SelectorEventLoop):
    def __init__(self, now_ms: int) -> None:
        super().__init__(_Selector(self._wake_idlers))
        self.now_ms = now_ms
        self.sleeps: dict[asyncio.Task[Any], Sleep | None] = {}
        """The tasks that are inside a node. Their `asyncio.sleep` goes by the wall clock."""
        self._ahead_s = 0.0
        self._chores = 0
        self._idlers: list[asyncio.Future[None]] = []

    def time(self) -> float:
        return super().time() + self._ahead_s

    def move_to(self, now_ms: int) -> None:
        """Call it when `idle` has just returned, or the store would seem to have stalled."""
        self._ahead_s += (now_ms - self.now_ms) / 1000 + _ROUNDING_S
        self.now_ms = now_ms
        if due := [sleep.woken for sleep in self.sleeps.values() if sleep and sleep.due_ms <= now_ms]:
            self.call_later(0, wake, due)  # This comes after a timeout that the node has put around its sleep.

    async def idle(self) -> None:
        """Returns when no task can go on, and the engine has nothing under way in a thread."""
        while True:
            self._idlers.append(idler := self.create_future())
            await idler
            if not self._chores:
                return

    def _wake_idlers(self) -> bool:
        if self._chores or not self._idlers:
            return False
        idlers, self._idlers = self._idlers, []
        wake(idlers)
        return True

    @contextmanager
    def chore(self) -> Iterator[None]:
        self._chores += 1
        try:
            yield
        finally:
            self._chores -= 1

    def call_later(
        self, delay: float, callback: Callable[[*_Arguments], object], *args: *_Arguments, context: Any = None
    ) -> asyncio.TimerHandle:
        # Only its caller tells a sleep from a timeout, which must not be hurried while its work goes on.
        if sys._getframe(1).f_code is asyncio.sleep.__code__ and (task := asyncio.current_task()) in self.sleeps:
            assert task is not None
            woken = next(each for each in args if isinstance(each, asyncio.Future))
            self.sleeps[task] = Sleep(self.now_ms + ceil(min(delay, _NEVER_S) * 1000), woken)
            delay = _NEVER_S
        return super().call_later(delay, callback, *args, context=context)

    def run_in_executor(
        self, executor: Any, func: Callable[[*_Arguments], _Result], *args: *_Arguments
    ) -> asyncio.Future[_Result]:
        future = super().run_in_executor(executor, func, *args)
        if AT_WORK.get() is None:
            self._chores += 1
            future.add_done_callback(self._end_chore)
        return future

    def _end_chore(self, _: object) -> None:
        self._chores -= 1


class WatchedStore(SqliteStore):
    """The loop is not idle while this store reads or writes."""

    def __init__(self, folder: Path, loop: VirtualLoop) -> None:
        super().__init__(folder)
        self._chore = loop.chore

    async def commit(self, epoch: int, number: int, batch: Batch) -> None:
        with self._chore():
            await super().commit(epoch, number, batch)

    async def _fetch(self, sql: str, *arguments: object) -> Rows:
        with self._chore():
            return await super()._fetch(sql, *arguments)
