"""However a run begins or ends, it takes one slot and gives it back."""

from collections import Counter

import pytest

from tests.support.ledger import assert_no_slot_leaked, usage
from tests.support.server import chain, session
from tests.support.term import graph

SPLIT = {"type": "SPLITTER", "config": {"itemsPath": "payload.items"}}


async def test_no_kind_of_end_leaks_a_slot(gated, ledger):
    short = {"sessionId": "mix", "workflowId": "short", "timeout": "15ms"}
    api = (await gated(maxConcurrent=2, workflows=[short])).api
    fan_out = graph("in>split>a>out", "split>b>out", split=SPLIT, a=ledger.gate(), b=ledger.gate())
    await api.apply(session("mix", fan=fan_out, short=fan_out))
    expected = Counter()

    for number in range(200):
        end = ("SUCCESS", "FAILURE", "TIMED_OUT", "STOPPED", "CANCELLED")[number % 5]
        expected[end] += 1
        run_id = await api.started("mix", "short" if end == "TIMED_OUT" else "fan", {"items": [1, 2, 3]})
        assert (await usage(api))[1] == 0
        if end != "TIMED_OUT":
            ledger.release((await ledger.holding(2, run_id))[0])
            visits = await ledger.holding(2, run_id)
            if end == "FAILURE":
                ledger.release(visits[0], error="broken")
            elif end != "SUCCESS":
                await api.stop(run_id, "DRAIN" if end == "STOPPED" else ("CANCEL", "KILL")[number % 2])
            if end in ("SUCCESS", "STOPPED"):
                ledger.open()
        assert (await api.finished(run_id))["status"] == end
        ledger.close()

    assert Counter(run["status"] for run in (await api.get("/api/executions?limit=1000")).data) == expected
    await assert_no_slot_leaked(api, ledger, 2)


async def test_restarts_and_recoveries_queue_or_are_refused_like_any_start(gated, ledger):
    server = await gated(maxConcurrent=1, onLimit="REJECT")
    api = server.api
    aborted = await api.started("shop", "work")
    await ledger.holding(1)
    await server.restart()
    await api.started("shop", "work")
    paths = [f"/api/executions/{aborted}/{action}" for action in ("restart", "restart/step1", "recover")]

    assert [(await api.post(path)).json["reason"] for path in paths] == ["limit"] * 3
    assert await api.metric("yukta_executions_rejected_total", reason="limit") == 3
    await api.set_limits(onLimit="QUEUE")
    queued = [(await api.post(path)).data for path in paths]
    assert [run["status"] for run in queued] == ["QUEUED"] * 3
    assert (await api.post(f"/api/executions/{aborted}/resume")).status == 409

    await assert_no_slot_leaked(api, ledger, 1)
    assert {(await api.run(run["executionId"]))["status"] for run in queued} == {"SUCCESS"}
    assert ledger.peaks["all"] == 1


async def test_a_hundred_children_finish_on_their_parents_one_slot(gated, ledger):
    api = (await gated(maxConcurrent=1)).api
    call = {"type": "SUB_WORKFLOW", "config": {"workflowId": "child", "concurrency": 8}}
    await api.apply(session("family", parent=chain(SPLIT, call), child=chain(ledger.gate())))
    run_id = await api.started("family", "parent", {"items": list(range(100))})

    await ledger.holding(8)
    assert await usage(api) == (1, 0)
    assert (await api.post(f"/api/executions/{run_id}/pause")).data["controlState"] == "PAUSED"
    assert (await api.post(f"/api/executions/{run_id}/resume")).data["controlState"] == "RESUMED"
    ledger.open()

    assert (await api.finished(run_id))["status"] == "SUCCESS"
    assert [child["results"] for child in await api.results("family", run_id)] == [[n] for n in range(100)]
    await assert_no_slot_leaked(api, ledger, 1)


@pytest.mark.parametrize("auto_resume", [True, False])
async def test_killing_the_leader_at_each_node_repeats_no_finished_node(gated, ledger, database_url, auto_resume):
    server = await gated(
        {"yukta.restart.auto-resume": auto_resume, "yukta.ha.lease": "1s"}, database_url, maxConcurrent=1
    )
    api = server.api
    await api.apply(session("steps", work=chain(ledger.gate("a"), ledger.gate("b"), ledger.gate("c"))))
    run_id = await api.started("steps", "work", {"n": 1})

    for boundary in range(3):
        await ledger.visit(2 * boundary)
        await server.restart()
        if not auto_resume:
            run_id = (await api.post(f"/api/executions/{run_id}/recover")).data["executionId"]
        ledger.release(await ledger.visit(2 * boundary + 1))

    run = await api.finished(run_id)
    assert (run["status"], run["attempt"], await api.results("steps", run_id)) == ("SUCCESS", 4, [{"n": 1}])
    assert [visit.node_id for visit in ledger.visits] == list("aabbcc")
    assert len({visit.message_id for visit in ledger.visits}) == 3
    await assert_no_slot_leaked(api, ledger, 1)
