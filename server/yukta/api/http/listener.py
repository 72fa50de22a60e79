"""One port, served by uvicorn."""

import asyncio
import os
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import uvicorn
from starlette.types import ASGIApp

from yukta.api.http.internals import HttpConnection, TlsConnection
from yukta.api.http.port_limits import PortLimits
from yukta.contracts.errors import YuktaError

BACKLOG = 4096
# Longer than clients and load balancers keep an idle connection, so that none reuses one that is being closed.
KEEP_ALIVE_S = 120
CLOSING_GRACE_S = 5
SWEEP_PERIOD_S = 1


def bind(host: str, port: int) -> socket.socket:
    """`::` is every address of each family that the machine has. In the operator's pods, so is `0.0.0.0`."""
    if host == "::" or (host == "0.0.0.0" and "POD_IP" in os.environ):
        host = "::" if socket.has_dualstack_ipv6() else "0.0.0.0"
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=BACKLOG, dualstack_ipv6=host == "::")
    except (OSError, TypeError) as error:
        raise YuktaError(f"cannot listen on {host} port {port}: {error}") from None


class Listener(uvicorn.Server):
    def __init__(
        self,
        app: ASGIApp,
        bound: socket.socket,
        tls: ssl.SSLContext | None = None,
        max_frame_bytes: int = 0,
        share: float = 1,
    ) -> None:
        """Without `max_frame_bytes` it takes no WebSocket."""
        self._limits = PortLimits(share)

        def protocol(**options: Any) -> asyncio.Protocol:
            http = HttpConnection(self._limits, **options)
            return TlsConnection(http, tls, self._limits) if tls else http

        config = uvicorn.Config(
            app,
            interface="asgi3",
            http=protocol,  # type: ignore[arg-type]
            ws="websockets-sansio" if max_frame_bytes else "none",
            ws_max_size=max_frame_bytes,
            ws_per_message_deflate=False,
            ws_ping_interval=None,
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            backlog=BACKLOG,
            timeout_keep_alive=KEEP_ALIVE_S,
            timeout_graceful_shutdown=CLOSING_GRACE_S,
        )
        super().__init__(config)
        self._bound = bound

    async def listen(self) -> None:
        """Serves until `close` is called and the answers under way are sent."""
        serving = asyncio.create_task(self.serve([self._bound]))
        try:
            while not serving.done():
                self._limits.sweep()
                await asyncio.wait([serving], timeout=SWEEP_PERIOD_S)
            serving.result()
        finally:
            serving.cancel()

    def close(self) -> None:
        self.should_exit = True

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals belong to the process, which keeps answering while it winds down."""
        yield
