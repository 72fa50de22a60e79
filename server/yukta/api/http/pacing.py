"""Shares the event loop between new requests and the runs that were already accepted.

A run needs several turns of the loop to end. If every turn first served all the requests that had arrived, a flood
would leave the server refusing at full speed and finishing almost nothing.
"""

import asyncio
import time
from collections import deque

PER_TURN = 4
PER_SECOND = 1000
"""These may begin too, so that turns which are long with other work do not starve requests."""


class RequestPacer:
    """Lets a few requests begin in each turn, in their order. It holds at most one request for each connection."""

    def __init__(self) -> None:
        self._begun = 0
        self._waiting: deque[asyncio.Future[None]] = deque()

    def try_begin(self) -> bool:
        if not self._begun:
            self._watch_turn()
        self._begun += 1
        return self._begun <= PER_TURN and not self._waiting

    async def wait(self) -> None:
        """For a request that `try_begin` has held back."""
        waiter = asyncio.get_running_loop().create_future()
        self._waiting.append(waiter)
        await waiter

    def _watch_turn(self) -> None:
        asyncio.get_running_loop().call_soon(self._next_turn, time.monotonic())

    def _next_turn(self, began: float) -> None:
        self._begun = min(len(self._waiting), PER_TURN + int((time.monotonic() - began) * PER_SECOND))
        for _ in range(self._begun):
            if not (waiter := self._waiting.popleft()).done():
                waiter.set_result(None)
        if self._begun:
            self._watch_turn()
