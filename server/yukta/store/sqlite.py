"""The store on SQLite, for one server. All work happens in threads, each with a connection of its own."""

import asyncio
import re
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import TypeVar

from yukta.store.interface import Batch, Fenced, LocalStore, RecordRejected, StoreError, StoreUnavailable
from yukta.store.migrations import load_migrations, pending_migrations
from yukta.store.reads import DEADLINE_S, MIGRATION_DEADLINE_S, Rows, SqlStore
from yukta.store.statements import BOOTSTRAP, SHARED, load_statements

FILE_NAME = "yukta.db"

_SQL = load_statements("sqlite.sql")
_OLDEST_VERSION = (3, 35)  # The first with RETURNING.
_READERS = 2
_ROWS_PER_STATEMENT = 64
_UNSTORABLE = (sqlite3.IntegrityError, sqlite3.DataError, OverflowError, UnicodeEncodeError)
# Two connections that switch a new file to WAL at once fail instead of waiting for each other.
_OPENING = threading.Lock()

T = TypeVar("T")


def check_sqlite_version() -> None:
    if sqlite3.sqlite_version_info < _OLDEST_VERSION:
        found, needed = (".".join(map(str, version)) for version in (sqlite3.sqlite_version_info, _OLDEST_VERSION))
        raise StoreError(
            f"this Python has SQLite {found}, and Yukta needs {needed} or newer: "
            "use a Python with a newer SQLite, or PostgreSQL with --database-url"
        )


class _Threads:
    def __init__(self, path: Path, count: int) -> None:
        self._path = path
        self._executor = ThreadPoolExecutor(count, thread_name_prefix="sqlite")
        self._connections: dict[int, sqlite3.Connection] = {}
        self._closed = False

    async def call(self, work: Callable[[sqlite3.Connection], T], deadline_s: float = DEADLINE_S) -> T:
        if self._closed:
            raise StoreUnavailable("the store is closed")
        try:
            async with asyncio.timeout(deadline_s):
                return await asyncio.wrap_future(self._executor.submit(lambda: work(self._connection())))
        except TimeoutError:
            raise StoreUnavailable(f"SQLite did not answer in time ({self._path})") from None
        except _UNSTORABLE as error:
            raise RecordRejected(f"SQLite refuses a value: {error}") from None
        except sqlite3.Error as error:
            raise StoreUnavailable(f"SQLite: {error} ({self._path})") from None

    def _connection(self) -> sqlite3.Connection:
        thread = threading.get_ident()
        if thread not in self._connections:
            connection = sqlite3.connect(
                self._path, isolation_level=None, check_same_thread=False, cached_statements=256
            )
            with _OPENING:
                connection.executescript(_SQL["configure"])
            self._connections[thread] = connection
        return self._connections[thread]

    def close(self) -> None:
        self._closed = True
        self._executor.shutdown()
        while self._connections:
            self._connections.popitem()[1].close()


class SqliteStore(SqlStore, LocalStore):
    own_statements = _SQL

    def __init__(self, folder: Path) -> None:
        super().__init__(load_migrations("sqlite"))
        self.folder = folder
        self._writer = _Threads(folder / FILE_NAME, 1)
        self._election = _Threads(folder / FILE_NAME, 1)
        self._readers = _Threads(folder / FILE_NAME, _READERS)

    async def take_epoch(self) -> int:
        return await self._writer.call(self._take_epoch, MIGRATION_DEADLINE_S)

    def _take_epoch(self, connection: sqlite3.Connection) -> int:
        with _transaction(connection):
            _run_script(connection, BOOTSTRAP)
            [(epoch, version, oldest_reader)] = connection.execute(SHARED["raise_epoch"])
            for migration in pending_migrations(self.migrations, version, oldest_reader):
                _run_script(connection, migration.script)
                connection.execute(_numbered(SHARED["record_migration"]), (migration.version, migration.oldest_reader))
            for after_id in connection.execute(_numbered(SHARED["unmarked_after"]), (epoch,)).fetchall():
                connection.execute(_numbered(_SQL["mark_keys"]), after_id)
            connection.execute(_numbered(SHARED["record_marked"]), (epoch,))
        return int(epoch)

    async def commit(self, epoch: int, number: int, batch: Batch) -> None:
        await self._writer.call(lambda connection: _commit(connection, epoch, number, batch))

    async def _fetch(self, sql: str, *arguments: object) -> Rows:
        return await self._readers.call(lambda connection: _read(connection, sql, arguments))

    async def _fetch_urgently(self, sql: str) -> Rows:
        return await self._election.call(lambda connection: _read(connection, sql, ()))

    async def close(self) -> None:
        for threads in (self._readers, self._election, self._writer):
            await asyncio.to_thread(threads.close)


def _read(connection: sqlite3.Connection, sql: str, arguments: Sequence[object]) -> Rows:
    try:
        return connection.execute(_numbered(sql), arguments).fetchall()
    except _UNSTORABLE:
        return []
    except sqlite3.OperationalError as error:
        if str(error).startswith("no such table"):
            return []
        raise


def _commit(connection: sqlite3.Connection, epoch: int, number: int, batch: Batch) -> None:
    with _transaction(connection):
        if not connection.execute(_numbered(_SQL["claim_batch"]), (epoch, number, batch.oldest_reader)).rowcount:
            if connection.execute(SHARED["read_epoch"]).fetchall()[0][0] != epoch:
                raise Fenced(f"epoch {epoch} is over")
            return
        deleted_runs = [(run_id,) for run_id in batch.deleted_runs]
        _write(connection, "upsert_runs", [(*row, payload) for row, payload in batch.runs])
        _write(connection, "add_marks", batch.marks)
        _write(connection, "append_journal", batch.journal)
        _write(connection, "upsert_documents", [row for row in batch.documents if row.body is not None])
        _write(connection, "delete_documents", [(row.kind, row.key) for row in batch.documents if row.body is None])
        _write(connection, "delete_runs", deleted_runs)
        _write(connection, "delete_journals", deleted_runs)
        _write(connection, "delete_journal_rows", batch.deleted_journal)


def _write(connection: sqlite3.Connection, name: str, rows: Sequence[tuple[object, ...]]) -> None:
    """Not `executemany`: it gives up the GIL for each row, and a busy event loop is slow to hand it back."""
    for start in range(0, len(rows), _ROWS_PER_STATEMENT):
        chunk = rows[start : start + _ROWS_PER_STATEMENT]
        places = ",".join([f"({','.join('?' * len(chunk[0]))})"] * len(chunk))
        connection.execute(_SQL[name].replace("{rows}", places), list(chain.from_iterable(chunk)))


@contextmanager
def _transaction(connection: sqlite3.Connection) -> Iterator[None]:
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        yield


def _run_script(connection: sqlite3.Connection, script: str) -> None:
    """Not `executescript`, which commits the open transaction first."""
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            connection.execute(statement)
            statement = ""
    connection.execute(statement)


@lru_cache(maxsize=64)
def _numbered(sql: str) -> str:
    """PostgreSQL's `$1` is SQLite's `?1`."""
    return re.sub(r"\$(?=\d)", "?", sql)
