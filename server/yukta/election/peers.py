"""How one server reaches another."""

import asyncio
import errno
import logging
import os
import ssl
from functools import cached_property, lru_cache
from http import HTTPStatus
from typing import Any
from urllib.parse import quote

import aiohttp

from yukta.contracts.settings import HaMode, Settings
from yukta.election.leader_watch import Presence, WatchEnd
from yukta.election.lease import Holder

log = logging.getLogger(__name__)

WATCH_PATH = "/peer/vigil/{identity}"

_ANSWER_S = 1.0


class HttpPeers:
    def __init__(self, settings: Settings) -> None:
        self._cert_file = settings.server.tls.cert_file
        # Pods are dialled by address, but their certificate names their Service.
        in_pod = settings.ha.mode is HaMode.KUBERNETES
        self._server_name = f"{settings.ha.lease_name}.{os.environ.get('POD_NAMESPACE')}.svc" if in_pod else None

    @cached_property
    def http(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(),
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
            skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type"),
        )

    def tls_options(self) -> dict[str, Any]:
        """For a request: trust this server's own certificate, a `ca.crt` beside it, and the system's authorities."""
        if self._cert_file is None:
            return {}
        files = (self._cert_file, self._cert_file.with_name("ca.crt"))
        trusted = "\n".join(file.read_text() for file in files if file.exists())
        return {"ssl": _trusting(trusted), "server_hostname": self._server_name}

    async def presence(self, holder: Holder) -> Presence:
        try:
            async with await self._open_watch(holder) as response:
                if response.status == HTTPStatus.OK:
                    return Presence.SERVING
                return Presence.GONE if response.status == HTTPStatus.GONE else Presence.UNKNOWN
        except (aiohttp.ClientError, OSError) as error:
            refused = isinstance(error, OSError) and error.errno == errno.ECONNREFUSED
            return Presence.GONE if refused else Presence.UNKNOWN

    async def watch(self, holder: Holder) -> WatchEnd:
        end = WatchEnd.NEVER_MET
        try:
            async with await self._open_watch(holder) as response:
                if response.status == HTTPStatus.OK:
                    end = WatchEnd.RESET
                    log.info("Watching the leader at %s", holder.advertise_url)
                    async for _ in response.content.iter_any():
                        pass
                    return WatchEnd.RELEASED
        except (aiohttp.ClientError, OSError):
            pass
        return end

    async def _open_watch(self, holder: Holder) -> aiohttp.ClientResponse:
        url = holder.advertise_url.rstrip("/") + WATCH_PATH.format(identity=quote(holder.identity, safe=""))
        async with asyncio.timeout(_ANSWER_S):
            return await self.http.get(url, allow_redirects=False, **self.tls_options())

    async def close(self) -> None:
        if "http" in vars(self):
            await self.http.close()


@lru_cache(maxsize=1)
def _trusting(pem: str) -> ssl.SSLContext:
    context = ssl.create_default_context()
    context.load_verify_locations(cadata=pem)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    return context
