"""Sends a blob, or one range of it, as an attachment."""

import re
from dataclasses import dataclass
from functools import partial
from urllib.parse import quote

from starlette.exceptions import HTTPException
from starlette.types import Receive, Scope, Send

from yukta.api.call import Call
from yukta.blobs.files import BLOCK_BYTES
from yukta.contracts.blobs import Blob

_RANGE = re.compile(r"bytes=([0-9]{0,18})-([0-9]{0,18})")
_SLICE_BYTES = 2**19
"""What a client that reads nothing leaves in its connection."""
_NEVER_A_PAGE = {"x-content-type-options": "nosniff", "content-security-policy": "sandbox; default-src 'none'"}


@dataclass(slots=True)
class Download:
    call: Call
    session_id: str
    blob: Blob
    filename: str | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self.call.connection.while_connected(self._send(send))

    async def _send(self, send: Send) -> None:
        blob_id, size_bytes, wanted = self.blob["$blob"], self.blob["size"], self._range()
        start, end = wanted or (0, size_bytes)
        headers = _NEVER_A_PAGE | {
            "content-type": self.blob["contentType"],
            "content-length": str(end - start),
            "content-disposition": f"attachment; filename*=UTF-8''{quote(self.filename or blob_id, safe='')}",
            "accept-ranges": "bytes",
            "cache-control": "private, no-store",
            "etag": self._tag,
        }
        if wanted:
            headers["content-range"] = f"bytes {start}-{end - 1}/{size_bytes}"
        raw = [(name.encode(), value.encode()) for name, value in headers.items()]
        head = {"type": "http.response.start", "status": 206 if wanted else 200, "headers": raw}
        read = partial(self.call.term.uploads.blobs(self.session_id).aread, blob_id)
        async with self.call.services.environment.downloads.hold(self.session_id):
            if start == end:
                await send(head)
            for position in range(start, end, BLOCK_BYTES):
                block = await read(position, min(BLOCK_BYTES, end - position))
                if position == start:  # Until now, a failure could still be answered as one.
                    await send(head)
                for offset in range(0, len(block), _SLICE_BYTES):
                    piece = block[offset : offset + _SLICE_BYTES]
                    await send({"type": "http.response.body", "body": piece, "more_body": True})
        await send({"type": "http.response.body"})

    @property
    def _tag(self) -> str:
        return f'"{self.blob["sha256"] or self.blob["$blob"]}"'

    def _range(self) -> tuple[int, int] | None:
        """As HTTP has it, a Range that is malformed or has several parts is ignored."""
        asked, size_bytes = _RANGE.fullmatch(self.call.header("Range") or ""), self.blob["size"]
        if not asked or not any(asked.groups()) or self.call.header("If-Range") not in (None, self._tag):
            return None
        first, last = (int(number) if number else None for number in asked.groups())
        if first is None:
            if last and not size_bytes:
                return None
            first, last = max(size_bytes - (last or 0), 0), None
        if last is not None and last < first:
            return None
        if first >= size_bytes:
            raise HTTPException(416, f"the blob has {size_bytes} bytes", {"Content-Range": f"bytes */{size_bytes}"})
        return first, size_bytes if last is None else min(last + 1, size_bytes)
