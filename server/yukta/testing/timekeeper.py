"""Decides when the virtual clock may move, and how far: to the engine's next timer, once all else has come to rest."""

import asyncio
import time
from itertools import chain

from yukta.contracts.times import NEVER_MS
from yukta.testing.clock import VirtualLoop
from yukta.testing.local import LocalServer
from yukta.testing.stand_ins import StandIns

_POLL_S = 0.001
_FREE_WORK_S = 1.0
"""Work takes no virtual time, unless it lasts longer than this. Then timers come due as they would on a server."""
_SUSPECT_STEP_MS = 500


class Timekeeper:
    def __init__(self, loop: VirtualLoop, server: LocalServer, stand_ins: StandIns) -> None:
        self._loop = loop
        self._server = server
        self._stand_ins = stand_ins

    async def settle(self) -> None:
        """Returns when nothing more will happen at this time."""
        await self._finish_work()
        while any(due_ms <= self._loop.now_ms for due_ms in self._due_times(schedules=True)):
            before = self._due_times(schedules=True)
            self._loop.move_to(self._loop.now_ms)
            await self._finish_work()
            if self._due_times(schedules=True) == before:
                return  # It is overdue, and waits for something else.

    async def advance(self, duration_ms: int) -> None:
        end_ms = self._loop.now_ms + duration_ms
        await self.settle()
        while self._loop.now_ms < end_ms:
            await self.step(end_ms)

    async def step(self, at_most_ms: int = NEVER_MS) -> None:
        await self.settle()
        if (next_ms := min(self.next_ms(), at_most_ms)) != NEVER_MS:
            self._loop.move_to(max(next_ms, self._loop.now_ms))
            await self.settle()

    def next_ms(self, schedules: bool = True) -> int:
        return min((due_ms for due_ms in self._due_times(schedules) if due_ms > self._loop.now_ms), default=NEVER_MS)

    async def _finish_work(self) -> None:
        loop, moved_s = self._loop, time.monotonic()
        while True:
            await loop.idle()
            self._server.require_leading()
            began = [work.began_s for work in self._stand_ins.at_work()]
            if not began and not self._server.services.environment.formula_pool.places.total:
                return
            now_s = time.monotonic()
            if began and now_s - min(began) > _FREE_WORK_S:
                next_ms = self.next_ms()
                if (now_s - max(moved_s, min(began))) * 1000 >= next_ms - loop.now_ms:
                    moved_s = now_s
                    loop.move_to(next_ms)
            await asyncio.sleep(_POLL_S)

    def _due_times(self, schedules: bool) -> list[int]:
        term, runs = self._server.term, self._server.term.runs
        times = chain(
            term.lifecycle.parked.timers.due_times(alarms=schedules),
            (live.execution.state.shared.next_tick_ms for live in runs.running.values() if live.execution),
            (sleep.due_ms for sleep in self._loop.sleeps.values() if sleep and not sleep.woken.done()),
            (runs.scheduler.next_deadline_ms(), term.permits.throttles.next_due_ms()),
            (self._loop.now_ms + _SUSPECT_STEP_MS for _ in runs.suspects_waiting),
        )
        return [due_ms for due_ms in times if due_ms is not None]
