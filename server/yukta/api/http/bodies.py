"""Reads a request's body, within its limits of size and time."""

import asyncio
from collections.abc import AsyncIterator, Mapping

from starlette.exceptions import HTTPException
from starlette.types import Receive

from yukta.api.http.connection import Connection
from yukta.contracts.errors import BadInput

BODY_TIMEOUT_S = 60


async def read_body(headers: Mapping[bytes, bytes], receive: Receive, max_bytes: int) -> bytes:
    announced_bytes, body = announced_size(headers), bytearray()
    try:
        async with asyncio.timeout(BODY_TIMEOUT_S):
            while max(announced_bytes, len(body)) <= max_bytes:
                message = await receive()
                if message["type"] == "http.disconnect":
                    raise BadInput.at("body", "the connection closed before all of it arrived")
                body += message["body"]
                if not message.get("more_body") and len(body) <= max_bytes:
                    return bytes(body)
    except TimeoutError:
        raise HTTPException(408, f"the body took longer than {BODY_TIMEOUT_S}s", {"Connection": "close"}) from None
    raise too_large(max_bytes)


async def stream_body(receive: Receive, connection: Connection) -> AsyncIterator[bytes]:
    """Of any size, for as long as more of it keeps coming."""
    while True:
        try:
            async with asyncio.timeout(BODY_TIMEOUT_S):
                message = await receive()
        except TimeoutError:
            raise HTTPException(408, f"the body stood still for {BODY_TIMEOUT_S}s", {"Connection": "close"}) from None
        if message["type"] == "http.disconnect":
            raise BadInput.at("body", "the connection closed before all of it arrived")
        connection.body_is_passed_on()
        yield message["body"]
        if not message.get("more_body"):
            return


def announced_size(headers: Mapping[bytes, bytes]) -> int:
    return int(headers.get(b"content-length", b"0").lstrip(b"0") or 0)


def too_large(max_bytes: int) -> HTTPException:
    return HTTPException(413, f"the body is larger than {max_bytes} bytes (yukta.limits.max-body)")
