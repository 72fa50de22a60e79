"""Connections to PostgreSQL that open on demand and are dropped at the first doubt.

asyncpg's pool does not suit: returning a connection costs a task and a turn of the event loop on every commit, and
after a timeout it makes the caller wait for the server, which may be gone, to confirm the cancellation.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import asyncpg

from yukta.store.connector import FAILURES, Connection, Connector
from yukta.store.interface import RecordRejected, StoreUnavailable

# Shorter than a call for the lease, so that one connection is free again before the other has failed too.
_RETIRE_DEADLINE_S = 1.0
# Cardinality, data, integrity and program limits: the values are at fault, not the moment.
_REJECTING_CLASSES = ("21", "22", "23", "54")


class Connections:
    def __init__(self, connector: Connector, size: int) -> None:
        self._connector = connector
        self._turns = asyncio.Semaphore(size)
        self._idle: list[Connection] = []
        self._retiring: set[asyncio.Task[None]] = set()
        self._closed = False

    @asynccontextmanager
    async def borrow(self, deadline_s: float) -> AsyncIterator[Connection]:
        """The deadline covers waiting, connecting and the block. The driver's errors leave it as StoreErrors.

        If the block ends without one, whatever it committed has waited for replication.
        """
        try:
            async with asyncio.timeout(deadline_s):
                connection = await self._take()
                try:
                    yield connection
                    if connection.skipped_replication:
                        raise StoreUnavailable("PostgreSQL's wait for its synchronous replica was cancelled")
                except BaseException:
                    # After a failover, even a connection that answers may lead to a server that is now read-only.
                    self._retire(connection)
                    raise
                self._turns.release()
                if self._closed:
                    connection.terminate()
                else:
                    self._idle.append(connection)
        except TimeoutError:
            raise StoreUnavailable("PostgreSQL did not answer in time") from None
        except asyncpg.PostgresError as error:
            if (error.sqlstate or "").startswith(_REJECTING_CLASSES):
                raise RecordRejected(f"PostgreSQL refuses a value: {_summary(error)}") from None
            raise StoreUnavailable(f"PostgreSQL: {_summary(error)}") from None
        except FAILURES as error:
            raise StoreUnavailable(f"the connection to PostgreSQL failed: {error}") from None

    async def _take(self) -> Connection:
        await self._turns.acquire()
        try:
            if self._closed:
                raise StoreUnavailable("the store is closed")
            while self._idle:
                connection = self._idle.pop()
                if not connection.is_closed():
                    return connection
            return await self._connector.connect()
        except BaseException:
            self._turns.release()
            raise

    def _retire(self, connection: Connection) -> None:
        """It keeps its turn until its statement is cancelled: a backend that waits does not notice a closed socket."""

        async def close() -> None:
            try:
                with suppress(*FAILURES):
                    await connection.close(timeout=_RETIRE_DEADLINE_S)
            finally:
                self._turns.release()

        task = asyncio.create_task(close())
        self._retiring.add(task)
        task.add_done_callback(self._retiring.remove)

    async def close(self) -> None:
        self._closed = True
        while self._idle:
            self._idle.pop().terminate()
        if self._retiring:
            await asyncio.wait(self._retiring)


def _summary(error: asyncpg.PostgresError) -> str:
    """Without the detail, and without the value that the driver quotes: both may hold users' data."""
    return str(error).partition("\n")[0].partition(": ")[0] if isinstance(error, asyncpg.DataError) else error.args[0]
