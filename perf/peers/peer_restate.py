"""Restate: server, a Python service process, and this process as the HTTP client."""

import asyncio
import os
import sys
import uuid

import aiohttp

from perf.peers.lab import HOST, free_port


class Peer:
    has_limit, backlog, waits = True, 300, True

    def __init__(self, variant):  # default (hypercorn, 24 partitions) | tuned (granian, 1 partition)
        self.tuned = variant == "tuned"

    async def start(self, lab):
        node, ingress, admin, service = (free_port() for _ in range(4))
        config = lab.dir / "restate.toml"
        config.write_text(f"""
disable-telemetry = true
listen-mode = "tcp"
bind-ip = "{HOST}"
bind-port = {node}
advertised-host = "{HOST}"
default-num-partitions = {1 if self.tuned else 24}
log-filter = "warn"
[admin]
bind-address = "{HOST}:{admin}"
disable-web-ui = true
[ingress]
bind-address = "{HOST}:{ingress}"
""")
        lab.spawn(
            "server",
            [os.environ.get("RESTATE_BIN", "restate-server"), "-c", config],
            ingress,
            env={
                "DO_NOT_TRACK": "1",
                "RESTATE_EXPERIMENTAL_ENABLE_PROTOCOL_V7": "true",
                "RESTATE_EXPERIMENTAL_ENABLE_VQUEUES": "true",
            },
        )
        host = (
            ["granian", "--interface", "asginl", "--http", "2", "--loop", "uvloop", "--host", HOST, "--port", service]
            if self.tuned
            else ["hypercorn", "--bind", f"{HOST}:{service}"]
        )
        lab.spawn("service", [sys.executable, "-m", *host, "perf.peers.restate_app:app"], service)
        self.http = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))
        self.url = f"http://{HOST}:{ingress}/restate/scope"
        self.waits_url = f"http://{HOST}:{ingress}/Waits"
        await asyncio.sleep(2)
        rules = [{"pattern": f"q{n}", "limits": {"concurrency": n}} for n in (1, 20)]
        await self._call("POST", f"http://{HOST}:{admin}/deployments", {"uri": f"http://{HOST}:{service}"})
        await self._call("PUT", f"http://{HOST}:{admin}/limits/rules", rules)
        await self.use_limit(20)

    async def _call(self, method, url, body):
        async with self.http.request(method, url, json=body) as response:
            assert response.ok, await response.text()
            return await response.json()

    async def use_limit(self, limit):
        self.scope = f"q{limit}"

    async def run(self, steps, hold=0):
        url = f"{self.url}/{self.scope}/call/Chain/{uuid.uuid4()}/run"
        assert await self._call("POST", url, {"steps": steps, "hold": hold}) == steps

    async def sleep(self, seconds):
        await self._call("POST", f"{self.waits_url}/{uuid.uuid4()}/wait", seconds)

    async def await_signal(self, name):
        await self._call("POST", f"{self.waits_url}/{name}/wait", 0)

    async def signal(self, name):
        await self._call("POST", f"{self.waits_url}/{name}/go", 1)

    async def stop(self):
        await self.http.close()
