"""A file's bytes on their way to or from a server. Each attempt of the request goes on from where it has to."""

import hashlib
import os
from collections.abc import Callable, Iterator, Mapping
from typing import IO

from yukta.client.errors import InvalidRequest

CHUNK_BYTES = 2**20
Progress = Callable[[int, int | None], object]
"""Gets the bytes so far, and those of the whole if that is known."""


class Upload:
    def __init__(self, file: IO[bytes], progress: Progress | None) -> None:
        self._file, self._progress = file, progress
        self._start = file.tell() if file.seekable() else None
        self._size = None if self._start is None else file.seek(0, os.SEEK_END) - self._start
        self._begun = False
        self.error: InvalidRequest | None = None
        """HTTP libraries would report it as a fault of the network."""

    @property
    def may_repeat(self) -> bool:
        return self.error is None and not (self._begun and self._start is None)

    def headers(self) -> dict[str, str]:
        return {} if self._size is None else {"Content-Length": str(self._size)}

    def __iter__(self) -> Iterator[bytes]:
        self._begun, done = True, 0
        try:
            if self._start is not None:
                self._file.seek(self._start)
            while chunk := self._file.read(CHUNK_BYTES):
                done += len(chunk)
                if self._size is not None and done > self._size:
                    break
                yield chunk
                if self._progress:
                    self._progress(done, self._size)
            if self._size not in (None, done):
                raise OSError(0, "its size changed meanwhile")
        except OSError as error:
            self.error = InvalidRequest(f"cannot read the file: {error.strerror}")
            raise self.error from None


class Download:
    may_repeat = True

    def __init__(self, file: IO[bytes], progress: Progress | None) -> None:
        self._file, self._progress = file, progress
        self._digest, self._tag = hashlib.sha256(), ""
        self.done, self.size = 0, 0

    def headers(self) -> dict[str, str]:
        return {"Range": f"bytes={self.done}-"} if self.done else {}

    def accepts(self, status: int, headers: Mapping[str, str]) -> bool:
        """Whether the body of this answer is the rest of the blob."""
        if status != (206 if self.done else 200) or not headers.get("content-length", "").isdecimal():
            return False
        self._tag, self.size = headers.get("etag", ""), self.done + int(headers["content-length"])
        return True

    def write(self, chunk: bytes) -> None:
        try:
            self._file.write(chunk)
        except OSError as error:
            raise InvalidRequest(f"cannot write the file: {error.strerror}") from None
        self._digest.update(chunk)
        self.done += len(chunk)
        if self._progress:
            self._progress(self.done, self.size)

    @property
    def is_intact(self) -> bool:
        return self._digest.hexdigest() in self._tag
