import asyncio

import pytest

from tests.support.candidates import until
from tests.support.ports import free_port
from tests.support.postgres import Postgres
from tests.support.relay import relay_to
from yukta.election.lease import CannotElect
from yukta.store.connect import open_store
from yukta.store.interface import Fenced, LeaseRow, SchemaTooNew, StoreUnavailable
from yukta.store.migrations import Migration


async def start_pair(candidates, leader_url, standby_url, **ha):
    leader = await candidates.start(leader_url, **ha)
    await until(lambda: leader.term)
    standby = await candidates.start(standby_url, **ha)
    await until(lambda: standby.ready)
    return leader, standby


async def test_a_lone_server_is_ready_only_once_it_serves(candidates):
    server = await candidates.start(None)
    server.recovered.clear()
    await until(lambda: server.terms)
    assert (server.term, server.ready, server.gauge) == (None, False, 0)
    server.recovered.set()
    term = await until(lambda: server.term)
    assert (server.ready, server.gauge, term.epoch, term.took_over) == (True, 1, 1, False)
    await server.stopped()
    assert (term.wound_down, term.ended) == ((30, False), True)
    assert (server.term, server.ready, server.gauge) == (None, False, 0)


async def test_a_second_server_on_one_folder_is_refused(candidates):
    first = await candidates.start(None)
    await until(lambda: first.term)
    second = await candidates.start(None)
    with pytest.raises(CannotElect, match=r"data is in use by another server \(process \d+"):
        await second.task
    assert await first.store.read_epoch() == 1
    await first.stopped()
    third = await candidates.start(None)
    assert (await until(lambda: third.term)).epoch == 2


async def test_kubernetes_mode_outside_a_pod_names_what_is_missing(candidates, monkeypatch):
    monkeypatch.delenv("POD_NAME", raising=False)
    with pytest.raises(CannotElect, match="POD_NAME"):
        await (await candidates.start(None, mode="kubernetes")).task


async def test_a_stop_during_recovery_releases_the_lease(candidates, postgres_url):
    server = await candidates.start(postgres_url)
    server.recovered.clear()
    [term] = await until(lambda: server.terms)
    await server.stopped()
    assert (term.ended, term.wound_down) == (True, None)
    assert (await server.store.read_lease()).holder == ""


async def test_a_clean_stop_hands_over_without_waiting_for_expiry(candidates, postgres_url):
    url = f"http://127.0.0.1:{free_port()}"
    leader = await candidates.start(postgres_url, lease="1h", advertise_url=url)
    old = await until(lambda: leader.term)
    standby = await candidates.start(postgres_url)
    await until(lambda: standby._election and standby._election.elector.rival)
    assert standby._election.elector.rival.advertise_url == url

    leader.wound_down.clear()
    leader.stop()
    assert await until(lambda: old.wound_down) == (0.3, True)
    assert (leader.term, standby.term) == (old, None)
    leader.wound_down.set()
    new = await until(lambda: standby.term)
    assert (old.ended, new.epoch, new.took_over) == (True, 2, True)


async def test_a_standby_that_has_stopped_is_no_successor(candidates, postgres_url):
    leader, standby = await start_pair(candidates, postgres_url, postgres_url, lease="6s")
    await standby.stopped()
    await leader.stopped()
    assert (leader.terms[0].wound_down, standby.terms) == ((30, False), [])


async def test_a_restart_after_a_crash_is_no_takeover(candidates, postgres_url, tmp_path):
    store = await open_store(postgres_url, tmp_path)
    assert await store.swap_lease(LeaseRow(0, "dead_1", "", 1000)) == 1
    assert await store.swap_lease(LeaseRow(0, "late_1", "", 1000)) is None
    await store.close()
    server = await candidates.start(postgres_url)
    await until(lambda: server.ready)
    assert server.term.took_over is False


async def test_of_servers_that_start_together_one_leads(candidates, postgres_url):
    servers = [await candidates.start(postgres_url, lease="6s") for _ in range(4)]
    await until(lambda: all(server.ready for server in servers))
    assert sorted(len(server.terms) for server in servers) == [0, 0, 0, 1]


async def test_a_leader_that_is_cut_off_is_replaced_and_returns_as_a_standby(candidates, postgres_url):
    async with relay_to(postgres_url) as relay:
        leader, standby = await start_pair(candidates, relay.url, postgres_url)
        old = leader.term
        relay.cut()
        assert (await until(lambda: standby.term)).epoch == 2
        assert leader.term is old, "silence alone ends no term"
        relay.mend()
        await until(lambda: old.ended and leader.ready and leader.term is None)
        assert leader.gauge == 0
        await leader.stopped()


async def test_a_stalled_leader_lets_the_lease_go(candidates, postgres_url):
    leader, standby = await start_pair(candidates, postgres_url, postgres_url)
    leader.term.stalled = True
    await until(lambda: standby.term and leader.terms[0].ended)


async def test_the_end_of_a_database_outage_deposes_nobody(candidates):
    with Postgres() as postgres:
        leader, standby = await start_pair(candidates, postgres.url(), postgres.url(), lease="3s")
        await asyncio.to_thread(postgres.stop, "immediate")
        await until(lambda: not standby.ready)
        await asyncio.sleep(3.5)  # The outage outlasts the lease.
        await asyncio.to_thread(postgres.start)
        await until(lambda: standby.ready)
        version = int(standby._election.elector.record.version)
        await until(lambda: int(standby._election.elector.record.version) > version + 1)
        assert (leader.term.epoch, standby.terms) == (1, [])
        await standby.stopped()
        await leader.stopped()


async def test_a_server_waits_for_a_database_that_it_can_write(candidates):
    with Postgres(settings={"default_transaction_read_only": "on"}) as postgres:
        postgres.stop()
        server = await candidates.start(postgres.url())
        await until(lambda: server._store_failures._cause)
        await asyncio.to_thread(postgres.start)
        await until(lambda: "read-only" in server._store_failures._cause)
        assert not server.ready
        postgres.sql("ALTER SYSTEM SET default_transaction_read_only = off")
        postgres.sql("SELECT pg_reload_conf()")
        await until(lambda: server.term)
        await server.stopped()


async def test_an_idle_leader_notices_a_raised_epoch(candidates, postgres_url):
    server = await candidates.start(postgres_url)
    old = await until(lambda: server.term)
    await server.store.take_epoch()
    await until(lambda: old.ended and server.term)
    assert server.term.epoch == 3


@pytest.mark.parametrize("error", [Fenced("over"), ExceptionGroup("term", [StoreUnavailable("away")])])
async def test_a_term_that_the_store_ends_is_followed_by_another(candidates, error):
    server = await candidates.start(None)
    old = await until(lambda: server.term)
    old.failure.set_exception(error)
    await until(lambda: old.ended and server.term not in (None, old))
    assert (server.term.epoch, server.term.took_over) == (2, True)


async def test_a_bug_in_the_term_ends_the_server_and_frees_the_lease(candidates, postgres_url):
    server = await candidates.start(postgres_url)
    (await until(lambda: server.term)).failure.set_exception(ZeroDivisionError())
    with pytest.raises(ZeroDivisionError):
        await server.task
    assert (await server.store.read_lease()).holder == ""


async def test_a_release_that_is_too_old_never_takes_the_lease(candidates, postgres_url, tmp_path):
    later = await open_store(postgres_url, tmp_path)
    later.migrations = [*later.migrations, Migration(999, 999, "SELECT 1")]
    await later.take_epoch()
    with pytest.raises(SchemaTooNew):
        await (await candidates.start(postgres_url)).task
    assert (await later.read_lease()).version == 0
    await later.close()
