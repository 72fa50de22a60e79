"""How much was used in the last second or minute."""

from heapq import heapify, heappop, heappush

from yukta.contracts.times import NEVER_MS

_STEPS = 200
"""Times are rounded up to one of this many steps, which bounds a window's size at the cost of 0.5% of its allowance."""


class Window:
    """A use is counted from its time until the window has passed it. One at NEVER_MS is counted until it is moved."""

    __slots__ = ("_ends", "amounts", "span_ms", "used")

    def __init__(self, span_ms: int, amounts: dict[int, int] | None = None) -> None:
        self.span_ms = span_ms
        self.amounts = amounts or {}
        """By the time at which they stop counting."""
        self.used = sum(self.amounts.values())
        self._ends = list(self.amounts)
        heapify(self._ends)

    def add(self, amount: int, at_ms: int, now_ms: int) -> None:
        """A negative amount takes back what was added with the same time."""
        end_ms = at_ms if at_ms == NEVER_MS else at_ms + self.span_ms + -at_ms % (self.span_ms // _STEPS)
        if end_ms > now_ms:
            if end_ms not in self.amounts:
                heappush(self._ends, end_ms)
            self.amounts[end_ms] = self.amounts.get(end_ms, 0) + amount
            self.used += amount

    def next_fall_ms(self, now_ms: int) -> int:
        """Brings `used` up to date, and says when it falls next."""
        while self._ends and self._ends[0] <= now_ms:
            self.used -= self.amounts.pop(heappop(self._ends))
        return self._ends[0] if self._ends else NEVER_MS

    def empty_at_ms(self) -> int:
        return max((end_ms for end_ms, amount in self.amounts.items() if amount), default=0)
