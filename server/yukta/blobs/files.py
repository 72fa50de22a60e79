"""A blob as a file to read, and whatever holds bytes as chunks to write."""

import io
from collections.abc import Iterable, Iterator
from functools import partial
from typing import IO, Any

from yukta.blobs.errors import BlobError, not_found
from yukta.blobs.storage import Storage
from yukta.contracts.blobs import is_reference

BLOCK_BYTES = 4 * 2**20
CHUNK_BYTES = 2**20


def id_of(reference: Any) -> str:
    if is_reference(reference):
        return str(reference["$blob"])
    if isinstance(reference, dict) and "$blob" in reference:
        raise not_found(str(reference["$blob"]))
    raise BlobError(f'expected the reference of a blob, as in {{"$blob": ...}}, but got {repr(reference)[:80]}', 400)


class _Reader(io.RawIOBase):
    """Each read is a request of its own, so a reader may rest for as long as it likes."""

    def __init__(self, storage: Storage, blob_id: str) -> None:
        self._storage, self._id = storage, blob_id
        self.size, self._position = storage.size(blob_id), 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self.size}[whence]
        if position < 0:
            raise OSError(f"cannot seek to {position}")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        if (length := min(len(buffer), self.size - self._position, BLOCK_BYTES)) <= 0:
            return 0
        data = self._storage.read(self._id, self._position, length)
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def readall(self) -> bytes:
        return b"".join(iter(partial(self.read, BLOCK_BYTES), b""))


def open_blob(storage: Storage, reference: object) -> io.BufferedReader:
    reader = _Reader(storage, id_of(reference))
    return io.BufferedReader(reader, max(min(reader.size, BLOCK_BYTES), 1))


def blocks_of(storage: Storage, reference: object) -> Iterator[bytes]:
    blob_id = id_of(reference)
    size_bytes = storage.size(blob_id)
    for start in range(0, size_bytes, BLOCK_BYTES):
        yield storage.read(blob_id, start, min(BLOCK_BYTES, size_bytes - start))


def chunks_of(data: bytes | bytearray | memoryview | IO[bytes] | Iterable[bytes]) -> Iterator[bytes]:
    """Of about CHUNK_BYTES, however small the pieces are."""
    if isinstance(data, str):
        raise TypeError("a blob is made of bytes: encode the text, or open the file with 'rb'")
    source = io.BytesIO(data) if isinstance(data, bytes | bytearray | memoryview) else data
    gathered = bytearray()
    for piece in _reads_of(source) if hasattr(source, "read") else source:
        if not isinstance(piece, bytes | bytearray | memoryview):
            raise TypeError(f"a blob is made of bytes, not of {type(piece).__name__}")
        if not gathered and len(piece) >= CHUNK_BYTES:
            yield bytes(piece)
            continue
        gathered += piece
        if len(gathered) >= CHUNK_BYTES:
            yield bytes(gathered)
            gathered.clear()
    yield bytes(gathered)


def _reads_of(file: Any) -> Iterator[bytes]:
    while piece := file.read(CHUNK_BYTES):
        yield piece
