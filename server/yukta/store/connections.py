"""Connections to PostgreSQL that open on demand and are dropped at the first doubt.

asyncpg's pool does not suit: returning a connection costs a task and a turn of the event loop on every commit, and
after a timeout it waits for the server, which may be gone, to confirm the cancellation.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import asyncpg

from yukta.store.interface import RecordRejected, StoreUnavailable

_CONNECT_DEADLINE_S = 5
# Cardinality, data, integrity and program limits: the values are at fault, not the moment.
_REJECTING_CLASSES = ("21", "22", "23", "54")


class Connections:
    def __init__(self, url: str, size: int) -> None:
        self._url = url
        self._turns = asyncio.Semaphore(size)
        self._idle: list[asyncpg.Connection] = []
        self._closed = False

    @asynccontextmanager
    async def borrow(self, deadline_s: float) -> AsyncIterator[asyncpg.Connection]:
        """The deadline covers waiting, connecting and the block. The driver's errors leave it as StoreErrors."""
        try:
            async with asyncio.timeout(deadline_s), self._turns:
                connection = self._take_idle() or await self._connect()
                try:
                    yield connection
                except BaseException:
                    # After a failover, even a connection that answers may lead to a server that is now read-only.
                    connection.terminate()
                    raise
                self._idle.append(connection)
                if self._closed:
                    self.close()
        except TimeoutError:
            raise StoreUnavailable("PostgreSQL did not answer in time") from None
        except asyncpg.PostgresError as error:
            if (error.sqlstate or "").startswith(_REJECTING_CLASSES):
                raise RecordRejected(f"PostgreSQL refuses a value: {_summary(error)}") from None
            raise StoreUnavailable(f"PostgreSQL: {_summary(error)}") from None
        except (OSError, asyncpg.InterfaceError, asyncpg.InternalClientError) as error:
            raise StoreUnavailable(f"the connection to PostgreSQL failed: {error}") from None

    def _take_idle(self) -> asyncpg.Connection | None:
        while self._idle:
            connection = self._idle.pop()
            if not connection.is_closed():
                return connection
        return None

    async def _connect(self) -> asyncpg.Connection:
        if self._closed:
            raise StoreUnavailable("the store is closed")
        try:
            # With no statement cache every statement is unnamed, as PgBouncer's transaction mode needs.
            return await asyncpg.connect(
                self._url,
                timeout=_CONNECT_DEADLINE_S,
                statement_cache_size=0,
                server_settings={"application_name": "yukta"},
            )
        except (ValueError, OverflowError):
            # The driver's text quotes the URL, and may do so with the password.
            raise StoreUnavailable("yukta.database.url has a host, port or option that is not valid") from None
        except asyncpg.PostgresError as error:
            raise StoreUnavailable(f"PostgreSQL refuses the connection: {_summary(error)}") from None

    def close(self) -> None:
        self._closed = True
        while self._idle:
            self._idle.pop().terminate()


def _summary(error: asyncpg.PostgresError) -> str:
    """Without the detail, and without the value that the driver quotes: both may hold users' data."""
    return str(error).partition("\n")[0].partition(": ")[0] if isinstance(error, asyncpg.DataError) else error.args[0]
