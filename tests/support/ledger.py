"""A record of what really ran, kept outside the server, so that no test has to trust the server's own counters.

A GATE node (`ledger_nodes.py`) connects, says who it is, and blocks until the test releases it. A connection that
closes first is a node that was cancelled, or whose process died.
"""

import asyncio
import json
from collections import Counter
from dataclasses import dataclass, field

import pytest

from tests.support.server import chain, eventually, session

NODES = "tests.support.ledger_nodes"


@dataclass(eq=False)
class Visit:
    run_id: str
    session_id: str
    workflow_id: str
    node_id: str
    message_id: str
    attempt: int
    epoch: int
    pid: int
    payload: object
    writer: asyncio.StreamWriter = field(repr=False)


class Ledger:
    def __init__(self):
        self.visits = []
        self.inside = []
        self.peaks = Counter()
        """The most at once: in "all", and by session id, (session id, workflow id) and ("epoch", number)."""
        self.passes = lambda visit: False
        """Which visits are released as they come."""

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0, backlog=2048)
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *_):
        self._server.close()
        for visit in self.inside:
            visit.writer.close()

    def gate(self, node_id=None, **engine):
        node = {"type": "GATE", "config": {"port": self.port, **({"engine": engine} if engine else {})}}
        return node | {"nodeId": node_id} if node_id else node

    def release(self, visit, error=None):
        self.inside.remove(visit)
        visit.writer.write(json.dumps({"error": error}).encode() + b"\n")

    def release_all(self):
        for visit in list(self.inside):
            self.release(visit)

    def open(self):
        self.passes = lambda visit: True
        self.release_all()

    def close(self):
        self.passes = lambda visit: False

    async def holding(self, count, run_id=None):
        """The visits inside, or those of one run, once there are this many."""

        def inside():
            return [visit for visit in self.inside if run_id in (None, visit.run_id)]

        await eventually(lambda: len(inside()) == count, interval_s=0.005)
        return inside()

    async def visit(self, number):
        """The visit with this index, once it has come."""
        await eventually(lambda: len(self.visits) > number, interval_s=0.005)
        return self.visits[number]

    async def _serve(self, reader, writer):
        visit = None
        try:
            if line := await reader.readline():
                visit = Visit(**json.loads(line), writer=writer)
                self._enter(visit)
                await reader.read()
        except ConnectionError:
            pass
        finally:
            if visit in self.inside:
                self.inside.remove(visit)
            writer.close()

    def _enter(self, visit):
        self.visits.append(visit)
        self.inside.append(visit)
        self.peaks |= Counter(
            scope
            for v in self.inside
            for scope in ("all", v.session_id, (v.session_id, v.workflow_id), ("epoch", v.epoch))
        )
        if self.passes(visit):
            self.release(visit)


async def usage(api):
    limits = await api.limits()
    return limits["running"], limits["queued"]


async def until_idle(api):
    async def idle():
        return await usage(api) == (0, 0)

    await eventually(idle)


async def assert_no_slot_leaked(api, ledger, cap, session_id="shop", workflow_id="work"):
    """Usage returns to zero, and the cap can then be filled exactly once more."""
    ledger.open()
    await until_idle(api)
    await ledger.holding(0)
    ledger.close()
    replies = [await api.start(session_id, workflow_id) for _ in range(cap + 1)]
    assert [reply.data["status"] for reply in replies[:cap]] == ["RUNNING"] * cap
    assert replies[cap].status == 429 or replies[cap].data["status"] == "QUEUED"
    await ledger.holding(cap)
    ledger.open()
    await until_idle(api)
    ledger.close()


@pytest.fixture
async def ledger():
    async with Ledger() as ledger:
        yield ledger


@pytest.fixture
def gated(serve, ledger):
    """Starts a server with these limits. Sessions `shop` and `other` have the gated workflows `work` and `more`."""

    async def start(settings=None, database_url=None, **limits):
        server = await serve(settings, nodes=[NODES], database_url=database_url)
        for name in ("shop", "other"):
            await server.api.apply(session(name, work=chain(ledger.gate()), more=chain(ledger.gate())))
        if limits:
            await server.api.set_limits(**limits)
        return server

    return start
