import asyncio

from tests.support.ledger import NODES, assert_no_slot_leaked, until_idle
from tests.support.server import chain, eventually, session
from tests.support.worker import placed


async def listed(api, path, limit):
    rows, params = [], {"limit": limit}
    while True:
        reply = await api.get(path, params=params)
        rows += reply.data
        if not (cursor := reply.headers.get("X-Next-Cursor")):
            return rows
        params["cursor"] = cursor


async def test_aging_starts_a_low_priority_run_under_constant_high_priority_load(gated, ledger):
    api = (await gated(maxConcurrent=1, priorityAging="100ms")).api
    for _ in range(3):
        await api.started("shop", "work", priority=5)
    low = await api.started("shop", "work")
    level_at = asyncio.get_running_loop().time() + 0.5
    overtaken_late = 0
    while (visit := await ledger.visit(len(ledger.visits) - len(ledger.inside))).run_id != low:
        overtaken_late += asyncio.get_running_loop().time() > level_at
        assert overtaken_late <= 3  # Only those that came before it.
        await api.started("shop", "work", priority=5)
        ledger.release(visit)
    await assert_no_slot_leaked(api, ledger, 1)


async def test_one_read_names_every_blocker_and_lifting_them_starts_the_run(gated, ledger, worker):
    server = await gated(maxConcurrent=1)
    api, work = server.api, {"sessionId": "shop", "workflowId": "work"}
    await api.apply(session("shop", work=chain(placed(ledger.gate()))))
    holder, run_id = [await api.started("shop", "work", concurrencyKey="k") for _ in range(2)]

    async def blockers(**limits):
        await api.set_limits(**{"maxConcurrent": 0, "maxConcurrentPerSession": 0, "workflows": []} | limits)
        waiting = (await api.run(run_id))["waiting"]
        return [(b["limit"], b["used"], b["max"], b["holders"]) for b in waiting["blockedBy"]] if waiting else []

    full = (1, 1, [holder])
    assert await blockers(maxConcurrent=1) == [("maxConcurrent", *full)]
    assert await blockers(maxConcurrentPerSession=1) == [("maxConcurrentPerSession", *full)]
    for field in ("maxConcurrent", "maxConcurrentPerKey"):
        assert await blockers(workflows=[work | {field: 1}]) == [(f"workflows[].{field}", *full)]
    assert await blockers(maxConcurrent=1, workflows=[work | {"hold": True, "maxConcurrent": 1}]) == [
        ("workflows[].hold", 1, 0, []),
        ("workflows[].maxConcurrent", *full),
        ("maxConcurrent", *full),
    ]
    assert await eventually(blockers) == [("worker", None, None, [])]
    await worker(server, nodes=[NODES])
    await ledger.holding(2)
    assert await blockers() == []
    await api.set_limits(maxConcurrent=1)
    await assert_no_slot_leaked(api, ledger, 1)


async def test_weights_split_the_starts_across_takeovers(gated, serve, ledger, postgres_url):
    settings = {"yukta.ha.lease": "2s"}
    holds = [{"sessionId": name, "hold": True} for name in ("shop", "other")]
    leader = await gated(settings, postgres_url, maxConcurrent=20, sessions=holds)
    await asyncio.gather(*(leader.api.started(name, "work") for name in ("other", "shop") for _ in range(200)))
    await leader.api.set_limits(sessions=[{"sessionId": "shop", "weight": 3}])
    for term in range(3):
        for _ in range(40):
            ledger.release((await ledger.holding(20))[0])
        await ledger.holding(20)
        if term < 2:
            standby = await serve(settings, database_url=postgres_url, nodes=[NODES], until="ready")
            await leader.kill()
            leader = standby
            await leader.leading()
            await eventually(lambda pid=leader.process.pid: {visit.pid for visit in ledger.inside} == {pid})

    assert 0.7 <= sum(visit.session_id == "shop" for visit in ledger.visits) / len(ledger.visits) <= 0.8
    assert ledger.peaks["all"] >= 20 == max(n for scope, n in ledger.peaks.items() if scope[0] == "epoch")
    await assert_no_slot_leaked(leader.api, ledger, 20)


async def test_the_queue_usage_and_metrics_show_a_limited_key_only_its_sessions(gated, ledger):
    keys = [{"name": "shop", "key": "s" * 32, "role": "ADMIN", "sessions": ["shop"]}]
    api = (await gated({"yukta.api-key": "a" * 32, "yukta.api-keys": keys}, maxConcurrent=1, queueCapacity=4)).api
    shop = api.with_key("s" * 32)
    holder, *others = [await api.started("other", "work") for _ in range(3)]
    own = [await api.started("shop", name) for name in ("work", "more")]
    assert (await api.start("other", "work")).status == 429

    for caller, ids, holders in ((api, own + others, [holder]), (shop, own, [])):
        queue = await listed(caller, "/api/scheduler/queue", 1)
        assert [(row["waiting"]["position"], row["executionId"]) for row in queue] == list(enumerate(ids, 1))
        waiting = (await caller.run(own[1]))["waiting"]
        assert waiting == queue[1]["waiting"] == (await caller.get("/api/executions")).data[0]["waiting"]
        assert (waiting["blockedBy"][0]["holders"], waiting["estimatedStartTime"]) == (holders, None)
    usage = await listed(api, "/api/scheduler/usage", 2)
    assert [(row["workflowId"], row["queued"]) for row in usage] == [
        *((None, 2), ("work", 2)),
        *((None, 2), ("more", 1), ("work", 1)),
    ]
    assert await listed(shop, "/api/scheduler/usage", 1) == usage[2:]
    for path in ("/api/scheduler/queue", "/api/scheduler/usage"):
        assert (await shop.get(f"{path}?sessionId=other")).data == []
        assert (await api.get(f"{path}?cursor=f")).status == 400
    assert await api.metric("yukta_session_rejected_total", session="other", reason="queue_full") == 1
    assert await shop.metric("yukta_session_queued", session="shop") == 2
    for path in ("/metrics", "/actuator/metrics/yukta.session.running"):
        assert '"other"' in (await api.get(path)).text
        assert '"other"' not in (await shop.get(path)).text

    for number in range(3):
        ledger.release(await ledger.visit(number))
    await ledger.visit(3)
    assert (await listed(api, "/api/scheduler/queue", 1))[0]["waiting"]["estimatedStartTime"]
    ledger.open()
    await until_idle(api)
