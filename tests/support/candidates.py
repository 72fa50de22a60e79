"""Servers reduced to their leadership: the real election and store, with a term that only records."""

import asyncio
from types import SimpleNamespace

from prometheus_client import Gauge

from tests.support.ports import free_port
from yukta.contracts.settings import Settings
from yukta.election import leadership
from yukta.election.peers import HttpPeers
from yukta.store.connect import open_store


async def until(probe, timeout_s=30):
    async with asyncio.timeout(timeout_s):
        while not (seen := probe()):
            await asyncio.sleep(0.01)
    return seen


class RecordingTerm:
    def __init__(self, runtime, store, epoch, took_over):
        self._runtime = runtime
        self.epoch = epoch
        self.took_over = took_over
        self.stalled = False
        self.ended = False
        self.wound_down = None
        self.failure = asyncio.get_running_loop().create_future()
        runtime.terms.append(self)

    async def run(self, on_ready):
        try:
            await self._runtime.recovered.wait()
            on_ready()
            await self.failure
        finally:
            await asyncio.sleep(0)
            self.ended = True

    async def wind_down(self, grace_s, successor):
        self.wound_down = (grace_s, successor)
        await self._runtime.wound_down.wait()


class Candidate(leadership.Leadership):
    def __init__(self, store, **ha):
        self.store = store
        self.terms = []
        self.recovered = asyncio.Event()
        self.wound_down = asyncio.Event()
        self.recovered.set()
        self.wound_down.set()
        self.metrics = SimpleNamespace(leader=Gauge("yukta_leader", "", registry=None))
        settings = Settings.model_validate({"ha": {"advertise_url": f"http://127.0.0.1:{free_port()}"} | ha})
        super().__init__(settings, store, self, HttpPeers(settings))
        self.task = asyncio.create_task(self.run())

    @property
    def gauge(self):
        return self.metrics.leader.collect()[0].samples[0].value

    async def stopped(self):
        self.stop()
        await self.task


class Candidates:
    def __init__(self, monkeypatch, folder):
        monkeypatch.setattr(leadership, "Term", RecordingTerm)
        self._folder = folder
        self._all = []

    async def start(self, database_url, lease="2s", **ha):
        self._all.append(Candidate(await open_store(database_url, self._folder), lease=lease, **ha))
        return self._all[-1]

    async def close(self):
        for candidate in self._all:
            candidate.task.cancel()
        await asyncio.gather(*(candidate.task for candidate in self._all), return_exceptions=True)
        for candidate in self._all:
            await candidate.peers.close()
            await candidate.store.close()
