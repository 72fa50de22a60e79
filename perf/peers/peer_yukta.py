"""Yukta as users run it: over HTTP with both kinds of key, on PostgreSQL, with metrics. This is the client."""

import asyncio
import os
import uuid
from itertools import pairwise

import aiohttp

from perf.peers.lab import HOST, free_port

KEY = "benchmark"
NODES = "--nodes=perf.peers.yukta_nodes"
START_PATH = "/api/workflow/start?wait=60s"


def start_body(steps, hold=0):
    return {"sessionId": "bench", "workflowId": f"w{steps}", "payload": {"x": 0, "hold": hold}}


def _line(*steps):
    nodes = [{"nodeId": "in", "type": "API_TRIGGER"}, *steps, {"nodeId": "out", "type": "CONSOLE_TERMINAL"}]
    return {"nodes": nodes, "edges": [{"source": a["nodeId"], "target": b["nodeId"]} for a, b in pairwise(nodes)]}


class Peer:
    has_limit, backlog = True, 300

    def __init__(self, variant):  # local | remote (the steps run on a worker) | release (local, on another version)
        self.python = os.environ["YUKTA_RELEASE_PYTHON" if variant == "release" else "YUKTA_PYTHON"]
        self.remote, self.waits = variant == "remote", variant == "local"

    async def start(self, lab):
        self.port, yukta = free_port(), [self.python, "-m", "yukta"]
        url = f"http://{HOST}:{self.port}"
        env = {"YUKTA_API_KEY": KEY, "YUKTA_WORKERS_TOKEN": "workers", "YUKTA_RATE_LIMIT_PER_MINUTE": "0"}
        serve = [*yukta, "serve", f"--port={self.port}", f"--database-url={lab.postgres()}", NODES]
        lab.spawn("server", serve, self.port, env)
        self.http = aiohttp.ClientSession(url, connector=aiohttp.TCPConnector(limit=0), headers={"X-API-Key": KEY})
        async with asyncio.timeout(30):
            while (await self.http.get("/readyz")).status != 200:
                await asyncio.sleep(0.05)
        if self.remote:
            probes = free_port()
            work = [*yukta, "worker", f"--server={url}", "--capacity=20", NODES, f"-Dyukta.metrics.port={probes}"]
            lab.spawn("worker", work, probes, env)
        await self.call(
            "POST", "/api/sessions", {"sessionId": "bench", "workflows": {f"w{n}": self._chain(n) for n in (1, 10)}}
        )
        await self.use_limit(20)
        await self._check_result()

    def _chain(self, steps):
        config = {"engine": {"placement": {}}} if self.remote else {}
        return _line(*({"nodeId": f"step{number}", "type": "STEP", "config": config} for number in range(steps)))

    async def _check_result(self):
        run = (await self.call("POST", START_PATH, start_body(10)))["data"]
        events = (await self.call("GET", f"/api/sessions/bench/executions/{run['executionId']}/results"))["events"]
        assert [event["payload"]["x"] for event in events if event["kind"] == "RESULT"] == [10]

    async def call(self, method, path, body=None, headers=None):
        async with self.http.request(method, path, json=body, headers=headers) as response:
            assert response.ok, await response.text()
            return await response.json()

    async def succeeded(self):
        metric = await self.call("GET", "/actuator/metrics/yukta.execution.duration?tag=status:SUCCESS")
        return next(each["value"] for each in metric["measurements"] if each["statistic"] == "COUNT")

    async def use_limit(self, limit):
        await self.call("POST", "/api/scheduler/limits", {"maxConcurrent": limit})

    async def run(self, steps, hold=0):
        await self._run(start_body(steps, hold))

    async def _run(self, body):
        answer = await self.call("POST", START_PATH, body, {"Idempotency-Key": str(uuid.uuid4())})
        assert answer["data"]["status"] == "SUCCESS"

    async def prepare_to_wait(self):
        waits = {
            "nap": ("SLEEP", {"duration": "${payload}"}),
            "ask": ("WAIT_FOR_SIGNAL", {"signal": "go", "key": "payload"}),
        }
        workflows = {name: _line({"nodeId": "wait", "type": kind, "config": it}) for name, (kind, it) in waits.items()}
        await self.call("POST", "/api/sessions", {"sessionId": "waits", "workflows": workflows})
        await self.use_limit(0)

    async def sleep(self, seconds):
        await self._run({"sessionId": "waits", "workflowId": "nap", "payload": f"{seconds}s"})

    async def await_signal(self, name):
        await self._run({"sessionId": "waits", "workflowId": "ask", "payload": name})

    async def signal(self, name):
        await self.call("POST", "/api/sessions/waits/signals/go", {"key": name})

    async def stop(self):
        await self.http.close()
