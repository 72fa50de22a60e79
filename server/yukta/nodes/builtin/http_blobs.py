"""Streams blobs into a request, and an answer into a blob."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Self

import aiohttp

from yukta.blobs.errors import BlobError
from yukta.blobs.files import id_of
from yukta.contracts.blobs import BINARY, MAX_CONTENT_TYPE_CHARS, Blob
from yukta.nodes.blobs import Blobs
from yukta.nodes.builtin.http_bodies import Pieces


@dataclass(slots=True, repr=False)
class StreamedBody:
    """It can be sent again, as after a redirect."""

    blobs: Blobs
    pieces: Pieces
    size_bytes: int
    error: BlobError | None = None
    """The client library would report it as a broken connection."""

    @classmethod
    async def of(cls, blobs: Blobs, pieces: Pieces) -> Self:
        sizes = [len(piece) if isinstance(piece, bytes) else await blobs.asize(id_of(piece)) for piece in pieces]
        return cls(blobs, pieces, sum(sizes))

    async def __aiter__(self) -> AsyncIterator[bytes]:
        try:
            for piece in self.pieces:
                if isinstance(piece, bytes):
                    yield piece
                else:
                    async for chunk in self.blobs.aopen(piece):
                        yield chunk
        except BlobError as error:
            self.error = error
            raise


async def answer_as_blob(response: aiohttp.ClientResponse, blobs: Blobs) -> Blob:
    kind = response.headers.get("Content-Type", "")
    is_plain = 0 < len(kind) <= MAX_CONTENT_TYPE_CHARS and kind.isascii() and kind.isprintable()
    return await blobs.aput(response.content.iter_any(), kind if is_plain else BINARY)
