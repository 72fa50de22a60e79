"""What is wrong between the machines just now, and how one server finds another."""

import asyncio

from yukta.election.leader_watch import Presence, WatchEnd
from yukta.store.commit import wake

_ANSWER_S = 1.0
_ROUND_TRIP_S = 0.001


class Network:
    def __init__(self):
        self.listening = {}
        """The server at each advertised URL."""
        self.connections = []
        """Both ends of each watch, and a future that breaks it."""
        self._troubles = {}

    def afflict(self, trouble, hosts, duration_s):
        for host in hosts:
            self._troubles[trouble, host] = asyncio.get_running_loop().time() + duration_s

    def has(self, trouble, *hosts):
        now = asyncio.get_running_loop().time()
        return any(now < self._troubles.get((trouble, host), 0) for host in hosts)

    def reset_connections(self, host):
        wake([broken for ends, broken in self.connections if host in ends])


class SimulatedPeers:
    def __init__(self, network, host):
        self._network = network
        self._host = host

    async def presence(self, holder):
        await asyncio.sleep(_ROUND_TRIP_S)
        ends = (self._host, holder.advertise_url.removeprefix("http://"))
        server = self._network.listening.get(holder.advertise_url)
        if self._network.has("peers rejected", *ends):
            return Presence.GONE
        if self._network.has("peers silent", *ends) or (server and server.held is not None):
            await asyncio.sleep(_ANSWER_S)
            return Presence.UNKNOWN
        if server is None or server.leadership.identity != holder.identity:
            return Presence.GONE
        return Presence.SERVING if server.leadership.term else Presence.UNKNOWN

    async def watch(self, holder):
        if await self.presence(holder) is not Presence.SERVING:
            return WatchEnd.NEVER_MET
        loop, server = asyncio.get_running_loop(), self._network.listening[holder.advertise_url]
        released, broken = loop.create_future(), loop.create_future()
        ends = (self._host, server.host)
        server.leadership.watchers.append(released)
        self._network.connections.append((ends, broken))
        try:
            await asyncio.wait([released, broken], return_when=asyncio.FIRST_COMPLETED)
            while self._network.has("peers silent", *ends):
                await asyncio.sleep(_ANSWER_S / 4)
        finally:
            self._network.connections.remove((ends, broken))
        return WatchEnd.RELEASED if released.done() else WatchEnd.RESET
