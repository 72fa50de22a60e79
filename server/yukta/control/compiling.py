"""Checks and compiles documents in turns: node by node on the event loop, and what cannot be divided in a thread."""

import asyncio
import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from yukta.nodes.compiler import Steps
from yukta.sharing.shares import Shares

_DOCUMENTS_AT_ONCE = 4

_Result = TypeVar("_Result")


class Compiling:
    def __init__(self, shares: Shares) -> None:
        self._processor = shares.processor
        self._cpu_seconds = shares.accounts.cpu_seconds
        self._documents = shares.among_keys("documents being compiled", _DOCUMENTS_AT_ONCE, greed=1)
        self._threads = shares.among_keys("compiler threads", 2)
        """An owner gets one at most, so that another's document never waits for its long step."""

    async def run(self, owner: str, steps: Steps[_Result]) -> _Result:
        async with self._documents.hold(owner):
            return await self._processor.run(owner, partial(self._take_steps, owner, steps))

    async def in_thread(self, owner: str, work: Callable[[], _Result]) -> _Result:
        spent_s = 0.0

        def timed() -> _Result:
            nonlocal spent_s
            began = time.thread_time()
            try:
                return work()
            finally:
                spent_s = time.thread_time() - began

        try:
            async with self._threads.hold(owner):
                return await asyncio.to_thread(timed)
        finally:
            self._cpu_seconds[owner] += spent_s

    async def _take_steps(self, owner: str, steps: Steps[_Result]) -> _Result:
        results: list[_Result] = []

        def step() -> bool:
            try:
                return next(steps)
            except StopIteration as end:  # A thread's future cannot carry it.
                results.append(end.value)
                return False

        is_long = False
        while not results:
            is_long = await self.in_thread(owner, step) if is_long else step()
            if self._processor.step_is_long():
                await asyncio.sleep(0)
        return results[0]
