"""One seed: servers, clients and faults, then calm until every run has ended."""

import asyncio
import logging
import random
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import NamedTuple
from unittest.mock import patch

from tests.simulation.database import Database, SimulatedStore
from tests.simulation.faults import Faults
from tests.simulation.loop import Process, Stuck, VirtualLoop
from tests.simulation.network import Network, SimulatedPeers
from tests.simulation.record import PAUSE_S, STEPS, Order, Record
from tests.simulation.replacing import Replacing
from tests.simulation.sagas import Sagas
from tests.simulation.ticks import Ticks
from tests.support.term import graph, sleep
from yukta import Throttled
from yukta.contracts import payloads
from yukta.contracts.documents import SessionDocument
from yukta.contracts.errors import NotFound, Refused
from yukta.contracts.limits import Limits
from yukta.contracts.settings import Settings
from yukta.control.services import Services
from yukta.election.leadership import Leadership
from yukta.nodes.python.declaration import Declaration
from yukta.nodes.registry import BUILT_IN_TYPES, NodeRegistry, function_type
from yukta.runtime.starts import StartRequest
from yukta.store.interface import StoreUnavailable
from yukta.workflow.protocol import NodeError

FAULTS_END_S = 40
_CALM_S = 420
"""Longer than two clocks can be apart."""
_CLIENT_PATIENCE_S = 3
_WALL_CLOCK_MS = 1_800_000_000_000
_SESSIONS = ("shop", "bank")
_WORKFLOWS = ("pay", "ship")
_NAPS = ("100ms", "1s", "4s", "12s")
_SCENES = (
    Sagas,
    Ticks,
    Replacing,
)
"""Each has a session of its own, which it plays and judges."""
_LOGGED = {
    "its process has died": "early takeovers",
    "it had lapsed": "takeovers at expiry",
    "Handed over to": "handovers",
}


class Setup(NamedTuple):
    servers: int
    lease_s: int
    auto_resume: bool
    cap: int
    session_cap: int
    workflow_cap: int
    max_parked: int
    calls_at_once: int
    calls_a_second: int

    @classmethod
    def draw(cls, rng):
        caps = rng.randint(2, 5), rng.choice([0, 0, 2, 3]), rng.choice([0, 0, 1, 2]), rng.choice([0, 0, 2])
        return cls(
            rng.choice([2, 3]),
            rng.choice([2, 6]),
            rng.random() < 0.6,
            *caps,
            rng.choice([0, 1, 2]),
            rng.choice([0, 2, 4]),
        )

    def settings(self, url):
        execution = {
            "max_concurrent": self.cap,
            "max_concurrent_per_session": self.session_cap,
            "max_concurrent_per_workflow": self.workflow_cap,
            "max_parked_per_session": self.max_parked,
            "shutdown_timeout": "3s",
        }
        ha = {"lease": f"{self.lease_s}s", "advertise_url": url}
        return Settings.model_validate({"execution": execution, "ha": ha, "restart": {"auto_resume": self.auto_resume}})


class Server(Process):
    """One process on a host. When it ends, another is started in its place."""

    def __init__(self, world, host, generation):
        super().__init__(f"{host}{generation}")
        self.host = host
        self.alive = True
        self._world = world
        self._generation = generation
        self._url = f"http://{host}"
        settings = world.setup.settings(self._url)
        store = SimulatedStore(world.database, world.network, world.record, world.rng)
        services = Services(settings, world.registry, now_ms=self._now_ms, stopwatch=world.loop.time)
        self.leadership = Leadership(settings, store, services, SimulatedPeers(world.network, host))
        world.network.listening[self._url] = self
        world.processes.append(self)
        self.spawn(self._main())

    def _now_ms(self):
        return _WALL_CLOCK_MS + int(self._world.loop.time() * 1000) + self._world.skew_ms[self.host]

    async def _main(self):
        try:
            await self.leadership.run()
        except Exception as error:
            self._world.record.require(False, "no unexpected error", f"{self.name} crashed: {error!r}")
        self.kill()

    def kill(self):
        """None of its code runs again, not even a `finally`."""
        world = self._world
        if self.alive and not world.record.closed:
            self.alive = False
            self.suspend()
            world.record.note(f"{self.name} is gone")
            del world.network.listening[self._url]
            world.network.reset_connections(self.host)
            pause_s = world.rng.choice([0.05, 1, 8]) * world.rng.uniform(0.5, 1)
            world.loop.call_outside(pause_s, world.boot, self.host, self._generation + 1)


class World(logging.Handler):
    def __init__(self, seed):
        super().__init__()
        self.rng = random.Random(seed)
        self.setup = Setup.draw(self.rng)
        self.record = Record(self.setup)
        self.loop = VirtualLoop(lambda context: self.record.require(False, "no unexpected error", repr(context)))
        self.database = Database(self.record)
        self.network = Network()
        self.hosts = list("abc"[: self.setup.servers])
        self.skew_ms = dict.fromkeys(self.hosts, 0)
        self.processes = []
        self.record.scenes = {scene.session_id: scene(self) for scene in _SCENES}
        step = replace(function_type(Declaration("STEP", self._step, False, __name__)), blocking=False)
        self.registry = NodeRegistry([*BUILT_IN_TYPES, step])

    def boot(self, host, generation=1):
        if not self.record.closed:
            self.record.note(f"{Server(self, host, generation).name} starts")

    def servers(self):
        return list(self.network.listening.values())

    def leaders(self):
        """All that believe they lead."""
        return [server for server in self.servers() if server.leadership.term]

    def emit(self, line):
        """The servers' log goes into the trace."""
        text = f"{getattr(Process.current(), 'name', '')} logs: {line.getMessage()}"
        if what := next((what for phrase, what in _LOGGED.items() if phrase in text), None):
            self.record.count(what, text)
        else:
            self.record.note(text)
        if line.exc_info:
            self.record.require(False, "no unexpected error", repr(line.exc_info[1]))

    async def play(self):
        self.record.note(self.setup)
        for host in self.hosts:
            self.loop.call_outside(self.rng.random(), self.boot, host)
        for session_id in _SESSIONS:
            self.loop.create_task(self._apply(session_id))
        for _ in range(self.rng.randint(6, 10)):
            self._plan_burst(self.rng.uniform(0, FAULTS_END_S))
        for scene in self.record.scenes.values():
            scene.plan(FAULTS_END_S)
        self.loop.create_task(Faults(self).strike_until(FAULTS_END_S))

        record = self.record
        while not record.violations and self.loop.time() < FAULTS_END_S + _CALM_S:
            await asyncio.sleep(0.5)
            if self.loop.time() > FAULTS_END_S and not self._unsettled():
                break
        if not record.violations:
            record.require(not (left := self._unsettled()), "everything ends", "; ".join(left[:5]))
        if not record.violations:
            record.check_endings()

    def _unsettled(self):
        leaders = self.leaders()
        left = self.record.unsettled()
        if [server.leadership.term.epoch for server in leaders] != [self.database.read_epoch()]:
            left.append(f"the leaders are {[server.name for server in leaders]}")
        elif not (usage := leaders[0].leadership.term.reads.drain_view())["idle"]:
            left.append(f"usage is {usage}")
        elif any(
            each.in_flight or each.waiting for each in leaders[0].leadership.term.permits.throttles.by_name.values()
        ):
            left.append("a permit has leaked")
        return left

    async def tear_down(self):
        self.record.closed = True
        for process in self.processes:
            process.resume()
        await self.loop.cancel_the_rest()

    async def _step(self, payload, ctx):
        if scene := self.record.scenes.get(ctx.metadata["sessionId"]):
            return await scene.step(payload, ctx)
        step = STEPS.index(ctx.metadata["nodeId"]), ctx.attempt
        if step[0] and self.record.call_is_pushed_back(ctx.epoch, self.rng.random() < 0.15):
            raise Throttled(PAUSE_S)
        visit = (ctx.metadata["executionId"], step, ctx.epoch)
        completed = False
        self.record.step_began(*visit)
        try:
            await asyncio.sleep(self.rng.choice([0.02, 0.5, 2.5]) * self.rng.random())
            completed = True
        finally:
            self.record.step_left(*visit, completed)
        if step[0] and ctx.attempt <= self.record.orders[payload["key"]].failures:
            raise NodeError("as planned")
        return payload

    def _plan_burst(self, at_s):
        rng, orders = self.rng, self.record.orders
        for _ in range(rng.randint(2, 10)):
            key = f"k{len(orders)}"
            priority, failures = rng.choice([0, 0, 0, 1, 5]), rng.choice([0, 0, 0, 1, 2])
            orders[key] = Order(key, rng.choice(_SESSIONS), rng.choice(_WORKFLOWS), priority, failures)
            for _ in range(rng.choice([1, 1, 1, 2])):  # An impatient client sends it twice.
                self.loop.create_task(self._start(orders[key], at_s + rng.random()))

    async def _apply(self, session_id):
        def steps(slot):
            engine = {"retry": {"maxAttempts": 3, "backoffMs": 1500}, "slot": slot}
            engines = engine, engine | {"throttle": "vendor"}
            return {
                step: {"type": "STEP", "config": {"engine": each}} for step, each in zip(STEPS, engines, strict=True)
            }

        pay = graph("in>first>second>out", **steps("KEEP"))
        ship = graph("in>first>nap>second>out", nap=sleep("${payload.nap}"), **steps("RELEASE"))
        document = SessionDocument.model_validate({"sessionId": session_id, "workflows": {"pay": pay, "ship": ship}})
        vendor = {
            "name": "vendor",
            "maxConcurrent": self.setup.calls_at_once,
            "maxPerSecond": self.setup.calls_a_second,
        }

        async def apply(term):
            await term.limits.replace(Limits.model_validate({"throttles": [vendor]}), "admin")
            return await term.sessions.apply(document, "admin")

        await self.until_answered(apply)

    async def _start(self, order, at_s):
        await asyncio.sleep(at_s)
        payload = payloads.encode({"key": order.key, "nap": _NAPS[int(order.key[1:]) % len(_NAPS)]})
        request = StartRequest(order.session_id, order.workflow_id, payload, order.priority, None, order.key)
        self.record.told(order, await self.until_answered(lambda term: term.starts.start(request)))

    async def until_answered(self, call):
        async def handle(server):
            with suppress(Refused, NotFound, StoreUnavailable):
                return await call(term) if (term := server.leadership.term) else None

        while True:
            if leaders := self.leaders():
                server = self.rng.choice(leaders)
                handling = server.spawn(handle(server))
                await asyncio.wait([handling], timeout=_CLIENT_PATIENCE_S)
                if handling.done() and (answer := handling.result()):
                    if not (self.network.has("lossy", server.host) and self.rng.random() < 0.4):
                        return answer
                    self.record.count("lost answers to clients", server.name)
            await asyncio.sleep(self.rng.uniform(0.05, 1.5))


# The queues are short, so a new leader is made to serve before it has read them.
@patch("yukta.runtime.unread.PAGE", 2)
@patch("yukta.runtime.key_lines.PAGE", 2)
@patch("yukta.runtime.recovery._PAGES_BEFORE_SERVING", 0)
def simulate(seed):
    """Returns the record."""
    world = World(seed)
    names = random.Random(f"names {seed}")
    log = logging.getLogger("yukta")
    with ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        random.seed(f"run ids {seed}")
        stack.enter_context(patch("secrets.token_hex", lambda size: names.randbytes(size).hex()))
        stack.enter_context(patch("socket.gethostname", lambda: Process.current().host))
        stack.enter_context(patch.multiple(log, handlers=[world], propagate=False))
        stack.callback(log.setLevel, log.level)
        log.setLevel(logging.INFO)
        try:
            world.loop.run(world.play())
            world.loop.run(world.tear_down())
        except Stuck as stuck:
            world.record.violations.append(("everything ends", str(stuck)))
    return world.record


def verdict(seed, record):
    promise, detail = record.violations[0]
    return f'Seed {seed} broke "{promise}": {detail}\nReplay it: python -m tests.simulation --seed {seed}'
