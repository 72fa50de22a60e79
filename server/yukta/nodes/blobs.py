"""An attempt's blobs: the blocking calls, and the same for the event loop, each on a thread of its session's share."""

import asyncio
import io
from collections.abc import AsyncIterable, AsyncIterator, Callable, Generator, Iterable, Iterator
from functools import cached_property, partial
from typing import IO, Any, Self, TypeVar

from yukta.blobs.errors import BlobError
from yukta.blobs.files import BLOCK_BYTES, CHUNK_BYTES, blocks_of, chunks_of, id_of, open_blob
from yukta.blobs.storage import Storage, storage_of
from yukta.contracts.blobs import BINARY, Blob, BlobAccess
from yukta.nodes.environment import NodeEnvironment
from yukta.nodes.places import Claimant
from yukta.nodes.threads import call_on_loop
from yukta.workflow.protocol import Attempt

_NAME = "blobs"
_Result = TypeVar("_Result")
Bytes = bytes | bytearray | memoryview | IO[bytes] | Iterable[bytes]


class Blobs:
    def __init__(
        self,
        access: BlobAccess,
        claimant: Claimant,
        environment: NodeEnvironment,
        on_made: Callable[[Blob], object] = lambda blob: None,
    ) -> None:
        """`on_made` is called on the thread that wrote the blob."""
        self._access, self._claimant, self._environment, self._on_made = access, claimant, environment, on_made

    @classmethod
    def of(cls, attempt: Attempt, environment: NodeEnvironment, claimant: Claimant | None = None) -> Self:
        loop = asyncio.get_running_loop()
        return cls(
            attempt.blobs,
            claimant or attempt,
            environment,
            lambda blob: call_on_loop(loop, partial(attempt.made, blob)),
        )

    @cached_property
    def _storage(self) -> Storage:
        return storage_of(self._access)

    def put(self, data: Bytes, content_type: str = BINARY) -> Blob:
        blob = self._storage.write(chunks_of(data), content_type)
        self._on_made(blob.copy())
        return blob

    def open(self, reference: object) -> io.BufferedReader:
        return open_blob(self._storage, reference)

    def blocks(self, reference: object) -> Iterator[bytes]:
        return blocks_of(self._storage, reference)

    async def aput(self, data: Bytes | AsyncIterable[bytes], content_type: str = BINARY) -> Blob:
        pull = _Pull(data) if isinstance(data, AsyncIterable) else _Stoppable(data)
        try:
            return await self._environment.blob_writers.run(
                _NAME, self._claimant, partial(self.put, pull, content_type)
            )
        finally:
            pull.stop()

    def aopen(self, reference: object) -> "AsyncReader":
        return AsyncReader(self, id_of(reference))

    async def asize(self, blob_id: str) -> int:
        return await self.reading(lambda: self._storage.size(blob_id))

    async def aread(self, blob_id: str, start: int, length: int) -> bytes:
        return await self.reading(lambda: self._storage.read(blob_id, start, length))

    async def reading(self, work: Callable[[], _Result]) -> _Result:
        """Readers have threads of their own, because a writer may be waiting for one."""
        return await self._environment.blob_readers.run(_NAME, self._claimant, work)


class _Stoppable:
    """A thread cannot be killed, so it is its source that fails once nobody wants the blob."""

    def __init__(self, data: Bytes) -> None:
        self._data = data
        self._stopped = False

    def __iter__(self) -> Iterator[bytes]:
        for chunk in chunks_of(self._data):
            self._check()
            yield chunk

    def stop(self) -> None:
        self._stopped = True

    def _check(self) -> None:
        if self._stopped:
            raise BlobError("the blob is no longer wanted")


class _Pull(_Stoppable):
    """Lets a thread read from what only the event loop can."""

    def __init__(self, pieces: AsyncIterable[bytes]) -> None:
        self._loop, self._pieces = asyncio.get_running_loop(), aiter(pieces)
        self._task: asyncio.Task[Any] | None = None
        super().__init__(iter(lambda: asyncio.run_coroutine_threadsafe(self._next(), self._loop).result(), b""))

    async def _next(self) -> bytes:
        self._check()
        self._task, pieces, size_bytes = asyncio.current_task(), [], 0
        while size_bytes < CHUNK_BYTES and (piece := await anext(self._pieces, None)) is not None:
            pieces.append(piece)
            size_bytes += len(piece)
        return b"".join(pieces)

    def stop(self) -> None:
        super().stop()
        if self._task is not None:
            self._task.cancel()


class AsyncReader:
    """Await it, or use it in `async with`. Iterating over it gives the bytes in pieces."""

    def __init__(self, blobs: Blobs, blob_id: str) -> None:
        self._blobs, self._id = blobs, blob_id
        self._size: int | None = None
        self._block, self._next_block_at = io.BytesIO(), 0

    def __await__(self) -> Generator[Any, None, Self]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> Self:
        await self.size()
        return self

    async def __aexit__(self, *_: object) -> None:
        self.seek(self.tell())

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while piece := await self._piece(self._read_from_block, CHUNK_BYTES):
            yield piece

    async def size(self) -> int:
        if self._size is None:
            self._size = await self._blobs.asize(self._id)
        return self._size

    def tell(self) -> int:
        return self._next_block_at - self._left_in_block()

    def seek(self, position: int) -> None:
        self._block, self._next_block_at = io.BytesIO(), position

    async def read(self, size: int = -1) -> bytes:
        return await self._gather(self._read_from_block, size, None)

    async def readline(self, size: int = -1) -> bytes:
        return await self._gather(lambda most: self._block.readline(most), size, b"\n")

    def _read_from_block(self, most: int) -> bytes:
        return self._block.read(most)

    def _left_in_block(self) -> int:
        here = self._block.tell()
        end = self._block.seek(0, io.SEEK_END)
        return end - self._block.seek(here)

    async def _gather(self, take: Callable[[int], bytes], size: int, end: bytes | None) -> bytes:
        pieces = []
        while size and (piece := await self._piece(take, size)):
            pieces.append(piece)
            size = 0 if end and piece.endswith(end) else max(size - len(piece), -1)
        return b"".join(pieces)

    async def _piece(self, take: Callable[[int], bytes], most: int) -> bytes:
        if piece := take(most):
            return piece
        if (length := min(await self.size() - self._next_block_at, BLOCK_BYTES)) > 0:
            self._block = io.BytesIO(await self._blobs.aread(self._id, self._next_block_at, length))
            self._next_block_at += length
        return take(most)
