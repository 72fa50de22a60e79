"""Hostile sessions, each beside a quiet one. Input: the server's address, this host's, a case and its seconds.

It prints what the quiet session saw. That is measured in a process of its own, which the hostile load cannot delay.
"""

import asyncio
import json
import multiprocessing
import os
import socket
import sys
import time
from contextlib import suppress
from itertools import pairwise

import aiohttp
from aiohttp import web

HEADERS = {"X-API-Key": os.environ["YUKTA_TOKEN"]} if "YUKTA_TOKEN" in os.environ else {}
PROBES_A_SECOND = 20
MOST_REQUESTS = 5000
"""For each of a case's clients."""
CASES = {}


def node(node_type, **config):
    return {"type": node_type, "config": config}


def workflow(*stages):
    """A stage is a node or a list of them. Each node gets the outputs of all in the stage before."""
    stages = [[node("API_TRIGGER")], *(stage if isinstance(stage, list) else [stage] for stage in stages)]
    stages += [[node("CONSOLE_TERMINAL")]] * (stages[-1][0]["type"] != "CONSOLE_TERMINAL")
    named = [[{"nodeId": f"n{a}-{b}", **each} for b, each in enumerate(stage)] for a, stage in enumerate(stages)]
    edges = [{"source": a["nodeId"], "target": b["nodeId"]} for one, two in pairwise(named) for a in one for b in two]
    return {"nodes": [each for stage in named for each in stage], "edges": edges}


def template(text, **engine):
    return node("MAPPER", mode="TEMPLATE", mapping={"text": text}, engine=engine)


SPLIT = node("SPLITTER", itemsPath="payload.items")
CHEAP = node("MAPPER", mapping={"n": "1 + 1"})
HOUR = node("DELAY", delayMs=3_600_000)
NESTED_LOOPS = "{{#each payload.n}}{{#each @root.payload.n}}{{#if this}}{{/if}}{{/each}}{{/each}}"
LISTS = {"items": [{"n": list(range(300))}] * 500}


class Session:
    def __init__(self, http, name, address=None, service_url=None):
        self.http, self.name, self.address, self.service_url = http, name, address, service_url
        self.workflow_ids = []

    async def call(self, method, path, body=None, refusable=False):
        data = body if isinstance(body, bytes | None) else json.dumps(body).encode()
        async with self.http.request(method, path, data=data, headers={"Content-Type": "application/json"}) as answer:
            text = await answer.read()
            assert answer.ok or (refusable and answer.status in (429, 503)), (path, answer.status, text[:500])
            return text

    async def apply(self, **workflows):
        self.workflow_ids = list(workflows)
        await self.call("POST", "/api/sessions", {"sessionId": self.name, "workflows": workflows})

    def order(self, payload):
        return json.dumps({"sessionId": self.name, "workflowId": "work", "payload": payload}).encode()

    async def start(self, payload, query=""):
        return json.loads(await self.call("POST", f"/api/workflow/start{query}", self.order(payload)))["data"]

    async def repeat(self, clients, method, path, body=None):
        async def client():
            for _ in range(MOST_REQUESTS):
                await self.call(method, path, body, refusable=True)

        await asyncio.gather(*(client() for _ in range(clients)))

    async def stop(self):
        for workflow_id in self.workflow_ids:
            await self.call("POST", f"/api/workflow/{self.name}/{workflow_id}/stop?mode=KILL")


def case(function):
    CASES[function.__name__] = function
    return function


@case
async def timeouts(it):
    await it.apply(work=workflow(SPLIT, [template(NESTED_LOOPS, elementTimeoutMs=20, onError="CONTINUE")] * 4))
    await it.start(LISTS)


@case
async def templates(it):
    await it.apply(work=workflow(SPLIT, [template(NESTED_LOOPS, onError="CONTINUE")] * 16))
    await it.start(LISTS)


@case
async def children(it):
    def calling(child):
        return workflow(SPLIT, node("SUB_WORKFLOW", workflowId=child, concurrency=16, payload="${start}"))

    names = ["work", "b", "c", "d", "e", "leaf"]
    await it.apply(**{name: calling(child) for name, child in pairwise(names)}, leaf=workflow(CHEAP))
    await it.start({"items": list(range(16))})


@case
async def buffer(it):
    wait = node("DELAY", delayMs=1000, engine={"edgeBuffer": {"size": 100_000}})
    await it.apply(work=workflow(SPLIT, template("x" * 50_000), wait))
    await it.start({"items": [0] * 100_000})


@case
async def connections(it):
    await it.apply(work=workflow(SPLIT, [node("HTTP_REQUEST", url=f"{it.service_url}/slow", concurrency=256)] * 4))
    await it.start({"items": [0] * 2000})


@case
async def streams(it):
    fails = node("MAPPER", mapping={"x" * 150: "payload.absent"}, engine={"onError": "CONTINUE"})
    lasts = node("DELAY", delayMs=3_600_000, engine={"edgeBuffer": {"size": 1}})
    await it.apply(work=workflow(SPLIT, [fails, lasts]))
    run_id = (await it.start({"items": [0] * 10_000}, "?wait=3s"))["executionId"]
    host, _, port = it.address.rpartition(":")
    head = "".join(f"{name}: {value}\r\n" for name, value in {**HEADERS, "Host": it.address}.items())
    path = f"/api/sessions/{it.name}/executions/{run_id}/logs"
    request = f"GET {path} HTTP/1.1\r\nAccept: text/event-stream\r\n{head}\r\n"
    readers = [socket.create_connection((host, int(port))) for _ in range(60)]
    try:
        for reader in readers:
            reader.sendall(request.encode())
        await asyncio.Event().wait()
    finally:
        for reader in readers:
            reader.close()


@case
async def cheap_steps(it):
    await it.apply(work=workflow(SPLIT, *[CHEAP] * 10))
    for _ in range(200):
        await it.start({"items": [0] * 20_000})


@case
async def timers(it):
    await it.apply(work=workflow(SPLIT, [node("DELAY", delayMs=1)] * 400))
    for _ in range(20):
        await it.start({"items": [0] * 10_000})


@case
async def terminals(it):
    await it.apply(work=workflow([node("CONSOLE_TERMINAL")] * 400))
    await it.start({"text": "x" * 900_000})


@case
async def batches(it):
    await it.apply(work=workflow(SPLIT, template("x" * 30_000), [node("AGGREGATE", size=100)] * 20, HOUR))
    for _ in range(50):
        await it.start({"items": [0] * 10_000})


@case
async def answers(it):
    await it.apply(work=workflow(SPLIT, node("HTTP_REQUEST", url=f"{it.service_url}/large", concurrency=256), HOUR))
    for _ in range(4):
        await it.start({"items": [0] * 1000})


@case
async def large_starts(it):
    await it.apply(work=workflow(HOUR))
    await it.repeat(16, "POST", "/api/workflow/start", it.order({"text": "x" * 900_000}))


@case
async def wide_starts(it):
    await it.apply(work=workflow([HOUR] * 490))
    await it.repeat(16, "POST", "/api/workflow/start", it.order({}))


@case
async def lists(it):
    await it.apply(work=workflow([node("CONSOLE_TERMINAL")] * 200))
    for _ in range(300):
        await it.start({})
    await it.repeat(16, "GET", f"/api/executions?sessionId={it.name}&limit=1000")


@case
async def definitions(it):
    workflows = {f"w{number}": workflow(*[CHEAP] * 400) for number in range(10)}
    await it.repeat(8, "POST", "/api/sessions", json.dumps({"sessionId": it.name, "workflows": workflows}).encode())


async def serve(host):
    """The service that workflows call, and its URL."""

    async def answer(request):
        if request.path == "/slow":
            await asyncio.sleep(25)
        return web.Response(body=large if request.path == "/large" else b"ok", content_type="text/plain")

    large = b"x" * 3_000_000
    runner = web.ServerRunner(web.Server(answer, access_log=None), shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, host, 0, backlog=2048).start()
    return f"http://{host}:{runner.addresses[0][1]}"


def connect(address):
    return aiohttp.ClientSession(f"http://{address}", headers=HEADERS, connector=aiohttp.TCPConnector(limit=0))


async def be_quiet(address, host, name, seconds, pipe):
    async with connect(address) as http:
        quiet, runs_ms, probes_ms = Session(http, "quiet"), [], []
        calls = [node("HTTP_REQUEST", url=f"{await serve(host)}/healthy")] * (name in ("connections", "answers"))
        await quiet.apply(work=workflow(CHEAP, *calls))

        async def timed(times_ms, request):
            began = time.monotonic()
            answer = await request
            times_ms.append((time.monotonic() - began) * 1000)
            return answer

        await quiet.start({}, "?wait=60s")
        pipe.send("ready")
        runs, probes = [], []
        for _ in range(seconds * PROBES_A_SECOND):
            runs.append(asyncio.create_task(timed(runs_ms, quiet.start({}, "?wait=60s"))))
            probes.append(asyncio.create_task(timed(probes_ms, quiet.call("GET", "/livez"))))
            await asyncio.sleep(1 / PROBES_A_SECOND)
        await asyncio.gather(*probes)
        statuses = sorted({run["status"] for run in await asyncio.gather(*runs)})
        usage = json.loads(await quiet.call("GET", "/api/scheduler/usage"))["data"]
        pipe.send({"runsMs": runs_ms, "probesMs": probes_ms, "statuses": statuses, "usage": usage})


async def be_hostile(address, host, name, pipe):
    async with connect(address) as http:
        hostile = Session(http, name, address, await serve(host))
        await asyncio.to_thread(pipe.recv)
        work = asyncio.create_task(CASES[name](hostile))
        seen = await asyncio.to_thread(pipe.recv)
        work.cancel()
        with suppress(asyncio.CancelledError):
            await work
        await hostile.stop()
        return seen


def main(address, host, name, seconds):
    ours, theirs = multiprocessing.Pipe()
    quiet = multiprocessing.get_context("fork").Process(
        target=lambda: asyncio.run(be_quiet(address, host, name, seconds, theirs))
    )
    quiet.start()
    theirs.close()
    print(json.dumps(asyncio.run(be_hostile(address, host, name, ours))))
    quiet.join()


if __name__ == "__main__":
    main(*json.load(sys.stdin))
