"""Runs in a step's pod: before the step to fetch its files, and after it to collect what it has written."""

import mimetypes
import os
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any, TypeVar

from yukta.blobs.errors import BlobError
from yukta.blobs.files import blocks_of, chunks_of
from yukta.blobs.storage import storage_of
from yukta.contracts import payloads
from yukta.contracts.blobs import BINARY, Blob, BlobAccess

_TERMINATION_LOG = Path("/dev/termination-log")
_MAX_MESSAGE_BYTES = 2000
"""The containers of a pod, sidecars included, share 12 KiB."""
_Result = TypeVar("_Result")


class _Fault(Exception):
    """Of what the step has left."""


def fetch(orders: dict[str, Any]) -> None:
    def copy(path: str, blob: Blob) -> None:
        with open(path, "wb") as file:
            file.writelines(blocks_of(storage_of(BlobAccess(**orders["access"])), blob))

    for path, blob in orders["inputs"].items():
        _patiently(partial(copy, path, blob))


def collect(orders: dict[str, Any]) -> bytes:
    def put(chunks: Iterator[bytes], content_type: str) -> Blob:
        return storage_of(BlobAccess(**orders["access"])).write(chunks, content_type)

    def upload(path: str, own_path: str) -> Blob:
        content_type, compression = mimetypes.guess_type(path)
        with _left_by_the_step(own_path, path) as file:
            return put(chunks_of(file), BINARY if compression else content_type or BINARY)

    try:
        output = _output(orders["outputFile"], orders["maxOutputBytes"])
        files = {name: _patiently(partial(upload, *paths)) for name, paths in orders["outputs"].items()}
        if len(report := payloads.encode({"output": output, "files": files})) <= _MAX_MESSAGE_BYTES:
            return report
        if refusal := orders["access"]["refusal"]:
            raise _Fault(f"an output of over {_MAX_MESSAGE_BYTES} bytes travels as a blob, but {refusal}")
        return payloads.encode({"rest": _patiently(lambda: put(iter([report]), "application/json"))})
    except (_Fault, BlobError) as error:
        return payloads.encode({"error": str(error)[: _MAX_MESSAGE_BYTES // 7]})


def _output(path: str, max_bytes: int) -> object:
    if not os.path.lexists(path):
        return None
    with _left_by_the_step(path, "$YUKTA_OUTPUT") as file:
        data = file.read(max_bytes + 1)
    if len(data) > max_bytes:
        raise _Fault(f"$YUKTA_OUTPUT is larger than yukta.limits.max-message ({max_bytes} bytes): use outputs")
    try:
        return payloads.decode(data.removeprefix(b"\xef\xbb\xbf")) if data.strip() else None
    except payloads.NotJson as error:
        raise _Fault(f"$YUKTA_OUTPUT is not JSON: {error}") from None


@contextmanager
def _left_by_the_step(path: str, name: str) -> Iterator[IO[bytes]]:
    """A link could lead to this container's ticket. The step has ended, so nothing changes after the check."""
    try:
        if not stat.S_ISREG(os.lstat(path).st_mode):
            raise _Fault(f"{name} is a link or a folder, and must be a plain file")
        with open(path, "rb") as file:
            yield file
    except OSError as error:
        raise _Fault(f"the step has left no {name} that can be read: {error.strerror}") from None


def _patiently(transfer: Callable[[], _Result]) -> _Result:
    """It outlasts a takeover. The pod's deadline ends it."""
    while True:
        try:
            return transfer()
        except BlobError as error:
            if error.status not in (408, 502, 503, 504):
                raise
            print(f"Trying again: {error}", flush=True)
        time.sleep(1)


def main(task: str, orders_file: str) -> None:
    orders = payloads.decode(Path(orders_file).read_bytes())
    try:
        _TERMINATION_LOG.write_bytes(collect(orders)) if task == "collect" else fetch(orders)
    except (BlobError, OSError) as error:
        _TERMINATION_LOG.write_text(str(error))
        sys.exit(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
