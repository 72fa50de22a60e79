"""Idempotency keys, priorities, and what a run says of its family and its end."""

from tests.support.ledger import NODES
from tests.support.server import chain, delay, eventually, session

KEYS = [{"name": role.lower(), "role": role, "key": f"{role}-0123456789abcdef"} for role in ("ADMIN", "OPERATOR")]


async def test_a_key_lasts_while_its_run_is_unfinished_and_lapses_after_its_end(serve, ledger, database_url):
    api = (await serve({"yukta.start.idempotency-ttl": "1ms"}, nodes=[NODES], database_url=database_url)).api
    await api.apply(session("shop", work=chain(ledger.gate()), wait=chain(delay(5))))
    first = await api.started("shop", "work", idempotency_key="k")
    await api.finished(await api.started("shop", "wait"))
    assert await api.started("shop", "work", idempotency_key="k") == first

    ledger.open()
    await api.finished(first)
    await api.finished(await api.started("shop", "wait"))
    assert await api.started("shop", "work", idempotency_key="k") != first


async def test_a_setting_bounds_the_priority_that_an_operator_can_give(serve):
    server = await serve({"yukta.api-keys": KEYS, "yukta.execution.max-operator-priority": 5})
    admin, operator = (server.api.with_key(entry["key"]) for entry in KEYS)
    await admin.apply(session("shop", work=chain(delay(0))))
    await admin.set_limits(sessions=[{"sessionId": "shop", "hold": True}])
    run_id = await operator.started("shop", "work")

    async def set_priority(api, priority):
        return await api.post(f"/api/executions/{run_id}/priority?priority={priority}")

    assert (await set_priority(operator, 5)).data["priority"] == 5
    refused = await set_priority(operator, 6)
    assert refused.status == 403
    assert "yukta.execution.max-operator-priority" in refused.json["message"]
    assert (await set_priority(admin, 100)).data["priority"] == 100
    assert (await set_priority(operator, 50)).data["priority"] == 50, "lowering gains nothing"
    for api, priority in ((operator, 5), (admin, 50)):
        restarted = (await api.post(f"/api/executions/{run_id}/restart")).data
        assert (await api.run(restarted["executionId"]))["priority"] == priority


async def test_children_are_found_by_their_parent_and_can_be_left_out(serve, database_url):
    api = (await serve(database_url=database_url)).api
    call = {"type": "SUB_WORKFLOW", "config": {"workflowId": "child"}}
    await api.apply(session("shop", parent=chain(call, call), child=chain(delay(0))))
    parents = [(await api.finished(await api.started("shop", "parent")))["executionId"] for _ in range(2)]

    async def listed(query, field):
        return [run[field] for run in (await api.get(f"/api/executions?{query}")).data]

    assert await listed(f"parentExecutionId={parents[0]}", "parentNodeId") == ["step2", "step1"]
    assert await listed("child=false", "executionId") == parents[::-1]
    assert await listed("child=true&sessionId=shop", "workflowId") == ["child"] * 4


async def test_a_run_says_that_it_is_stopping_and_which_node_failed_it(serve, ledger):
    api = (await serve(nodes=[NODES])).api
    await api.apply(session("shop", work=chain(ledger.gate())))
    stopping, failing = await api.started("shop", "work"), await api.started("shop", "work")
    await eventually(lambda: len(ledger.inside) == 2)
    run = await api.stop(stopping)
    assert (run["status"], run["stopMode"], run["failedNodeId"]) == ("RUNNING", "DRAIN", None)
    ledger.release(*await ledger.holding(1, failing), error="no stock")
    run = await api.finished(failing)
    assert (run["status"], run["stopMode"], run["failedNodeId"]) == ("FAILURE", None, "step1")


async def test_numbers_are_kept_to_the_stated_limits(serve):
    api = (await serve()).api
    await api.apply(session("shop", work=chain()))
    payload = "[1234567890123456789012345, 0.123456789012345, 0.1234567890123456789012345]"
    body = f'{{"sessionId": "shop", "workflowId": "work", "payload": {payload}}}'
    run = (await api.post("/api/workflow/start?wait=60s", data=body)).data
    assert await api.results("shop", run["executionId"]) == [
        [1234567890123456789012345, 0.123456789012345, 0.12345678901234568]
    ]
    refused = await api.post("/api/sessions", session("shop", work=chain({"nodeId": 3.10, "type": "DELAY"})))
    assert "quote it" in refused.json["message"]
