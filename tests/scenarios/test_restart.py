"""What is still there when a lone server comes back."""

from tests.support.ledger import assert_no_slot_leaked, until_idle, usage
from tests.support.server import chain, eventually, session


async def test_after_kill_the_queue_is_intact_and_interrupted_runs_are_aborted(gated, ledger, database_url):
    server = await gated({"yukta.ha.lease": "1s"}, database_url, maxConcurrent=1)
    api = server.api
    interrupted, second, third = [await api.started("shop", "work", {"n": n}) for n in range(3)]
    urgent = await api.started("shop", "work", {"n": 3}, idempotency_key="k")
    await api.post(f"/api/executions/{urgent}/priority?priority=9")
    await ledger.holding(1)

    await server.restart()

    run = await api.run(interrupted)
    assert run["status"] == "ABORTED"
    assert [task["status"] for task in run["tasks"]] == ["SUCCESS", "ABORTED", "ABORTED"]
    assert await usage(api) == (1, 2)
    assert await api.started("shop", "work", {"n": 3.0}, idempotency_key="k") == urgent
    ledger.open()
    await until_idle(api)
    assert [(visit.run_id, visit.payload) for visit in ledger.visits[1:]] == [
        (urgent, {"n": 3}),
        (second, {"n": 1}),
        (third, {"n": 2}),
    ]
    await assert_no_slot_leaked(api, ledger, 1)


async def test_live_limits_and_rate_windows_outlast_a_restart_but_a_drain_does_not(gated):
    server = await gated({"yukta.execution.max-starts-per-minute": 50}, maxStartsPerMinute=2)
    for _ in range(2):
        await server.api.started("shop", "work")
    await server.api.post("/api/admin/drain")
    assert (await server.api.start("shop", "more")).json["reason"] == "draining"

    await server.restart()

    assert (await server.api.start("shop", "work")).json["reason"] == "rate_limit"
    assert (await server.api.start("shop", "more")).status == 202
    assert "win over the settings" in server.log


async def test_a_queued_run_keeps_the_definition_that_it_was_accepted_with(gated, ledger):
    server = await gated(maxConcurrent=1)
    _, queued = [await server.api.started("shop", "work", {"n": 1}) for _ in range(2)]
    changed = {"type": "MAPPER", "config": {"mapping": {"n": "2"}}}
    await server.api.apply(session("shop", work=chain(changed)))

    await server.restart()
    ledger.open()

    assert (await server.api.finished(queued))["definitionVersion"] == 1
    assert await server.api.results("shop", queued) == [{"n": 1}]
    assert await server.api.results("shop", await server.api.started("shop", "work", wait="30s")) == [{"n": 2}]


async def test_a_stopping_server_finishes_what_runs_and_keeps_what_waits(gated, ledger):
    server = await gated(maxConcurrent=1)
    running, queued = [await server.api.started("shop", "work") for _ in range(2)]
    await ledger.holding(1)

    server.process.terminate()

    async def refuses():
        return (await server.api.start("other", "work")).json.get("reason") == "shutdown"

    await eventually(refuses)
    ledger.open()
    assert await server.exited() == 0
    assert len(ledger.visits) == 1
    await server.start()
    assert (await server.api.run(running))["status"] == "SUCCESS"
    assert (await server.api.finished(queued))["status"] == "SUCCESS"


async def test_a_deep_queue_is_counted_steered_and_kept_in_order_while_it_is_read(serve, database_url):
    server = await serve({"yukta.rate-limit-per-minute": 0}, database_url=database_url)
    api, echo = server.api, {"sessionId": "shop", "workflowId": "echo"}
    await api.apply(session("shop", echo=chain()))
    await api.set_limits(maxConcurrent=1, queueCapacity=3000, workflows=[echo | {"hold": True}])
    ids = []
    for _ in range(3):
        outcomes = (await api.post("/api/workflow/start-batch", {"starts": [echo] * 1000})).data
        ids += [each["data"]["executionId"] for each in outcomes]
    await server.restart()

    assert (await api.start("shop", "echo")).json["reason"] == "queue_full"
    assert (await api.stop(ids[-1], "CANCEL"))["status"] == "CANCELLED"
    assert (await api.post(f"/api/executions/{ids[-2]}/priority?priority=1")).status == 200
    await api.started("shop", "echo")
    assert (await api.limits())["queued"] == 3000
    await api.set_limits(workflows=[])
    ends = [(await api.finished(run_id))["endTime"] for run_id in (ids[-2], ids[0], ids[100])]
    assert ends == sorted(ends)
    await api.post("/api/workflow/shop/echo/stop?mode=CANCEL")
    assert (await api.get("/api/executions?status=QUEUED")).data == []
