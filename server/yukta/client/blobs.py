"""The calls that move files. Neither holds more than a megabyte of one."""

import io
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any

from yukta.client import answers
from yukta.client.calls import Calls
from yukta.client.errors import ClientError, InvalidRequest, ServerError
from yukta.client.servers import header_value, path
from yukta.client.steps import Steps, operation
from yukta.client.transfers import Download, Progress, Upload

_Path = str | os.PathLike[str]
_BINARY = "application/octet-stream"


class BlobCalls(Calls):
    @operation
    def put_blob(
        self,
        session_id: str,
        source: _Path | IO[bytes] | bytes,
        *,
        content_type: str | None = None,
        progress: Progress | None = None,
    ) -> Steps[answers.Blob]:
        """Upload a file, by its path or open, or bytes. By default, a path's ending tells the content type."""
        route = path("/api/sessions/{}/blobs", session_id)
        if isinstance(source, bytes):
            source = io.BytesIO(source)
        if isinstance(source, str | os.PathLike):
            content_type = content_type or _content_type_of(source)
        headers = {"Content-Type": header_value("a content type", content_type or _BINARY)}
        with _reading(source) if isinstance(source, str | os.PathLike) else nullcontext(source) as file:
            upload = Upload(file, progress)
            try:
                blob: answers.Blob = yield from self._data("POST", route, headers=headers, transfer=upload)
            except ClientError as error:
                raise upload.error or error from None
        return blob

    @operation
    def get_blob(
        self,
        session_id: str,
        blob: str | Mapping[str, Any],
        target: _Path | IO[bytes],
        *,
        progress: Progress | None = None,
    ) -> Steps[None]:
        """Download a blob, by its id or reference, and check its hash. A path gets all of it or stays as it was."""
        blob_id = blob.get("$blob") if isinstance(blob, Mapping) else blob
        if not isinstance(blob_id, str):
            raise InvalidRequest('expected the id of a blob, or its reference, as in {"$blob": ...}')
        route = path("/api/sessions/{}/blobs/{}", session_id, blob_id)
        with _replacing(Path(target)) if isinstance(target, str | os.PathLike) else nullcontext(target) as file:
            download = Download(file, progress)
            yield from self._data("GET", route, transfer=download)
            if not download.is_intact:
                raise ServerError(f"what arrived of the blob {blob_id} does not have its hash")


def _content_type_of(file: _Path) -> str | None:
    import mimetypes

    content_type, compression = mimetypes.guess_type(Path(file).name)
    return None if compression else content_type


@contextmanager
def _reading(name: _Path) -> Iterator[IO[bytes]]:
    try:
        with open(name, "rb") as file:
            yield file
    except OSError as error:
        raise InvalidRequest(f"cannot read {name}: {error.strerror}") from None


@contextmanager
def _replacing(target: Path) -> Iterator[IO[bytes]]:
    """A pipe or a device is written itself."""
    is_special = target.exists() and not target.is_file()
    whole = target.resolve()
    partial = whole.with_name(f".yukta-{os.urandom(6).hex()}.part")
    try:
        with (target if is_special else partial).open("wb") as file:
            yield file
        if not is_special:
            partial.replace(whole)
    except OSError as error:
        raise InvalidRequest(f"cannot write {target}: {error.strerror}") from None
    finally:
        if partial.exists():
            partial.unlink()
