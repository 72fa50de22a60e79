"""Instants: whole milliseconds inside, UTC text with `Z` on the wire."""

import time
from functools import lru_cache

NEVER_MS = 2**62


def now_ms() -> int:
    return time.time_ns() // 1_000_000


@lru_cache(maxsize=256)
def _format_second(second: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(second))


@lru_cache(maxsize=256)
def format_time(time_ms: int | None) -> str | None:
    return None if time_ms is None else f"{_format_second(time_ms // 1000)}.{time_ms % 1000:03d}Z"
