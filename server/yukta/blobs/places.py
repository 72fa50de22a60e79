"""Where the bytes lie. An object's name is its session's folder and its id."""

import errno
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Protocol

from yukta.blobs.errors import BlobError, not_found

FOLDER = "file://"

_UNFINISHED = ".part"
_PART_BYTES = 8 * 2**20
MOST_BUCKET_BYTES = 10_000 * _PART_BYTES
"""S3 takes 10,000 parts."""
_multipart_uploads = threading.Semaphore(24)
"""Each holds a few parts in memory."""


class Place(Protocol):
    """Each method raises BlobError."""

    def write(self, name: str, chunks: Iterator[bytes]) -> None:
        """Durably, or not at all. What `chunks` raises passes through."""

    def read(self, name: str, start: int, length: int) -> bytes:
        """The range lies within the object."""

    def size(self, name: str) -> int: ...

    def delete(self, name: str) -> None:
        """Also what an unfinished write has left. It need not exist."""

    def names(self) -> Iterator[str]: ...


@lru_cache(maxsize=8)
def place_at(url: str) -> Place:
    return Folder(Path(url.removeprefix(FOLDER))) if url.startswith(FOLDER) else Bucket(url)


class Folder:
    """obstore has one too, but does not sync its files."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def write(self, name: str, chunks: Iterator[bytes]) -> None:
        unfinished = self._root / (name + _UNFINISHED)
        with _explained(name):
            new_folders = [folder for folder in unfinished.parents if not folder.exists()]
            unfinished.parent.mkdir(0o700, parents=True, exist_ok=True)
            file = unfinished.open("xb")
        try:
            for chunk in chunks:
                with _explained(name):
                    file.write(chunk)
                    file.flush()
            with _explained(name):
                os.fsync(file.fileno())
                unfinished.rename(self._root / name)
                for folder in (unfinished.parent, *(each.parent for each in new_folders)):
                    _sync(folder)
        finally:
            file.raw.close()  # What a full disk has left in the buffer must not be tried again.
            unfinished.unlink(missing_ok=True)

    def read(self, name: str, start: int, length: int) -> bytes:
        with _explained(name), (self._root / name).open("rb") as file:
            file.seek(start)
            return file.read(length)

    def size(self, name: str) -> int:
        with _explained(name):
            return (self._root / name).stat().st_size

    def delete(self, name: str) -> None:
        with _explained(name):
            (self._root / name).unlink(missing_ok=True)
            (self._root / (name + _UNFINISHED)).unlink(missing_ok=True)

    def names(self) -> Iterator[str]:
        for folder in self._root.glob("*/"):
            with _explained(folder.name), os.scandir(folder) as files:
                yield from (f"{folder.name}/{file.name.removesuffix(_UNFINISHED)}" for file in files)


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise not_found(name.partition("/")[2]) from None
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        cause = "the disk of the blobs' folder is full" if is_full else f"the blobs' folder fails: {error.strerror}"
        raise BlobError(cause, 507 if is_full else 503) from None


class Bucket:
    def __init__(self, url: str) -> None:
        # Only a server with an object store pays for the import.
        from obstore.exceptions import BaseError
        from obstore.store import from_url

        self._store_error = BaseError
        with self._explained(""):
            self._store = from_url(url, retry_config={"max_retries": 5, "retry_timeout": timedelta(seconds=30)})

    def write(self, name: str, chunks: Iterator[bytes]) -> None:
        first, size_bytes = [], 0
        for chunk in chunks:
            first.append(chunk)
            if (size_bytes := size_bytes + len(chunk)) > _PART_BYTES:
                self._write_in_parts(name, chain(_emptying(first), chunks))
                return
        with self._explained(name):
            self._store.put(name, b"".join(first), use_multipart=False)

    def _write_in_parts(self, name: str, chunks: Iterator[bytes]) -> None:
        """If the source fails, the upload is finished and deleted: a part that is under way can outlive an abort."""
        from obstore import open_writer

        # `put` would call the source from the library's own event loop, where it cannot read another blob.
        with _multipart_uploads:
            writer = open_writer(self._store, name, buffer_size=_PART_BYTES, max_concurrency=2)
            try:
                for chunk in chunks:
                    with self._explained(name):
                        writer.write(chunk)
            except BaseException:
                with suppress(BlobError), self._explained(name):
                    writer.close()
                    self.delete(name)
                raise
            with self._explained(name):
                writer.close()

    def read(self, name: str, start: int, length: int) -> bytes:
        with self._explained(name):
            return self._store.get_range(name, start=start, length=length).to_bytes()

    def size(self, name: str) -> int:
        with self._explained(name):
            return self._store.head(name)["size"]

    def delete(self, name: str) -> None:
        try:
            with self._explained(name):
                self._store.delete(name)
        except BlobError as error:
            if error.status != 404:
                raise

    def names(self) -> Iterator[str]:
        with self._explained(""):
            yield from (meta["path"] for page in self._store.list() for meta in page)

    @contextmanager
    def _explained(self, name: str) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            raise not_found(name.partition("/")[2]) from None
        except (self._store_error, OSError, ValueError) as error:
            raise BlobError(f"the object store fails: {str(error).splitlines()[0][:500]}") from None


def _emptying(chunks: list[bytes]) -> Iterator[bytes]:
    while chunks:
        yield chunks.pop(0)
