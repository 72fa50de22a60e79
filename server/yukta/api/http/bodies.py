"""Reads a request's body, within its limits of size and time."""

import asyncio
from collections.abc import Mapping

from starlette.exceptions import HTTPException
from starlette.types import Receive

from yukta.contracts.errors import BadInput

BODY_TIMEOUT_S = 60


async def read_body(headers: Mapping[bytes, bytes], receive: Receive, max_bytes: int) -> bytes:
    announced_bytes = int(headers.get(b"content-length", b"0").lstrip(b"0") or 0)
    body = bytearray()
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


def too_large(max_bytes: int) -> HTTPException:
    return HTTPException(413, f"the body is larger than {max_bytes} bytes (yukta.limits.max-body)")
