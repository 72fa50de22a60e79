"""The reads, which are the same on both databases."""

from abc import abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import Any, ClassVar

from yukta.store.interface import (
    ROW_BYTES,
    WEIGHED_ROWS,
    ExpiredRow,
    ExpiredRun,
    Found,
    JournalRow,
    Lane,
    Retention,
    RunFilter,
    RunRow,
    RunSize,
    Store,
)
from yukta.store.listing import Arguments, Query, listing_query
from yukta.store.migrations import Migration, pending_migrations
from yukta.store.searching import Search, has_lookup
from yukta.store.statements import SHARED

DEADLINE_S = 10.0
MIGRATION_DEADLINE_S = 600.0

Rows = Sequence[Any]


class SqlStore(Store):
    own_statements: ClassVar[Mapping[str, str]]
    """Those whose SQL differs between the databases."""

    def __init__(self, migrations: Sequence[Migration]) -> None:
        self.migrations = migrations

    @abstractmethod
    async def _fetch(self, sql: str, *arguments: object) -> Rows:
        """No rows if there is no schema yet, or if an argument is a value that the database cannot hold."""

    @abstractmethod
    async def _fetch_urgently(self, sql: str) -> Rows:
        """As `_fetch`, but never behind users' reads: leadership depends on the answer."""

    async def _value(self, name: str, *arguments: object) -> Any:
        rows = await self._fetch(SHARED[name], *arguments)
        return rows[0][0] if rows else None

    async def _runs(self, sql: str, *arguments: object) -> list[RunRow]:
        return [RunRow._make(row) for row in await self._fetch(sql, *arguments)]

    async def read_epoch(self) -> int:
        rows = await self._fetch_urgently(SHARED["read_epoch"])
        return int(rows[0][0]) if rows else 0

    async def check_schema(self) -> None:
        for _, version, oldest_reader in await self._fetch_urgently(SHARED["read_epoch"]):
            pending_migrations(self.migrations, version, oldest_reader)

    async def run(self, run_id: str) -> RunRow | None:
        return next(iter(await self._runs(SHARED["run"], run_id)), None)

    async def payload(self, run_id: str) -> bytes | None:
        payload: bytes | None = await self._value("payload", run_id)
        return payload

    async def run_with_key(self, session_id: str, workflow_id: str, key: str, since_ms: int) -> RunRow | None:
        return next(iter(await self._runs(SHARED["run_with_key"], session_id, workflow_id, key, since_ms)), None)

    async def search(self, where: RunFilter, limit: int) -> Found:
        query, reach = await self._search_step(where, limit) if has_lookup(where) else (listing_query(where, limit), "")
        rows = await self._runs(query[0], *query[1]) if query else []
        return Found(rows, rows[-1].id if rows and len(rows) == limit else reach or None)

    async def _search_step(self, where: RunFilter, limit: int) -> tuple[Query | None, str]:
        """And the oldest id that it covers, which is empty if it covers all."""
        search = Search(where)
        if not search.is_empty:
            sql, arguments = search.reaches()
            for reaches in await self._fetch(sql, *arguments):
                reach, index = min((reach or "", index) for index, reach in enumerate(reaches))
                return search.matches(index, reach, limit), reach
        return None, ""

    async def restarted(self, run_ids: Sequence[str]) -> Collection[str]:
        arguments = Arguments()
        sql = SHARED["restarted"].replace("{ids}", ", ".join(map(arguments.bind, run_ids)))
        return {row[0] for row in await self._fetch(sql, *arguments)} if run_ids else ()

    async def idempotency_keys(self, after: str, limit: int) -> list[str]:
        return [row[0] for row in await self._fetch(SHARED["idempotency_keys"], after, limit)]

    async def running_runs(self, after_id: str, limit: int) -> Sequence[RunRow]:
        return await self._runs(SHARED["running_runs"], after_id, limit)

    async def queued_lanes(self) -> Sequence[tuple[Lane, int, str]]:
        return [(tuple(row[:3]), row[3], row[4]) for row in await self._fetch(self.own_statements["queued_lanes"])]

    async def queued_runs(self, lane: Lane, after_id: str, limit: int) -> Sequence[RunRow]:
        return await self._runs(self.own_statements["queued_runs"], *lane, after_id, limit)

    async def parked_workflows(self) -> Sequence[tuple[str, str, int, int]]:
        return [tuple(row) for row in await self._fetch(SHARED["parked_workflows"])]

    async def parked_keys(self, after_id: str, limit: int) -> Sequence[tuple[str, str, str, str]]:
        return [tuple(row) for row in await self._fetch(SHARED["parked_keys"], after_id, limit)]

    async def due_runs(
        self, session_id: str, workflow_id: str, after: tuple[int, str], now_ms: int, limit: int
    ) -> Sequence[RunRow]:
        return await self._runs(SHARED["due_runs"], session_id, workflow_id, *after, now_ms, limit)

    async def newest_run_id(self) -> str | None:
        run_id: str | None = await self._value("newest_run_id")
        return run_id

    async def starts_after(self, after_id: str, limit: int) -> Sequence[tuple[str, str, str, int]]:
        return [tuple(row) for row in await self._fetch(SHARED["starts_after"], after_id, limit)]

    async def expired_runs(self, session_id: str, retention: Retention, limit: int) -> Sequence[ExpiredRun]:
        rows = await self._fetch(
            SHARED["expired_runs"],
            session_id,
            retention.beyond_newest,
            retention.ended_before_ms,
            min(retention.submitted_before_ms, retention.ended_before_ms),  # A run ends after it is submitted.
            retention.keyed_ended_before_ms,
            retention.aborted_before_ms,
            limit,
            WEIGHED_ROWS,
            retention.rerun_frees_aborted,
        )
        return [ExpiredRun._make(row) for row in rows]

    async def run_sizes(self, session_id: str, after_id: str, limit: int, through_sequence: int) -> Sequence[RunSize]:
        rows = await self._fetch(SHARED["run_sizes"], session_id, after_id, limit, through_sequence, ROW_BYTES)
        return [RunSize._make(row) for row in rows]

    async def journal_bytes(self, run_id: str, after_sequence: int, through_sequence: int) -> int:
        return await self._value("journal_bytes", run_id, after_sequence, through_sequence, ROW_BYTES) or 0

    async def oldest_definition_in_use(self, session_id: str) -> int | None:
        version: int | None = await self._value("oldest_definition_in_use", session_id)
        return version

    async def journal(self, run_id: str, kinds: int, after_sequence: int, max_bytes: int) -> Sequence[JournalRow]:
        rows = await self._fetch(SHARED["journal"], run_id, kinds, after_sequence, max(max_bytes, 1))
        return [JournalRow._make(row) for row in rows]

    async def last_sequence(self, run_id: str) -> int:
        return await self._value("last_sequence", run_id) or 0

    async def expired_logs(self, written_before_ms: int, limit: int) -> Sequence[ExpiredRow]:
        rows = await self._fetch(SHARED["expired_logs"], written_before_ms, limit)
        return [ExpiredRow._make(row) for row in rows]

    async def leftover_rows(self, run_id: str, limit: int) -> Sequence[ExpiredRow]:
        return [ExpiredRow._make(row) for row in await self._fetch(SHARED["leftover_rows"], run_id, limit)]

    async def document(self, kind: str, key: str) -> bytes | None:
        body: bytes | None = await self._value("document", kind, key)
        return body

    async def documents(self, kind: str, limit: int, before_key: str | None = None) -> Sequence[tuple[str, bytes]]:
        if before_key is None:
            rows = await self._fetch(SHARED["documents"], kind, limit)
        else:
            rows = await self._fetch(SHARED["documents_before"], kind, limit, before_key)
        return [tuple(row) for row in rows]

    async def document_keys(self, kind: str, from_key: str, before_key: str, limit: int) -> Sequence[str]:
        return [row[0] for row in await self._fetch(SHARED["document_keys"], kind, from_key, before_key, limit)]
