"""Which sessions have more in the store than they may, and the starts that wait while the clean-up makes room."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from yukta.contracts.errors import Refused
from yukta.contracts.limits import TEAM, Limits
from yukta.contracts.sizes import about_size, format_size
from yukta.contracts.statuses import RefusalReason
from yukta.eventloop.waiters import wake
from yukta.runtime.stored_bytes import StoredBytes
from yukta.sharing.turns import Weights

_WAIT_S = 3.0
_RETRY_AFTER_S = 5
_STUCK_S = 1.0
"""For so long after a search in vain, starts are refused without another, unless the session's total changes."""


class StorageLimit:
    def __init__(self, stored: StoredBytes, weights: Weights) -> None:
        self._weights = weights
        self.stored = stored
        self.due: dict[str, None] = {}
        """Sessions in turn for early deletion."""
        self.asked = asyncio.Event()
        """A start waits for the clean-up."""
        self._default = 0
        self._exceptions: dict[str, int] = {}
        self._waiters: dict[str, list[asyncio.Future[None]]] = {}
        self._stuck: dict[str, tuple[int, float]] = {}

    def set_limits(self, limits: Limits) -> None:
        self._default = limits.max_stored_bytes_per_session
        self._exceptions = {e.session_id: e.max_stored_bytes for e in limits.sessions if e.max_stored_bytes is not None}
        self.stored.changed.update(self.stored.totals if self._default or self._exceptions else ())

    def limit(self, session_id: str) -> int:
        """Of the session, or of its whole team. 0 is none."""
        return self._exceptions.get(self._weights.share(session_id), self._default)

    def bound(self, session_id: str) -> int:
        """What the rest of its team leaves it."""
        totals = self.stored.totals
        others = sum(totals.get(each, 0) for each in self._team_of(session_id) if each != session_id)
        return self.limit(session_id) and max(self.limit(session_id) - others, 0)

    def is_over(self, session_id: str) -> bool:
        return 0 < self.limit(session_id) < self._total(session_id)

    def _total(self, session_id: str) -> int:
        return sum(self.stored.totals.get(each, 0) for each in self._team_of(session_id))

    def _team_of(self, session_id: str) -> list[str]:
        """The largest first."""
        members = self._weights.members.get(self._weights.share(session_id), (session_id,))
        return sorted(members, key=lambda each: (-self.stored.totals.get(each, 0), each))

    def is_awaited(self, session_id: str) -> bool:
        return session_id in self._waiters

    def look_for_work(self) -> None:
        self.stored.changed = over = set(filter(self.is_over, self.stored.changed))
        self.due.update(dict.fromkeys(self._team_of(each)[0] for each in sorted(over)))
        self._stuck.clear()

    async def refusal(self, session_id: str) -> Refused | None:
        """None if the session has room, or gets it in a moment."""
        if not self.limit(session_id) or not (session_id in self.stored.unknown or self.is_over(session_id)):
            return None
        with suppress(TimeoutError):
            async with asyncio.timeout(_WAIT_S):
                if session_id in self.stored.unknown:
                    await self.stored.first_look(session_id)
                for member in filter(self.stored.totals.get, self._team_of(session_id)):
                    while self.is_over(member) and not self._is_stuck(member):
                        if not await self._next_deletion(member):
                            break
        if not self.is_over(session_id):
            return None
        share = self._weights.share(session_id)
        shown = share.removeprefix(TEAM)
        name = f"sessions[{shown}].maxStoredBytes" if share in self._exceptions else "maxStoredBytesPerSession"
        return Refused(
            RefusalReason.SESSION_STORAGE_FULL,
            f"Session {shown!r} has {about_size(self._total(session_id))} in the store, and {name} is "
            f"{format_size(self.limit(session_id))}. Its finished runs are deleted to make room, except those that "
            "are ABORTED or that an unfinished run, an Idempotency-Key or a start rate still needs. "
            "An unused upload stays for a day",
            _RETRY_AFTER_S,
        )

    @contextmanager
    def turn(self) -> Iterator[str]:
        """The next session that is due. Its waiting starts look again afterwards."""
        del self.due[session_id := next(iter(self.due))]
        waiters = self._waiters.get(session_id, [])[:]
        total = self.stored.totals.get(session_id, 0)
        try:
            yield session_id
        finally:
            wake(waiters)
        if waiters and self.stored.totals.get(session_id, 0) == total:
            self._stuck[session_id] = total, asyncio.get_running_loop().time() + _STUCK_S

    def _is_stuck(self, session_id: str) -> bool:
        total, until = self._stuck.get(session_id, (0, 0))
        return total == self.stored.totals[session_id] and asyncio.get_running_loop().time() < until

    async def _next_deletion(self, session_id: str) -> bool:
        """False if nothing could be deleted."""
        self.due[session_id] = None
        self.asked.set()
        waiters = self._waiters.setdefault(session_id, [])
        waiters.append(waiter := asyncio.get_running_loop().create_future())
        try:
            await waiter
        finally:
            waiters.remove(waiter)
            if not waiters:
                del self._waiters[session_id]
        return session_id in self.due
