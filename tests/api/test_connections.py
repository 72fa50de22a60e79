"""Clients that stall, never read, or send without end."""

import asyncio
import json
import resource
import socket
import ssl
import subprocess
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import uvloop
from starlette.exceptions import HTTPException
from starlette.responses import Response

from tests.support.server import eventually
from yukta.api.http import bodies, port_limits
from yukta.api.http.connection import CONNECTION
from yukta.api.http.internals import MAX_PIPELINED
from yukta.api.http.listener import Listener, bind
from yukta.contracts.frames import SOCKET_PATH
from yukta.contracts.wire import Failure

GET = b"GET / HTTP/1.1\r\n\r\n"
CHUNKED = b"POST /read HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    path = tmp_path_factory.mktemp("tls") / "both.pem"
    new_key = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", path)
    made = subprocess.run(["openssl", "req", "-x509", *new_key, "-subj", "/CN=localhost"], capture_output=True)
    path.write_bytes(path.read_bytes() + made.stdout)
    return path


class Port:
    """A listener in this process, so that its limits can be made small."""

    def __init__(self, certificate):
        self.certificate = certificate
        self.release = asyncio.Event()
        self.held = 0
        self.writers = []
        self.abandoned = []

    async def app(self, scope, receive, send):
        if scope["type"] == "websocket":
            await receive()
            await send({"type": "websocket.accept"})
            await self.release.wait()
            await send({"type": "websocket.send", "text": "still here"})
            return
        while scope["path"] == "/read" and (await receive()).get("more_body"):
            pass
        if scope["path"] == "/hold":
            self.held += 1
            await self.release.wait()
        if scope["path"] in ("/wait", "/wait-late"):
            self.held += 1
            while scope["path"] == "/wait-late" and (await receive())["type"] != "http.disconnect":
                pass
            work = asyncio.Future()
            try:
                await scope["state"][CONNECTION].while_connected(work)
            except HTTPException as error:
                self.abandoned.append((error.status_code, work.cancelled(), asyncio.current_task().cancelling()))
        await Response(b"x" * 2**24 if scope["path"] == "/large" else b"done")(scope, receive, send)

    @asynccontextmanager
    async def open(self):
        context = None
        if self.certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(self.certificate)
        bound = bind("127.0.0.1", 0)
        self.number, self.listener = bound.getsockname()[1], Listener(self.app, bound, context, 1000)
        listening = asyncio.create_task(self.listener.listen())
        try:
            yield self
        finally:
            self.release.set()
            for writer in self.writers:
                writer.transport.abort()
            self.listener.close()
            await listening

    async def send(self, data=b"", handshake=True):
        tls = {}
        if self.certificate and handshake:
            tls = {"ssl": ssl.create_default_context(cafile=self.certificate), "server_hostname": "localhost"}
        reader, writer = await asyncio.open_connection("127.0.0.1", self.number, **tls)
        self.writers.append(writer)
        writer.write(data)
        return reader


async def until_closed(reader):
    received = bytearray()
    with suppress(OSError):  # Closing with unread input resets the connection.
        while chunk := await reader.read(2**20):
            received += chunk
    return bytes(received)


def refusal(answer):
    return Failure.model_validate(json.loads(answer.partition(b"\r\n\r\n")[2]))


@pytest.fixture(params=["http", "https"])
def on_port(request, certificate):
    """Runs a scene on the server's own kind of event loop."""

    async def play(scene):
        async with asyncio.timeout(60), Port(certificate if request.param == "https" else None).open() as port:
            await scene(port)

    return lambda scene: uvloop.run(play(scene))


def test_clients_that_stall_are_cut_and_those_that_wait_are_not(on_port, monkeypatch):
    async def scene(port):
        held = await port.send(b"GET /hold HTTP/1.1\r\n\r\n")
        upgrade = "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: "
        worker = await port.send(f"GET {SOCKET_PATH} HTTP/1.1\r\nHost: a\r\n{upgrade}{'A' * 22}==\r\n\r\n".encode())
        await worker.readuntil(b"\r\n\r\n")
        kept_alive = await port.send(GET)
        reuse = port.writers[-1].write
        await kept_alive.readuntil(b"done")
        not_reading = await port.send(b"GET /large HTTP/1.1\r\n\r\n")
        silent = await port.send(handshake=False)
        half_head = await port.send(b"GET / HTTP/1.1\r\nX-Slow: ")
        refused_body = await port.send(b"POST / HTTP/1.1\r\nContent-Length: 999\r\n\r\n")
        await refused_body.readuntil(b"done")
        port.writers[-1].write(b"more")
        monkeypatch.setattr(port_limits, "HEAD_TIMEOUT_S", 0.5)
        monkeypatch.setattr(port_limits, "STALLED_READER_S", 0.5)

        assert refusal(await until_closed(half_head)).status == 408
        await until_closed(silent)
        assert await until_closed(refused_body) == b""
        await eventually(lambda: len(port.listener.server_state.connections) == 3)
        assert len(await until_closed(not_reading)) < 2**24
        port.release.set()
        reuse(GET)
        for reader, answer in ((held, b"done"), (worker, b"still here"), (kept_alive, b"done")):
            await reader.readuntil(answer)

    on_port(scene)


def test_a_full_port_drops_idle_connections_first_and_then_refuses(on_port, monkeypatch):
    monkeypatch.setattr(port_limits, "MAX_CONNECTIONS", 4)

    async def scene(port):
        silent = [await port.send(handshake=False) for _ in range(10)]
        held = [await port.send(b"GET /hold HTTP/1.1\r\n\r\n") for _ in range(4)]
        async with asyncio.timeout(port_limits.HEAD_TIMEOUT_S - 1):
            for reader in silent:
                await until_closed(reader)
        await eventually(lambda: port.held == 4)
        if port.certificate:
            with pytest.raises(OSError):
                await port.send()
        else:
            assert "4 connections" in refusal(await until_closed(await port.send())).message
        port.release.set()
        for reader in held:
            await reader.readuntil(b"done")

    on_port(scene)


def test_endless_requests_are_cut_short(on_port, caplog):
    async def scene(port):
        answers = await until_closed(await port.send(GET * 100))
        assert answers.count(b"200 OK") == 1 + MAX_PIPELINED
        assert answers.endswith(b"connection: close\r\n\r\ndone")
        for request in (b"GET / HTTP/1.1\r\n" + b"a: b\r\n" * 201 + end for end in (b"\r\n", b"c: d")):
            assert "200 headers" in refusal(await until_closed(await port.send(request))).message
        assert refusal(await until_closed(await port.send(b"GET /\0 HTTP/1.1\r\n\r\n"))).status == 400
        async with asyncio.timeout(port_limits.HEAD_TIMEOUT_S - 1):
            await until_closed(await port.send(CHUNKED + b"0\r\nTrailer: " + b"a" * 2**20))
        whole = await port.send(CHUNKED + (b"20000\r\n" + b"a" * 2**17 + b"\r\n") * 8 + b"0\r\nTrailer: a\r\n\r\n")
        await whole.readuntil(b"done")

    on_port(scene)
    assert not [record for record in caplog.records if record.levelname == "ERROR"]


def test_a_client_that_disconnects_leaves_no_waiter(on_port, caplog):
    async def scene(port):
        for path in (b"/wait", b"/wait-late"):
            await port.send(b"GET %b HTTP/1.1\r\n\r\n" % path)
        await port.send(b"GET /wait-late HTTP/1.1\r\n\r\n" + GET)
        await eventually(lambda: port.held == 3)
        for writer in port.writers:
            writer.transport.abort()
        await eventually(lambda: len(port.abandoned) == 3)
        assert port.abandoned == [(408, True, 0)] * 3

    on_port(scene)
    assert not [record for record in caplog.records if record.levelname == "ERROR"]


def test_answers_that_are_not_read_are_bounded_together(on_port, monkeypatch):
    monkeypatch.setattr(port_limits, "MAX_HELD_BYTES", 2**20)

    async def scene(port):
        readers = [await port.send(b"GET /large HTTP/1.1\r\n\r\n") for _ in range(3)]
        for reader in readers:
            await reader.readuntil(b"200 OK")
        await eventually(lambda: len(port.listener.server_state.connections) == 1, port_limits.STALLED_READER_S - 10)

    on_port(scene)


def peak_memory_bytes(server):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="it reads the server's memory from Linux")
async def test_a_server_outlives_a_crowd_of_unfinished_bodies(serve, shop):
    server = await serve()
    await server.api.apply(shop)
    before = peak_memory_bytes(server)
    almost_whole = b"POST /api/sessions HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1000001\r\n\r\n" + b" " * 10**6
    crowd = []
    for _ in range(600):
        crowd.append(socket.create_connection(("127.0.0.1", server.port)))
        with suppress(ConnectionError):
            crowd[-1].sendall(almost_whole)
    assert (await server.api.start("shop", "echo", "x" * 500_000, wait="1m")).data["status"] == "SUCCESS"
    assert b"slow clients hold" in crowd[0].recv(1000)
    assert peak_memory_bytes(server) - before < 400 * 2**20
    for connection in crowd:
        connection.close()


async def test_an_endless_body_is_refused_while_it_is_sent(api):
    reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(api.url).port)
    writer.write(b"POST /api/workflow/start HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n")
    status_line = asyncio.create_task(reader.readline())
    while not status_line.done():
        writer.write(b"10000\r\n" + b" " * 2**16 + b"\r\n")
        await writer.drain()
        await asyncio.sleep(0)
    writer.transport.abort()
    assert status_line.result().startswith(b"HTTP/1.1 413")


async def test_a_trickling_body_runs_out_of_time(monkeypatch):
    async def one_more_byte():
        await asyncio.sleep(0.001)
        return {"type": "http.request", "body": b" ", "more_body": True}

    monkeypatch.setattr(bodies, "BODY_TIMEOUT_S", 0.05)
    with pytest.raises(HTTPException, match="408: the body took longer"):
        await bodies.read_body({b"content-length": b"1000000"}, one_more_byte, 2**20)
