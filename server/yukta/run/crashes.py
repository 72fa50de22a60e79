"""Tells a run that kills its server from the runs that only happen to be beside it.

A crash counts against each run that has made an attempt in that process. Progress clears the count. Before their last
chance, suspects resume one at a time, each for longer than the last process survived them. So the next crash falls in
the turn of the run that causes it, and only that run is aborted.
"""

from typing import NamedTuple

_SHORTEST_TURN_MS = 1000
_LONGEST_FIRST_TURN_MS = 15_000


class Suspicion(NamedTuple):
    crashes: int = 0
    progress: int = -1
    """How far the run had got when they happened."""
    survived_ms: int | None = None
    """From its attempt to the takeover after the last crash. None if the last takeover was a handover."""
    tried_at_ms: int | None = None
    """None until it makes an attempt under this leader."""
    alone: bool = False
    """No other suspect was under way."""

    def after_takeover(self, crashed: bool, alone: bool, now_ms: int) -> "Suspicion":
        if self.tried_at_ms is None:
            return self
        if not crashed:
            return Suspicion(self.crashes, self.progress)
        return Suspicion(self.crashes + 1, self.progress, max(0, now_ms - self.tried_at_ms), None, self.alone or alone)

    def given(self, progress: int) -> "Suspicion":
        if progress == self.progress:
            return self
        return self._replace(crashes=int(self.survived_ms is not None), progress=progress)

    def is_guilty(self, max_crashes: int) -> bool:
        return self.alone and self.crashes >= max_crashes

    def turn_ms(self, max_crashes: int) -> int:
        """How long it must run with no other suspect beginning. 0 if it need not resume apart."""
        if self.crashes < max(max_crashes - 1, 1):
            return 0
        # A run that takes longer than its turn to kill the server is found by a later, longer turn.
        longest_ms = _LONGEST_FIRST_TURN_MS << min(max(self.crashes - max_crashes + 1, 0), 16)
        return _SHORTEST_TURN_MS + min(self.survived_ms or 0, longest_ms)
