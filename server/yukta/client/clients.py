"""The two clients. They only carry out steps: `operations` says what to send, and `servers` where and how often."""

import os
import time
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from contextlib import closing, suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypeVar
from urllib.parse import urlsplit

from yukta.client.errors import InvalidRequest, Unreachable
from yukta.client.operations import Operations
from yukta.client.runs import AsyncRunHandle, RunHandle
from yukta.client.steps import Emit, Feed, Reply, Request, Sleep, Steps
from yukta.client.transfers import CHUNK_BYTES, Download, Upload

if TYPE_CHECKING:
    from ssl import SSLContext

    from aiohttp import ClientSession

T = TypeVar("T")


class Client(Operations):
    """Blocks. It opens a connection for each request, so threads can share it and there is nothing to close."""

    def run(self, run: str | Mapping[str, Any]) -> RunHandle:
        """One run, by its id or by an answer that has it, such as that of `start`. It sends no request."""
        return RunHandle(self, self, run)

    def _run(self, steps: Steps[T]) -> T:
        [result] = self._iterate(_emitting(steps))
        return result

    def _iterate(self, feed: Feed[T]) -> Iterator[T]:
        outcome = None
        while step := _advance(feed, outcome):
            outcome = self._send(step) if isinstance(step, Request) else None
            if isinstance(step, Sleep):
                time.sleep(step.seconds)
            elif isinstance(step, Emit):
                yield step.item

    @cached_property
    def _tls(self) -> "SSLContext":
        return _tls_context(self._ca_file)

    def _send(self, request: Request) -> Reply | Unreachable:
        from http.client import HTTPConnection, HTTPException, HTTPSConnection

        url, sent = urlsplit(request.url), False
        if url.scheme == "https":
            connection: HTTPConnection = HTTPSConnection(url.netloc, timeout=request.timeout_s, context=self._tls)
        else:
            connection = HTTPConnection(url.netloc, timeout=request.timeout_s)
        target = url._replace(scheme="", netloc="").geturl()
        headers = {name: value.encode() for name, value in request.headers.items()}
        body = request.transfer if isinstance(request.transfer, Upload) else request.body
        try:
            with closing(connection):
                connection.connect()
                sent = True
                # A server that refuses a large body answers and closes before all of it is written.
                with suppress(BrokenPipeError, ConnectionResetError):
                    connection.request(request.method, target, body, headers)
                response = connection.getresponse()
                reply = Reply(response.status, _by_lower_case(response.getheaders()), None)
                if not (download := _download_for(request, reply)):
                    return reply._replace(body=response.read())
                while chunk := response.read(CHUNK_BYTES):
                    download.write(chunk)
                return reply if download.done == download.size else Unreachable("the blob was cut off", sent=True)
        except (OSError, HTTPException, UnicodeError) as error:
            return _unreachable(error, request, sent)


class AsyncClient(Operations):
    """For asyncio. It keeps connections open: use it in `async with`, or await `close()`."""

    _http: "ClientSession | None" = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        http, self._http = self._http, None
        if http:
            await http.close()

    def run(self, run: str | Mapping[str, Any]) -> AsyncRunHandle:
        """One run, by its id or by an answer that has it, such as that of `start`. It sends no request."""
        return AsyncRunHandle(self, self, run)

    async def _run(self, steps: Steps[T]) -> T:
        [result] = [item async for item in self._iterate(_emitting(steps))]
        return result

    async def _iterate(self, feed: Feed[T]) -> AsyncIterator[T]:
        import asyncio

        outcome = None
        while step := _advance(feed, outcome):
            outcome = await self._send(step) if isinstance(step, Request) else None
            if isinstance(step, Sleep):
                await asyncio.sleep(step.seconds)
            elif isinstance(step, Emit):
                yield step.item

    async def _send(self, request: Request) -> Reply | Unreachable:
        import asyncio

        import aiohttp
        from yarl import URL

        if self._http is None:
            # With a cap on connections, held waits would make other calls time out.
            connector = aiohttp.TCPConnector(limit=0, ssl=_tls_context(self._ca_file) if self._ca_file else True)
            self._http = aiohttp.ClientSession(connector=connector)
        try:
            async with self._http.request(
                request.method,
                URL(request.url, encoded=True),
                headers=request.headers,
                data=_chunks_of(request.transfer) if isinstance(request.transfer, Upload) else request.body,
                timeout=aiohttp.ClientTimeout(sock_connect=request.timeout_s, sock_read=request.timeout_s),
                allow_redirects=False,
                read_bufsize=CHUNK_BYTES,
            ) as response:
                reply = Reply(response.status, _by_lower_case(response.headers.items()), None)
                if not (download := _download_for(request, reply)):
                    return reply._replace(body=await response.read())
                async for chunk in response.content.iter_chunked(CHUNK_BYTES):
                    await asyncio.to_thread(download.write, chunk)
                return reply
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            return _unreachable(error, request, sent=False)
        except (aiohttp.ClientError, OSError) as error:
            return _unreachable(error, request, sent=True)


def _download_for(request: Request, reply: Reply) -> Download | None:
    transfer = request.transfer
    return transfer if isinstance(transfer, Download) and transfer.accepts(reply.status, reply.headers) else None


async def _chunks_of(upload: Upload) -> AsyncIterator[bytes]:
    import asyncio

    chunks = iter(upload)
    while chunk := await asyncio.to_thread(next, chunks, b""):
        yield chunk


def _emitting(steps: Steps[T]) -> Feed[T]:
    yield Emit((yield from steps))


def _advance(feed: Feed[T], outcome: Any) -> Request | Sleep | Emit[T] | None:
    try:
        return feed.send(outcome)
    except StopIteration:
        return None


def _by_lower_case(headers: Iterable[tuple[str, str]]) -> dict[str, str]:
    return {name.lower(): value for name, value in headers}


def _unreachable(error: Exception, request: Request, sent: bool) -> Unreachable:
    if isinstance(error, TimeoutError):
        return Unreachable(f"timed out after {request.timeout_s:g} s", sent=sent)
    return Unreachable(getattr(error, "strerror", None) or str(error) or type(error).__name__, sent=sent)


def _tls_context(ca_file: str | os.PathLike[str] | None) -> "SSLContext":
    import ssl

    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise InvalidRequest(f"cannot read certificates from {ca_file}: {error.strerror}") from None
