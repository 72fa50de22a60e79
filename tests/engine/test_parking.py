"""A run that only waits gives up its slot and its memory, and can still be steered."""

import asyncio

import orjson
import pytest

from tests.support.server import delay, eventually
from tests.support.term import Source, Valve, graph, settle, sleep, statuses
from yukta.contracts.errors import Refused
from yukta.contracts.statuses import StopMode
from yukta.store.interface import RunFilter

HOUR_MS = 3_600_000
NAP = graph("in>nap>out", nap=sleep("1h"))


def call(workflow_id, **config):
    return {"type": "SUB_WORKFLOW", "config": {"workflowId": workflow_id, **config}}


async def until_usage(leader, running=0, queued=0, parked=0):
    await eventually(lambda: leader.usage == {"running": running, "queued": queued, "parked": parked})


async def blockers(leader, run_id, *expected):
    async def blocked():
        run = await leader.run(run_id)
        assert [each["limit"] for each in run["waiting"]["blockedBy"]] == list(expected)
        return run

    return await eventually(blocked)


async def test_a_thousand_runs_sleep_under_a_cap_of_two_and_a_new_run_starts_at_once(leader):
    await leader.apply(NAP, quick=graph("in>wait>out", wait=delay(HOUR_MS)))
    await leader.set_limits(maxConcurrent=2)
    runs = await asyncio.gather(*(leader.start(payload={"n": number}) for number in range(1000)))
    await until_usage(leader, parked=1000)
    await eventually(lambda: not leader.term.runs.live)
    assert leader.metric("yukta_executions_parked") == leader.metric("yukta_session_parked", session="shop") == 1000

    beside = await leader.run(await leader.start_of("quick"))
    assert (beside["status"], beside["startTime"]) == ("RUNNING", beside["submitTime"])

    leader.step_clock(HOUR_MS)
    await until_usage(leader)
    await leader.committed()
    assert [await leader.results(run_id) for run_id in runs] == [[{"n": number}] for number in range(1000)]


async def test_parking_starts_the_next_waiter_in_the_same_commit(leader):
    valve, commits, commit = Valve(), [], leader.store.commit

    async def watched(epoch, number, batch):
        commits.append({row.id: (row.status, row.wake_at_ms is not None) for row, _ in batch.runs})
        await commit(epoch, number, batch)

    leader.store.commit = watched
    await leader.apply(graph("in>valve>nap>out", valve=leader.step(valve.step), nap=sleep("1h")))
    await leader.set_limits(maxConcurrent=1)
    first, second = await leader.start(), await leader.start()
    valve.allow(1)
    await valve.reached(2)
    assert {first: ("RUNNING", True), second: ("RUNNING", False)} in commits


async def test_a_woken_run_goes_before_new_work_and_no_bound_refuses_or_ends_it(leader):
    valve = Valve()
    step = leader.step(valve.step)
    await leader.apply(graph("in>nap>step>out", nap=sleep("1h"), step=step), other=graph("in>step>out", step=step))
    sleepers = [await leader.start(payload={"is": f"woken {number}"}) for number in range(3)]
    await until_usage(leader, parked=3)
    await leader.set_limits(maxConcurrent=1, queueCapacity=2, queueTimeout="2h")
    await leader.start_of("other", {"is": "first"})
    await leader.start_of("other", {"is": "new"})
    await leader.start_of("other", {"is": "urgent"}, priority=5)
    leader.step_clock(HOUR_MS)

    run = await blockers(leader, sleepers[2], "maxConcurrent")
    assert (run["status"], run["parked"], run["waiting"]["limit"]) == ("RUNNING", True, "sleep")
    await eventually(lambda: leader.term.runs.scheduler.woken == 3)
    assert leader.usage == {"running": 1, "queued": 2, "parked": 3}
    valve.allow(6)
    await until_usage(leader)
    assert [each["is"] for each in valve.seen] == ["first", "urgent", "woken 0", "woken 1", "woken 2", "new"]


async def test_reject_rates_and_queue_timeouts_leave_a_woken_run_alone(leader):
    valve = Valve()
    run_id = await leader.start(NAP, other=graph("in>step>out", step=leader.step(valve.step)))
    await leader.parked(run_id)
    await leader.set_limits(maxConcurrent=1, onLimit="REJECT", queueTimeout="1s", maxStartsPerMinute=1)
    leader.step_clock(HOUR_MS // 2)
    await leader.start_of("other")
    with pytest.raises(Refused):
        await leader.start_of("other")
    for _ in range(2):
        leader.step_clock(HOUR_MS)
        await blockers(leader, run_id, "maxConcurrent")
    valve.allow(1)
    assert (await leader.finished(run_id))["status"] == "SUCCESS"


@pytest.mark.parametrize("takeover", [False, True])
async def test_a_parked_run_keeps_its_key(leader, takeover):
    await leader.apply(NAP)
    await leader.set_limits(workflows=[{"sessionId": "shop", "workflowId": "work", "maxConcurrentPerKey": 1}])
    first, second, other = [await leader.start_of("work", concurrency_key=key) for key in "aab"]
    await until_usage(leader, queued=1, parked=2)
    if takeover:
        await leader.committed()
        await leader.take_over()
    await blockers(leader, second, "workflows[].maxConcurrentPerKey")
    leader.step_clock(HOUR_MS)
    assert [(await leader.finished(run_id))["status"] for run_id in (first, other)] == ["SUCCESS"] * 2
    await until_usage(leader, parked=1)


@pytest.mark.parametrize("by", ["sessions[].hold", "drain"])
async def test_a_hold_or_a_drain_keeps_it_parked(leader, by):
    async def keep(kept):
        if by == "drain":
            await leader.term.drain.set(kept, "test")
        else:
            await leader.set_limits(sessions=[{"sessionId": "shop", "hold": kept}])

    run_id = await leader.start(NAP)
    await leader.parked(run_id)
    await keep(True)
    leader.step_clock(HOUR_MS)
    assert (await blockers(leader, run_id, by))["parked"]
    await leader.take_over()
    assert (await blockers(leader, run_id, by))["parked"]
    assert leader.term.reads.drain_view()["idle"] or by != "drain"
    await keep(False)
    assert (await leader.finished(run_id))["status"] == "SUCCESS"


async def test_timeout_does_not_count_parked_time(leader):
    await leader.apply(graph("in>nap>wait>out", nap=sleep("5h"), wait=delay(5 * HOUR_MS)))
    await leader.set_limits(timeout="1h")
    run_id = await leader.start()
    await leader.parked(run_id)
    leader.step_clock(5 * HOUR_MS)
    await until_usage(leader, running=1)
    await eventually(lambda: leader.term.runs.running)
    leader.step_clock(HOUR_MS - 60_000)
    assert (await leader.run(run_id))["status"] == "RUNNING"
    leader.step_clock(60_000)
    assert (await leader.finished(run_id))["status"] == "TIMED_OUT"


@pytest.mark.parametrize(("mode", "status"), [("DRAIN", "STOPPED"), ("CANCEL", "CANCELLED"), ("KILL", "CANCELLED")])
async def test_stopping_needs_no_slot(leader, mode, status):
    runs = [await leader.start(graph("in>call>out", call=call("nap")), nap=NAP), await leader.start_of("nap")]
    await until_usage(leader, parked=2)
    await leader.set_limits(sessions=[{"sessionId": "shop", "hold": True}])
    for run_id in runs:
        await leader.stop(run_id, mode)
        await leader.finished(run_id)
    views, _ = orjson.loads(orjson.dumps(await leader.term.reads.search(RunFilter(), 10)))
    assert [(run["status"], run["parked"], run["waiting"]) for run in views] == [(status, False, None)] * 3
    assert {task["status"] for run in views for task in run["tasks"]} == {"SUCCESS", status}
    await leader.take_over()
    await until_usage(leader)


async def test_stopping_a_workflow_finds_its_parked_runs(leader):
    runs = [await leader.start(NAP, other=NAP) for _ in range(3)]
    await leader.start_of("other")
    await until_usage(leader, parked=4)
    await leader.committed()
    assert await leader.term.steering.stop_workflow("shop", "work", StopMode.CANCEL, "test") == runs
    await until_usage(leader, parked=1)


async def test_a_paused_run_stays_parked_until_it_is_resumed(leader):
    run_id = await leader.start(NAP)
    await leader.parked(run_id)
    await leader.control("pause", run_id)
    await leader.control("resume", run_id)
    await leader.control("pause", run_id)
    leader.step_clock(2 * HOUR_MS)
    await leader.take_over()
    await leader.finished(await leader.start(graph("in>out")))
    assert (await leader.parked(run_id))["controlState"] == "PAUSED"
    await leader.control("resume", run_id)
    assert (await leader.finished(run_id))["status"] == "SUCCESS"


@pytest.mark.parametrize("node_id", [None, "nap"])
async def test_a_restart_ends_the_parked_run_and_sleeps_anew(leader, node_id):
    valve = Valve()
    valve.allow(2)
    run_id = await leader.start(graph("in>step>nap>out", step=leader.step(valve.step), nap=sleep("2h")))
    before = await leader.parked(run_id)
    leader.step_clock(HOUR_MS)
    new_id = (await leader.term.restarts.restart(await leader.term.reads.find(run_id), node_id, "test")).run_id
    assert (await leader.finished(run_id))["status"] == "CANCELLED"
    assert (await leader.parked(new_id))["waiting"]["until"] > before["waiting"]["until"]
    leader.step_clock(2 * HOUR_MS)
    assert (await leader.finished(new_id))["status"] == "SUCCESS"
    assert len(valve.seen) == (1 if node_id else 2)


async def test_a_family_parks_and_wakes_together(leader):
    source = leader.step(Source(3).numbers)
    work = graph("in>source>call>out", source=source, call=call("middle", concurrency=2, payload={"n": "${payload}"}))
    run_id = await leader.start(work, middle=graph("in>call>out", call=call("nap")), nap=NAP)
    assert (await leader.parked(run_id))["waiting"]["limit"] == "child"
    parked, _ = await leader.term.reads.search(RunFilter(parked=True), 10)
    assert sorted(run["workflowId"] for run in parked) == ["middle", "middle", "nap", "nap", "work"]
    assert leader.usage == {"running": 0, "queued": 0, "parked": 1}

    await leader.take_over()
    leader.step_clock(HOUR_MS)

    async def two_are_out():
        return len(await leader.results(run_id)) == 2

    await eventually(two_are_out)
    await leader.parked(run_id)
    leader.step_clock(HOUR_MS)
    assert (await leader.finished(run_id))["status"] == "SUCCESS"
    assert [each["results"][0]["results"] for each in await leader.results(run_id)] == [[{"n": n}] for n in range(3)]
    assert len((await leader.term.reads.search(RunFilter(), 100))[0]) == 7


async def test_stopping_a_parked_child_fails_its_parent(leader):
    run_id = await leader.start(graph("in>call>out", call=call("nap")), nap=NAP)
    await leader.parked(run_id)
    [child], _ = await leader.term.reads.search(RunFilter(parent_id=run_id), 10)
    await leader.stop(child["executionId"], "CANCEL")
    run = await leader.finished(run_id)
    assert run["status"] == "FAILURE" and "ended CANCELLED" in run["error"]


@pytest.mark.parametrize("beside", ["an attempt", "a suspended generator", "a delay", "a child that works", "KEEP"])
async def test_a_run_keeps_its_slot_while_anything_of_it_is_in_flight(leader, beside):
    step = leader.step(Valve().step)
    work = {
        "an attempt": graph("in>nap>out", "in>step>out", nap=sleep("1h"), step=step),
        "a suspended generator": graph("in>many>nap>out", nap=sleep("1h"), many=leader.step(Source(400).numbers)),
        "a delay": graph("in>nap>out", "in>wait>out", nap=sleep("1h"), wait=delay(HOUR_MS)),
        "a child that works": graph("in>nap>out", "in>call>out", nap=sleep("1h"), call=call("busy")),
        "KEEP": graph("in>nap>out", nap=sleep("1h", engine={"slot": "KEEP"})),
    }[beside]
    run_id = await leader.start(work, busy=graph("in>step>out", step=step), nap=NAP)
    await leader.parked(await leader.start_of("nap"))
    await settle()
    run = await leader.run(run_id)
    assert (run["parked"], run["waiting"]["limit"], leader.usage["running"]) == (False, "sleep", 1)


async def test_it_parks_as_soon_as_the_last_attempt_ends(leader):
    valve = Valve()
    run_id = await leader.start(graph("in>nap>out", "in>step>out", nap=sleep("1h"), step=leader.step(valve.step)))
    await valve.reached(1)
    valve.allow(1)
    assert statuses(await leader.parked(run_id))["step"] == "SUCCESS"
    leader.step_clock(HOUR_MS)
    await leader.finished(run_id)
    assert (len(valve.seen), len(await leader.results(run_id))) == (1, 2)


@pytest.mark.parametrize(
    "limits",
    [{"maxParkedPerSession": 2}, {"maxParkedPerSession": 9, "sessions": [{"sessionId": "shop", "maxParked": 2}]}],
)
async def test_at_the_bound_a_run_waits_on_its_slot_and_parks_when_there_is_room(leader, limits):
    await leader.apply(NAP)
    await leader.set_limits(maxConcurrentPerSession=1, **limits)
    runs = [await leader.start() for _ in range(5)]
    await until_usage(leader, running=1, queued=2, parked=2)
    limit = "sessions[].maxParked" if "sessions" in limits else "maxParkedPerSession"
    waiting = (await blockers(leader, runs[2], "sleep", limit))["waiting"]
    assert (waiting["limit"], waiting["blockedBy"][1]["used"], waiting["blockedBy"][1]["max"]) == ("sleep", 2, 2)
    await leader.stop(runs[0], "CANCEL")
    await until_usage(leader, running=1, queued=1, parked=2)
    await blockers(leader, runs[2], "sleep")
    await leader.set_limits(maxConcurrentPerSession=1)
    await until_usage(leader, parked=4)


@pytest.mark.parametrize("takeover", [False, True])
async def test_a_run_that_waits_for_a_worker_parks_and_goes_on_when_one_joins(leader, takeover):
    valve = Valve()
    valve.allow(1)
    run_id = await leader.start(graph("in>step>out", step=leader.step(valve.step, placement={}, slot="RELEASE")))
    await blockers(leader, run_id, "worker")
    leader.step_clock(1000)
    assert (await leader.parked(run_id))["waiting"]["limit"] == "worker"
    if takeover:
        await leader.take_over()
        leader.step_clock(30_000)
    leader.join_worker()
    assert (await leader.finished(run_id))["status"] == "SUCCESS"
