"""What benchmarks share: a real server process, a cheap load client, and readings of a process. Linux only."""

import asyncio
import json
import os
import random
import re
import tempfile
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, asynccontextmanager, closing
from dataclasses import dataclass
from pathlib import Path

import aiohttp

from tests.support.postgres import Postgres
from tests.support.server import PATIENCE_S, Server

MIB = 2**20
DATABASES = ("sqlite", "postgres")

# Durable, unlike the tests' servers. A benchmark is too short for autovacuum's usual pace of once a minute.
_POSTGRES_SETTINGS = {"fsync": "on", "shared_buffers": "128MB", "autovacuum_naptime": "2s"}
CONTENT_LENGTH = re.compile(rb"\r\ncontent-length: *(\d+)", re.IGNORECASE)


def rss_mib(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / MIB


def cpu_seconds(pid):
    """User and system time of all its threads."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def machine():
    return f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}"


def verdict(met, target):
    print(f"  {'PASS' if met else 'FAIL'}  {target}", flush=True)
    return met


@dataclass
class Bench:
    server: Server
    postgres: Postgres | None
    second_server: Callable[[], Server]
    """Makes another like the first, not yet started."""

    def rss_mib(self):
        return rss_mib(self.server.process.pid)

    def cpu_seconds(self):
        return cpu_seconds(self.server.process.pid)

    def store_mib(self):
        """On disk, with free pages and without the write-ahead log."""
        if self.postgres is not None:
            return int(self.postgres.sql("SELECT pg_database_size(current_database())")) / MIB
        return (self.server.data_dir / "yukta.db").stat().st_size / MIB


@asynccontextmanager
async def bench(database="sqlite", settings=None, nodes=(), connections=100):
    """A leading server on loopback, with an empty store of its own. `connections` bounds its client; 0 does not."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="yukta-perf-")))
        postgres = stack.enter_context(Postgres(settings=_POSTGRES_SETTINGS)) if database == "postgres" else None
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=connections)) as http:
            servers = []

            def new_server():
                url = postgres and postgres.url()
                servers.append(Server(http, folder / str(len(servers)), settings, database_url=url, nodes=nodes))
                return servers[-1]

            try:
                server = new_server()
                await server.start()
                await server.leading()
                yield Bench(server, postgres, new_server)
            finally:
                for server in servers:
                    if server.process is not None:
                        await server.kill()


def start_request(session_id, workflow_id, payload, wait=None, key=None):
    """The bytes of one start, for `send`."""
    body = json.dumps({"sessionId": session_id, "workflowId": workflow_id, "payload": payload}).encode()
    return _post(f"/api/workflow/start{f'?wait={wait}' if wait else ''}", body, key)


def keyed(request):
    """A function that gives the start with a new Idempotency-Key each time, which is as random as a UUID."""
    head, _, body = request.partition(b"\r\n\r\n")
    return lambda: b"%s\r\nIdempotency-Key: %032x\r\n\r\n%s" % (head, random.getrandbits(128), body)


def batch_request(session_id, workflow_id, payload, size, key=None):
    """A function that gives a batch, with a new idempotencyKey for each start."""
    start = json.dumps({"sessionId": session_id, "workflowId": workflow_id, "payload": payload}).encode()[:-1]

    def request():
        starts = (b'%s,"idempotencyKey":"%032x"}' % (start, random.getrandbits(128)) for _ in range(size))
        return _post("/api/workflow/start-batch", b'{"starts":[%s]}' % b",".join(starts), key)

    return request


def _post(target, body, key):
    head = (
        f"POST {target} HTTP/1.1\r\nHost: 127.0.0.1\r\n"
        f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n"
    )
    return (head + (f"X-API-Key: {key}\r\n" if key else "") + "\r\n").encode() + body


async def send(port, request, count, connections=64):
    """Send it, or what it gives, `count` times over keep-alive connections, and count the answers by status.

    A full HTTP client would take as much of a small machine as the server does.
    """
    statuses = Counter()
    turns = iter(range(count))

    async def converse():
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        with closing(writer):
            for _ in turns:
                writer.write(request() if callable(request) else request)
                async with asyncio.timeout(PATIENCE_S):
                    head = await reader.readuntil(b"\r\n\r\n")
                    await reader.readexactly(int(CONTENT_LENGTH.search(head)[1]))
                statuses[int(head[9:12])] += 1

    async with asyncio.TaskGroup() as tasks:
        for _ in range(min(connections, count)):
            tasks.create_task(converse())
    return statuses
