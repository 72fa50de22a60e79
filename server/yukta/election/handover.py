"""The last seconds of a leader that has a successor: requests wait for it, and are then passed on."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from yukta.election.connect import Election
from yukta.election.leader_watch import Peers, Presence
from yukta.election.lease import Holder, LeaseUnavailable

log = logging.getLogger(__name__)

SUCCESSOR_WAIT_S = 15.0
"""Long enough for a successor to recover the deepest queue."""
_POLL_S = 0.02
_SERVICE_MOVES_S = 3.0
"""A label takes about a second to reach kube-proxy."""
_QUIET_S = 1.0
_LONGEST_FORWARDING_S = 10.0


class Handover:
    def __init__(self, longest_wait_s: float) -> None:
        """`longest_wait_s` is the longest that a held `?wait` may keep the process."""
        self._loop = asyncio.get_running_loop()
        self.ends_by = self._loop.time() + max(longest_wait_s, SUCCESSOR_WAIT_S)
        self.held_bytes = 0
        self._successor: Holder | None = None
        self._settled = asyncio.Event()
        self._last_arrival = self._loop.time()

    @contextmanager
    def holding(self, size_bytes: int) -> Iterator[None]:
        self._last_arrival = self._loop.time()
        self.held_bytes += size_bytes
        try:
            yield
        finally:
            self.held_bytes -= size_bytes

    async def successor(self) -> Holder | None:
        """Once it serves; None if nobody has taken over in time."""
        await self._settled.wait()
        return self._successor

    async def finish(self, election: Election, peers: Peers) -> None:
        """After the lease is released. Returns when clients have moved on, and nothing is held any more."""
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(SUCCESSOR_WAIT_S):
                    self._successor = await _serving_successor(election, peers)
        finally:
            self._settled.set()
        if self._successor is None:
            log.warning("No successor could be reached; requests that waited for one are refused")
            return
        log.info("Handed over to %s; forwarding requests to it until clients have moved", self._successor.identity)
        began = self._loop.time()
        await asyncio.sleep(_SERVICE_MOVES_S if election.labels else 0)
        while (now := self._loop.time()) < self.ends_by:
            in_demand = now < min(self._last_arrival + _QUIET_S, began + _LONGEST_FORWARDING_S)
            if not in_demand and not self.held_bytes:
                return
            await asyncio.sleep(_POLL_S)


async def _serving_successor(election: Election, peers: Peers) -> Holder | None:
    """A standby that was stopped at the same time never comes, which shows within a lease."""
    loop = asyncio.get_running_loop()
    claimed_by = loop.time() + election.me.duration_s
    while True:
        with suppress(LeaseUnavailable):
            if (holder := (await election.lease.read()).holder) and holder != election.me:
                break
        if loop.time() > claimed_by:
            return None
        await asyncio.sleep(_POLL_S)
    while (presence := await peers.presence(holder)) is Presence.UNKNOWN:
        await asyncio.sleep(_POLL_S)
    return holder if presence is Presence.SERVING else None
