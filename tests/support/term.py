"""A leader's term inside the test's own process, on a real SQLite store. Its nodes may be closures of the test."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from itertools import pairwise

import orjson
import pytest

from tests.support.server import eventually
from yukta.contracts import frames, payloads
from yukta.contracts.documents import SessionDocument
from yukta.contracts.limits import Limits
from yukta.contracts.setting_keys import settings_from_keys
from yukta.contracts.statuses import StopMode
from yukta.control.services import Services
from yukta.dispatch.connection import Connection
from yukta.engine.journal import read_all
from yukta.nodes.environment import NodeEnvironment
from yukta.nodes.python.declaration import Declaration
from yukta.nodes.registry import BUILT_IN_TYPES, NodeRegistry, function_type
from yukta.run.events import Tick
from yukta.run.facts import Kind
from yukta.runtime.signals import SignalRequest
from yukta.runtime.starts import StartRequest
from yukta.store.connect import open_store
from yukta.term import Term
from yukta.worker.processors import Processors
from yukta.worker.worker import Worker


def graph(*paths, **nodes):
    """`graph("in>a>out", "a:error>dead", a=step(...))`. `in` is the trigger, and unnamed nodes are terminals."""
    edges = {}
    for path in paths:
        stops = [stop.partition(":") for stop in path.split(">")]
        for name, _, _ in stops:
            nodes.setdefault(name, {"type": "API_TRIGGER" if name == "in" else "CONSOLE_TERMINAL"})
        for (source, _, port), (target, _, _) in pairwise(stops):
            edges[source, port, target] = {"source": source, "target": target} | ({"sourcePort": port} if port else {})
    return {"nodes": [{"nodeId": name, **node} for name, node in nodes.items()], "edges": list(edges.values())}


def sleep(duration=None, **config):
    return {"type": "SLEEP", "config": config | ({"duration": duration} if duration else {})}


def wait_for_signal(**config):
    return {"type": "WAIT_FOR_SIGNAL", "config": config}


def ms(time_text):
    return round(datetime.fromisoformat(time_text).timestamp() * 1000)


async def settle():
    """Let every task that can run without the store or a timer go as far as it can."""
    for _ in range(200):
        await asyncio.sleep(0)


class Source:
    def __init__(self, count):
        self.count = count
        self.sent = 0

    async def numbers(self, payload, ctx):
        for number in range(self.count):
            self.sent += 1
            yield number


class Valve:
    """Lets through as many messages as it has been given permits for."""

    def __init__(self):
        self.seen = []
        self.message_ids = []
        self._permits = asyncio.Semaphore(0)

    async def step(self, payload, ctx):
        self.seen.append(payload)
        self.message_ids.append(ctx.message_id)
        await self._permits.acquire()
        return payload

    def allow(self, count):
        for _ in range(count):
            self._permits.release()

    async def reached(self, count):
        await eventually(lambda: len(self.seen) == count)
        await settle()


class Leader:
    def __init__(self, store):
        self.store = store
        self.settings = {}
        self.term = None
        self._types = []
        self._task = None
        self.places = False
        """Whether `step` places its node on a worker. That lives in this process too, and outlasts a takeover."""
        self._worker = self._connection = None
        self._shift_ms = 0

    def now_ms(self):
        return time.time_ns() // 10**6 + self._shift_ms

    def step_clock(self, ms):
        """The leader is made to look at once. By itself it would within a second, or a minute for a run in memory."""
        self._shift_ms += ms
        if self._task is not None:
            self.term.lifecycle.parked.timers.hold(self.term.lifecycle.parked.timers.held)
            for live in list(self.term.runs.running.values()):
                if live.execution is not None:
                    live.execution.handle(Tick())

    def step(self, function, pure=False, model=None, **engine):
        """A node that runs `function`. Make them all before the first `apply`."""
        name = f"F{len(self._types)}"
        declared = Declaration(name, function, pure, __name__, model, model is not None)
        self._types.append(replace(function_type(declared), blocking=False))
        return {"type": name, "config": {"engine": engine | ({"placement": {}} if self.places else {})}}

    async def lead(self):
        registry = NodeRegistry([*BUILT_IN_TYPES, *self._types])
        self.services = Services(settings_from_keys(self.settings), registry, now_ms=self.now_ms)
        self.term = Term(self.services, self.store, await self.store.take_epoch(), took_over=True)
        ready = asyncio.get_running_loop().create_future()
        self._task = asyncio.create_task(self.term.run(lambda: ready.set_result(None)))
        done, _ = await asyncio.wait([ready, self._task], return_when=asyncio.FIRST_COMPLETED)
        done.pop().result()
        if self.places:
            self.join_worker()

    def join_worker(self):
        self._connection = asyncio.create_task(self._connect_worker())

    async def _connect_worker(self):
        if self._worker is None:
            environment = self.worker_environment = NodeEnvironment.of(self.services.settings)
            self._worker = Worker("here", "default", 100, Processors(self.services.registry, environment, None))
        to_leader, decoder = asyncio.Queue(), frames.Decoder(frames.FromLeader)

        async def to_worker(message):
            for frame, bodies in decoder.frames(message):
                self._worker.hear(frame, bodies)

        async with asyncio.TaskGroup() as tasks:
            sending = tasks.create_task(self._worker.greet().deliver(to_leader.put))
            connection = Connection(
                self.term.dispatcher, "here", self.services.settings.limits.max_message, ["default"]
            )
            await connection.serve(to_leader.get, to_worker)
            sending.cancel()

    async def close(self):
        await self.crash()
        await self.store.close()
        if self._worker is not None:
            self._worker.hand_back_all()
            await self.worker_environment.close()

    async def crash(self):
        """End the term at once. What is not committed is lost."""
        if self._task is not None:
            task, self._task = self._task, None
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task
            await self.services.close()
            if self._connection is not None:
                await self._connection

    async def take_over(self):
        await self.crash()
        await self.lead()

    async def apply(self, work, **others):
        if self._task is None:
            await self.lead()
        document = SessionDocument.model_validate({"sessionId": "shop", "workflows": {"work": work, **others}})
        await self.term.sessions.apply(document, "test")

    async def start(self, work=None, payload=None, **others):
        if work is not None:
            await self.apply(work, **others)
        return await self.start_of("work", payload)

    async def start_of(self, workflow_id, payload=None, **options):
        request = StartRequest("shop", workflow_id, payloads.encode(payload or {}), **options)
        return (await self.term.starts.start(request)).run_id

    async def set_limits(self, **fields):
        await self.term.limits.replace(Limits.model_validate(fields), "test")

    @property
    def usage(self):
        scheduler = self.term.runs.scheduler
        return {"running": scheduler.running, "queued": scheduler.queued, "parked": scheduler.parked}

    async def run(self, run_id, wait_s=0):
        """As the API shows it, with `tasks` by node id."""
        view = orjson.loads(orjson.dumps(await self.term.reads.view(await self.term.reads.find(run_id), wait_s)))
        return view | {"tasks": {task["nodeId"]: task for task in view["tasks"]}}

    async def finished(self, run_id):
        run = await self.run(run_id, 60)
        assert run["status"] not in ("QUEUED", "RUNNING"), run
        return run

    async def parked(self, run_id):
        """Its view, once it is parked and has left memory."""
        await eventually(lambda: run_id not in self.term.runs.live, interval_s=0.005)
        run = await self.run(run_id)
        assert run["parked"], run
        return run

    async def committed(self):
        await self.term.runs.host.writer.latest.wait()

    async def results(self, run_id, node_id=None):
        entries = read_all(self.store, run_id, Kind.RESULT)
        return [entry["payload"] async for entry in entries if node_id in (None, entry["node"])]

    async def log(self, run_id):
        return [entry["line"] async for entry in read_all(self.store, run_id, Kind.LOG)]

    async def control(self, action, run_id, *arguments):
        if action in ("pause", "resume"):
            action, arguments = "set_paused", [action == "pause"]
        return await getattr(self.term.steering, action)(await self.term.reads.find(run_id), *arguments, "test")

    async def stop(self, run_id, mode):
        await self.control("stop", run_id, StopMode(mode))

    async def signal(self, run_id, name="ask", data=None, **fields):
        request = SignalRequest(name, "ada", data=payloads.encode(data), **fields)
        return await self.term.signals.to_run(await self.term.reads.find(run_id), request)

    async def signal_key(self, key, name="ask", data=None, keep_ms=600_000, **fields):
        request = SignalRequest(name, "ada", data=payloads.encode(data), key=key, **fields)
        return await self.term.signals.to_key("shop", request, keep_ms)

    def metric(self, name, **labels):
        return self.services.metrics.registry.get_sample_value(name, labels)


def statuses(run):
    return {node_id: task["status"] for node_id, task in run["tasks"].items()}


both_ways = pytest.mark.parametrize("leader", ["local", "placed"], indirect=True)
"""Runs a test with its steps on the leader, and again on a worker."""


@pytest.fixture
async def leader(request, tmp_path, caplog):
    leader = Leader(await open_store(None, tmp_path))
    leader.places = getattr(request, "param", None) == "placed"
    yield leader
    await leader.close()
    faults = [record for record in caplog.get_records("call") if record.exc_info]
    assert not faults, "the engine or asyncio logged an unexpected error"
