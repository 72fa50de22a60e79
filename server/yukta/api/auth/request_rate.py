"""The request rate limit of one key."""

import math
from collections import deque
from functools import cached_property

from yukta.contracts.errors import YuktaError

WINDOW_S = 60
STOPS_PER_MINUTE = 30
"""A key that is at its rate may still stop runs this often."""


class Throttled(YuktaError):
    def __init__(self, per_minute: int, retry_after_s: int) -> None:
        super().__init__(f"this key may make {per_minute} requests a minute (yukta.rate-limit-per-minute)")
        self.retry_after_s = retry_after_s


class Throttle:
    """At most `per_minute` requests in any 60 seconds. They are counted by the second, which bounds its size."""

    def __init__(self, per_minute: int) -> None:
        self._per_minute = per_minute
        self._seconds: deque[tuple[float, int]] = deque()
        """For each second with requests: when its last one came, and how many came."""
        self._used = 0

    @cached_property
    def for_stops(self) -> "Throttle":
        return Throttle(STOPS_PER_MINUTE)

    def spend(self, now_s: float) -> None:
        seconds = self._seconds
        while seconds and seconds[0][0] + WINDOW_S <= now_s:
            self._used -= seconds.popleft()[1]
        if self._used >= self._per_minute:
            raise Throttled(self._per_minute, math.ceil(seconds[0][0] + WINDOW_S - now_s))
        self._used += 1
        earlier = seconds.pop()[1] if seconds and int(seconds[-1][0]) == int(now_s) else 0
        seconds.append((now_s, earlier + 1))
