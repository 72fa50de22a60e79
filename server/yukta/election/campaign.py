"""Wins, keeps and gives up the lease. All time comes from the event loop's clock."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import NoReturn

from yukta.election.elector import Elector
from yukta.election.failure_log import FailureLog
from yukta.election.leader_watch import LeaderWatch, Peers
from yukta.election.lease import Holder, Lease, LeaseUnavailable

log = logging.getLogger("yukta.election")


class Deposed(Exception):
    pass


@dataclass(frozen=True, slots=True)
class Timing:
    """Every period of the election follows from the lease's duration."""

    lease_s: float

    @property
    def poll_s(self) -> float:
        """Between a standby's reads of the lease, and so the longest that a released lease stays free."""
        return min(self.lease_s / 12, 0.5)

    @property
    def renew_s(self) -> float:
        return self.lease_s / 6

    @property
    def call_s(self) -> float:
        """The deadline of one call. At the default lease, two in a row may hang without costing it."""
        return max(self.lease_s / 4, 1.5)


class Campaign:
    def __init__(self, lease: Lease, me: Holder, elector: Elector, peers: Peers) -> None:
        self._lease = lease
        self._me = me
        self._elector = elector
        self._timing = Timing(me.duration_s)
        self._watch = LeaderWatch(peers, elector, self._timing.poll_s)
        self._failures = FailureLog("use the lease")
        self._may_hold = False

    async def win(self, could_lead: Callable[[], Awaitable[bool]]) -> None:
        """Stand by until the lease is this server's."""
        self._elector.lose_contact()
        announced = None
        try:
            while not await self._try_to_claim(could_lead):
                if (rival := self._elector.rival) and rival != announced:
                    log.info("Standing by: %s holds the lease", rival.identity)
                    announced = rival
                self._watch.follow(rival)
                await self._watch.pause(min(self._elector.claim_in_s() or self._timing.poll_s, self._timing.poll_s))
        finally:
            self._watch.follow(None)

    async def _try_to_claim(self, could_lead: Callable[[], Awaitable[bool]]) -> bool:
        if not await could_lead():
            self._elector.lose_contact()
            return False
        try:
            await self._read()
            rival, died = self._elector.rival, self._elector.rival_died
            won = self._elector.claim_in_s() == 0 and await self._swap(self._me)
        except LeaseUnavailable as error:
            self._failures.report(error)
            self._elector.lose_contact()
            return False
        self._failures.clear()
        if won and rival:
            log.warning(
                "Took the lease from %s: %s", rival.identity, "its process has died" if died else "it had lapsed"
            )
        return won

    async def keep(self, fit: Callable[[], bool]) -> NoReturn:
        """Renew while `fit`. Only another holder ends it. An outage need not, since the epoch guards writes."""
        while True:
            await asyncio.sleep(self._timing.renew_s)
            try:
                if not (fit() and await self._swap(self._me)):
                    # The change may be this server's own renewal, whose answer was lost.
                    await self._read()
                    if rival := self._elector.rival:
                        raise Deposed(f"{rival.identity} holds the lease")
                    if fit():
                        await self._swap(self._me)
                self._failures.clear()
            except LeaseUnavailable as error:
                self._failures.report(error)

    async def release(self) -> None:
        """Spare the successor the wait for expiry, if the lease is still this server's."""
        try:
            while self._may_hold:
                await self._read()
                self._may_hold = self._elector.holds and not await self._swap(None)
        except LeaseUnavailable as error:
            log.warning("Could not release the lease, which will expire instead: %s", error)

    async def _read(self) -> None:
        self._elector.observe(await self._lease.read(), asyncio.get_running_loop().time())

    async def _swap(self, holder: Holder | None) -> bool:
        assert self._elector.record is not None
        self._may_hold = True
        record = await self._lease.swap(self._elector.record, holder)
        if record is not None:
            self._elector.observe(record, asyncio.get_running_loop().time())
        return record is not None
