import asyncio
import json
import socket
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

import aiohttp
import pytest

from tests.support.server import PATIENCE_S, chain, delay, eventually, session
from yukta import node
from yukta.contracts import wire
from yukta.queries.streams import MAX_STREAMS, MAX_STREAMS_PER_KEY

AWKWARD = 'one\n\ndata: two\r\nid: 9\x00 \x1b[31m "é" \\n \u2028'
JSON = {"Accept": "application/json"}
# Loaded with --nodes, it leaves a server one place for a stream, and little patience.
IMPATIENT = """
import yukta.api.routes.streams, yukta.queries.streams
from tests.api.test_streams import talk
yukta.api.routes.streams.STALLED_READER_S = 0.3
yukta.queries.streams.MAX_STREAMS = 1
"""


@node("TALK")
async def talk(payload, ctx):
    """Logs each of `lines`, and waits for the file `gate` before it logs `rest`."""
    for line in payload["lines"] * payload.get("times", 1):
        ctx.log(line)
    if "gate" in payload:
        await eventually(Path(payload["gate"]).exists)
        for line in payload["rest"]:
            ctx.log(line)
    return {}


async def talking(serve, settings=None, **options):
    server = await serve(settings, nodes=["tests.api.test_streams"], **options)
    await server.api.apply(session("shop", talk=chain({"type": "TALK"}), slow=chain(delay(3_600_000))))
    return server


def logs(run_id, session_id="shop"):
    return f"/api/sessions/{session_id}/executions/{run_id}/logs"


def statuses(run_id):
    return f"/api/executions/{run_id}/status/stream"


class Reader:
    def __init__(self, response):
        self.response = response

    async def block(self):
        return (await self.response.content.readuntil(b"\n\n")).decode()

    async def next(self):
        """(name, id, data), or None at the end."""
        while block := await self.block():
            if not block.startswith(":"):
                fields = dict(line.split(": ", 1) for line in block.rstrip("\n").split("\n"))
                return fields["event"], fields.get("id"), json.loads(fields["data"])
        return None

    async def rest(self):
        events = []
        while event := await self.next():
            events.append(event)
        return events


@asynccontextmanager
async def stalled_reader(server, run_id):
    loop = asyncio.get_running_loop()
    with socket.socket() as stalled:
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        stalled.setblocking(False)
        await loop.sock_connect(stalled, ("127.0.0.1", server.port))
        await loop.sock_sendall(stalled, f"GET {logs(run_id)} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        assert await loop.sock_recv(stalled, 12) == b"HTTP/1.1 200"
        yield stalled


@pytest.fixture
async def follow():
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http, AsyncExitStack() as stack:

        async def connect(api, path, last_id=None):
            headers = {"X-API-Key": api.key or ""} | ({"Last-Event-ID": last_id} if last_id else {})
            return Reader(await stack.enter_async_context(http.get(api.url + path, headers=headers)))

        yield connect


async def test_a_log_is_followed_live_then_replayed_resumed_and_paged(serve, database_url, follow, tmp_path):
    api = (await talking(serve, database_url=database_url)).api
    gate = tmp_path / "gate"
    run_id = await api.started("shop", "talk", {"lines": [AWKWARD], "gate": str(gate), "rest": ["b", "c"]})
    reader = await follow(api, logs(run_id))
    assert reader.response.content_type == "text/event-stream"
    first = await reader.next()
    assert wire.LogLine.model_validate(first[2], extra="forbid").message == AWKWARD
    assert (await api.get(logs(run_id), headers=JSON)).data == [first[2]]

    gate.touch()
    *lines, end = rest = await reader.rest()
    assert [(name, line["message"]) for name, _, line in lines] == [("log", "b"), ("log", "c")]
    assert end == ("end", "end", {"executionId": run_id, "status": "SUCCESS", "error": None})
    assert await (await follow(api, logs(run_id))).rest() == [first, *rest]
    assert await (await follow(api, logs(run_id), first[1])).rest() == rest
    assert (await follow(api, logs(run_id), "end")).response.status == 204
    assert (await follow(api, logs(run_id), "-1")).response.status == 400

    page = await api.get(logs(run_id), headers=JSON, params={"limit": 2})
    last = await api.get(logs(run_id), headers=JSON, params={"limit": 1, "cursor": page.headers["X-Next-Cursor"]})
    assert page.data + last.data == [line for _, _, line in (first, *lines)]
    assert "X-Next-Cursor" not in last.headers


async def test_a_status_is_followed_from_the_queue_to_the_end(serve, follow):
    api = (await talking(serve, {"yukta.execution.max-concurrent": 1})).api
    blocker, run_id = await api.started("shop", "slow"), await api.started("shop", "slow")
    reader = await follow(api, statuses(run_id))
    name, queued_id, run = await reader.next()
    assert (name, run["status"]) == ("status", "QUEUED")
    resumed, log = await follow(api, statuses(run_id), queued_id), await follow(api, logs(run_id))
    assert [await resumed.block(), await resumed.block()] == [": ping\n\n"] * 2

    await api.stop(blocker, "KILL")
    assert (await resumed.next())[2]["status"] == "RUNNING"
    await api.stop(run_id, "KILL")
    *_, final, end = await reader.rest()
    assert (final[2], end[2]["status"]) == (await api.finished(run_id), "CANCELLED")
    assert await log.rest() == [end]
    assert await (await follow(api, statuses(run_id))).rest() == [final, end]
    assert await (await follow(api, statuses(run_id), final[1])).rest() == [end]

    paths = (await api.get("/openapi.json")).json["paths"]
    assert list(paths[statuses("{execution_id}")]["get"]["responses"]["200"]["content"]) == ["text/event-stream"]


async def test_streams_are_bounded_and_kept_to_a_keys_sessions(serve, follow):
    names = [f"reader{number}" for number in range(MAX_STREAMS // MAX_STREAMS_PER_KEY)]
    keys = [{"name": name, "role": "VIEWER", "key": f"{name}-secret"} for name in names]
    keys.append({"name": "bank", "role": "ADMIN", "key": "bank-secret", "sessions": ["bank"]})
    api = (await talking(serve, {"yukta.api-key": "admin-secret", "yukta.api-keys": keys})).api
    run_id = await api.started("shop", "slow")
    for path in (statuses(run_id), logs(run_id), logs(run_id, "bank")):
        assert (await api.with_key("bank-secret").get(path)).status == 404
    assert (await api.get(logs(run_id, "bank"))).status == 404

    for name in names:
        keyed = api.with_key(f"{name}-secret")
        readers = [await follow(keyed, logs(run_id)) for _ in range(MAX_STREAMS_PER_KEY)]
        assert {reader.response.status for reader in readers} == {200}
        refusal = await keyed.get(statuses(run_id))
        assert (refusal.status, refusal.json["reason"]) == (429, "too_many_streams")
        assert name in refusal.json["message"]
    assert "the server has" in (await api.get(statuses(run_id))).json["message"]
    assert (await api.get(logs(run_id), headers=JSON)).status == 200

    async def admitted():
        return (await follow(keyed, logs(run_id))).response.status == 200

    readers[0].response.close()
    await eventually(admitted)


async def test_a_replaced_key_loses_its_streams_and_learns_nothing_from_a_held_wait(serve, follow, tmp_path):
    files = {name: tmp_path / name for name in ("replaced", "kept")}
    for name, file in files.items():
        file.write_text(f"{name}-secret")
    keys = [{"name": name, "role": "OPERATOR", "key-file": str(file)} for name, file in files.items()]
    api = (await talking(serve, {"yukta.api-key": "admin-secret", "yukta.api-keys": keys})).api
    replaced, run_id = api.with_key("replaced-secret"), await api.started("shop", "slow")
    read = asyncio.create_task(replaced.get(f"/api/executions/{run_id}?wait=1m"))
    start = asyncio.create_task(replaced.start("shop", "slow", wait="1m"))
    readers = [await follow(replaced, path(run_id)) for path in (statuses, logs)]
    bystander = await follow(api.with_key("kept-secret"), logs(run_id))

    async def both_run():
        return await api.metric("yukta_executions_running") == 2

    await eventually(both_run)
    files["replaced"].write_text("another-secret")
    for reader in readers:
        name, _, failure = (await asyncio.wait_for(reader.rest(), PATIENCE_S))[-1]
        assert (name, failure["status"]) == ("interrupted", 401)
    await api.post("/api/workflow/shop/slow/stop?mode=KILL")
    assert (await read).status == 401
    assert (await start).data.keys() == {"executionId", "status"}
    assert (await bystander.rest())[-1][0] == "end"


async def test_a_reader_that_blocks_a_write_is_disconnected_and_frees_its_place(serve, tmp_path):
    (tmp_path / "impatient.py").write_text(IMPATIENT)
    server = await serve(nodes=["impatient"], env={"PYTHONPATH": str(tmp_path)})
    api = server.api
    await api.apply(session("shop", talk=chain({"type": "TALK"})))
    run_id = await api.started("shop", "talk", {"lines": ["\0" * 8000], "times": 250})
    await api.finished(run_id)

    async def admitted():
        return (await api.get(statuses(run_id))).status == 200

    async with stalled_reader(server, run_id) as stalled:
        await eventually(admitted)
        received = b""
        with suppress(ConnectionResetError):
            while chunk := await asyncio.get_running_loop().sock_recv(stalled, 2**16):
                received = received[-200:] + chunk
                assert b"event: end" not in received


async def test_a_stalled_reader_holds_up_neither_a_run_nor_the_shutdown(serve, follow, tmp_path):
    server = await talking(serve, {"yukta.execution.shutdown-timeout": "0s"})
    api, gate = server.api, tmp_path / "gate"
    # Each NUL is six bytes of JSON, so this log outgrows every socket buffer.
    run_id = await api.started("shop", "talk", {"lines": ["\0" * 8000], "times": 250, "gate": str(gate), "rest": []})
    async with stalled_reader(server, run_id):
        gate.touch()
        assert (await api.finished(run_id))["status"] == "SUCCESS"
        assert len(await (await follow(api, logs(run_id))).rest()) == 251

        reader = await follow(api, statuses(await api.started("shop", "slow")))
        assert await server.terminate() == 0
    name, event_id, failure = (await reader.rest())[-1]
    assert (name, event_id, failure["reason"]) == ("interrupted", None, "not_leader")
    assert "ERROR" not in server.log.upper()
