"""Something of which sessions hold amounts: bytes, connections, threads, places.

A session may hold at most `greed` times what is still free. So one that is alone gets nearly all, several get equal
parts, and none can take the last. Nothing is ever taken back: a session that has too much only waits for more.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext
from typing import NamedTuple

from yukta.contracts.limits import GREED, TEAM
from yukta.sharing.turns import Turns, Weights


class Lack(NamedTuple):
    """Why something waits, as users are told."""

    limit: str
    message: str


Waiting = Callable[[Lack], AbstractContextManager[object]]
"""Is entered for as long as a claim has to wait."""


class Claim:
    """Whoever makes one must `release` it, granted or not."""

    __slots__ = ("amount", "granted", "owner", "ready", "resource", "share", "taken_at")

    def __init__(self, resource: "Resource", owner: str, share: str, amount: int) -> None:
        self.resource, self.owner, self.share, self.amount = resource, owner, share, amount
        self.granted = False
        self.taken_at = 0.0
        self.ready: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    def __call__(self) -> None:
        if not self.ready.done():
            self.granted = True
            self.resource.add(self.owner, self.amount)
            self.ready.set_result(None)

    def release(self) -> None:
        if self.granted:
            self.granted = False
            self.resource.add(self.owner, -self.amount)
        else:
            self.resource.turns.leave(self.share, self)


class Resource:
    def __init__(
        self, name: str, capacity: int, weights: Weights | None = None, greed: int = GREED, assured: int = 0
    ) -> None:
        self.name = name
        self.capacity = capacity
        self.total = 0
        self.used: dict[str, int] = {}
        self._weights = Weights() if weights is None else weights
        self._used_by_teams: dict[str, int] = {}
        self._counted_in: dict[str, str] = {}
        """What a session took as a member of a team, it gives back as one."""
        self.turns = Turns(self._weights)
        self._greed = greed
        self._assured = assured
        """A session may always have this much, even if others have overrun the capacity."""

    def held(self, owner: str) -> int:
        """By it, or by its whole team."""
        if not self._used_by_teams:
            return self.used.get(owner, 0)
        return self._used_by_teams.get(self._weights.share(owner)) or self.used.get(owner, 0)

    def room(self, owner: str) -> int:
        """How much more it may take. Negative if it has too much."""
        used, free = self.held(owner), self.capacity - self.total
        fair = (self._greed * free - used) // (self._greed + 1)
        return max(fair, self._assured - used, fair if used else min(free, 1))

    def has_room(self, owner: str) -> bool:
        return self.room(owner) > 0

    def waiting(self, owner: str) -> int:
        return len(self.turns.lines.get(self._weights.share(owner), ()))

    def lack(self, owner: str) -> Lack:
        share = f"{self._holder(owner)} {self.held(owner)}"
        return Lack(self.name, f"{self.total} of the server's {self.capacity} {self.name} are in use, and {share}")

    def _holder(self, owner: str) -> str:
        team = self._weights.teams.get(owner)
        return f"session {owner!r} holds" if team is None else f"the sessions {team.removeprefix(TEAM)!r} hold"

    def add(self, owner: str, amount: int) -> None:
        """Count what it has taken, whether or not there was room, or with a negative amount has given back."""
        self.total += amount
        if used := self.used.get(owner, 0) + amount:
            self.used[owner] = used
        else:
            self.used.pop(owner, None)
        if (self._weights.teams or self._counted_in) and (
            team := self._counted_in.pop(owner, None) if used != amount else self._weights.teams.get(owner)
        ):
            if total := self._used_by_teams.pop(team, 0) + amount:
                self._used_by_teams[team] = total
            if used:
                self._counted_in[owner] = team
        if amount < 0 and self.turns.lines:
            self.serve()

    def serve(self) -> None:
        while (claim := self.turns.next(self._may_go)) is not None:
            claim()

    def _may_go(self, owner: str) -> bool:
        if may := self.has_room(owner):
            self.turns.level = max(self.turns.level, self.turns.mark(owner))
        return may

    def claim(self, owner: str, amount: int = 1) -> Claim:
        """It is granted once the owner has any room, so a large amount cannot starve."""
        claim = Claim(self, owner, self._weights.share(owner), amount)
        if not self.turns.lines.get(claim.share) and self._may_go(claim.share):
            claim()
        else:
            self.turns.join(claim.share, claim)
        return claim

    async def take(self, owner: str, waiting: Waiting | None = None, amount: int = 1) -> Claim:
        """Whoever gets it must `give_back`."""
        claim = self.claim(owner, amount)
        try:
            if not claim.granted:
                with waiting(self.lack(owner)) if waiting else nullcontext():
                    await claim.ready
        except BaseException:
            claim.release()
            raise
        claim.taken_at = claim.ready.get_loop().time()
        return claim

    def give_back(self, claim: Claim) -> None:
        """The time for which it was held counts against the owner's turn."""
        self.turns.spend(claim.share, claim.ready.get_loop().time() - claim.taken_at)
        claim.release()

    @asynccontextmanager
    async def hold(self, owner: str, waiting: Waiting | None = None, amount: int = 1) -> AsyncIterator[None]:
        claim = await self.take(owner, waiting, amount)
        try:
            yield
        finally:
            self.give_back(claim)

    async def wait_for_room(self, owner: str, waiting: Waiting | None = None) -> None:
        """For amounts that are known only afterwards. A waiter that finds all taken when it goes on waits again."""
        while True:
            async with self.hold(owner, waiting, self._assured or 1):
                if self.held(owner) <= self.capacity:
                    return
