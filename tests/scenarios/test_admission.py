import asyncio
import random
from collections import Counter

import pytest

from tests.support.ledger import NODES, assert_no_slot_leaked, until_idle, usage
from tests.support.server import eventually

REJECTED = "yukta_executions_rejected_total"


async def start_many(api, count, session_id="shop", workflow_id="work", **options):
    ids = []
    for first in range(0, count, 100):
        some = (api.started(session_id, workflow_id, **options) for _ in range(min(100, count - first)))
        ids += await asyncio.gather(*some)
    return ids


async def test_stopping_a_queued_run_frees_nothing_and_three_stops_free_one_slot(gated, ledger):
    api = (await gated(maxConcurrent=2)).api
    ids = [await api.started("shop", "work") for _ in range(7)]
    await ledger.holding(2)

    assert (await api.stop(ids[2]))["status"] == "CANCELLED"
    assert await usage(api) == (2, 4)

    await asyncio.gather(*(api.stop(ids[0], "CANCEL") for _ in range(3)))
    assert (await ledger.visit(2)).run_id == ids[3]
    assert await usage(api) == (2, 3)
    await assert_no_slot_leaked(api, ledger, 2)
    assert ids[2] not in {visit.run_id for visit in ledger.visits}
    assert ledger.peaks["all"] == 2


async def test_each_refusal_counts_once(gated, ledger):
    api = (await gated(maxConcurrent=2, onLimit="REJECT")).api
    await start_many(api, 2)

    replies = await asyncio.gather(*(api.start("shop", "work") for _ in range(50)))

    assert {(reply.status, reply.json["reason"]) for reply in replies} == {(429, "limit")}
    assert all(int(reply.headers["Retry-After"]) >= 1 for reply in replies)
    assert await api.metric(REJECTED, reason="limit") == 50
    await assert_no_slot_leaked(api, ledger, 2)


async def test_simultaneous_first_starts_of_a_session_respect_its_cap(gated, ledger, database_url):
    api = (await gated(database_url=database_url, maxConcurrentPerSession=1)).api
    ledger.passes = lambda visit: len(ledger.visits) > 1

    ids = await asyncio.gather(*(api.started("shop", "work") for _ in range(500)))
    assert await usage(api) == (1, 499)
    ledger.release(await ledger.visit(0))
    await until_idle(api)

    assert [visit.run_id for visit in ledger.visits] == sorted(ids)
    assert ledger.peaks["all"] == 1
    await assert_no_slot_leaked(api, ledger, 1)


async def test_lowering_the_cap_stops_nothing_and_starts_nothing_until_there_is_room(gated, ledger):
    api = (await gated()).api
    running = await start_many(api, 10)
    visits = await ledger.holding(10)
    await api.set_limits(maxConcurrent=3)
    waiting = await api.started("shop", "work")

    for visit in visits[:7]:
        ledger.release(visit)
        await api.finished(visit.run_id)
    assert await usage(api) == (3, 1)
    ledger.release(visits[7])

    assert (await ledger.visit(10)).run_id == waiting
    await assert_no_slot_leaked(api, ledger, 3)
    assert {(await api.run(run_id))["status"] for run_id in running} == {"SUCCESS"}


async def test_raising_the_cap_starts_waiters_with_no_further_request(gated, ledger):
    api = (await gated(maxConcurrent=1)).api
    await start_many(api, 11)
    await api.set_limits(maxConcurrent=11)
    await ledger.holding(11)
    await assert_no_slot_leaked(api, ledger, 11)


async def test_a_cap_raised_during_a_takeover_starts_the_waiters(gated, serve, ledger, postgres_url):
    settings = {"yukta.ha.lease": "2s"}
    leader = await gated(settings, postgres_url, maxConcurrent=1)
    standby = await serve(settings, database_url=postgres_url, nodes=[NODES], until="ready")
    _, *queued = [await leader.api.started("shop", "work") for _ in range(11)]
    await ledger.holding(1)
    await leader.kill()

    await eventually(lambda: standby.api.set_limits(maxConcurrent=10))

    assert {visit.run_id for visit in await ledger.holding(10)} == set(queued)
    await assert_no_slot_leaked(standby.api, ledger, 10)


async def test_a_blocked_backlog_does_not_delay_another_session(gated, ledger):
    api = (await gated(maxConcurrentPerSession=1)).api
    await start_many(api, 10_001, priority=100)

    reply = await api.start("other", "work", priority=-5)

    assert reply.data["status"] == "RUNNING"
    assert (await ledger.visit(1)).run_id == reply.data["executionId"]
    stopped = (await api.post("/api/workflow/shop/work/stop?mode=CANCEL")).data["executionIds"]
    assert len(stopped) == 10_001
    assert len(ledger.visits) == 2
    await assert_no_slot_leaked(api, ledger, 1)


async def test_a_newcomer_gets_the_next_free_slot(gated, ledger):
    api = (await gated(maxConcurrent=4)).api
    await start_many(api, 5004)
    newcomer = await api.started("other", "work")

    ledger.release((await ledger.holding(4))[0])

    assert (await ledger.visit(4)).run_id == newcomer
    await api.post("/api/workflow/shop/work/stop?mode=CANCEL")
    await assert_no_slot_leaked(api, ledger, 4)


@pytest.mark.parametrize("seed", range(2))
async def test_any_mix_of_caps_is_kept_and_nothing_waits_that_fits(gated, ledger, seed):
    api, rng = (await gated()).api, random.Random(seed)
    workflows = [(session_id, workflow_id) for session_id in ("shop", "other") for workflow_id in ("work", "more")]
    for _ in range(8):
        in_all, per_session, per_workflow = (rng.choice([0, *range(1, top)]) for top in (7, 5, 4))
        await api.set_limits(
            maxConcurrent=in_all, maxConcurrentPerSession=per_session, maxConcurrentPerWorkflow=per_workflow
        )
        caps = {"all": in_all, "shop": per_session, "other": per_session} | dict.fromkeys(workflows, per_workflow)
        ledger.peaks.clear()
        unfinished = {}
        for workflow in rng.choices(workflows, k=16):
            unfinished[await api.started(*workflow, priority=rng.randrange(3))] = workflow

        while unfinished:
            inside = {visit.run_id: visit for visit in await ledger.holding((await usage(api))[0])}
            used = Counter(scope for run in inside for scope in ("all", unfinished[run][0], unfinished[run]))
            for workflow in (unfinished[run] for run in unfinished.keys() - inside.keys()):
                assert any(0 < caps[scope] <= used[scope] for scope in ("all", workflow[0], workflow)), (caps, used)
            leaving = rng.choice(sorted(inside))
            ledger.release(inside[leaving])
            await api.finished(leaving)
            del unfinished[leaving]
        assert all(ledger.peaks[scope] <= cap for scope, cap in caps.items() if cap), (caps, ledger.peaks)
    await api.set_limits(maxConcurrent=3, maxConcurrentPerSession=0, maxConcurrentPerWorkflow=0)
    await assert_no_slot_leaked(api, ledger, 3)


async def test_a_full_session_queue_refuses_that_session_alone(gated, ledger):
    api = (await gated(maxConcurrent=1, queueCapacityPerSession=2)).api
    await start_many(api, 3)

    refused = await api.start("shop", "more")

    assert (refused.status, refused.json["reason"]) == (429, "session_queue_full")
    assert "shop" in refused.json["message"]
    assert "queueCapacityPerSession" in refused.json["message"]
    assert (await api.start("other", "work")).data["status"] == "QUEUED"
    await assert_no_slot_leaked(api, ledger, 1)


async def test_simultaneous_starts_with_one_key_make_one_run(gated, ledger, database_url):
    api = (await gated(database_url=database_url, maxConcurrent=2)).api

    replies = await asyncio.gather(*(api.start("shop", "work", {"n": 1}, idempotency_key="k") for _ in range(100)))

    assert len({reply.data["executionId"] for reply in replies}) == 1
    assert sum(reply.headers.get("Idempotency-Replayed") == "true" for reply in replies) == 99
    assert await usage(api) == (1, 0)
    assert len((await api.get("/api/executions")).data) == 1
    await assert_no_slot_leaked(api, ledger, 2)


async def test_timeouts_end_waiting_and_running_runs_and_free_their_slots(gated, ledger):
    api = (await gated(maxConcurrent=1)).api
    holder, waiter = [await api.started("shop", "work") for _ in range(2)]

    await api.set_limits(queueTimeout="50ms", timeout="100ms")

    assert (await api.finished(waiter))["status"] == "TIMED_OUT"
    assert await api.metric(REJECTED, reason="queue_timeout") == 1
    assert (await api.run(holder))["status"] == "RUNNING", "a run's timeout is fixed when it starts"
    await api.stop(holder, "CANCEL")
    run = await api.finished(await api.started("shop", "work"))
    assert (run["status"], run["error"]) == ("TIMED_OUT", "the run did not end within its timeout of 100ms")
    await api.set_limits(queueTimeout=0, timeout=0)
    await assert_no_slot_leaked(api, ledger, 1)
