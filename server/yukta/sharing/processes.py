"""A few processes whose CPU time sessions share by weight.

There are too few to divide them by weight, and the last is kept for a session that has none. So a session that is ahead
of another that waits sits out until the other has caught up, even if a process is free.
"""

import asyncio

from yukta.sharing.resource import Claim, Resource, Waiting
from yukta.sharing.turns import Weights

_LEAD_S = 0.1
_LOOK_AGAIN_S = 0.02


class ProcessTime(Resource):
    """Whoever holds a process tells `spend` what CPU it has used, before giving it back."""

    def __init__(self, name: str, capacity: int, weights: Weights) -> None:
        super().__init__(name, capacity, weights)
        self._held: set[Claim] = set()
        self._timer: asyncio.TimerHandle | None = None

    async def take(self, owner: str, waiting: Waiting | None = None, amount: int = 1) -> Claim:
        self._held.add(claim := await super().take(owner, waiting, amount))
        return claim

    def spend(self, owner: str, cpu_s: float) -> None:
        self.turns.spend(self._weights.share(owner), cpu_s)

    def give_back(self, claim: Claim) -> None:
        self._held.remove(claim)
        claim.release()

    def _may_go(self, owner: str) -> bool:
        if not self.has_room(owner):
            return False
        # One that waits and holds nothing is no rival: if it is behind, it was asked first.
        turns, rivals = (
            self.turns,
            [each for each in {*map(self._weights.share, self.used)} - {owner} if self.waiting(each)],
        )
        if any(turns.mark(owner) - _LEAD_S / turns.weights.get(owner, 1) > self._mark_now(other) for other in rivals):
            self._timer = self._timer or asyncio.get_running_loop().call_later(_LOOK_AGAIN_S, self._look_again)
            return False
        turns.level = max(turns.level, min(map(turns.mark, (owner, *rivals))))
        return True

    def _mark_now(self, owner: str) -> float:
        """With the work that it has in hand, or one long call would keep the others out until its end."""
        now = asyncio.get_running_loop().time()
        in_hand_s = sum(now - claim.taken_at for claim in self._held if claim.share == owner)
        return self.turns.mark(owner) + in_hand_s / self.turns.weights.get(owner, 1)

    def _look_again(self) -> None:
        self._timer = None
        self.serve()
