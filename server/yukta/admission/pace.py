"""How long the runs of a scope have lately held their slots."""

_ENOUGH_RUNS = 3
_REMEMBERED_RUNS = 10


class Pace:
    __slots__ = ("_ended", "_last_end_ms", "typical_run_ms")

    def __init__(self) -> None:
        self.typical_run_ms = 0.0
        self._ended = self._last_end_ms = 0

    def record(self, run_ms: int, now_ms: int) -> None:
        if self._ended < _REMEMBERED_RUNS:
            self._ended += 1
        self.typical_run_ms += (run_ms - self.typical_run_ms) / self._ended
        self._last_end_ms = now_ms

    def time_of_end_ms(self, ends: int, slots: int, now_ms: int) -> int | None:
        """When this many more runs will have ended, if `slots` run at once. None without enough history."""
        if self._ended < _ENOUGH_RUNS:
            return None
        interval_ms = self.typical_run_ms / slots
        return round(max(self._last_end_ms + interval_ms, now_ms) + (ends - 1) * interval_ms)
