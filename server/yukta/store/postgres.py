"""The store on PostgreSQL."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import partial
from typing import Any

import asyncpg
import orjson

from yukta.store.connections import Connections
from yukta.store.connector import Connector
from yukta.store.interface import (
    Batch,
    DocumentRow,
    Fenced,
    JournalRow,
    LeaseRow,
    RecordRejected,
    RunRow,
    SharedStore,
    StoreUnavailable,
)
from yukta.store.migrations import load_migrations, pending_migrations
from yukta.store.reads import DEADLINE_S, MIGRATION_DEADLINE_S, Rows, SqlStore
from yukta.store.sent import Row, SentBatch
from yukta.store.statements import BOOTSTRAP, SHARED, load_statements

_SQL = load_statements("postgres.sql")
_COMMIT = _SQL["commit"].replace("{await_replica}", _SQL["await_replica"].removesuffix(";"))
_READERS = 4

_Commit = Callable[..., Awaitable[Any]]


class PostgresStore(SqlStore, SharedStore):
    own_statements = _SQL

    def __init__(self, url: str) -> None:
        super().__init__(load_migrations("postgres"))
        connector = Connector(url)
        # Apart, so that a flood of reads delays neither a commit nor the lease.
        self._writer = Connections(connector, 1)
        self._election = Connections(connector, 2)
        self._readers = Connections(connector, _READERS)
        self._prepared: tuple[asyncpg.Connection, _Commit] | None = None
        self._unconfirmed: SentBatch | None = None

    async def take_epoch(self) -> int:
        async with self._writer.borrow(DEADLINE_S) as connection:
            await _bootstrap(connection)
            epoch, version, oldest_reader = (await connection.fetch(SHARED["read_epoch"]))[0]
            pending = pending_migrations(self.migrations, version, oldest_reader)
            migrating = pending or await connection.fetch(SHARED["unmarked_after"], epoch + 1)
        # No transaction block: a failure drops the connection, where a rollback would wait for a silent server.
        async with self._writer.borrow(MIGRATION_DEADLINE_S if migrating else DEADLINE_S) as connection:
            await connection.execute(f"BEGIN; {_SQL['bound_transaction']}")
            epoch, version, oldest_reader = (await connection.fetch(SHARED["raise_epoch"]))[0]
            for migration in pending_migrations(self.migrations, version, oldest_reader):
                await connection.execute(_SQL["unbound_locks"])
                await connection.execute(migration.script)
                await connection.execute(SHARED["record_migration"], migration.version, migration.oldest_reader)
            for (after_id,) in await connection.fetch(SHARED["unmarked_after"], epoch):
                await connection.execute(_SQL["mark_keys"], after_id)
            await connection.execute(SHARED["record_marked"], epoch)
            await connection.execute("COMMIT")
        self._unconfirmed = None  # A replica that has this commit has every earlier one.
        return int(epoch)

    async def commit(self, epoch: int, number: int, batch: Batch) -> None:
        arguments = _encode(batch)
        sent = SentBatch(epoch, number, batch)
        try:
            async with self._writer.borrow(DEADLINE_S) as connection:
                if self._prepared is None or self._prepared[0] is not connection:
                    self._prepared = connection, await _prepare_commit(connection)
                self._unconfirmed = sent
                in_epoch = await self._prepared[1](epoch, number, batch.oldest_reader, *arguments)
        except RecordRejected:
            self._unconfirmed = None
            raise
        sent.confirmed, self._unconfirmed = in_epoch, None
        if not in_epoch:
            raise Fenced(f"epoch {epoch} is over")

    async def _runs(self, sql: str, *arguments: object) -> list[RunRow]:
        rows = await super()._runs(sql, *arguments)
        await self._confirm(rows)
        return rows

    async def parked_workflows(self) -> Sequence[tuple[str, str, int, int]]:
        return [tuple(row) for row in await self._fetch(_SQL["parked_workflows"])]

    async def journal(self, run_id: str, kinds: int, after_sequence: int, max_bytes: int) -> Sequence[JournalRow]:
        rows = await super().journal(run_id, kinds, after_sequence, max_bytes)
        await self._confirm(rows)
        return rows

    async def document(self, kind: str, key: str) -> bytes | None:
        body = await super().document(kind, key)
        await self._confirm([DocumentRow(kind, key, body)])
        return body

    async def documents(self, kind: str, limit: int, before_key: str | None = None) -> Sequence[tuple[str, bytes]]:
        rows = await super().documents(kind, limit, before_key)
        await self._confirm(DocumentRow(kind, *row) for row in rows)
        return rows

    async def _confirm(self, rows: Iterable[Row]) -> None:
        """Returns once no promotion can take back these rows.

        A commit shows before the replica has it if its wait was cancelled, or if the primary restarted meanwhile.
        """
        sent = self._unconfirmed
        if sent is None or not sent.wrote_any(rows):
            return
        # Usually the commit's answer is on its way, and it has come by the time that the writer is free.
        async with self._writer.borrow(DEADLINE_S) as connection:
            if sent.confirmed:
                return
            epoch, number = (await connection.fetch(_SQL["await_replica"]))[0]
        sent.confirmed = epoch == sent.epoch and number >= sent.number
        if self._unconfirmed is sent and (epoch, number) >= (sent.epoch, sent.number):
            self._unconfirmed = None
        if not sent.confirmed:
            raise StoreUnavailable("PostgreSQL may have lost what was just read")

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
            await connections.close()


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
        return (await connection.prepare(_COMMIT, name="yukta_commit")).fetchval
    return partial(connection.fetchval, _COMMIT)


def _encode(batch: Batch) -> tuple[object, ...]:
    """As the statement `commit` takes it. A row that has no payload or body ends early."""
    blob = bytearray()
    runs: list[object] = []
    journal: list[object] = []
    documents: list[object] = []
    for run, payload in batch.runs:
        start, size = len(blob) + 1, len(run.detail)
        blob += run.detail
        if payload is None:
            runs.append((*run[:-1], start, size))
        else:
            runs.append((*run[:-1], start, size, start + size, len(payload)))
            blob += payload
    for row in batch.journal:
        journal.append((*row[:-1], len(blob) + 1, len(row.entries)))
        blob += row.entries
    for kind, key, body in batch.documents:
        documents.append((kind, key) if body is None else (kind, key, len(blob) + 1, len(body)))
        blob += body or b""
    parts = runs, journal, documents, batch.deleted_runs, batch.deleted_journal, batch.marks
    try:
        return *[orjson.dumps(part, default=tuple).decode() if part else None for part in parts], blob
    except orjson.JSONEncodeError as error:
        raise RecordRejected(f"a value cannot be sent to PostgreSQL: {error}") from None
