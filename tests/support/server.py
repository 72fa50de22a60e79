"""Real `yukta serve` processes, and a small client for them.

async def test_it(serve):
    server = await serve({"yukta.execution.max-concurrent": 1}, nodes=["tests.support.my_nodes"])
    await server.api.apply(session("shop", greet=chain(delay(50))))
    run = await server.api.finished(await server.api.started("shop", "greet", {"name": "Ada"}))
"""

import asyncio
import inspect
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import aiohttp
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.forked import ForkedCommand
from tests.support.ports import free_port

PATIENCE_S = 60
_REPOSITORY = Path(__file__).parents[2]


async def eventually(check, timeout_s=PATIENCE_S, interval_s=0.02):
    """The first truthy result of `check`, which may be async. A failed assertion or connection counts as not yet."""
    deadline = time.monotonic() + timeout_s
    while True:
        try:
            result = check()
            if inspect.isawaitable(result):
                result = await result
            assert result, f"still {result!r} after {timeout_s} s"
            return result
        except (AssertionError, aiohttp.ClientConnectionError):
            if time.monotonic() > deadline:
                raise
        await asyncio.sleep(interval_s)


def delay(delay_ms):
    return {"type": "DELAY", "config": {"delayMs": delay_ms}}


def chain(*steps):
    """A workflow: the trigger `in`, these nodes one after another, and the terminal `out`."""
    nodes = [
        {"nodeId": "in", "type": "API_TRIGGER"},
        *({"nodeId": f"step{number}", **step} for number, step in enumerate(steps, 1)),
        {"nodeId": "out", "type": "CONSOLE_TERMINAL"},
    ]
    return {"nodes": nodes, "edges": [{"source": a["nodeId"], "target": b["nodeId"]} for a, b in pairwise(nodes)]}


def session(session_id, **workflows):
    return {"sessionId": session_id, "workflows": workflows}


@dataclass
class Reply:
    status: int
    headers: Mapping[str, str]
    text: str

    @property
    def json(self):
        return json.loads(self.text)

    @property
    def data(self):
        """What a success carries. Fails the test on any other answer."""
        assert 200 <= self.status < 300, f"{self.status} {self.text}"
        return self.json["data"]


class Api:
    """Keyword arguments are aiohttp's: `json`, `data`, `params`, `headers`."""

    def __init__(self, http, url, key=None):
        self._http = http
        self.url = url
        self.key = key

    def with_key(self, key):
        return Api(self._http, self.url, key)

    async def request(self, method, path, headers=None, **options):
        headers = ({"Authorization": f"Bearer {self.key}"} if self.key else {}) | (headers or {})
        async with self._http.request(method, self.url + path, headers=headers, **options) as response:
            return Reply(response.status, response.headers, await response.text())

    async def get(self, path, **options):
        return await self.request("GET", path, **options)

    async def post(self, path, json=None, **options):
        return await self.request("POST", path, json=json, **options)

    async def put(self, path, json=None, **options):
        return await self.request("PUT", path, json=json, **options)

    async def delete(self, path, **options):
        return await self.request("DELETE", path, **options)

    async def apply(self, document):
        return (await self.post("/api/sessions", document)).data

    async def start(self, session_id, workflow_id, payload=None, *, idempotency_key=None, wait=None, **options):
        """The whole reply. Further keywords are the start's `options`, such as `priority`."""
        body = {"sessionId": session_id, "workflowId": workflow_id}
        if payload is not None:
            body["payload"] = payload
        if options:
            body["options"] = options
        headers = {"Idempotency-Key": idempotency_key} if idempotency_key else None
        return await self.post("/api/workflow/start", body, headers=headers, params={"wait": wait} if wait else None)

    async def started(self, *arguments, **options):
        """The id of a start that must be accepted."""
        return (await self.start(*arguments, **options)).data["executionId"]

    async def run(self, run_id):
        return (await self.get(f"/api/executions/{run_id}")).data

    async def finished(self, run_id):
        run = (await self.get(f"/api/executions/{run_id}?wait={PATIENCE_S}s")).data
        assert run["status"] not in ("QUEUED", "RUNNING"), run
        return run

    async def stop(self, run_id, mode="DRAIN"):
        return (await self.post(f"/api/executions/{run_id}/stop?mode={mode}")).data

    async def results(self, session_id, run_id):
        """The payloads of the first page of results."""
        events = (await self.get(f"/api/sessions/{session_id}/executions/{run_id}/results")).json["events"]
        return [event["payload"] for event in events if event["kind"] == "RESULT"]

    async def limits(self):
        return (await self.get("/api/scheduler/limits")).data

    async def set_limits(self, **fields):
        return (await self.post("/api/scheduler/limits", fields)).data

    async def metric(self, name, **labels):
        """The value of one Prometheus sample, or None if there is no such series."""
        for family in text_string_to_metric_families((await self.get("/metrics")).text):
            for sample in family.samples:
                if sample.name == name and sample.labels == labels:
                    return sample.value
        return None

    async def is_leader(self):
        return (await self.get("/api/whoami")).status != 503


class Process:
    """A `yukta` command, with its output in a file. It is not forked if it has an `env`, which Python may read."""

    def __init__(self, log_file, env, forked):
        self.process = None
        self._forked = forked and not env
        self._log_file = log_file
        self._env = {name: value for name, value in os.environ.items() if not name.startswith("YUKTA_")} | (env or {})

    @property
    def log(self):
        """Standard output and error of every process so far."""
        return self._log_file.read_text(errors="replace")

    async def exited(self):
        """Its exit code."""
        await eventually(lambda: self.process.poll() is not None)
        return self.process.returncode

    async def kill(self):
        self.process.kill()
        await self.exited()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def _launch(self, arguments):
        with self._log_file.open("ab") as log:
            if self._forked:
                self.process = ForkedCommand(arguments, cwd=_REPOSITORY, env=self._env, log_file=self._log_file)
            else:
                command = [sys.executable, "-m", "yukta", *arguments]
                self.process = subprocess.Popen(command, cwd=_REPOSITORY, env=self._env, stdout=log, stderr=log)


class Server(Process):
    """One process at a time, on the same port and data folder. Its client holds `yukta.api-key`, if that is set."""

    def __init__(
        self, http, folder, settings=None, *, database_url=None, nodes=(), arguments=(), env=None, forked=False
    ):
        super().__init__(folder / "server.log", env, forked)
        folder.mkdir(parents=True, exist_ok=True)
        self.settings = dict(settings or {})
        self.port = free_port()
        self.url = f"{'https' if 'yukta.server.tls.cert-file' in self.settings else 'http'}://127.0.0.1:{self.port}"
        self.api = Api(http, self.url, self.settings.get("yukta.api-key"))
        self.data_dir = folder / "data"
        self.nodes = list(nodes)
        self._arguments = [
            *(["--database-url", database_url] if database_url else []),
            *map(str, arguments),
        ]

    def spawn(self):
        command = ["serve", f"--port={self.port}", f"--data-dir={self.data_dir}"]
        command += [f"--nodes={module}" for module in self.nodes]
        for key, value in self.settings.items():
            command.append(f"-D{key}={value if isinstance(value, str | Path) else json.dumps(value)}")
        self._launch(command + self._arguments)

    async def start(self):
        """Returns once it is ready: as the leader if it is alone on SQLite, and in either role otherwise."""
        self.spawn()

        async def ready():
            if self.process.poll() is not None:
                pytest.fail(f"the server exited with {self.process.returncode}:\n{self.log}")
            return (await self.api.get("/readyz", ssl=False)).status == 200

        await eventually(ready, interval_s=0.05)

    async def leading(self):
        await eventually(self.api.is_leader)

    async def terminate(self):
        """Its exit code. To act while it winds down, call `process.terminate()` and later `exited()`."""
        self.process.terminate()
        return await self.exited()

    async def restart(self):
        """Kill it if it still runs, start it with today's `settings`, and wait until it leads."""
        await self.kill()
        await self.start()
        await self.leading()


async def leader_of(*servers):
    async def find():
        for server in servers:
            if server.process.poll() is None and await server.api.is_leader():
                return server
        return None

    return await eventually(find)


@pytest.fixture
async def serve(tmp_path):
    """Starts servers, taking the arguments of `Server`. Their logs are shown when the test fails.

    `until` is "leading", "ready" (for a standby) or "spawned" (for a start that should fail).
    A test of the interpreter's own start, exit or memory passes `forked=False`.
    """
    servers = []

    async def start(settings=None, *, until="leading", forked=True, **options):
        server = Server(http, tmp_path / f"server{len(servers)}", settings, forked=forked, **options)
        servers.append(server)
        if until == "spawned":
            server.spawn()
        else:
            await server.start()
        if until == "leading" and options.get("database_url"):
            await server.leading()
        return server

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http:
        yield start
    for server in servers:
        await server.kill()
        print(f"--- log of {server.url}\n{server.log[-20_000:]}")


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request):
    """Runs a test once on each store: pass it on to `serve`."""
    return request.getfixturevalue("postgres_url") if request.param == "postgres" else None
