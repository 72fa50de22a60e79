"""What nodes share: no session takes the last, and waiting for it is shown and is no part of a timeout."""

import asyncio
import socket
import sys
import threading
import time
from unittest.mock import Mock

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from tests.support.nodes import MAX_MESSAGE_BYTES, FakeAttempt, build, process, until
from tests.support.server import eventually
from tests.support.term import graph
from yukta.nodes import lookups, threads
from yukta.nodes.environment import NodeEnvironment

LARGE_BYTES = 600_000
BURN = "import time\nwhile time.process_time() < 0.1: pass"


@pytest.fixture
async def environment():
    environment = NodeEnvironment(MAX_MESSAGE_BYTES, None, ["true", "sleep", sys.executable])
    yield environment
    await environment.close()


@pytest.fixture
async def site():
    async def handle(request):
        if request.path == "/hang":
            await server.release.wait()
        return web.Response(text="x" * (LARGE_BYTES if request.path == "/large" else 1))

    async with RawTestServer(handle, host="127.0.0.1") as server:
        server.release, server.url = asyncio.Event(), f"http://127.0.0.1:{server.port}"
        yield server
        server.release.set()


def start(processor, payload=None, session_id="shop"):
    attempt = FakeAttempt(session_id)
    return asyncio.create_task(process(processor, payload, attempt)), attempt


async def cancel(tasks):
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)


async def test_a_session_cannot_take_the_last_connection(environment, site):
    environment.connections.capacity = 9
    slow = build(environment, "HTTP_REQUEST", {"url": f"{site.url}/hang"})
    hogs = [start(slow, session_id="hog") for _ in range(12)]
    await until(lambda: environment.connections.waiting("hog") == 4)
    assert hogs[-1][1].lack == ("connections", "8 of the server's 9 connections are in use, and session 'hog' holds 8")
    quiet, attempt = start(build(environment, "HTTP_REQUEST", {"url": site.url}))
    await quiet
    assert attempt.waited_for == []
    site.release.set()
    await asyncio.gather(*(task for task, _ in hogs))
    assert environment.connections.total == 0


@pytest.mark.parametrize("name", ["connections", "DNS lookups", "programs"])
async def test_waiting_is_no_part_of_a_nodes_own_timeout(environment, site, monkeypatch, name):
    monkeypatch.setattr(socket, "getaddrinfo", Mock(return_value=[(socket.AF_INET, 1, 6, "", ("127.0.0.1", 0))]))
    if name == "programs":
        node = build(environment, "PROCESS_EXECUTOR", {"command": ["true"], "timeout": 0.3})
    else:
        node = build(environment, "HTTP_REQUEST", {"url": f"http://a.test:{site.port}", "timeout": 0.3})
    [resource] = [each for each in environment.accounts.resources if each.name == name]
    async with resource.hold("hog", amount=resource.capacity):
        task, attempt = start(node)
        await asyncio.wait([task], timeout=0.4)
        assert attempt.lack[0] == name
    [(_, report)] = await task
    assert report["success"]


async def test_slow_names_hold_up_no_other_session_even_for_a_name_that_both_want(environment, site, monkeypatch):
    release, asked = threading.Event(), []

    def getaddrinfo(host, *arguments, **options):
        asked.append(host)
        assert host == "good.test" or release.wait(60)
        return [(socket.AF_INET, 1, 6, "", ("127.0.0.1", 0))]

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    monkeypatch.setattr(lookups, "MAX_KEPT", 1)
    slots = environment.lookup_threads.slots
    slots.capacity = 3
    node = build(environment, "HTTP_REQUEST", {"url": "${payload}"})
    hogs = [start(node, f"http://{name}.test:{site.port}", "hog")[0] for name in ("a", "b", "good")]
    await until(lambda: slots.waiting("hog"))
    for _ in range(2):
        await process(node, f"http://good.test:{site.port}")
    await cancel(hogs)
    assert slots.used == {"hog": 2}, "a lookup that was given up still has its thread"
    release.set()
    await until(lambda: not slots.total)
    assert sorted(asked) == ["a.test", "b.test", "good.test"]


async def test_a_session_cannot_take_the_last_program_or_thread(environment):
    release = threading.Event()

    def blocks(payload, ctx):
        return payload or release.wait(60)

    environment.programs.capacity = environment.function_threads.slots.capacity = 3
    program = build(environment, "PROCESS_EXECUTOR", {"command": ["sleep", "${payload}"]})
    function = build(environment, blocks)
    hogs = [start(node, payload, "hog") for node, payload in [(program, 60), (function, None)] for _ in range(3)]
    await until(lambda: [attempt.lack[0] for _, attempt in hogs if attempt.lack] == ["programs", "function threads"])
    await process(program, 0)
    await process(function, "go")
    await cancel([task for task, _ in hogs])
    release.set()
    await until(lambda: not any(resource.total for resource in environment.accounts.resources))


async def test_large_things_are_counted_as_the_attempts(environment, site):
    for node_type, config, payload in [
        ("HTTP_REQUEST", {"url": f"{site.url}/large"}, None),
        ("PROCESS_EXECUTOR", {"command": [sys.executable, "-c", f"print('x' * {LARGE_BYTES})"]}, None),
        ("SPLITTER", {"itemsPath": "payload"}, ["x" * LARGE_BYTES]),
    ]:
        task, attempt = start(build(environment, node_type, config), payload)
        await task
        # A call also counts what its connection may read ahead.
        assert LARGE_BYTES <= attempt.held_bytes <= 2 * LARGE_BYTES


async def test_a_run_ends_when_its_session_lacks_both_memory_and_connections(leader, site):
    """The first node's answers wait for memory, which only the second can free, and that needs a connection."""
    fetch = {"type": "HTTP_REQUEST", "config": {"url": f"{site.url}/large"}}
    report = {"type": "HTTP_REQUEST", "config": {"url": site.url}}
    split = {"type": "SPLITTER", "config": {"itemsPath": "payload"}}
    await leader.apply(graph("in>split>fetch>report>out", split=split, fetch=fetch, report=report))
    await leader.set_limits(maxMemoryPerSession="1Mi")
    leader.services.environment.connections.capacity = 3
    run_id = await leader.start(payload=list(range(12)))
    assert (await leader.finished(run_id))["status"] == "SUCCESS"
    assert len(await leader.results(run_id)) == 12


async def test_cpu_time_is_counted_as_the_sessions(environment):
    def burns(payload, ctx):
        until_s = time.thread_time() + 0.1
        while time.thread_time() < until_s:
            pass

    for session_id, node_type, config in [
        ("thread", burns, None),
        ("program", "PROCESS_EXECUTOR", {"command": [sys.executable, "-c", BURN]}),
        ("formula", "FILTER", {"condition": "payload.all(x, x in payload)"}),
    ]:
        await start(build(environment, node_type, config), list(range(500)), session_id)[0]
        assert environment.accounts.cpu_seconds[session_id] >= (0.01 if session_id == "formula" else 0.09)


async def test_a_function_that_hogs_its_thread_is_named_while_it_runs(leader, monkeypatch, caplog):
    monkeypatch.setattr(threads, "HOGGING_CPU_S", 0.02)
    monkeypatch.setattr(threads, "WATCH_S", 0.01)
    stop = threading.Event()

    def spins(payload, ctx):
        while not stop.is_set():
            pass

    run_id = await leader.start(graph("in>spin>out", spin=leader.step(spins)))
    try:
        await until(lambda: "A F0 node of session 'shop' has held a thread for" in caplog.text)
    finally:
        stop.set()
    await leader.finished(run_id)
    assert leader.metric("yukta_node_hogging_total", module="F0") == 1


@pytest.mark.parametrize("leader", ["local", "placed"], indirect=True)
async def test_a_run_says_what_it_waits_for_and_its_attempt_does_not_time_out(leader):
    run_id = await leader.start(graph("in>step>out", step=(step := leader.step(lambda payload, ctx: 1))))
    await leader.finished(run_id)
    step["config"]["engine"]["elementTimeoutMs"] = 300
    environment = leader.worker_environment if leader.places else leader.services.environment
    slots = environment.function_threads.slots

    async def lacks_a_thread():
        metadata = (await leader.run(run_id))["tasks"]["step"]["metadata"]
        return metadata.get("waitingFor") == "function threads" and metadata

    async with slots.hold("hog", amount=slots.capacity):
        run_id = await leader.start(graph("in>step>out", step=step))
        assert (await eventually(lacks_a_thread))["waiting"].startswith("on worker here" if leader.places else "256 of")
        leader.step_clock(60_000)
        assert await lacks_a_thread()
    assert (await leader.finished(run_id))["status"] == "SUCCESS"


async def test_the_start_of_a_formula_process_counts_as_waiting(environment):
    node = build(environment, "FILTER", {"condition": "payload.all(x, x in payload)"})
    for expected in (["formula processes"], []):
        task, attempt = start(node, [1])
        await task
        assert attempt.waited_for == expected
