import asyncio

import pytest

from tests.support.server import eventually
from tests.support.term import Source, Valve, both_ways, graph, settle, statuses
from yukta.contracts.errors import Conflict

pytestmark = both_ways

DOUBLE = {"type": "MAPPER", "config": {"mapping": {"twice": "payload * 2"}}}


async def test_a_pause_lets_the_attempt_in_flight_finish_and_keeps_the_slot(leader):
    leader.settings["yukta.execution.max-concurrent"] = 1
    valve = Valve()
    run_id = await leader.start(graph("in>a>b>out", a=leader.step(Source(3).numbers), b=leader.step(valve.step)))
    waiter = await leader.start()
    await valve.reached(1)

    await leader.control("pause", run_id)
    valve.allow(6)
    await settle()
    await leader.committed()
    await settle()

    run = await leader.run(run_id)
    assert (run["status"], run["controlState"], run["tasks"]["b"]["metadata"]["processed"]) == ("RUNNING", "PAUSED", 1)
    assert (valve.seen, (await leader.run(waiter))["status"]) == ([0], "QUEUED")
    await leader.control("resume", run_id)
    run = await leader.finished(run_id)
    assert (run["status"], run["controlState"], await leader.results(run_id)) == ("SUCCESS", "RESUMED", [0, 1, 2])
    with pytest.raises(Conflict, match="has ended SUCCESS"):
        await leader.control("pause", run_id)


@pytest.mark.parametrize(("timeout", "deadline_ms", "status"), [("1s", 0, "TIMED_OUT"), ("0", 1000, "FAILURE")])
async def test_a_pause_stops_the_clocks_and_a_resume_starts_them(leader, timeout, deadline_ms, status):
    leader.settings["yukta.execution.timeout"] = timeout
    paused = asyncio.Event()

    async def pauses_its_run(payload, ctx):
        if not paused.is_set():
            await leader.control("pause", ctx.metadata["executionId"])
            paused.set()
        await asyncio.Future()

    run_id = await leader.start(graph("in>a>out", a=leader.step(pauses_its_run, True, deadlineMs=deadline_ms)))
    await paused.wait()

    assert (await leader.finished(await leader.start()))["status"] == status, "a later run has used up the same time"
    assert (await leader.run(run_id))["status"] == "RUNNING"
    await leader.control("resume", run_id)
    assert (await leader.finished(run_id))["status"] == status


async def test_a_run_paused_in_the_queue_begins_paused(leader):
    leader.settings["yukta.execution.max-concurrent"] = 1
    valve = Valve()
    first, second = await leader.start(graph("in>a>out", a=leader.step(valve.step))), await leader.start()
    await leader.control("pause", second)
    valve.allow(2)
    await leader.finished(first)
    await settle()

    assert set(statuses(await leader.run(second)).values()) == {"PENDING"}
    await leader.control("resume", second)
    assert (await leader.finished(second))["status"] == "SUCCESS"


async def test_a_drain_carries_work_in_flight_to_the_terminals_and_begins_no_side_effect(leader):
    busy, later = Valve(), Valve()
    nodes = {"a": leader.step(Source(5).numbers), "b": leader.step(busy.step), "later": leader.step(later.step)}
    run_id = await leader.start(graph("in>a>b>double>out", "b>later>out2", double=DOUBLE, **nodes))
    await busy.reached(1)

    await leader.stop(run_id, "DRAIN")
    assert (await leader.run(run_id))["status"] == "RUNNING"
    busy.allow(5)

    run = await leader.finished(run_id)
    assert (run["status"], busy.seen, later.seen) == ("STOPPED", [0], [])
    assert await leader.results(run_id) == [{"twice": 0}]
    assert run["tasks"]["b"]["metadata"]["discarded"] == 4


async def test_a_drain_ends_at_its_timeout(leader):
    leader.settings["yukta.stop.drain-timeout"] = "10ms"
    valve = Valve()
    run_id = await leader.start(graph("in>a>out", a=leader.step(valve.step)))
    await valve.reached(1)
    await leader.stop(run_id, "DRAIN")
    run = await leader.finished(run_id)
    assert (run["status"], statuses(run)["a"]) == ("STOPPED", "CANCELLED")


async def test_a_drain_ends_a_back_off_and_a_paused_run(leader):
    async def fails(payload, ctx):
        raise ConnectionError

    hour = {"backoffMs": 3_600_000, "maxBackoffMs": 3_600_000}
    leader.settings["yukta.stop.drain-timeout"] = "1h"
    run_id = await leader.start(graph("in>a>out", a=leader.step(fails, retry=hour)))
    await eventually(lambda: leader.log(run_id))
    await leader.control("pause", run_id)
    await leader.stop(run_id, "DRAIN")
    assert (await leader.finished(run_id))["status"] == "STOPPED"


@pytest.mark.parametrize(("modes", "cleaned_up"), [(["CANCEL"], True), (["KILL"], False), (["DRAIN", "CANCEL"], True)])
async def test_cancel_waits_for_a_nodes_clean_up_and_kill_does_not(leader, modes, cleaned_up):
    begun, may_clean_up, seen = asyncio.Event(), asyncio.Event(), []

    async def tidy(payload, ctx):
        try:
            begun.set()
            await asyncio.Future()
        finally:
            await (settle() if cleaned_up else may_clean_up.wait())
            seen.append("cleaned up")

    run_id = await leader.start(graph("in>a>out", a=leader.step(tidy)))
    await begun.wait()
    for mode in modes:
        await leader.stop(run_id, mode)

    assert ((await leader.run(run_id))["status"], bool(seen)) == ("CANCELLED", cleaned_up)
    may_clean_up.set()


async def test_children_pause_and_stop_with_their_parent(leader):
    valve = Valve()
    child = graph("in>a>b>out", a=leader.step(Source(3).numbers), b=leader.step(valve.step))
    call = {"type": "SUB_WORKFLOW", "config": {"workflowId": "child"}}
    parent_id = await leader.start(graph("in>call>out", call=call), child=child)
    await valve.reached(1)
    (child_id,) = leader.term.runs.live[parent_id].children

    await leader.control("pause", parent_id)
    assert (await leader.run(child_id))["controlState"] == "PAUSED"
    await leader.control("resume", parent_id)
    valve.allow(1)
    await valve.reached(2)
    await leader.stop(parent_id, "CANCEL")

    run = await leader.run(child_id)
    assert (run["status"], run["parentExecutionId"], run["rootExecutionId"]) == ("CANCELLED", parent_id, parent_id)
