"""The accepted starts of each workflow in the last minute, at eight bytes each."""

from array import array
from bisect import bisect_right, insort

WINDOW_MS = 60_000


class StartRates:
    """Windows live in two generations, and one that sees no start for a whole generation is dropped with it."""

    __slots__ = ("_current", "_previous", "_turn_at_ms")

    def __init__(self) -> None:
        self._current: dict[tuple[str, str], array[int]] = {}
        self._previous: dict[tuple[str, str], array[int]] = {}
        self._turn_at_ms = 0

    def record(self, session_id: str, workflow_id: str, at_ms: int) -> None:
        if at_ms >= self._turn_at_ms:
            self.forget_idle(at_ms)
        name = (session_id, workflow_id)
        starts = self._current.get(name)
        if starts is None:
            starts = self._current[name] = self._previous.pop(name, array("q"))
            del starts[: bisect_right(starts, at_ms - WINDOW_MS)]
        if starts and at_ms < starts[-1]:
            insort(starts, at_ms)
        else:
            starts.append(at_ms)

    def wait_ms(self, session_id: str, workflow_id: str, limit: int, now_ms: int) -> int:
        """How long until one more start is within the limit; 0 if it is now."""
        name = (session_id, workflow_id)
        starts = self._current.get(name) or self._previous.get(name)
        if starts is None or len(starts) < limit:
            return 0
        return max(0, starts[-limit] + WINDOW_MS - now_ms)

    def forget_idle(self, now_ms: int) -> None:
        if now_ms >= self._turn_at_ms:
            self._previous = self._current if now_ms < self._turn_at_ms + WINDOW_MS else {}
            self._current = {}
            self._turn_at_ms = now_ms + WINDOW_MS
