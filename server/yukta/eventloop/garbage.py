"""Paces Python's garbage collector, which stops everything while it walks.

Runs are freed by their reference counts. Left alone, the collector would mostly walk modules and the queue, and
would do so just when much is being allocated.
"""

import asyncio
import gc
import time
from typing import NoReturn

_YOUNG_OBJECTS = 10_000
_YOUNG_PERIOD_S = 0.5
_NEVER = 2**31 - 1
_SHORTEST_REST_S = 60
_REST_FACTOR = 3000
"""The rest after a full collection is this many times as long as it took: 25 minutes with 100,000 runs queued."""


async def pace_collector() -> NoReturn:
    """Young objects are collected as usual, a few milliseconds at a time. Full collections happen only here."""
    gc.freeze()
    gc.set_threshold(_YOUNG_OBJECTS, 1, _NEVER)
    full_due = time.monotonic() + _SHORTEST_REST_S
    while True:
        # The threshold counts growth. While a queue only turns over, young objects would pile up unnoticed.
        await asyncio.sleep(_YOUNG_PERIOD_S)
        if time.monotonic() < full_due:
            gc.collect(1)
            continue
        began = time.thread_time()
        gc.collect()
        full_due = time.monotonic() + max(_SHORTEST_REST_S, _REST_FACTOR * (time.thread_time() - began))
