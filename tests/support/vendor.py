"""A service on loopback that counts its calls, and refuses those beyond its capacity."""

import asyncio
import time
from bisect import bisect_left

from aiohttp import web

from tests.support.server import chain

SETTINGS = {"yukta.egress.allowed-hosts": "127.0.0.1"}


class Vendor:
    def __init__(self, latency_s, capacity=10**9):
        self.latency_s, self.capacity = latency_s, capacity
        self.in_flight = self.most_in_flight = 0
        self.served, self.refused = [], []
        """When each call arrived."""

    async def __aenter__(self):
        self._runner = web.ServerRunner(web.Server(self._answer))
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    def workflow(self, concurrency, **engine):
        """It makes one call for each item of its payload, which is a list."""
        config = {"url": f"http://127.0.0.1:{self._runner.addresses[0][1]}/", "concurrency": concurrency}
        return chain(
            {"type": "SPLITTER", "config": {"itemsPath": "payload"}},
            {"type": "HTTP_REQUEST", "config": config | {"engine": engine}},
        )

    @property
    def most_in_a_second(self):
        return max(bisect_left(self.served, at_s + 1) - number for number, at_s in enumerate(self.served))

    async def _answer(self, request):
        if self.in_flight >= self.capacity:
            self.refused.append(time.monotonic())
            return web.Response(status=429)
        self.served.append(time.monotonic())
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        await asyncio.sleep(self.latency_s)
        self.in_flight -= 1
        return web.Response()
