"""Paces Python's garbage collector, which stops everything while it walks.

Runs are freed by their reference counts. Left alone, the collector would mostly walk modules and the queue, and
would do so just when much is being allocated.
"""

import asyncio
import gc
import time
from typing import NoReturn

_YOUNG_OBJECTS = 10_000
_NEVER = 2**31 - 1
_SHORTEST_REST_S = 10
_REST = 3000
"""Times as long as the last full walk took: seconds with no queue, and minutes with a deep one."""


async def pace_collector() -> NoReturn:
    """Young objects are collected as usual, a few milliseconds at a time. Full collections happen only here."""
    gc.freeze()
    gc.set_threshold(_YOUNG_OBJECTS, 1, _NEVER)
    took_s = 0.0
    while True:
        await asyncio.sleep(max(_SHORTEST_REST_S, _REST * took_s))
        if gc.get_count()[2]:  # Otherwise nothing has grown old since.
            began = time.thread_time()
            gc.collect()
            took_s = time.thread_time() - began
