"""Paces Python's garbage collector, which stops everything while it walks.

Runs are freed by their reference counts. Left alone, the collector would mostly walk modules and the queue, and
would do so just when much is being allocated.
"""

import asyncio
import gc
import sys
import time
from collections.abc import Callable
from typing import NoReturn

_YOUNG_OBJECTS = 10_000
_YOUNG_PERIOD_S = 0.5
_NEVER = 2**31 - 1
_SHORTEST_REST_S = 60
_REST_FACTOR = 3000
"""The rest after a full collection is this many times as long as it took."""
DEEP_QUEUE = 20_000
"""A full collection takes 0.1 s at this depth, and at a million runs as long as the lease."""


class Growth:
    """With a deep queue, a full collection is worth its pause only after growth that the queue does not explain."""

    def __init__(self) -> None:
        self._queued = self._blocks = 0

    def calls_for_collection(self, queued: int, blocks: int) -> bool:
        if queued < DEEP_QUEUE or (queued <= 1.1 * self._queued and blocks > 1.25 * self._blocks):
            self._queued = 0
            return True
        if queued > 1.1 * self._queued:
            self._queued, self._blocks = queued, blocks
        return False


async def pace_collector(queued: Callable[[], int]) -> NoReturn:
    """Young objects are collected as usual, a few milliseconds at a time. Full collections happen only here."""
    gc.freeze()
    gc.set_threshold(_YOUNG_OBJECTS, 1, _NEVER)
    full_due, growth = time.monotonic() + _SHORTEST_REST_S, Growth()
    while True:
        # The threshold counts growth. While a queue only turns over, young objects would pile up unnoticed.
        await asyncio.sleep(_YOUNG_PERIOD_S)
        if time.monotonic() < full_due:
            gc.collect(1)
            continue
        began = time.thread_time()
        if growth.calls_for_collection(queued(), sys.getallocatedblocks()):
            gc.collect()
        full_due = time.monotonic() + max(_SHORTEST_REST_S, _REST_FACTOR * (time.thread_time() - began))
