"""A standby's connection to the leader. When it ends, the leader has handed over or may have died."""

import asyncio
from contextlib import suppress
from enum import Enum, auto
from typing import Protocol

from yukta.election.elector import Elector
from yukta.election.lease import Holder

_FAST_POLL_S = 0.04
_FAST_POLLING_S = 2.0


class Presence(Enum):
    SERVING = auto()
    GONE = auto()
    """The connection was refused, or another process answered."""
    UNKNOWN = auto()


class WatchEnd(Enum):
    RELEASED = auto()
    """The leader ended the connection itself, having given up the lease."""
    RESET = auto()
    NEVER_MET = auto()


class Peers(Protocol):
    async def presence(self, holder: Holder) -> Presence:
        """It has a deadline."""

    async def watch(self, holder: Holder) -> WatchEnd:
        """Hold a connection to that very process for as long as it leads."""


class LeaderWatch:
    """Only a process that was reached can be found gone: a wrong address or a firewall is no sign of death."""

    def __init__(self, peers: Peers, elector: Elector, retry_s: float) -> None:
        self._peers = peers
        self._elector = elector
        self._retry_s = retry_s
        self._watched: Holder | None = None
        self._task: asyncio.Task[None] | None = None
        self._disconnected = asyncio.Event()
        self._fast_until = 0.0

    def follow(self, holder: Holder | None) -> None:
        if holder != self._watched:
            if self._task is not None:
                self._task.cancel()
            self._watched = holder
            self._task = asyncio.create_task(self._stay_connected(holder)) if holder else None

    async def pause(self, duration_s: float) -> None:
        """Between two reads of the lease. It ends early when the connection to the leader does."""
        if asyncio.get_running_loop().time() < self._fast_until:
            duration_s = min(duration_s, _FAST_POLL_S)
        with suppress(TimeoutError):
            async with asyncio.timeout(duration_s):
                await self._disconnected.wait()
        self._disconnected.clear()

    async def _stay_connected(self, holder: Holder) -> None:
        while True:
            end = await self._peers.watch(holder)
            if end is not WatchEnd.NEVER_MET:
                self._elector.saw_live_leader = True
                self._fast_until = asyncio.get_running_loop().time() + _FAST_POLLING_S
                self._disconnected.set()
            if end is WatchEnd.RESET:
                await self._check_alive(holder)
            await asyncio.sleep(self._retry_s)

    async def _check_alive(self, holder: Holder) -> None:
        """A dying process closes its sockets one by one, so the first try may still be accepted."""
        pause_s = _FAST_POLL_S
        while (presence := await self._peers.presence(holder)) is not Presence.SERVING:
            self._elector.gone = holder.identity if presence is Presence.GONE else None
            await asyncio.sleep(pause_s)
            pause_s = min(2 * pause_s, self._retry_s)
        self._elector.gone = None
