"""A database that is away, full, read-only or misnamed."""

import asyncio
import sqlite3
import traceback

import asyncpg
import pytest

from tests.support.ports import free_port
from tests.support.postgres import Postgres
from tests.support.relay import relay_to
from tests.support.rows import new_runs, run_row
from yukta.store import postgres as postgres_module
from yukta.store.connect import open_store
from yukta.store.interface import Batch, JournalRow, RecordRejected, StoreError, StoreUnavailable
from yukta.store.sqlite import FILE_NAME


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:hunter2@127.0.0.1:{port}/db",
        "postgresql://me:hunter2@127.0.0.1:{port}/db?sslmode=hunter2",
        "postgresql://me:hunter2@127.0.0.1:{port}/db?a=b&hunter2",
        "postgresql://me:hunter2@127.0.0.1:99999/db",
        "postgresql://me:hunter2/x@127.0.0.1:{port}/db",
        "postgresql://me:a@hunter2@127.0.0.1:{port}/db",
        "postgresql://me:hunter2#@127.0.0.1:{port}/db",
        "mysql://me:hunter2@127.0.0.1:{port}/db",
    ],
)
async def test_an_unusable_url_never_shows_its_password(opened, url):
    with pytest.raises(StoreError) as raised:
        await (await opened(url.format(port=free_port()))).read_epoch()
    assert "hunter2" not in "".join(traceback.format_exception(raised.value))


async def test_a_missing_database_is_named(opened, postgres):
    with pytest.raises(StoreUnavailable, match='"absent" does not exist'):
        await (await opened(postgres.url("absent"))).read_epoch()


async def test_a_rejection_does_not_quote_users_data(opened, postgres_url):
    store = await opened(postgres_url)
    await store.take_epoch()
    for key in ("private\x00", "private\ud800"):
        with pytest.raises(RecordRejected) as raised:
            await store.commit(1, 1, new_runs(run_row(1, idempotency_key=key)))
        assert "private" not in str(raised.value)


async def test_a_commit_whose_answer_is_lost_is_settled_by_repeating_it(opened, postgres_url, monkeypatch):
    witness = await opened(postgres_url)
    batch = Batch(journal=[JournalRow("r", 1, 2, 0, b"x")])
    async with relay_to(postgres_url) as relay:
        store = await opened(relay.url)
        await store.commit(await store.take_epoch(), 1, Batch())
        relay.answers.clear()
        with monkeypatch.context() as patch, pytest.raises(StoreUnavailable, match="in time"):
            patch.setattr(postgres_module, "DEADLINE_S", 0.5)
            await store.commit(1, 2, batch)
        while not await witness.last_sequence("r"):
            await asyncio.sleep(0.01)
        relay.mend()
        await store.commit(1, 2, batch)
        assert await store.journal("r", 2, 0, 100) == batch.journal


async def test_a_frozen_leader_does_not_block_a_takeover(opened, postgres_url):
    successor = await opened(postgres_url)
    async with relay_to(postgres_url) as relay:
        store = await opened(relay.url)
        await store.commit(await store.take_epoch(), 1, Batch())
        relay.answers.clear()
        frozen = asyncio.create_task(store.commit(1, 2, new_runs(run_row(1))))
        while not await successor.newest_run_id():
            await asyncio.sleep(0.01)
        assert await successor.take_epoch() == 2
        relay.mend()
        await frozen


async def test_a_takeover_waits_for_a_batch_in_flight(opened, postgres_url):
    store, successor = await opened(postgres_url), await opened(postgres_url)
    await store.take_epoch()
    blocker = await asyncpg.connect(postgres_url)

    async def until_waiting(count):
        while await blocker.fetchval("SELECT count(*) FROM pg_locks WHERE NOT granted") < count:
            await asyncio.sleep(0.01)

    async with blocker.transaction():
        await blocker.execute("LOCK TABLE yukta_runs")
        committing = asyncio.create_task(store.commit(1, 1, new_runs(run_row(1))))
        await until_waiting(1)
        taking = asyncio.create_task(successor.take_epoch())
        await until_waiting(2)
    assert await taking == 2
    assert await successor.run("r000001") == run_row(1)
    await committing
    await blocker.close()


async def test_postgres_that_crashes_or_turns_read_only_is_unavailable_until_it_recovers(opened):
    with Postgres() as server:
        store = await opened(server.url())
        await store.commit(await store.take_epoch(), 1, new_runs(run_row(1)))
        assert await store.run("r000001")

        server.sql("ALTER SYSTEM SET default_transaction_read_only = on")
        server.stop("immediate")
        for call in (store.commit(1, 2, Batch()), store.run("r000001"), store.read_epoch(), store.take_epoch()):
            with pytest.raises(StoreUnavailable):
                await call
        server.start()
        with pytest.raises(StoreUnavailable, match="read-only"):
            await store.commit(1, 2, Batch())

        server.sql("ALTER SYSTEM RESET default_transaction_read_only")
        server.restart()
        await store.commit(1, 2, Batch())
        assert await store.run("r000001") == run_row(1)


@pytest.mark.parametrize(
    ("fault", "cure", "message"),
    [("max_page_count = 1", "max_page_count = 100000", "full"), ("query_only = on", "query_only = off", "readonly")],
)
async def test_sqlite_that_cannot_write_is_unavailable_until_it_can(opened, fault, cure, message):
    store = await opened(None)
    await store.take_epoch()
    batch = Batch(runs=[(run_row(1), b"x" * 100_000)])
    await store._writer.call(lambda connection: connection.execute(f"PRAGMA {fault}").fetchall())
    with pytest.raises(StoreUnavailable, match=message):
        await store.commit(1, 1, batch)
    await store._writer.call(lambda connection: connection.execute(f"PRAGMA {cure}").fetchall())
    await store.commit(1, 1, batch)
    assert await store.payload("r000001") == b"x" * 100_000


async def test_sqlite_syncs_every_commit(opened):
    store = await opened(None)
    modes = "SELECT * FROM pragma_journal_mode, pragma_synchronous"
    assert await store._writer.call(lambda connection: connection.execute(modes).fetchall()) == [("wal", 2)]


async def test_an_old_sqlite_is_refused_and_does_not_hinder_postgres(opened, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(StoreError, match=r"has SQLite 3\.34\.1, and Yukta needs 3\.35 or newer"):
        await opened(None)
    await opened("postgresql://me@127.0.0.1/db")
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 35, 0))
    assert await (await opened(None)).take_epoch() == 1


async def test_a_damaged_file_is_named(opened, tmp_path):
    (tmp_path / FILE_NAME).write_bytes(b"not a database" * 100)
    with pytest.raises(StoreUnavailable, match=FILE_NAME):
        await (await opened(None)).take_epoch()


async def test_a_data_directory_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(StoreError, match="file/data cannot be created"):
        await open_store(None, tmp_path / "file/data")
