"""The only code that reaches inside uvicorn and uvloop. Check it when either is upgraded.

uvicorn has no setting that bounds a head, trailers or pipelining, and it loses the body of a request that offers an
upgrade. Only its parser knows where a request ends, so a guard in front of it would have to parse each request twice.
"""

import asyncio
import ssl
from collections import deque
from typing import Any

import httptools
from starlette.exceptions import HTTPException
from starlette.responses import Response
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol, RequestResponseCycle
from uvloop.loop import SSLProtocol  # type: ignore[attr-defined]

from yukta.api.answers import failure
from yukta.api.http.connection import CONNECTION, Connection
from yukta.api.http.port_limits import PortLimits
from yukta.contracts.frames import SOCKET_PATH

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


class HttpConnection(HttpToolsProtocol, Connection):
    pipeline: _Pipeline
    _head_bytes = 0
    _body_bytes = 0
    _maybe_in_trailers = False
    _serving: RequestResponseCycle
    """The request that began last. uvicorn's own `cycle` is the one that arrived last."""

    def __init__(self, limits: PortLimits, **options: Any) -> None:
        super().__init__(**options)
        self._limits = limits
        self.pipeline = _Pipeline()
        self.url = b""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        if self.scheme == "http":
            self.socket = transport
            self._limits.add(self)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._limits.discard(self)
        self.pipeline.clear()
        if self.cycle is not None:
            self.cycle.body = bytearray()
        self._lose_client()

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
        self._limits.received(size_bytes)

    def on_chunk_header(self) -> None:
        """The last chunk has no data. Headers may follow it, and the parser would collect them without end."""
        self._maybe_in_trailers = True

    def on_chunk_complete(self) -> None:
        self._maybe_in_trailers = False

    def on_body(self, body: bytes) -> None:
        self._maybe_in_trailers, self._head_bytes = False, 0
        self._body_bytes += len(body)
        super().on_body(body)

    def is_answered(self) -> bool:
        return self.cycle is None or self.cycle.response_complete

    def owes_head(self) -> bool:
        return self.is_answered() and self.timeout_keep_alive_task is None

    def unserved_bytes(self) -> int:
        held = sum(len(cycle.body) + _size_of(cycle.scope) for cycle, _ in self.pipeline)
        if self._in_headers():
            held += self._head_bytes + _size_of(self.scope) + len(self.url)
        if self.cycle is None or self.pipeline:
            return held
        if self.cycle.response_complete:
            return held + _size_of(self.cycle.scope) + len(self.cycle.body)
        return held + (_size_of(self.cycle.scope) + self._body_bytes if self.cycle.more_body else 0)

    def drop(self, status: int, message: str) -> None:
        # Between requests a client would take any words for the answer to its next one.
        if self.transport is not None and (self.cycle is None or self._in_headers() or not self.is_answered()):
            self._refuse(status, message)
        self.socket.abort()

    def whole_body(self) -> bytes | None:
        cycle = self._serving
        if cycle.more_body:
            return None
        self.flow.resume_reading()
        body, cycle.body = bytes(cycle.body), bytearray()
        return body

    def body_is_passed_on(self) -> None:
        self._body_bytes = len(self._serving.body)

    def answer_at_once(self, response: Response, request_id: bytes) -> bool:
        cycle = self._serving
        if self._lost or self.flow.write_paused or cycle.more_body or cycle.scope["method"] == "HEAD":
            return False
        if not cycle.keep_alive or b"connection" in dict(response.raw_headers):
            return False
        self._write(response, *cycle.default_headers, (b"x-request-id", request_id))
        cycle.response_started = cycle.response_complete = True
        cycle.on_response()
        return True

    def _write(self, response: Response, *more_headers: tuple[bytes, bytes]) -> None:
        head = b"".join([b"%b: %b\r\n" % header for header in (*response.raw_headers, *more_headers)])
        self.transport.write(b"%b%b\r\n" % (STATUS_LINE[response.status_code], head) + response.body)

    def _refuse(self, status: int, message: str) -> None:
        if self.transport.is_closing():
            return
        # A request that has arrived whole may be taking effect, and the refusal must not pass for its answer.
        cycle = self._serving if self.requests_begun else None
        if cycle is None or cycle.response_complete or (cycle.more_body and not cycle.response_started):
            headers = {"Connection": "close"} | ({"Retry-After": "1"} if status == 503 else {})
            self._write(failure(HTTPException(status, message, headers), "", ""))
        self._lose_client()
        self.transport.close()

    def _lose_client(self) -> None:
        super()._lose_client()
        if self.requests_begun and not self._serving.response_complete:  # uvicorn tells only its own `cycle`.
            self._serving.disconnected = True
            self._serving.message_event.set()

    def _in_headers(self) -> bool:
        return self._maybe_in_trailers or (self.scope is not None and "path" not in self.scope)

    def _start_asgi_task(self, cycle: RequestResponseCycle, app: Any) -> None:
        if len(cycle.scope["headers"]) > MAX_HEADERS:  # type: ignore[arg-type]
            self._refuse(400, _TOO_MANY_HEADERS)
            return
        self.requests_begun += 1
        self._serving, self._body_bytes = cycle, len(cycle.body)
        cycle.scope["state"][CONNECTION] = self
        super()._start_asgi_task(cycle, app)

    def _should_upgrade(self) -> bool:
        """Makes uvicorn leave every offer to `_feed`, instead of serving the request without its body."""
        return True

    def _feed(self, data: bytes) -> bytes:
        """Returns what must be parsed again: a request that offered an upgrade, now without the offer.

        Java's HttpClient and `curl --http2` send `Upgrade: h2c`, and the parser takes the body for the new protocol.
        """
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserUpgrade as upgrade:
            if self.url == SOCKET_PATH.encode() and super()._should_upgrade():
                self._limits.discard(self)  # The dispatcher bounds workers, and has its own heartbeat.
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


class TlsConnection(SSLProtocol):  # type: ignore[misc]
    """Counts a connection from its first byte. With uvicorn's own TLS it would be unbounded during its handshake."""

    def __init__(self, http: HttpConnection, context: ssl.SSLContext, limits: PortLimits) -> None:
        super().__init__(http.loop, http, context, None, server_side=True)
        self._http = http
        self._limits = limits

    def connection_made(self, transport: asyncio.Transport) -> None:
        super().connection_made(transport)
        self._http.socket = transport
        self._limits.add(self._http)

    def connection_lost(self, exc: Exception | None) -> None:
        self._limits.discard(self._http)
        del self._http
        super().connection_lost(exc)


def _size_of(scope: Any) -> int:
    target_bytes = 3 * (len(scope.get("raw_path", b"")) + len(scope.get("query_string", b"")))  # Kept in three forms.
    return target_bytes + sum(len(name) + len(value) + _BYTES_PER_HEADER for name, value in scope["headers"])
