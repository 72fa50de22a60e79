"""Workers and leaders that die, freeze, leave or lose each other."""

import shutil

import pytest

from tests.support.ledger import assert_no_slot_leaked
from tests.support.relay import relay_to
from tests.support.server import eventually
from tests.worker.scene import apply_gate, step, succeeded, until_workers

SHORT_LEASE = {"yukta.workers.lease": "2s"}


async def test_a_worker_killed_before_or_after_it_begins_loses_no_run_and_no_slot(serve, worker, ledger):
    server = await serve({"yukta.execution.max-concurrent": 2})
    doomed = await worker(server)
    await apply_gate(server, ledger)
    begun = await server.api.started("shop", "work")
    first = await ledger.visit(0)
    doomed.freeze()
    unbegun = await server.api.started("shop", "work")
    await until_workers(server.api, ("READY", 2))
    heir = await worker(server)
    await doomed.kill()

    await ledger.visit(2)
    again = {visit.run_id: visit for visit in await ledger.holding(2)}
    assert {visit.pid for visit in again.values()} == {heir.pid}
    assert (again[begun].message_id, again[begun].attempt) == (first.message_id, 1)
    ledger.release_all()
    for run_id in (begun, unbegun):
        assert step(await succeeded(server.api, run_id))["metadata"]["reassigned"] == 1
    await assert_no_slot_leaked(server.api, ledger, 2)
    await until_workers(server.api, ("READY", 0))


async def test_a_message_is_reassigned_at_most_three_times(serve, worker, ledger):
    server = await serve()
    processes = {process.pid: process for process in [await worker(server, until="spawned") for _ in range(5)]}
    await apply_gate(server, ledger)
    await until_workers(server.api, *[("READY", 0)] * 5)
    run_id = await server.api.started("shop", "work")
    for number in range(4):
        await processes[(await ledger.visit(number)).pid].kill()
    run = await server.api.finished(run_id)
    assert run["status"] == "FAILURE" and "4 workers lost" in step(run)["metadata"]["error"]
    assert len(ledger.visits) == 4


async def test_a_frozen_worker_loses_its_lease_and_its_late_result_is_ignored(serve, worker, ledger):
    server = await serve(SHORT_LEASE)
    frozen = await worker(server)
    await apply_gate(server, ledger)
    run_id = await server.api.started("shop", "work", {"n": 1})
    first = await ledger.visit(0)
    heir = await worker(server)
    frozen.freeze()
    ledger.release(first, error="too late")
    second = await ledger.visit(1)
    assert second.pid == heir.pid and "silent for its whole lease" in server.log

    frozen.thaw()
    await frozen.connected(times=2)
    await until_workers(server.api, ("READY", 0), ("READY", 1))
    ledger.release(second)
    await succeeded(server.api, run_id)
    assert await server.api.results("shop", run_id) == [{"n": 1}]
    assert "Refused" not in server.log


async def test_a_worker_that_is_cut_off_stops_its_work(serve, worker, ledger):
    server = await serve(SHORT_LEASE)
    await apply_gate(server, ledger)
    async with relay_to(server.url) as relay:
        process = await worker(relay)
        run_id = await server.api.started("shop", "work")
        await ledger.holding(1)
        relay.cut()
        await ledger.holding(0)
        await eventually(lambda: "no leader has answered for 2 s" in process.log)
        ledger.open()
        relay.mend()
        await succeeded(server.api, run_id)
        await until_workers(server.api, ("READY", 0))
    assert len(ledger.visits) == 2


async def test_on_sigterm_a_worker_finishes_what_it_can_and_hands_the_rest_back(serve, worker, ledger):
    server = await serve()
    api = server.api
    leaving = await worker(server, settings={"yukta.workers.drain-timeout": "3s"}, forked=False)
    await apply_gate(server, ledger)
    quick, slow = await api.started("shop", "work"), await api.started("shop", "work")
    await ledger.holding(2)
    leaving.process.terminate()
    await until_workers(api, ("DRAINING", 2))
    new = await api.started("shop", "work")
    ledger.release(*await ledger.holding(1, quick))
    await succeeded(api, quick)
    heir = await worker(server)
    assert await leaving.exited() == 0
    ledger.open()
    await succeeded(api, slow)
    await succeeded(api, new)
    expected = [(quick, leaving.pid), (slow, leaving.pid), (slow, heir.pid), (new, heir.pid)]
    assert sorted((visit.run_id, visit.pid) for visit in ledger.visits) == sorted(expected)

    heir.process.terminate()
    assert await heir.exited() == 0
    await until_workers(api)
    assert server.log.count("has left") == 2


@pytest.mark.parametrize("ending", ["kill", "terminate"])
async def test_work_spans_a_takeover_and_completes_once(serve, worker, ledger, postgres_url, ending):
    settings = {"yukta.restart.auto-resume": True, "yukta.ha.lease": "2s"}
    leader = await serve(settings, database_url=postgres_url)
    standby = await serve(settings, database_url=postgres_url, until="ready")
    busy = await worker(standby, leader)
    await apply_gate(leader, ledger)
    long, short = [await leader.api.started("shop", "work", {"n": number}) for number in range(2)]
    await ledger.holding(2)
    idle = await worker(standby, leader)

    standby.freeze()
    await getattr(leader, ending)()
    ledger.release(*await ledger.holding(1, short))  # It ends while nobody leads.
    busy.freeze()  # The idle worker is back first, and must not be given the work.
    standby.thaw()
    await idle.connected(times=2)
    busy.thaw()

    await succeeded(standby.api, short)
    await until_workers(standby.api, ("READY", 0), ("READY", 1))
    ledger.release_all()
    await succeeded(standby.api, long)
    assert [await standby.api.results("shop", run_id) for run_id in (long, short)] == [[{"n": 0}], [{"n": 1}]]
    assert len(ledger.visits) == 2


async def test_work_for_a_wiped_database_is_not_taken_for_new_work(serve, worker, ledger):
    server = await serve()
    process = await worker(server)
    await apply_gate(server, ledger)
    await server.api.started("shop", "work", {"old": True})
    await ledger.holding(1)
    process.freeze()
    await server.kill()
    shutil.rmtree(server.data_dir)
    await server.start()
    await apply_gate(server, ledger)
    run_id = await server.api.started("shop", "work", {"old": False})
    process.thaw()
    ledger.release(await ledger.visit(1))
    await succeeded(server.api, run_id)
    assert await server.api.results("shop", run_id) == [{"old": False}]
    await ledger.holding(0)
    await until_workers(server.api, ("READY", 0))
