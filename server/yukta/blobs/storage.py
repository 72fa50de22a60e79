"""One session's blobs: in their place itself, or through the server that has it."""

import hashlib
import http.client
import secrets
import ssl
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from typing import Protocol
from urllib.parse import urlsplit

from yukta.blobs.errors import BlobError
from yukta.blobs.places import place_at
from yukta.contracts import payloads
from yukta.contracts.blobs import MAX_CONTENT_TYPE_CHARS, TRANSFERS_PATH, Blob, BlobAccess
from yukta.contracts.sizes import format_size

_SILENCE_S = 120
_PAUSES_S = (0.1, 0.4, 1, 2, 4, 8)
"""A read outlasts a takeover."""


class Storage(Protocol):
    """Each method raises BlobError."""

    def write(self, chunks: Iterator[bytes], content_type: str) -> Blob: ...

    def read(self, blob_id: str, start: int, length: int) -> bytes: ...

    def size(self, blob_id: str) -> int: ...


def storage_of(access: BlobAccess) -> Storage:
    if access.refusal is not None:
        raise BlobError(access.refusal, 409)
    return _ThroughServer(access) if access.url.startswith("http") else _Direct(access)


def check_content_type(text: str) -> str:
    if not (0 < len(text) <= MAX_CONTENT_TYPE_CHARS and text.isascii() and text.isprintable()):
        raise BlobError(f"a content type has 1 to {MAX_CONTENT_TYPE_CHARS} printable ASCII characters", 400)
    return text


def too_large(access: BlobAccess) -> BlobError:
    return BlobError(f"the blob is larger than {access.max_name} allows, which is {format_size(access.max_bytes)}", 413)


def _within_limit(chunks: Iterator[bytes], access: BlobAccess) -> Iterator[bytes]:
    size_bytes = 0
    for chunk in filter(None, chunks):
        if (size_bytes := size_bytes + len(chunk)) > access.max_bytes:
            raise too_large(access)
        yield chunk


class _Direct:
    def __init__(self, access: BlobAccess) -> None:
        self._access, self._place = access, place_at(access.url)

    def write(self, chunks: Iterator[bytes], content_type: str) -> Blob:
        blob_id, digest = f"blob_{self._access.run}_{secrets.token_hex(12)}", hashlib.sha256()
        blob: Blob = {"$blob": blob_id, "size": 0, "contentType": check_content_type(content_type), "sha256": ""}

        def measured() -> Iterator[bytes]:
            for chunk in _within_limit(chunks, self._access):
                digest.update(chunk)
                blob["size"] += len(chunk)
                yield chunk

        self._place.write(self._name(blob_id), measured())
        blob["sha256"] = digest.hexdigest()
        return blob

    def read(self, blob_id: str, start: int, length: int) -> bytes:
        return self._place.read(self._name(blob_id), start, length)

    def size(self, blob_id: str) -> int:
        return self._place.size(self._name(blob_id))

    def _name(self, blob_id: str) -> str:
        return f"{self._access.folder}/{blob_id}"


class _ThroughServer:
    def __init__(self, access: BlobAccess) -> None:
        self._access, self._url = access, urlsplit(access.url)

    def write(self, chunks: Iterator[bytes], content_type: str) -> Blob:
        with closing(self._connection()) as connection:
            with _reaching_the_server():
                connection.putrequest("POST", self._target(""))
                connection.putheader("Content-Type", check_content_type(content_type))
                connection.putheader("Transfer-Encoding", "chunked")
                connection.endheaders()
            if all(_sent(connection, chunk) for chunk in _within_limit(chunks, self._access)):
                _sent(connection, b"")
            with _reaching_the_server():
                blob: Blob = payloads.decode(_body_of(connection.getresponse()))["data"]
                return blob

    def read(self, blob_id: str, start: int, length: int) -> bytes:
        return self._get(blob_id, f"{start}-{start + length - 1}")[0]

    def size(self, blob_id: str) -> int:
        return self._get(blob_id, "-1")[1]

    def _get(self, blob_id: str, byte_range: str) -> tuple[bytes, int]:
        pauses_s = list(_PAUSES_S)
        while True:
            try:
                with _reaching_the_server(), closing(self._connection()) as connection:
                    connection.request("GET", self._target(f"/{blob_id}"), headers={"Range": f"bytes={byte_range}"})
                    answer = connection.getresponse()
                    return _body_of(answer), int(answer.getheader("Content-Range", "/0").rpartition("/")[2])
            except BlobError as error:
                if error.status != 503 or not pauses_s:
                    raise
            time.sleep(pauses_s.pop(0))

    def _target(self, rest: str) -> str:
        return f"{self._url.path.rstrip('/')}{TRANSFERS_PATH}{rest}?ticket={self._access.ticket}"

    def _connection(self) -> http.client.HTTPConnection:
        if self._url.scheme == "http":
            return http.client.HTTPConnection(self._url.netloc, timeout=_SILENCE_S)
        return http.client.HTTPSConnection(self._url.netloc, timeout=_SILENCE_S, context=self._tls)

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        context = ssl.create_default_context(cafile=self._access.ca_file)
        # The file may hold the server's own certificate, whoever signed it.
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        return context


def _sent(connection: http.client.HTTPConnection, chunk: bytes) -> bool:
    """If not, the server's answer may still say why."""
    try:
        for piece in (b"%x\r\n" % len(chunk), chunk, b"\r\n"):
            connection.send(piece)
    except OSError:
        return False
    return True


def _body_of(answer: http.client.HTTPResponse) -> bytes:
    body = answer.read()
    if answer.status < 300:
        return body
    is_ours = answer.getheader("Content-Type") == "application/json"
    raise BlobError(payloads.decode(body)["message"] if is_ours else f"HTTP {answer.status}", answer.status)


@contextmanager
def _reaching_the_server() -> Iterator[None]:
    try:
        yield
    except (OSError, http.client.HTTPException) as error:
        raise BlobError(f"the server that has the blobs cannot be reached: {error!r}") from None
