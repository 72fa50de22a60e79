"""The time of the event loop, which is all the CPU that a leader has.

Work runs in steps, from one `await` to the next, and each step is timed. One round of the loop begins steps only until
its time is used up, so requests, probes and the lease wait for no more than that. A session that is ahead of another
busy one sits rounds out, until the other has caught up or has nothing to do.
"""

import asyncio
import types
from collections import defaultdict
from collections.abc import Callable, Coroutine, Generator
from functools import partial
from math import inf
from typing import Any, TypeVar

from yukta.eventloop.waiters import wake
from yukta.sharing.turns import Turns, Weights

ROUND_S = 0.002
_STEP_S = 0.001
HOGGING_S = 0.25
_WOKEN_A_ROUND = 32

_Result = TypeVar("_Result")


class ProcessorTime:
    def __init__(self, weights: Weights, seconds: defaultdict[str, float], clock: Callable[[], float]) -> None:
        self._seconds = seconds
        self.turns = Turns(weights)
        self._teams = weights.teams
        self.clock = clock
        self.on_hogging: Callable[[str, float], None] = lambda owner, seconds: None
        """Is called in the task whose step has taken that long."""
        self._total_s = self._step_began = 0.0
        self._round_ends_s = ROUND_S
        """In terms of the total."""
        self._busy: defaultdict[str, float] = defaultdict(float)
        """The seconds of those that have run in this round."""
        self._least = inf
        """The lowest mark of those that were busy or waiting at the end of the last round."""
        self._only: str | None = None
        """The owner, if there was just one."""
        self._round_open = False
        self._steps = 0
        """In this round."""

    async def run(self, owner: str, work: Callable[[], Coroutine[Any, Any, _Result]]) -> _Result:
        """Each step waits for the owner's turn, except one that hears of a cancellation."""
        result: _Result = await self._in_steps(owner, work())
        return result

    def step_is_long(self) -> bool:
        """Work that never has to wait asks this, and then lets others run."""
        return self.clock() - self._step_began > _STEP_S

    def measure(self, owner: str, step: Callable[[], object]) -> None:
        """For a step that cannot wait. It may be part of another owner's, which is then not charged for it."""
        began = self.clock() - self._total_s
        try:
            step()
        finally:
            self._spend(owner, self.clock() - self._total_s - began)

    @types.coroutine
    def _in_steps(self, owner: str, work: Coroutine[Any, Any, Any]) -> Generator[Any, Any, Any]:
        clock, lines, share = self.clock, self.turns.lines, self._teams.get(owner, owner)
        thrown: BaseException | None = None
        while True:
            if thrown is None and (lines.get(share) or not self._may_go(share)):
                try:
                    yield from self._turn(share).__await__()
                except BaseException as error:
                    thrown = error
            self._step_began = clock()
            began = self._step_began - self._total_s
            try:
                awaited = work.send(None) if thrown is None else work.throw(thrown)
            except StopIteration as stop:
                return stop.value
            finally:
                thrown = None
                self._spend(owner, spent_s := clock() - self._total_s - began)
                if spent_s > HOGGING_S:
                    self.on_hogging(owner, spent_s)
            try:
                yield awaited
            except BaseException as error:
                thrown = error

    async def _turn(self, owner: str) -> None:
        first = False
        while not (first and self._may_go(owner)):
            turn = asyncio.get_running_loop().create_future()
            self.turns.join(owner, waiter := partial(wake, [turn]), first)
            self._open_round()
            try:
                await turn
            finally:
                self.turns.leave(owner, waiter)
            first = True

    def _may_go(self, owner: str) -> bool:
        if self._total_s >= self._round_ends_s:
            return False
        if self._only == owner or self._least == inf:
            return True
        return (self.turns.mark(owner) - self._least) * self.turns.weights.get(owner, 1) < ROUND_S

    def _spend(self, owner: str, seconds: float) -> None:
        self._total_s += seconds
        self._steps += 1
        self._busy[owner] += seconds
        if not self._round_open:
            self._open_round()

    def _open_round(self) -> None:
        if not self._round_open:
            self._round_open = True
            asyncio.get_running_loop().call_soon(self._end_round)

    def _end_round(self) -> None:
        turns, marks = self.turns, {}
        # Each that is woken to a round with no time left has to join the line again, at a cost.
        most_woken = min(_WOKEN_A_ROUND, self._steps + 2) if self._total_s >= self._round_ends_s else _WOKEN_A_ROUND
        for owner, seconds in self._busy.items():
            self._seconds[owner] += seconds
            share = self._teams.get(owner, owner)
            marks[share] = turns.spend(share, seconds)
        if (first := turns.first()) is not None:
            marks[first] = turns.mark(first)
        self._least, self._only = min(marks.values(), default=inf), next(iter(marks)) if len(marks) == 1 else None
        self._round_ends_s, self._round_open, self._steps = self._total_s + ROUND_S, False, 0
        self._busy.clear()
        if self._least != inf:
            turns.level = max(turns.level, self._least)
        # An owner that is alone holds nobody back, so no further round is needed to see that it has stopped.
        if turns.lines or len(marks) > 1:
            for _ in range(most_woken):
                # Asking the first alone spares a look at all the others, whose marks are higher.
                first = turns.first()
                if first is None or not self._may_go(first) or (waiter := turns.next(self._may_go)) is None:
                    break
                waiter()
            self._open_round()
