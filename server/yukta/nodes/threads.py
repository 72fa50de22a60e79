"""Runs blocking code off the event loop.

A thread cannot be killed. One whose caller is cancelled is abandoned: it gives up its slot at once and is counted
until it returns. The standard executor does neither, and its threads would keep the process from exiting.
"""

import asyncio
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar, cast

from yukta.workflow.protocol import NodeError

MAX_THREADS = 2048
"""In any state: busy, abandoned, idle, or holding a generator that waits for the nodes behind it."""
MAX_ABANDONED_PER_OWNER = 128
MAX_IDLE_THREADS = 32

_Result = TypeVar("_Result")
_Jobs = SimpleQueue[Callable[[], object] | None]


class ThreadPool:
    """Its state is touched on the event loop alone."""

    def __init__(self, max_busy: int) -> None:
        self.slots = asyncio.Semaphore(max_busy)
        self._idle: list[_Jobs] = []
        self._abandoned_by_owner: Counter[str] = Counter()
        self._size = 0
        self._closed = False

    @property
    def abandoned(self) -> int:
        return self._abandoned_by_owner.total()

    async def run(self, owner: str, work: Callable[[], _Result]) -> _Result:
        """`owner` is a node type: one that keeps hanging is refused, and the others go on."""
        thread = BorrowedThread(self, owner)
        try:
            return await thread.call(work)
        finally:
            thread.end()

    def close(self) -> None:
        self._closed = True
        while self._idle:
            self.give_back(self._idle.pop())

    def take(self, owner: str) -> _Jobs:
        if (stuck := self._abandoned_by_owner[owner]) >= MAX_ABANDONED_PER_OWNER:
            raise NodeError(
                f"{stuck} threads of {owner} still run after their attempts timed out or were cancelled; "
                "it gets no more until some return"
            )
        if self._idle:
            return self._idle.pop()
        if self._size >= MAX_THREADS:
            raise NodeError(f"all {MAX_THREADS} threads for nodes are in use, {self.abandoned} of them abandoned")
        jobs: _Jobs = SimpleQueue()
        try:
            threading.Thread(target=_serve, args=(jobs,), name="yukta-node", daemon=True).start()
        except RuntimeError as error:
            raise NodeError(f"the system has no thread for {owner}: {error}") from None
        self._size += 1
        return jobs

    def give_back(self, jobs: _Jobs) -> None:
        if self._closed or len(self._idle) >= MAX_IDLE_THREADS:
            jobs.put(None)
            self._size -= 1
        else:
            self._idle.append(jobs)

    def abandon(self, owner: str, jobs: _Jobs) -> None:
        def reclaim() -> None:
            self._abandoned_by_owner[owner] -= 1
            self.give_back(jobs)

        self._abandoned_by_owner[owner] += 1
        jobs.put(partial(call_on_loop, asyncio.get_running_loop(), reclaim))


class BorrowedThread:
    """One thread for a series of calls. Between calls it holds no slot, so a waiting producer starves no consumer."""

    def __init__(self, pool: ThreadPool, owner: str) -> None:
        self._pool = pool
        self._owner = owner
        self._jobs: _Jobs | None = None
        self._busy = False

    async def call(self, work: Callable[[], _Result]) -> _Result:
        async with self._pool.slots:
            if self._jobs is None:
                self._jobs = self._pool.take(self._owner)
            outcome: asyncio.Future[tuple[Any, BaseException | None]] = asyncio.get_running_loop().create_future()
            self._busy = True
            self._jobs.put(partial(_report, work, outcome))
            result, error = await outcome
            self._busy = False
        if error is not None:
            raise error
        return cast(_Result, result)

    def end(self, clean_up: Callable[[], object] | None = None) -> None:
        """Does not wait: `clean_up` runs on the thread once that is free."""
        if self._jobs is None:
            return
        if clean_up is not None:
            self._jobs.put(clean_up)
        if self._busy or clean_up is not None:
            self._pool.abandon(self._owner, self._jobs)
        else:
            self._pool.give_back(self._jobs)


def call_on_loop(loop: asyncio.AbstractEventLoop, callback: Callable[[], object]) -> None:
    with suppress(RuntimeError):  # An abandoned thread may outlive the loop.
        loop.call_soon_threadsafe(callback)


def _serve(jobs: _Jobs) -> None:
    while job := jobs.get():
        with suppress(BaseException):  # Only a clean-up can raise here, and its attempt has already failed.
            job()
        del job  # An idle thread must not keep a payload alive.


def _report(work: Callable[[], object], outcome: asyncio.Future[tuple[Any, BaseException | None]]) -> None:
    def settle(result: object, error: BaseException | None) -> None:
        if not outcome.cancelled():
            outcome.set_result((result, error))

    try:
        deliver = partial(settle, work(), None)
    except BaseException as error:
        deliver = partial(settle, None, error)
    call_on_loop(outcome.get_loop(), deliver)
