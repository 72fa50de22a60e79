"""A server that is started without a node type loses none of the runs that need it."""

import pytest

from tests.support.ledger import NODES
from tests.support.server import chain, delay, eventually, session

SETTINGS = {"yukta.ha.lease": "1s", "yukta.restart.auto-resume": True, "yukta.execution.max-concurrent-per-workflow": 1}


@pytest.mark.parametrize(
    ("database_url", "workflow_id"), [("postgres", "work"), ("sqlite", "caller")], indirect=["database_url"]
)
async def test_runs_wait_for_their_node_type_and_then_go_on_in_order(serve, ledger, database_url, workflow_id):
    server = await serve(SETTINGS, nodes=[NODES], database_url=database_url)
    api = server.api
    caller = chain({"type": "SUB_WORKFLOW", "config": {"workflowId": "work"}})
    await api.apply(session("shop", work=chain(ledger.gate()), caller=caller, other=chain(delay(0))))
    run_ids = [await api.started("shop", workflow_id, number) for number in range(21)]
    await ledger.holding(1)

    server.nodes = []
    await server.restart()

    async def counted():
        return await api.metric("yukta_executions_unrunnable") == 21 + (workflow_id == "caller")

    await eventually(counted)
    runs = [await api.run(run_id) for run_id in run_ids]
    assert [run["status"] for run in runs] == ["RUNNING"] + ["QUEUED"] * 20
    for run in runs:
        [blocker] = run["waiting"]["blockedBy"]
        assert blocker["limit"] == "definition"
        assert "unknown node type 'GATE'" in blocker["message"]
    assert "so their runs wait" in server.log
    assert (await api.finished(await api.started("shop", "other")))["status"] == "SUCCESS"
    assert (await api.start("shop", workflow_id)).status == 409
    assert (await api.stop(run_ids.pop()))["status"] == "CANCELLED"

    server.nodes = [NODES]
    ledger.open()
    await server.restart()
    assert {(await api.finished(run_id))["status"] for run_id in run_ids} == {"SUCCESS"}
    assert [visit.payload for visit in ledger.visits] == [0, *range(20)]
    assert await api.metric("yukta_executions_unrunnable") == 0


async def test_queued_runs_that_cannot_run_take_no_slot_and_stay_queued(serve, ledger):
    server = await serve({"yukta.execution.max-concurrent": 1}, nodes=[NODES])
    api = server.api
    await api.apply(session("shop", work=chain(ledger.gate()), other=chain(delay(0))))
    _, *waiting = [await api.started("shop", "work") for _ in range(4)]
    behind = await api.started("shop", "other")

    server.nodes = []
    await server.restart()
    assert (await api.finished(behind))["status"] == "SUCCESS"
    assert [(await api.run(run_id))["status"] for run_id in waiting] == ["QUEUED"] * 3
    assert (await api.post(f"/api/executions/{waiting[2]}/priority?priority=3")).status == 200
    queue = (await api.get("/api/scheduler/queue")).data
    assert [row["executionId"] for row in queue] == [waiting[2], *waiting[:2]]
    limits = await api.limits()
    assert (limits["running"], limits["queued"]) == (0, 3)
