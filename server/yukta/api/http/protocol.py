"""Corrections to uvicorn's HTTP/1.1 protocol."""

import asyncio
from collections import deque
from typing import Any

import httptools
from starlette.exceptions import HTTPException
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol, RequestResponseCycle

from yukta.api.answers import failure
from yukta.api.http.connections import Connections
from yukta.api.http.exchange import EXCHANGE, Exchange
from yukta.contracts.frames import SOCKET_PATH

_SOCKET_URL = SOCKET_PATH.encode()

MAX_HEAD_BYTES = 64 * 1024
MAX_HEADERS = 200
MAX_PIPELINED = 16

_BYTES_PER_HEADER = 128
_TOO_MANY_HEADERS = f"the request has more than {MAX_HEADERS} headers"


class _Pipeline(deque[Any]):
    """The requests that a client sent without waiting for answers. uvicorn would take any number."""

    overflowed = False

    def appendleft(self, request: Any, /) -> None:
        if len(self) >= MAX_PIPELINED:
            self.overflowed = True
            raise OverflowError  # The parser stops, and raises an error of its own.
        super().appendleft(request)


class HttpProtocol(HttpToolsProtocol):
    """Bounds what a client can make it keep, and keeps the body of a request that offers an upgrade.

    Java's HttpClient and `curl --http2` send `Upgrade: h2c`, and the parser takes what follows for the new protocol.
    """

    pipeline: _Pipeline
    requests = 0
    _head_bytes = 0
    _body_bytes = 0
    _maybe_in_trailers = False
    _exchange: Exchange | None = None
    _socket: asyncio.Transport
    """Under TLS, `transport` lies on top of it."""

    def __init__(self, connections: Connections, **options: Any) -> None:
        super().__init__(**options)
        self._connections = connections
        self.pipeline = _Pipeline()
        self.url = b""

    def accepted(self, socket: asyncio.Transport) -> None:
        self._socket = socket
        self._connections.add(self)

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        if self.scheme == "http":
            self.accepted(transport)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._connections.discard(self)
        self.pipeline.clear()
        if self.cycle is not None:
            self.cycle.body = bytearray()
        if self._exchange is not None:
            self._exchange.lose()

    def data_received(self, data: bytes) -> None:
        if self.pipeline.overflowed:
            return
        self._unset_keepalive_if_required()
        size_bytes = len(data)
        self._head_bytes = self._head_bytes + size_bytes if self._in_headers() else 0
        try:
            while data:
                data = self._feed(data)
        except httptools.HttpParserError:
            if self.pipeline.overflowed:
                # The last answer closes the connection, which tells the client to send the rest again.
                self.cycle = self.pipeline[0][0]
                self.cycle.keep_alive = False
            else:
                self._refuse(400, "the request is not valid HTTP/1.1")
            return
        if self._head_bytes > MAX_HEAD_BYTES and self._in_headers():
            self._refuse(400, f"the request line and headers are larger than {MAX_HEAD_BYTES} bytes")
        elif self.headers and len(self.headers) > MAX_HEADERS:
            self._refuse(400, _TOO_MANY_HEADERS)
        self._connections.received(size_bytes)

    def on_chunk_header(self) -> None:
        """The last chunk has no data. Headers may follow it, and the parser would collect them without end."""
        self._maybe_in_trailers = True

    def on_chunk_complete(self) -> None:
        self._maybe_in_trailers = False

    def on_body(self, body: bytes) -> None:
        self._maybe_in_trailers, self._head_bytes = False, 0
        self._body_bytes += len(body)
        super().on_body(body)

    @property
    def idle(self) -> bool:
        return self._answered() and not self.unsent_bytes

    @property
    def owes_head(self) -> bool:
        return self._answered() and self.timeout_keep_alive_task is None

    @property
    def unsent_bytes(self) -> int:
        return sum(layer.get_write_buffer_size() for layer in {self._socket, self.transport} if layer is not None)

    @property
    def held_bytes(self) -> int:
        held = self.unsent_bytes + sum(len(cycle.body) + _size_of(cycle.scope) for cycle, _ in self.pipeline)
        if self._in_headers():
            held += self._head_bytes + _size_of(self.scope) + len(self.url)
        if self.cycle is None or self.pipeline:
            return held
        if self.cycle.response_complete:
            return held + _size_of(self.cycle.scope) + len(self.cycle.body)
        return held + (_size_of(self.cycle.scope) + self._body_bytes if self.cycle.more_body else 0)

    def drop(self, status: int, message: str) -> None:
        # Between requests a client would take any words for the answer to its next one.
        if self.transport is not None and (self.cycle is None or self._in_headers() or not self._answered()):
            self._refuse(status, message)
        self._socket.abort()

    def _refuse(self, status: int, message: str) -> None:
        if self.transport.is_closing():
            return
        # An earlier request may be taking effect, and this must not pass for its answer.
        if self._exchange is None or self._exchange.may_interject():
            headers = {"Connection": "close"} | ({"Retry-After": "1"} if status == 503 else {})
            response = failure(HTTPException(status, message, headers), "", "")
            head = b"".join(b"%b: %b\r\n" % header for header in response.raw_headers)
            self.transport.write(STATUS_LINE[status] + head + b"\r\n" + response.body)
        if self._exchange is not None:
            self._exchange.lose()
        self.transport.close()

    def _answered(self) -> bool:
        return self.cycle is None or self.cycle.response_complete

    def _in_headers(self) -> bool:
        return self._maybe_in_trailers or (self.scope is not None and "path" not in self.scope)

    def _start_asgi_task(self, cycle: RequestResponseCycle, app: Any) -> None:
        if len(cycle.scope["headers"]) > MAX_HEADERS:  # type: ignore[arg-type]
            self._refuse(400, _TOO_MANY_HEADERS)
            return
        self.requests += 1
        self._body_bytes = len(cycle.body)
        self._exchange = Exchange(cycle)
        cycle.scope["state"][EXCHANGE] = self._exchange
        super()._start_asgi_task(cycle, app)

    def _should_upgrade(self) -> bool:
        """Makes uvicorn leave every offer to `_feed`, instead of serving the request without its body."""
        return True

    def _feed(self, data: bytes) -> bytes:
        """Returns what must be parsed again: a request that offered an upgrade, now without the offer."""
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserUpgrade as upgrade:
            if self.url == _SOCKET_URL and super()._should_upgrade():
                self._connections.discard(self)  # The dispatcher bounds workers, and has its own heartbeat.
                self.handle_websocket_upgrade()
                return b""
            kept = [b"%s: %s\r\n" % header for header in self.headers if header[0] != b"upgrade"]
            if len(kept) == len(self.headers):
                raise httptools.HttpParserError("CONNECT is for proxies") from None
            line = f" HTTP/{self.scope['http_version']}\r\n".encode()
            self.parser = httptools.HttpRequestParser(self)
            return b"".join(
                [self.scope["method"].encode(), b" ", self.url, line, *kept, b"\r\n", data[upgrade.args[0] :]]
            )
        return b""


def _size_of(scope: Any) -> int:
    target_bytes = 3 * (len(scope.get("raw_path", b"")) + len(scope.get("query_string", b"")))  # Kept in three forms.
    return target_bytes + sum(len(name) + len(value) + _BYTES_PER_HEADER for name, value in scope["headers"])
