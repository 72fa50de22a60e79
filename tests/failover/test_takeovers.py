"""Two servers under load, judged by the ledger: what a takeover keeps, and what must not cause one."""

import asyncio
import random

import aiohttp
import pytest

from tests.support.ledger import NODES, assert_no_slot_leaked, until_idle, usage
from tests.support.server import PATIENCE_S, eventually, leader_of

SETTINGS = {"yukta.ha.lease": "3s", "yukta.restart.auto-resume": True, "yukta.rate-limit-per-minute": 0}


@pytest.fixture
def pair(gated, serve, postgres_url):
    async def start(settings=SETTINGS, **limits):
        leader = await gated(settings, postgres_url, **limits)
        return leader, await serve(settings, nodes=[NODES], database_url=postgres_url, until="ready")

    return start


async def accepted(servers, number):
    """Starts run `number` as a careful client does: with a key, until some server accepts it."""

    async def attempt():
        for server in servers:
            try:
                reply = await server.api.start("shop", "work", {"n": number}, idempotency_key=f"key-{number}")
            except aiohttp.ClientError:
                continue
            if reply.status != 503:
                return reply
        return None

    return (await eventually(attempt, interval_s=0.1)).data["executionId"]


async def start_all(servers, numbers, run_ids):
    numbers = iter(numbers)

    async def client():
        for number in numbers:
            run_ids[number] = await accepted(servers, number)

    await asyncio.gather(*(client() for _ in range(8)))


async def exactly_these_succeeded(api, run_ids):
    found, query = {}, {"limit": 1000}
    while True:
        page = await api.get("/api/executions", params=query)
        found |= {run["executionId"]: run["status"] for run in page.data}
        if "X-Next-Cursor" not in page.headers:
            assert found == dict.fromkeys(run_ids.values(), "SUCCESS")
            return True
        query["cursor"] = page.headers["X-Next-Cursor"]


@pytest.mark.long
async def test_kills_and_a_freeze_exceed_no_cap_and_lose_no_run(pair, ledger):
    cap, batch, run_ids = 80, 160, {}
    # Runs that two kills meet would be suspected of causing them, and would resume one at a time.
    leader, standby = servers = await pair(SETTINGS | {"yukta.restart.max-resumes": 0}, maxConcurrent=cap)

    def full(epoch):
        return sum(visit.epoch == epoch for visit in ledger.inside) >= cap

    await start_all(servers, range(200), run_ids)
    for epoch in range(1, 6):
        await eventually(lambda epoch=epoch: full(epoch))
        before = len(run_ids)
        starting = asyncio.create_task(start_all(servers, range(before, before + batch), run_ids))
        await eventually(lambda before=before: len(run_ids) > before + 10, interval_s=0.002)
        ledger.release_all()  # So the kill meets starts and ends on their way to the store.
        await leader.kill()
        await starting
        await leader.start()
        leader, standby = standby, leader

    await eventually(lambda: full(6))
    leader.freeze()
    await eventually(lambda: full(7))
    ledger.release_all()  # The frozen one wakes to free slots and a long queue.
    leader.thaw()
    await eventually(lambda: "No longer the leader" in leader.log)
    ledger.open()
    await until_idle(standby.api)

    assert [ledger.peaks["epoch", epoch] for epoch in range(1, 9)] == [cap] * 7 + [0]
    await eventually(lambda: exactly_these_succeeded(standby.api, run_ids))
    assert {(visit.payload["n"], visit.run_id) for visit in ledger.visits} == set(run_ids.items())
    assert len({(visit.run_id, visit.epoch) for visit in ledger.visits}) == len(ledger.visits)
    await assert_no_slot_leaked(standby.api, ledger, cap)


@pytest.mark.long
async def test_a_deep_queue_and_a_flood_fail_no_probe_and_keep_the_lease(pair, ledger, postgres, postgres_url):
    depth = 2000
    leader, standby = await pair(maxConcurrent=2, queueCapacity=depth)
    answers, probes, done = [], [], asyncio.Event()

    async def renewals():
        database = postgres_url.rpartition("/")[2]
        return int(await asyncio.to_thread(postgres.sql, "SELECT version FROM yukta_lease", database))

    async def flood():
        while not done.is_set() and len(answers) < 100_000:
            answers.append((await leader.api.start("shop", "work")).status)

    async def probe():
        for server in (leader, standby):
            probes.extend([(await server.api.get(path)).status for path in ("/livez", "/readyz")])
        return done.is_set()

    async def outlast_a_lease():
        await eventually(lambda: 429 in answers)
        enough = await renewals() + 7  # There are six in a lease.
        while await renewals() < enough:
            await asyncio.sleep(0.2)
        done.set()

    async with asyncio.timeout(2 * PATIENCE_S):
        await asyncio.gather(outlast_a_lease(), eventually(probe), *(flood() for _ in range(64)))

    assert (set(probes), set(answers), answers.count(202)) == ({200}, {202, 429}, depth + 2)
    assert await usage(leader.api) == (2, depth)
    ledger.open()
    await until_idle(leader.api)
    assert (len(ledger.visits), ledger.peaks["all"], {visit.epoch for visit in ledger.visits}) == (depth + 2, 2, {1})
    await assert_no_slot_leaked(leader.api, ledger, 2)


async def test_connections_dropped_while_runs_end_leak_no_slot(gated, ledger, postgres, postgres_url):
    cap, run_ids, chance, dropped = 20, {}, random.Random(20), 0
    server = await gated(SETTINGS, postgres_url, maxConcurrent=cap)
    await start_all([server], range(500 + cap), run_ids)
    database = postgres_url.rpartition("/")[2]

    for _ in range(500 // cap):
        await ledger.holding(cap)
        drop = (
            "SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity "
            f"WHERE datname = '{database}' AND (pid + {chance.randrange(4)}) % 4 > 0"
        )
        dropping = asyncio.create_task(asyncio.to_thread(postgres.sql, drop))
        for visit in list(ledger.inside):
            ledger.release(visit)
            await asyncio.sleep(chance.uniform(0, 0.004))  # Spreads the ends over the moment of the drop.
        dropped += int(await dropping)

    await ledger.holding(cap)
    assert dropped >= 10
    assert await usage(server.api) == (cap, 0)
    ledger.open()
    await until_idle(server.api)
    assert sorted(visit.run_id for visit in ledger.visits) == sorted(run_ids.values())
    assert (ledger.peaks["all"], {visit.epoch for visit in ledger.visits}) == (cap, {1})
    await eventually(lambda: exactly_these_succeeded(server.api, run_ids))
    await assert_no_slot_leaked(server.api, ledger, cap)


@pytest.mark.parametrize("end", ["kill", "terminate"])
async def test_a_drain_the_limits_and_idempotency_keys_survive(pair, ledger, end):
    leader, standby = await pair(maxConcurrent=1, maxStartsPerMinute=3)
    run_ids = [await accepted([leader], number) for number in range(3)]
    limits = await leader.api.limits()
    assert (await leader.api.post("/api/admin/drain")).data["draining"]

    await getattr(leader, end)()
    api = (await leader_of(standby)).api

    assert await api.limits() == limits
    assert (await api.start("shop", "more")).json["reason"] == "draining"
    again = await api.start("shop", "work", {"n": 2}, idempotency_key="key-2")
    assert (again.data["executionId"], again.headers["Idempotency-Replayed"]) == (run_ids[2], "true")
    assert (await api.start("shop", "work", {"n": 9}, idempotency_key="key-2")).status == 422
    await api.delete("/api/admin/drain")
    assert (await api.start("shop", "work")).json["reason"] == "rate_limit"
    await assert_no_slot_leaked(api, ledger, 1, workflow_id="more")
    assert [visit.run_id for visit in ledger.visits if visit.epoch == 2][:3] == run_ids
