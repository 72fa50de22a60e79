"""Many starts in one request."""

import asyncio
import json

from tests.support.hooks import hooked
from tests.support.server import chain, eventually, session
from yukta.client import AsyncClient

BATCH = "/api/workflow/start-batch"
ECHO = {"sessionId": "shop", "workflowId": "echo"}


async def shop(serve, settings=None, **options):
    server = await serve(settings, **options)
    await server.api.apply(session("shop", echo=chain()))
    return server


async def test_each_start_is_answered_in_order_and_fails_alone(serve, database_url):
    api = (await shop(serve, database_url=database_url)).api
    await api.set_limits(workflows=[ECHO | {"maxStartsPerMinute": 3}])
    starts = [
        ECHO | {"payload": 2**70, "idempotencyKey": "a"},
        ECHO | {"workflowId": "absent"},
        ECHO | {"payload": 2**70, "idempotencyKey": "a"},
        ECHO | {"payload": 2, "idempotencyKey": "a"},
        ECHO | {"options": {"priorty": 1}},
        "start",
        ECHO | {"payload": json.loads("[" * 100 + "]" * 100)},
        ECHO | {"idempotencyKey": ""},
        *[ECHO] * 3,
    ]
    outcomes = (await api.post(BATCH, {"starts": starts})).data
    assert [each["status"] for each in outcomes] == [202, 404, 202, 422, 400, 400, 400, 400, 202, 202, 429]
    run_id = outcomes[0]["data"]["executionId"]
    assert (outcomes[0]["replayed"], outcomes[2]["replayed"], outcomes[2]["data"]["executionId"]) == (
        False,
        True,
        run_id,
    )
    assert run_id < outcomes[8]["data"]["executionId"] < outcomes[9]["data"]["executionId"]
    assert "options.priorty" in outcomes[4]["message"] and "nested deeper" in outcomes[6]["message"]
    assert outcomes[-1]["reason"] == "rate_limit" and 0 < outcomes[-1]["retryAfter"] <= 60
    assert await api.metric("yukta_executions_rejected_total", reason="rate_limit") == 1
    assert await api.started("shop", "echo", 2**70, idempotency_key="a") == run_id
    await api.finished(run_id)
    assert await api.results("shop", run_id) == [2**70]


async def test_a_batch_that_is_wrong_as_a_whole_starts_nothing(serve):
    api = (await shop(serve)).api
    too_many = await api.post(BATCH, {"starts": [ECHO] * 1001})
    assert (too_many.status, too_many.json["message"]) == (413, "a batch may have 1000 starts, and this one has 1001")
    for body in ({}, [ECHO], {"starts": ECHO}, {"starts": [ECHO], "wait": 1}):
        assert (await api.post(BATCH, body)).status == 400
    assert (await api.post(BATCH, {"starts": [ECHO]}, headers={"Idempotency-Key": "a"})).status == 400
    assert (await api.post(BATCH, {"starts": []})).data == []
    assert (await api.get("/api/executions")).data == []


async def test_each_start_counts_against_the_keys_rate(serve):
    api = (await shop(serve, {"yukta.api-key": "secret", "yukta.rate-limit-per-minute": 6})).api
    outcomes = (await api.post(BATCH, {"starts": [ECHO] * 7})).data
    assert [each.get("reason") for each in outcomes] == [None] * 5 + ["request_rate"] * 2


async def test_the_client_splits_a_long_list_and_sends_the_refused_again(serve):
    api = (await shop(serve, {"yukta.rate-limit-per-minute": 0})).api
    await api.set_limits(queueCapacity=1100, workflows=[ECHO | {"hold": True}])
    starts = [ECHO | {"payload": "x" * (400_000 if number < 3 else 1)} for number in range(1200)]
    async with AsyncClient(api.url) as client:
        outcomes = await client.start_batch(starts)
    assert [each["status"] for each in outcomes] == [202] * 1100 + [429] * 100

    await api.post("/api/workflow/shop/echo/stop?mode=CANCEL")
    await api.set_limits(maxConcurrent=1, onLimit="REJECT", workflows=[])
    async with AsyncClient(api.url, retries=5) as client:
        outcomes = await client.start_batch([ECHO, ECHO])
    assert len({each["data"]["executionId"] for each in outcomes}) == 2


async def test_no_start_of_a_batch_is_lost_or_doubled_by_a_handover(serve, postgres_url):
    settings = {"yukta.ha.lease": "1h", "yukta.restart.auto-resume": True, "yukta.rate-limit-per-minute": 0}
    leader = await shop(serve, settings, database_url=postgres_url)
    standby = await serve(settings, database_url=postgres_url, until="spawned")
    await eventually(lambda: "Watching" in standby.log)
    await leader.api.set_limits(queueCapacity=100_000, workflows=[ECHO | {"hold": True}])
    batches = [asyncio.create_task(leader.api.post(BATCH, {"starts": [ECHO] * 1000})) for _ in range(6)]
    await eventually(lambda: leader.api.metric("yukta_executions_queued"), interval_s=0)
    leader.process.terminate()
    outcomes = [each for reply in await asyncio.gather(*batches) for each in reply.data]
    assert [each for each in outcomes if each["status"] != 202][:1] == []
    assert len({each["data"]["executionId"] for each in outcomes}) == (await standby.api.limits())["queued"] == 6000


async def test_every_kind_of_refused_start_is_paced(serve):
    api = (await serve(nodes=["tests.support.pacing_nodes"])).api
    await api.apply(session("shop", echo=chain(), hook=hooked(), look=chain({"type": "PACED"})))
    held = [{"sessionId": "shop", "workflowId": name, "hold": True} for name in ("echo", "hook")]
    await api.set_limits(onLimit="REJECT", workflows=held)
    replies = [
        await api.start("shop", "echo"),
        await api.start("shop", "echo", "x" * 100_000),
        await api.post("/hooks/shop/hook", {}),
        await api.post(BATCH, {"starts": [ECHO] * 10}),
        await api.start("shop", "absent"),
    ]
    assert [reply.status for reply in replies] == [429, 429, 429, 200, 404]
    run_id = await api.started("shop", "look")
    await api.finished(run_id)
    assert await api.results("shop", run_id) == [[["shop", 1]] * 3 + [["shop", 5]]]
