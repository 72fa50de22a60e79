"""A primary whose synchronous replica goes away, comes back or is promoted."""

import asyncio
from contextlib import AsyncExitStack, suppress

import asyncpg
import pytest

from tests.support.pgbouncer import pooler
from tests.support.postgres import Postgres
from tests.support.relay import relay_to
from tests.support.rows import new_runs, run_row
from tests.support.server import chain, eventually
from tests.support.term import Leader
from yukta.contracts.errors import Refused
from yukta.runtime.starts import StartRequest
from yukta.store import postgres as postgres_module
from yukta.store import writer
from yukta.store.interface import Batch, DocumentRow, JournalRow, LeaseRow, RunFilter, StoreUnavailable
from yukta.store.retry import retry_until_available

CONNECTIONS_PER_SERVER = 7
LOST_CANCELS = 2  # PostgreSQL ignores one that overtakes its statement.
WAITING = "FROM pg_stat_activity WHERE wait_event = 'SyncRep'"


@pytest.fixture
def pair():
    # With warnings off, as an administrator may have them.
    waiting = {"synchronous_standby_names": "replica", "client_min_messages": "error"}
    following = {"synchronous_standby_names": "", "wal_retrieve_retry_interval": "20ms"}
    with Postgres(settings=waiting) as primary, Postgres(replica_of=primary, settings=following) as replica:
        yield primary, replica


@pytest.fixture
def short_deadline(monkeypatch):
    """Call it once the set-up is done."""
    return lambda: monkeypatch.setattr(postgres_module, "DEADLINE_S", 0.2)


def both_hosts(primary, replica):
    return primary.url().replace(f":{primary.port}", f":{primary.port},127.0.0.1:{replica.port}")


async def interrupt(primary, function):
    """End the wait of the commit that waits for the replica."""
    statement = f"SELECT {function}(pid) {WAITING}"
    await eventually(lambda: asyncio.to_thread(primary.sql, statement))


async def refused(*calls):
    outcomes = await asyncio.gather(*calls, return_exceptions=True)
    assert [type(outcome) for outcome in outcomes] == [StoreUnavailable] * len(calls)


@pytest.mark.parametrize("end", ["pg_cancel_backend", pytest.param("pg_terminate_backend", marks=pytest.mark.long)])
async def test_what_a_promotion_takes_back_was_neither_acknowledged_nor_shown(pair, opened, short_deadline, end):
    primary, replica = pair
    store = await opened(both_hosts(primary, replica))
    await store.commit(await store.take_epoch(), 1, new_runs(run_row(1), run_row(2, "RUNNING")))
    replica.stop()
    batch = new_runs(run_row(2), run_row(3, idempotency_key="key"))
    batch.journal.append(JournalRow("r000002", 1, 2, 0, b"[]"))
    batch.documents.append(DocumentRow("audit", "1", b"{}"))

    committing = asyncio.create_task(store.commit(1, 2, batch))
    await eventually(lambda: asyncio.to_thread(primary.sql, f"SELECT pid {WAITING}"))
    assert await store.run("r000002") == run_row(2, "RUNNING")
    await interrupt(primary, end)
    await refused(committing)
    await eventually(lambda: asyncio.to_thread(primary.sql, "SELECT id FROM yukta_runs WHERE id = 'r000003'"))

    short_deadline()
    await refused(store.commit(1, 2, batch))
    await refused(
        store.run("r000002"),
        store.runs(RunFilter(), 10),
        store.run_with_key("shop", "greet", "key", 0),
        store.journal("r000002", 2, 0, 100),
        store.document("audit", "1"),
        store.documents("audit", 1),
    )
    assert await retry_until_available(lambda: store.run("r000001")) == run_row(1)

    primary.stop("immediate")
    replica.start()
    replica.promote()
    assert replica.sql("SELECT id, status FROM yukta_runs ORDER BY id") == "r000001|SUCCESS\nr000002|RUNNING"
    await retry_until_available(lambda: store.commit(1, 2, batch))
    assert await retry_until_available(lambda: store.runs(RunFilter(), 2)) == [row for row, _ in reversed(batch.runs)]


async def test_a_repeat_after_the_primary_restarted_waits_for_the_replica(pair, opened, short_deadline, monkeypatch):
    primary, replica = pair
    store = await opened(primary.url())
    await store.take_epoch()
    replica.stop()
    batch = new_runs(run_row(1))
    committing = asyncio.create_task(store.commit(1, 1, batch))
    await eventually(lambda: asyncio.to_thread(primary.sql, f"SELECT pid {WAITING}"))
    primary.restart()
    await refused(committing)
    assert primary.sql("SELECT id FROM yukta_runs") == "r000001"
    short_deadline()
    await refused(store.commit(1, 1, batch))
    monkeypatch.undo()

    replica.start()
    assert await store.run("r000001") == run_row(1)
    await store.commit(1, 1, batch)
    replica.promote()
    assert replica.sql("SELECT id FROM yukta_runs") == "r000001"


async def test_an_epoch_whose_wait_was_cancelled_is_not_taken(pair, opened):
    primary, replica = pair
    store = await opened(both_hosts(primary, replica))
    assert await store.take_epoch() == 1
    replica.stop()
    taking = asyncio.create_task(store.take_epoch())
    await interrupt(primary, "pg_cancel_backend")
    await refused(taking)

    primary.stop("immediate")
    replica.start()
    replica.promote()
    assert await retry_until_available(store.take_epoch) == 2


async def test_a_start_and_its_replay_are_accepted_only_once_they_survive(pair, opened, monkeypatch):
    primary, replica = pair
    leader = Leader(await opened(both_hosts(primary, replica)))
    await leader.apply(chain())
    request = StartRequest("shop", "work", b"{}", idempotency_key="key")
    await leader.committed()
    replica.stop()
    try:
        monkeypatch.setattr(writer, "STALL_S", 1)
        starting = asyncio.create_task(leader.term.starts.start(request))
        await interrupt(primary, "pg_cancel_backend")
        with pytest.raises(Refused, match="cannot commit"):
            await starting
        with pytest.raises(Refused, match="cannot commit"):
            await leader.term.starts.start(request)

        primary.stop("immediate")
        replica.start()
        replica.promote()
        await leader.committed()
        accepted = await leader.term.starts.start(request)
        assert (await leader.finished(accepted.run_id))["status"] == "SUCCESS"
        assert replica.sql("SELECT id, status FROM yukta_runs") == f"{accepted.run_id}|SUCCESS"
    finally:
        await leader.crash()


@pytest.mark.parametrize("path", ["direct", "pgbouncer", pytest.param("lost cancels", marks=pytest.mark.long)])
async def test_backends_do_not_pile_up(pair, opened, tmp_path, path):
    primary, replica = pair
    async with AsyncExitStack() as stack:
        url, rounds, most = primary.url(), 8, 2 * CONNECTIONS_PER_SERVER + LOST_CANCELS
        if path == "pgbouncer":
            url = stack.enter_context(pooler(url, tmp_path, size=90))
        elif path == "lost cancels":
            relay = await stack.enter_async_context(relay_to(url))
            relay.loses_cancels = True
            # Each of four connections for the lease is replaced once a second, and its backend gives up within four.
            url, rounds, most = f"{relay.url}?sslmode=disable", 100, 4 * 4 + 2
        leader, standby = await opened(url), await opened(url)
        await leader.commit(await leader.take_epoch(), 1, Batch())
        witness = await asyncpg.connect(primary.url(), server_settings={"application_name": "witness"})
        stack.push_async_callback(witness.close)
        replica.stop()
        calls = [
            lambda: leader.heartbeat(1),
            lambda: leader.swap_lease(LeaseRow(0, "leader", "", 1)),
            lambda: standby.offer_standby("standby", 1),
            lambda: standby.withdraw_standby("standby"),
        ]
        if path != "lost cancels":
            calls.append(lambda: leader.commit(1, 2, Batch()))
            # Readers wait too, as they do behind maintenance that is itself waiting for the replica.
            locker = await asyncpg.connect(primary.url(), server_settings={"application_name": "witness"})
            stack.callback(locker.terminate)
            await locker.execute("BEGIN; LOCK TABLE yukta_documents")
            calls += [lambda store=store: store.documents("audit", 1) for store in (leader, standby) * 5]

        async def give_up_on(call):
            with suppress(StoreUnavailable, TimeoutError):
                await asyncio.wait_for(call(), 0.15)

        counts = []
        for _ in range(rounds):
            attempts = asyncio.gather(*map(give_up_on, calls))
            while not attempts.done():
                count = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'yukta'"
                counts.append(await witness.fetchval(count))
                await asyncio.wait([attempts], timeout=0.05)
            await attempts
        assert 3 <= max(counts) <= most

        replica.start()
        await retry_until_available(lambda: leader.commit(1, 2, Batch()))
        assert (await retry_until_available(lambda: leader.heartbeat(1)))[0] == 1
