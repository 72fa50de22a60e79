"""Keeps a flood of refused starts from taking the CPU of the runs that were accepted.

A refusal costs a third of a short run, and a client that is refused at once asks again at once. So once refusals come
while the core is full, they go out only as fast as the event loop has time to spare, until the flood has ebbed.
"""

import asyncio
import time
from collections import OrderedDict, deque
from dataclasses import dataclass
from math import exp

BURST = 200
MOST_HELD = 2000
_TICK_S = 0.002
_WATCHED_TICKS = 50
"""The load is followed for this long after a refusal."""
_FULL, _FULL_FOR_S = 0.9, 0.05
_BUSY = 0.4
"""Above this share of a core, runs begin to wait for the event loop."""
_WHILE_IDLE, _WHILE_BUSY = 4, 0.35
"""Answers for each tick."""


@dataclass(slots=True)
class _Held:
    cost: int
    turn: asyncio.Future[None]


class RefusalPacer:
    def __init__(self) -> None:
        self._allowance: float = BURST
        self._lines: OrderedDict[str, deque[_Held]] = OrderedDict()
        self._held = self._ticks_left = 0
        self._load = self._lasting_load = 0.0

    async def wait(self, session_id: str, cost: int) -> None:
        """Sessions take turns, so one that is refused now and then does not wait behind another's flood."""
        if not self._ticks_left:
            self._load = self._lasting_load = 0.0
            self._set_timer()
        self._ticks_left = _WATCHED_TICKS
        if self._allowance == BURST and self._lasting_load < _FULL:
            return
        if self._allowance >= cost and not self._lines:
            self._allowance -= cost
        elif self._held + cost <= MOST_HELD:
            self._held += cost
            held = _Held(cost, asyncio.get_running_loop().create_future())
            self._lines.setdefault(session_id, deque()).append(held)
            await held.turn

    def _set_timer(self) -> None:
        asyncio.get_running_loop().call_later(_TICK_S, self._tick, time.monotonic(), time.thread_time())

    def _tick(self, set_at_s: float, used_s: float) -> None:
        took_s = time.monotonic() - set_at_s
        load = (time.thread_time() - used_s) / took_s
        self._load += (load - self._load) / 4
        self._lasting_load = load + (self._lasting_load - load) * exp(-took_s / _FULL_FOR_S)
        self._allowance += _WHILE_BUSY if self._load > _BUSY else _WHILE_IDLE
        while self._allowance >= 1 and self._lines:
            self._serve_next()
        self._allowance = min(self._allowance, BURST)
        self._ticks_left -= self._allowance == BURST
        if self._ticks_left:
            self._set_timer()

    def _serve_next(self) -> None:
        session_id, line = self._lines.popitem(last=False)
        self._allowance -= 1
        self._held -= 1
        line[0].cost -= 1
        if not line[0].cost and not (turn := line.popleft().turn).done():
            turn.set_result(None)
        if line:
            self._lines[session_id] = line
