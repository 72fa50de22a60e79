"""Corrections to uvicorn's HTTP/1.1 protocol."""

from typing import Any

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle

from yukta.api.exchange import EXCHANGE, Exchange
from yukta.contracts.frames import SOCKET_PATH

_SOCKET_URL = SOCKET_PATH.encode()

MAX_HEAD_BYTES = 64 * 1024


class HttpProtocol(HttpToolsProtocol):
    """Bounds the size of a request's head, and keeps the body of a request that offers an upgrade.

    Java's HttpClient and `curl --http2` send `Upgrade: h2c`, and the parser takes what follows for the new protocol.
    """

    _head_bytes = 0
    _exchange: Exchange | None = None

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        head_is_unfinished = self.scope is not None and "path" not in self.scope
        self._head_bytes = self._head_bytes + len(data) if head_is_unfinished else 0
        try:
            while data:
                data = self._feed(data)
        except httptools.HttpParserError:
            self.send_400_response("Invalid HTTP request received.")
            return
        if self._head_bytes > MAX_HEAD_BYTES and "path" not in self.scope:
            self.send_400_response(f"The request line and headers are larger than {MAX_HEAD_BYTES} bytes.")

    def _start_asgi_task(self, cycle: RequestResponseCycle, app: Any) -> None:
        self._exchange = Exchange(cycle)
        cycle.scope["state"][EXCHANGE] = self._exchange
        super()._start_asgi_task(cycle, app)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        if self._exchange is not None:
            self._exchange.lose()

    def _should_upgrade(self) -> bool:
        """Makes uvicorn leave every offer to `_feed`, instead of serving the request without its body."""
        return True

    def _feed(self, data: bytes) -> bytes:
        """Returns what must be parsed again: a request that offered an upgrade, now without the offer."""
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserUpgrade as upgrade:
            if self.url == _SOCKET_URL and super()._should_upgrade():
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
