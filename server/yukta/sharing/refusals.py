"""Keeps a flood of refused starts from taking the CPU of the runs that were accepted.

A refusal costs a third of a short run, and a client that is refused at once asks again at once. So past a burst, the
answers go out as fast as the event loop has time to spare, and slowly when it has none.
"""

import asyncio
import time
from collections import OrderedDict, deque

BURST = 200
MOST_HELD = 2000
_TICK_S = 0.002
_BUSY = 0.5
"""Above this share of a core, runs begin to wait for the event loop."""
_WHILE_IDLE, _WHILE_BUSY = 4, 0.5
"""Answers for each tick."""


class RefusalPacer:
    def __init__(self) -> None:
        self._allowance: float = BURST
        self._lines: OrderedDict[str, deque[asyncio.Future[None]]] = OrderedDict()
        self._held = 0
        self._load = 0.0

    async def wait(self, session_id: str) -> None:
        """Sessions take turns, so one that is refused now and then does not wait behind another's flood."""
        loop = asyncio.get_running_loop()
        if self._allowance == BURST:
            self._set_timer()
        if self._allowance >= 1:
            self._allowance -= 1
        elif self._held < MOST_HELD:
            self._held += 1
            self._lines.setdefault(session_id, deque()).append(turn := loop.create_future())
            await turn

    def _set_timer(self) -> None:
        asyncio.get_running_loop().call_later(_TICK_S, self._tick, time.monotonic(), time.thread_time())

    def _tick(self, set_at_s: float, used_s: float) -> None:
        self._load += ((time.thread_time() - used_s) / (time.monotonic() - set_at_s) - self._load) / 4
        self._allowance = min(self._allowance + (_WHILE_BUSY if self._load > _BUSY else _WHILE_IDLE), BURST)
        while self._allowance >= 1 and self._lines:
            session_id, line = self._lines.popitem(last=False)
            self._allowance -= 1
            self._held -= 1
            if not (turn := line.popleft()).done():
                turn.set_result(None)
            if line:
                self._lines[session_id] = line
        if self._allowance < BURST:
            self._set_timer()
