"""What the nodes of a process share."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Self

import aiohttp

from yukta.contracts.containers import Offer
from yukta.contracts.settings import HaMode, Settings
from yukta.nodes.egress import EgressPolicy, GuardedResolver
from yukta.nodes.formula_pool import FormulaPool
from yukta.nodes.lookups import Lookups
from yukta.nodes.proxy import Proxy
from yukta.nodes.threads import ThreadPool
from yukta.sharing.resource import Resource
from yukta.sharing.shares import Accounts

MAX_BUSY_FUNCTION_THREADS = 256
MAX_BUSY_DECODING_THREADS = 4
MAX_BLOB_WRITERS, MAX_BLOB_READERS = 16, 16
MAX_DOWNLOADS = 32
MAX_PROGRAMS = 256
MAX_CONNECTIONS = 1024
MAX_LOOKUPS = 64
MAX_HEADER_BYTES = 64 * 1024
MAX_HEADERS = 128


class NodeEnvironment:
    """May be made on any thread, and is then used on one event loop."""

    def __init__(
        self,
        max_message_bytes: int,
        allowed_hosts: Sequence[str] | None,
        allowed_commands: Sequence[str],
        proxy: Proxy | None = None,
    ) -> None:
        self.max_message_bytes = max_message_bytes
        self.egress = EgressPolicy(allowed_hosts)
        self.proxy = proxy
        self.containers: Offer | None = None
        self.in_kubernetes = False
        self.secrets_dir: str | None = None
        self.allowed_commands = tuple(allowed_commands)
        self.accounts = accounts = Accounts()
        self.connections = Resource("connections", MAX_CONNECTIONS, accounts.weights)
        self.lookup_threads = ThreadPool("DNS lookups", MAX_LOOKUPS, accounts)
        self.resolver = GuardedResolver(self.egress, Lookups(self.lookup_threads))
        self.function_threads = ThreadPool("function threads", MAX_BUSY_FUNCTION_THREADS, accounts, for_users_code=True)
        # A pool of their own, so that users' functions which block cannot hold up the reading of large answers.
        self.decoding_threads = ThreadPool("decoding threads", MAX_BUSY_DECODING_THREADS, accounts)
        self.blob_writers = ThreadPool("blob writers", MAX_BLOB_WRITERS, accounts)
        self.blob_readers = ThreadPool("blob readers", MAX_BLOB_READERS, accounts)
        self.downloads = Resource("downloads", MAX_DOWNLOADS, accounts.weights)
        self.programs = Resource("programs", MAX_PROGRAMS, accounts.weights)
        # These are never abandoned: killing its program frees a thread.
        self.program_threads = ThreadPoolExecutor(MAX_PROGRAMS, "yukta-program")
        self.formula_pool = FormulaPool(accounts)
        accounts.resources += (
            self.connections,
            self.lookup_threads.slots,
            self.decoding_threads.slots,
            self.function_threads.slots,
            self.function_threads.threads,
            self.blob_writers.slots,
            self.blob_readers.slots,
            self.downloads,
            self.programs,
            self.formula_pool.places,
        )
        self._http: aiohttp.ClientSession | None = None

    @classmethod
    def of(cls, settings: Settings) -> Self:
        egress = settings.egress
        proxy = Proxy(egress.proxy.get_secret_value(), egress.no_proxy) if egress.proxy else None
        made = cls(settings.limits.max_message, egress.allowed_hosts, settings.process.allowed_commands, proxy)
        made.containers, made.in_kubernetes = settings.containers.offer, settings.ha.mode is HaMode.KUBERNETES
        made.secrets_dir = str(settings.secrets.dir) if settings.secrets.dir else None
        return made

    @property
    def abandoned_threads(self) -> int:
        """Threads that still run code whose attempt was cancelled or timed out."""
        return self.function_threads.abandoned + self.decoding_threads.abandoned

    @property
    def http(self) -> aiohttp.ClientSession:
        if self._http is None:
            # The library's own limits would make sessions wait in one line, and inside their timeouts.
            connector = aiohttp.TCPConnector(limit=0, resolver=self.resolver, use_dns_cache=False)
            # All tenants share the session, so it must remember nothing. Each node sets its own timeout.
            self._http = aiohttp.ClientSession(
                connector=connector,
                cookie_jar=aiohttp.DummyCookieJar(),
                timeout=aiohttp.ClientTimeout(),
                headers={"User-Agent": "yukta"},
                max_field_size=MAX_HEADER_BYTES,
                max_headers=MAX_HEADERS,
                read_bufsize=2**15,
            )
        return self._http

    async def close(self) -> None:
        self.function_threads.close()
        self.decoding_threads.close()
        self.lookup_threads.close()
        self.blob_writers.close()
        self.blob_readers.close()
        self.program_threads.shutdown(wait=False, cancel_futures=True)
        await self.formula_pool.close()
        if self._http is not None:
            await self._http.close()
