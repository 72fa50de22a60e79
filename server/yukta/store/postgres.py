"""The store on PostgreSQL."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any

import asyncpg
import orjson

from yukta.store.connections import Connections
from yukta.store.interface import (
    Batch,
    Fenced,
    LeaseRow,
    RecordRejected,
    SharedStore,
    StoreUnavailable,
)
from yukta.store.migrations import load_migrations, pending_migrations
from yukta.store.reads import DEADLINE_S, MIGRATION_DEADLINE_S, Rows, SqlStore
from yukta.store.statements import BOOTSTRAP, SHARED, load_statements

_SQL = load_statements("postgres.sql")
_READERS = 4

_Commit = Callable[..., Awaitable[Any]]


class PostgresStore(SqlStore, SharedStore):
    def __init__(self, url: str) -> None:
        super().__init__(load_migrations("postgres"))
        # Apart, so that a flood of reads delays neither a commit nor the lease.
        self._writer = Connections(url, 1)
        self._election = Connections(url, 2)
        self._readers = Connections(url, _READERS)
        self._prepared: tuple[asyncpg.Connection, _Commit] | None = None

    async def take_epoch(self) -> int:
        async with self._writer.borrow(DEADLINE_S) as connection:
            await _bootstrap(connection)
            _, version, oldest_reader = (await connection.fetch(SHARED["read_epoch"]))[0]
        migrating = pending_migrations(self.migrations, version, oldest_reader)
        # No transaction block: a failure drops the connection, where a rollback would wait for a silent server.
        async with self._writer.borrow(MIGRATION_DEADLINE_S if migrating else DEADLINE_S) as connection:
            await connection.execute(f"BEGIN; {_SQL['bound_transaction']}")
            epoch, version, oldest_reader = (await connection.fetch(SHARED["raise_epoch"]))[0]
            for migration in pending_migrations(self.migrations, version, oldest_reader):
                await connection.execute(migration.script)
                await connection.execute(SHARED["record_migration"], migration.version, migration.oldest_reader)
            await connection.execute("COMMIT")
        return int(epoch)

    async def commit(self, epoch: int, number: int, batch: Batch) -> None:
        arguments = _encode(batch)
        async with self._writer.borrow(DEADLINE_S) as connection:
            if self._prepared is None or self._prepared[0] is not connection:
                self._prepared = connection, await _prepare_commit(connection)
            in_epoch = await self._prepared[1](epoch, number, *arguments)
        if not in_epoch:
            raise Fenced(f"epoch {epoch} is over")

    async def read_lease(self) -> LeaseRow:
        rows = await self._fetch_urgently(_SQL["read_lease"])
        return LeaseRow._make(rows[0]) if rows else LeaseRow(0, "", "", 0)

    async def swap_lease(self, lease: LeaseRow) -> int | None:
        row = await self._update_lease("swap_lease", *lease)
        return int(row[0]) if row else None

    async def offer_standby(self, identity: str, valid_s: float) -> int:
        return int((await self._update_lease("offer_standby", identity, valid_s))[0])

    async def heartbeat(self, epoch: int) -> tuple[int, bool]:
        current, watched = await self._update_lease("heartbeat", epoch)
        return current, watched

    async def withdraw_standby(self, identity: str) -> None:
        await self._update_lease("withdraw_standby", identity)

    async def standing_by(self) -> str | None:
        rows = await self._fetch_urgently(_SQL["standing_by"])
        return rows[0][0] if rows else None

    async def _update_lease(self, name: str, *arguments: object) -> Any:
        async with self._election.borrow(DEADLINE_S) as connection:
            try:
                return await connection.fetchrow(_SQL[name], *arguments)
            except asyncpg.UndefinedTableError:
                await _bootstrap(connection)
                return await connection.fetchrow(_SQL[name], *arguments)

    async def _fetch(self, sql: str, *arguments: object) -> Rows:
        return await _read(self._readers, sql, arguments)

    async def _fetch_urgently(self, sql: str) -> Rows:
        return await _read(self._election, sql, ())

    async def close(self) -> None:
        for connections in (self._writer, self._election, self._readers):
            connections.close()


async def _read(connections: Connections, sql: str, arguments: Sequence[object]) -> Rows:
    try:
        async with connections.borrow(DEADLINE_S) as connection:
            try:
                return await connection.fetch(sql, *arguments)
            except (asyncpg.UndefinedTableError, asyncpg.DataError):
                return []
    except RecordRejected as error:
        raise StoreUnavailable(str(error)) from None


async def _bootstrap(connection: asyncpg.Connection) -> None:
    if not await connection.fetchval(_SQL["has_bootstrap"]):
        await connection.execute(f"{_SQL['lock_bootstrap']}\n{BOOTSTRAP}")


async def _prepare_commit(connection: asyncpg.Connection) -> _Commit:
    """A named statement saves a round trip on every commit, but does not survive a pooler."""
    if connection.get_server_pid() == await connection.fetchval(_SQL["backend_pid"]):
        return (await connection.prepare(_SQL["commit"], name="yukta_commit")).fetchval
    return partial(connection.fetchval, _SQL["commit"])


def _encode(batch: Batch) -> tuple[object, ...]:
    """As `yukta_commit` takes it."""
    blob = bytearray()

    def place(data: bytes | None) -> tuple[int | None, int | None]:
        if data is None:
            return None, None
        start = len(blob) + 1
        blob.extend(data)
        return start, len(data)

    parts: tuple[Sequence[object], ...] = (
        [row[:-1] + place(row.detail) + place(payload) for row, payload in batch.runs],
        [row[:-1] + place(row.entries) for row in batch.journal],
        [row[:-1] + place(row.body) for row in batch.documents],
        batch.deleted_runs,
        batch.deleted_journal,
    )
    try:
        return *(orjson.dumps(part).decode() if part else None for part in parts), blob
    except orjson.JSONEncodeError as error:
        raise RecordRejected(f"a value cannot be sent to PostgreSQL: {error}") from None
