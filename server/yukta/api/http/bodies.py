"""Reads requests' bodies, within their limits of size and time."""

import asyncio
from collections.abc import Mapping

from starlette.exceptions import HTTPException
from starlette.types import Receive

from yukta.api.http.exchange import Exchange
from yukta.contracts.errors import BadInput

BODY_TIMEOUT_S = 60


class Bodies:
    def __init__(self, max_body_bytes: int) -> None:
        self._max_body_bytes = max_body_bytes

    def arrived(self, exchange: Exchange) -> bytes | None:
        """The body, if it came with the head, as most do."""
        body = exchange.whole_body()
        if body is not None and len(body) > self._max_body_bytes:
            raise self._too_large()
        return body

    async def read(self, headers: Mapping[bytes, bytes], receive: Receive) -> bytes:
        announced_bytes = int(headers.get(b"content-length", b"0").lstrip(b"0") or 0)
        if not announced_bytes and b"transfer-encoding" not in headers:
            return b""
        body = bytearray()
        try:
            async with asyncio.timeout(BODY_TIMEOUT_S):
                while max(announced_bytes, len(body)) <= self._max_body_bytes:
                    message = await receive()
                    if message["type"] == "http.disconnect":
                        raise BadInput.at("body", "the connection closed before all of it arrived")
                    body += message["body"]
                    if not message.get("more_body") and len(body) <= self._max_body_bytes:
                        return bytes(body)
        except TimeoutError:
            raise HTTPException(408, f"the body took longer than {BODY_TIMEOUT_S}s", {"Connection": "close"}) from None
        raise self._too_large()

    def _too_large(self) -> HTTPException:
        return HTTPException(413, f"the body is larger than {self._max_body_bytes} bytes (yukta.limits.max-body)")
