"""Keeps a worker connected to whichever server leads."""

import asyncio
import logging
import random
import ssl
from collections.abc import Sequence
from itertools import cycle
from typing import NoReturn

import aiohttp

from yukta.config.documents import read_keys
from yukta.contracts import frames
from yukta.contracts.errors import BadInput, YuktaError
from yukta.contracts.frames import ProtocolError
from yukta.contracts.settings import WorkersSettings
from yukta.worker.worker import Worker

log = logging.getLogger(__name__)

_DIAL_TIMEOUT_S = 2
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.02, 1.0
_HEARTBEATS_PER_LEASE = 10
_MISSED_HEARTBEATS = 4
"""Well within the lease, so that a frozen leader's successor hears from the worker in time."""
_TEMPORARY_REFUSALS = (429, 503)
"""Others at its address have guessed tokens, or the server is a standby."""


class Link:
    def __init__(self, worker: Worker, urls: Sequence[str], settings: WorkersSettings) -> None:
        self._worker = worker
        self._urls = urls
        self._ca_file = str(settings.ca_file) if settings.ca_file else None
        self._token = settings.token and settings.token.get_secret_value()
        self._token_file = settings.token_file
        self._headers()
        try:
            self._tls = ssl.create_default_context(cafile=settings.ca_file) if settings.ca_file else None
        except OSError as error:
            raise YuktaError(f"yukta.workers.ca-file: cannot load {settings.ca_file}: {error}") from None
        if self._tls:
            # The file may hold the server's own certificate, whoever signed it.
            self._tls.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        self._decoder: frames.Decoder[frames.FromLeader] = frames.Decoder(frames.FromLeader)
        self._lease_s = settings.lease.total_seconds()
        self._heard_at: float | None = None
        self._last_errors: dict[str, str] = {}
        self.connected = False

    async def keep(self) -> NoReturn:
        """Raises YuktaError if its first leader refuses it: that takes a person to correct."""
        async with aiohttp.ClientSession() as http, asyncio.TaskGroup() as tasks:
            tasks.create_task(self._stop_work_when_lease_ends())
            pause_s = _FIRST_PAUSE_S
            urls = cycle(self._urls)
            url = next(urls)
            while True:
                try:
                    await self._stay_connected(http, url)
                except ProtocolError as error:
                    if self._heard_at is None:
                        raise YuktaError(f"{url} refused this worker: {error}") from None
                    self._report(url, f"it refused this worker: {error}")
                    self.connected = False  # Do not hurry back.
                except (aiohttp.ClientError, OSError) as error:
                    self._report(url, str(error) or "no answer in time")
                if self.connected:
                    pause_s = _FIRST_PAUSE_S  # The same server first: if it still leads, it waits only a moment.
                else:
                    url, pause_s = next(urls), min(1.5 * pause_s, _LONGEST_PAUSE_S)
                self.connected, self._worker.outbox = False, None
                await asyncio.sleep(pause_s * random.uniform(0.5, 1) / len(self._urls))

    async def _stay_connected(self, http: aiohttp.ClientSession, url: str) -> NoReturn:
        socket = await self._dial(http, url)
        self._worker.server = url, self._ca_file
        loop = asyncio.get_running_loop()
        sending = loop.create_task(self._worker.greet().deliver(socket.send_bytes))
        reading = loop.create_task(self._read(socket, url))
        dialled_at = loop.time()
        try:
            while True:
                period_s = self._lease_s / _HEARTBEATS_PER_LEASE
                await asyncio.wait([reading], timeout=period_s if self.connected else min(period_s, 0.1))
                if reading.done():
                    reading.result()
                if loop.time() - max(dialled_at, self._heard_at or 0) > _MISSED_HEARTBEATS * period_s:
                    raise ConnectionError("it has gone silent")
                self._worker.send(frames.Heartbeat())
        except ProtocolError:
            self._worker.abandon_all()
            raise
        finally:
            sending.cancel()
            reading.cancel()
            await asyncio.gather(sending, reading, return_exceptions=True)
            await socket.close()

    def _headers(self) -> dict[str, str]:
        """While the file is unusable, the token that it last had is sent."""
        try:
            self._token = read_keys(self._token_file)[0] if self._token_file else self._token
        except BadInput:
            if not self._token:
                raise
        return {frames.PROTOCOL_HEADER: frames.PROTOCOL} | (
            {"Authorization": f"Bearer {self._token}"} if self._token else {}
        )

    async def _dial(self, http: aiohttp.ClientSession, url: str) -> aiohttp.ClientWebSocketResponse:
        try:
            async with asyncio.timeout(_DIAL_TIMEOUT_S):
                return await http.ws_connect(
                    url + frames.SOCKET_PATH,
                    headers=self._headers(),
                    ssl=self._tls or True,
                    max_msg_size=0,
                    timeout=aiohttp.ClientWSTimeout(ws_close=0.1),
                )
        except aiohttp.WSServerHandshakeError as error:
            refusal = error.headers.get(frames.REFUSAL_HEADER) if error.headers else None
            if refusal and error.status not in _TEMPORARY_REFUSALS:
                raise ProtocolError(refusal) from None
            raise ConnectionError(refusal or f"it answered {error.status}, and may not be a Yukta server") from None

    async def _read(self, socket: aiohttp.ClientWebSocketResponse, url: str) -> NoReturn:
        loop = asyncio.get_running_loop()
        while (message := await socket.receive()).type is aiohttp.WSMsgType.BINARY:
            for frame, bodies in self._decoder.frames(message.data):
                self._worker.hear(frame, bodies)
                if isinstance(frame, frames.Welcome):
                    self._lease_s, self.connected = frame.lease_s, True
                    self._last_errors.clear()
                    log.info("Connected to %s, in pool %s", url, self._worker.pool)
            self._heard_at = loop.time()
        if message.data == aiohttp.WSCloseCode.MESSAGE_TOO_BIG:
            raise ProtocolError(f"oversized frame: {message.extra}")
        raise ConnectionError(f"it closed the connection ({message.extra or socket.close_code})")

    async def _stop_work_when_lease_ends(self) -> NoReturn:
        """By then the leader may have given the work to another."""
        loop = asyncio.get_running_loop()
        while True:
            left_s = (self._heard_at or 0) + self._lease_s - loop.time()
            if left_s <= 0 and (stopped := self._worker.hand_back_all()):
                log.warning("Stopped %d attempts: no leader has answered for %g s", stopped, self._lease_s)
            await asyncio.sleep(min(left_s, 1) if left_s > 0 else 0.2)

    def _report(self, url: str, error: str) -> None:
        if self._last_errors.get(url) != error:
            self._last_errors[url] = error
            log.warning("Not connected to %s: %s", url, error)
