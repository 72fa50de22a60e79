"""What one key's or session's requests may take from the others."""

import asyncio
import json
import socket
import threading
from contextlib import ExitStack, asynccontextmanager
from types import SimpleNamespace

import aiohttp
import pytest
from starlette.exceptions import HTTPException

from tests.support.server import Api, chain, delay, eventually, session
from tests.support.term import graph, settle
from yukta.api.app import api_app
from yukta.api.auth.keys import Keyring
from yukta.api.backlog import Backlog
from yukta.api.http.listener import Listener, bind
from yukta.contracts.documents import SessionDocument
from yukta.queries import reads, streams
from yukta.runtime import matches

LINES = 2000
WIDE = chain(*[delay(3_600_000)] * 60)
LARGE = {"text": "x" * 100_000}


async def talk(payload, ctx):
    for number in range(LINES):
        ctx.log(f"{number:500}")


@pytest.fixture
async def keys(leader):
    """Two clients of a port in the test's own process, so that a test can see the turns and the accounts."""
    leader.settings["yukta.api-keys"] = [{"name": name, "role": "ADMIN", "key": f"{name}-secret"} for name in "ab"]
    await leader.apply(chain(), wide=WIDE, talk=graph("in>talk>out", talk=leader.step(talk)))
    settings, bound = leader.services.settings, bind("127.0.0.1", 0)
    leadership = SimpleNamespace(term=leader.term, handover=None)
    listener = Listener(api_app(settings, Keyring(settings), leadership, leader.services), bound)
    listening, address = asyncio.create_task(listener.listen()), bound.getsockname()
    async with aiohttp.ClientSession() as http:
        a, b = (Api(http, f"http://127.0.0.1:{address[1]}", f"{name}-secret") for name in "ab")
        yield SimpleNamespace(a=a, b=b, address=address)
    listener.close()
    await listening


@asynccontextmanager
async def far_ahead(leader, owner):
    """The owner has had far more than another, which stays busy. Gives a check that the owner waits for its turn."""

    async def busy():
        while True:
            await asyncio.sleep(0)

    processor = leader.term.processor
    processor.turns.spend(owner, 1000)
    other = asyncio.create_task(processor.run("busy", busy))
    await settle()
    try:
        yield lambda: processor.turns.lines.get(owner)
    finally:
        other.cancel()


def cpu_seconds(leader):
    return leader.term.runs.host.shares.accounts.cpu_seconds


REQUESTS = {
    "read": lambda api, run_id: api.get(f"/api/executions/{run_id}"),
    "list": lambda api, run_id: api.get("/api/executions"),
    "stream": lambda api, run_id: api.get(f"/api/sessions/shop/executions/{run_id}/logs"),
    "validation": lambda api, run_id: api.post("/api/sessions/validate", WIDE),
    "definition": lambda api, run_id: api.post("/api/sessions", session("bank", work=WIDE)),
    "preview": lambda api, run_id: api.post("/api/scheduler/limits/preview", {}),
    "large start": lambda api, run_id: api.start("shop", "work", LARGE),
}


async def test_a_key_that_is_ahead_waits_while_others_are_served_and_it_can_still_stop(leader, keys):
    run_id = await leader.start()
    await leader.finished(run_id)
    async with far_ahead(leader, "key/a") as waiting:
        held = [asyncio.create_task(request(keys.a, run_id)) for request in REQUESTS.values()]
        await eventually(lambda: len(waiting() or ()) == len(held))
        for name, request in REQUESTS.items():
            assert (await request(keys.b, run_id)).status in (200, 202), name
        assert (await keys.a.start("shop", "work")).status == 202
        assert (await keys.a.post(f"/api/executions/{run_id}/stop")).status == 200
        assert not any(each.done() for each in held)
    assert {reply.status for reply in await asyncio.gather(*held)} == {200, 202}
    assert min(cpu_seconds(leader)["key/a"], cpu_seconds(leader)["key/b"]) > 0


@pytest.mark.parametrize(("workflow_id", "payload"), [("wide", {}), ("work", LARGE)])
async def test_a_costly_start_waits_for_its_session_and_not_another_of_the_same_key(leader, keys, workflow_id, payload):
    await keys.a.apply(session("bank", work=chain(), wide=WIDE))
    async with far_ahead(leader, "shop") as waiting:
        held = asyncio.create_task(keys.a.start("shop", workflow_id, payload))
        await eventually(waiting)
        assert not leader.term.runs.live
        assert (await keys.a.start("bank", workflow_id, payload)).status == 202
    assert (await held).status == 202


async def test_a_large_start_is_checked_as_a_small_one_is(leader, keys):
    for payload in ("1e999", "[" * 101 + "]" * 101, "[" * 5000, "{"):
        body = f'{{"sessionId": "shop", "workflowId": "work", "payload": {payload}}}'.encode()
        small, large = [await keys.a.post("/api/workflow/start", data=each) for each in (body, body.ljust(100_000))]
        assert (small.status, large.status) == (400, 400)
        assert large.json["message"][:40] == small.json["message"][:40]
    assert (await keys.a.start("absent", "work", LARGE)).status == 404
    assert "absent" not in cpu_seconds(leader)
    run = (await keys.a.start("shop", "work", LARGE, wait="30s")).data
    assert await leader.results(run["executionId"]) == [LARGE]


async def test_a_stream_that_is_not_read_is_made_only_in_part_and_loses_nothing(leader, keys, monkeypatch):
    run_id = await leader.start_of("talk")
    await leader.finished(run_id)
    made, view = [], streams.log_view
    monkeypatch.setattr(streams, "log_view", lambda entry: made.append(entry["seq"]) or view(entry))
    path, loop = f"/api/sessions/shop/executions/{run_id}/logs", asyncio.get_running_loop()
    with socket.socket() as reader:
        reader.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**15)
        reader.connect(keys.address)
        reader.sendall(f"GET {path} HTTP/1.1\r\nHost: x\r\nX-API-Key: a-secret\r\n\r\n".encode())
        reader.setblocking(False)
        await eventually(lambda: made)
        for _ in range(2):  # Each takes long enough for the first stream to be made whole, if nothing held it back.
            assert (await keys.b.get(path)).text.count("event: log") == LINES
        assert len(made) - 2 * LINES < LINES / 2
        received = b""
        while b"event: end" not in received:
            received += await loop.sock_recv(reader, 2**20)
    assert received.count(b"event: log") == LINES


async def test_a_list_of_large_runs_comes_in_short_pages_that_leave_none_out(leader, keys, monkeypatch):
    monkeypatch.setattr(reads, "MAX_LIST_BYTES", 20_000)
    monkeypatch.setattr(matches, "_ROWS_AT_ONCE", 1)
    started, pages, query = [await leader.start_of("wide") for _ in range(7)], [], {}
    while query.get("cursor", True):
        reply = await keys.a.get("/api/executions", params=query)
        pages.append(reply.data)
        query = {"cursor": reply.headers.get("X-Next-Cursor")}
    assert list(map(len, pages)) == [3, 3, 1]
    assert [(run["executionId"], len(run["tasks"])) for page in pages for run in page] == [
        (run_id, 62) for run_id in reversed(started)
    ]


async def test_a_long_compile_holds_up_only_its_own_key(leader, keys):
    compiling, gate = leader.term.sessions.compiling, threading.Event()
    long_steps = [asyncio.create_task(compiling.in_thread("key/a", gate.wait)) for _ in range(5)]
    try:
        await keys.b.apply(session("bank", work=WIDE))
        assert not any(step.done() for step in long_steps)
    finally:
        gate.set()
    await asyncio.gather(*long_steps)


async def test_only_a_node_with_a_large_config_is_compiled_in_a_thread(leader, keys):
    nodes = [{"type": "MAPPER", "config": {"mapping": {"a": json.dumps(text)}}} for text in ("x", "x" * 2000)]
    document = SessionDocument.model_validate(session("bank", work=chain(*nodes)))
    steps = leader.services.compiler.workflow_steps(document.workflows["work"], "work")
    assert list(steps) == [False, False, True, False, False]


def request_of(name, size_kib):
    return SimpleNamespace(owner=name, caller=SimpleNamespace(name=name), body=bytes(size_kib * 1024))


@pytest.mark.parametrize("size_kib", [100, 850, 1024, 3000])
def test_one_key_cannot_fill_the_backlog(size_kib):
    backlog = Backlog("documents", 4 * 2**20)
    with ExitStack() as held:
        with pytest.raises(HTTPException, match="of them from the key 'a'"):
            for _ in range(50):
                held.enter_context(backlog.holding(request_of("a", size_kib)))
        held.enter_context(backlog.holding(request_of("b", size_kib)))


def test_a_body_larger_than_the_backlog_leaves_room_for_small_ones():
    backlog = Backlog("documents", 4 * 2**20)
    with ExitStack() as held:
        held.enter_context(backlog.holding(request_of("a", 5000)))
        held.enter_context(backlog.holding(request_of("b", 60)))
        with pytest.raises(HTTPException, match=" 0 of them from the key 'c'"):
            held.enter_context(backlog.holding(request_of("c", 100)))
