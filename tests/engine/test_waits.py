"""Every wait is a stored fact: SLEEP, and what DELAY, retries, deadlines and batches keep across a takeover."""

import pytest

from tests.support.server import delay, eventually
from tests.support.term import Source, Valve, both_ways, graph, ms, sleep, statuses
from yukta.contracts.errors import BadInput
from yukta.contracts.times import format_time

HOUR_MS = 3_600_000
DAY_MS = 24 * HOUR_MS
SPLIT = {"type": "SPLITTER", "config": {"itemsPath": "payload.items"}}


async def waits_for(leader, run_id, limit):
    async def waiting():
        found = (await leader.run(run_id))["waiting"]
        return found and found["limit"] == limit and found

    found = await eventually(waiting)
    await leader.committed()
    return found


async def test_a_sleep_says_when_it_ends_and_passes_its_message_on_unchanged(leader):
    payload = {"big": 2**70, "text": "é\0"}
    run_id = await leader.start(graph("in>nap>out", nap=sleep("3d")), payload)

    run = await leader.parked(run_id)
    due_ms = ms(run["tasks"]["nap"]["startTime"]) + 3 * DAY_MS
    assert (run["status"], run["waiting"]["limit"], ms(run["waiting"]["until"])) == ("RUNNING", "sleep", due_ms)
    assert "'nap'" in run["waiting"]["message"]
    assert statuses(run) == {"nap": "RUNNING", "in": "SUCCESS", "out": "PENDING"}

    leader.step_clock(3 * DAY_MS)
    ended = await leader.finished(run_id)
    assert (ended["status"], ended["parked"], ended["waiting"], ended["attempt"]) == ("SUCCESS", False, None, 1)
    assert ended["tasks"]["in"] == run["tasks"]["in"]
    assert ended["tasks"]["nap"]["startTime"] == run["tasks"]["nap"]["startTime"]
    assert await leader.results(run_id) == [payload]


async def test_each_message_waits_its_own_time_and_they_come_out_in_order(leader):
    items = ["2h", "1h", "3h", "0s"]
    run_id = await leader.start(graph("in>split>nap>out", split=SPLIT, nap=sleep("${payload}")), {"items": items})
    for hours, out in [(1, []), (1, ["2h", "1h"])]:
        await leader.parked(run_id)
        leader.step_clock(hours * HOUR_MS)

        async def as_expected(out=out):
            return await leader.results(run_id) == out

        await eventually(as_expected)
    leader.step_clock(HOUR_MS)
    assert (await leader.finished(run_id))["status"] == "SUCCESS"
    assert await leader.results(run_id) == items


async def test_256_messages_wait_at_once_and_the_rest_behind_them(leader):
    run_id = await leader.start(graph("in>split>nap>out", split=SPLIT, nap=sleep("1h")), {"items": list(range(600))})
    for passed in (0, 256, 512):

        async def rests(passed=passed):
            run = await leader.run(run_id)
            return run["parked"] and run["tasks"]["nap"]["metadata"]["processed"] == passed

        await eventually(rests)
        leader.step_clock(HOUR_MS)
    await leader.finished(run_id)
    assert await leader.results(run_id) == list(range(600))


@pytest.mark.parametrize(
    "until",
    [
        "payload.at",
        "timestamp(payload.at)",
        "timestamp('2099-01-31T07:30:00Z') + duration('1h')",
        "2099-01-31T09:30:00+01:00",
        "'2099-01-31 08:30:00z'",
    ],
)
async def test_until_takes_a_time_or_an_expression(leader, until):
    run_id = await leader.start(graph("in>nap>out", nap=sleep(until=until)), {"at": "2099-01-31T03:30:00-05:00"})
    assert (await leader.parked(run_id))["waiting"]["until"] == "2099-01-31T08:30:00.000Z"


async def test_a_past_time_passes_at_once(leader):
    run_id = await leader.start(graph("in>nap>out", nap=sleep(until="0001-01-01T00:00:00Z")))
    assert (await leader.finished(run_id))["status"] == "SUCCESS"


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({}, "either duration"),
        ({"duration": "1h", "until": "payload.at"}, "either duration"),
        ({"duration": "3 weeks and a bit"}, "3 weeks and a bit"),
        ({"duration": "-5s"}, "-5s"),
        ({"duration": "9" * 30 + "d"}, "duration"),
        ({"until": "2030-01-31"}, "with a zone"),
        ({"until": "2030-01-31T09:30:00"}, "with a zone"),
        ({"until": "2030-02-30T09:30:00Z"}, "is not a time: day "),
        ({"until": "payload.("}, "until"),
    ],
)
async def test_a_wait_that_cannot_be_read_is_refused_when_applied(leader, config, cause):
    with pytest.raises(BadInput) as refused:
        await leader.apply(graph("in>nap>out", nap=sleep(**config)))
    assert cause in str(refused.value) and "nap" in str(refused.value)


@pytest.mark.parametrize(
    ("config", "bad", "good"),
    [
        ({"duration": "${payload}"}, ["soon", "", None, {"d": 1}, "-1s", True, "9" * 20 + "d"], "0s"),
        ({"until": "payload"}, ["soon", 1700000000, None, "2030-01-31", "9999-12-31T23:59:59-05:00"], format_time(0)),
    ],
)
async def test_a_wait_that_cannot_be_read_fails_only_its_message(leader, config, bad, good):
    nap = sleep(**config, engine={"onError": "ROUTE"})
    work = graph("in>split>nap>out", "nap:error>dead", split=SPLIT, nap=nap)
    run_id = await leader.start(work, {"items": [*bad, good]})
    assert (await leader.finished(run_id))["status"] == "SUCCESS"
    assert (await leader.results(run_id, "dead"), await leader.results(run_id, "out")) == (bad, [good])
    assert all(f"{next(iter(config))}: " in line for line in await leader.log(run_id))


async def test_a_delay_ends_at_its_first_due_time(leader):
    leader.settings["yukta.restart.auto-resume"] = True
    run_id = await leader.start(graph("in>wait>out", wait=delay(4 * HOUR_MS)))
    for _ in range(3):
        await eventually(lambda: leader.term.runs.live[run_id].execution)
        await leader.committed()
        assert leader.usage == {"running": 1, "queued": 0, "parked": 0}
        await leader.crash()
        leader.step_clock(HOUR_MS)
        await leader.lead()
    assert (await leader.run(run_id))["status"] == "RUNNING"
    leader.step_clock(HOUR_MS)
    assert (await leader.finished(run_id))["status"] == "SUCCESS"


@both_ways
@pytest.mark.parametrize("slot", ["KEEP", "RELEASE"])
async def test_failed_attempts_and_their_backoff_are_kept(leader, slot):
    attempts = []

    async def refuse(payload, ctx):
        attempts.append(ctx.attempt)
        raise ValueError("no")

    leader.settings["yukta.restart.auto-resume"] = slot == "KEEP"
    retry = {"maxAttempts": 3, "backoffMs": HOUR_MS, "maxBackoffMs": HOUR_MS}
    run_id = await leader.start(graph("in>call>out", call=leader.step(refuse, retry=retry, slot=slot)))
    for made in (1, 2):
        await eventually(lambda made=made: len(attempts) == made)
        waiting = await waits_for(leader, run_id, "retry")
        await eventually(lambda: leader.usage["parked"] == (slot == "RELEASE"))
        for _ in range(3):
            await leader.committed()
            await leader.take_over()
            assert await waits_for(leader, run_id, "retry") == waiting
        leader.step_clock(HOUR_MS)
    run = await leader.finished(run_id)
    assert (run["status"], attempts, run["tasks"]["call"]["metadata"]["retries"]) == ("FAILURE", [1, 2, 3], 2)
    assert "after 3 attempts" in run["error"]


async def test_an_interrupted_attempt_is_no_failure(leader):
    leader.settings["yukta.restart.auto-resume"], valve = True, Valve()
    run_id = await leader.start(graph("in>call>out", call=leader.step(valve.step, retry={"maxAttempts": 1})))
    await valve.reached(1)
    await leader.take_over()
    await valve.reached(2)
    valve.allow(1)
    assert (await leader.finished(run_id))["status"] == "SUCCESS"


@pytest.mark.parametrize("wait", [delay(10 * HOUR_MS), sleep("10h")], ids=["on its slot", "parked"])
async def test_a_deadline_keeps_the_time_that_it_has_spent(leader, wait):
    leader.settings["yukta.restart.auto-resume"] = True
    wait = wait | {"config": wait["config"] | {"engine": {"deadlineMs": 2 * HOUR_MS}}}
    run_id = await leader.start(graph("in>wait>out", wait=wait))
    await leader.committed()
    await leader.crash()
    leader.step_clock(HOUR_MS)
    await leader.lead()
    assert (await leader.run(run_id))["status"] == "RUNNING"
    leader.step_clock(HOUR_MS)
    run = await leader.finished(run_id)
    assert (run["status"], run["tasks"]["wait"]["status"]) == ("FAILURE", "TIMED_OUT")


async def test_a_batch_keeps_the_time_that_it_has_spent(leader):
    leader.settings["yukta.restart.auto-resume"], valve = True, Valve()
    batch = {"type": "AGGREGATE", "config": {"size": 5, "timeoutMs": 2 * HOUR_MS}}
    steps = {"source": leader.step(Source(3).numbers), "valve": leader.step(valve.step)}
    run_id = await leader.start(graph("in>source>valve>batch>out", batch=batch, **steps))
    valve.allow(2)
    await valve.reached(3)
    await leader.committed()
    await leader.crash()
    leader.step_clock(HOUR_MS)
    await leader.lead()
    await valve.reached(4)
    assert await leader.results(run_id) == []
    leader.step_clock(HOUR_MS)
    assert [each["items"] for each in await eventually(lambda: leader.results(run_id))] == [[0, 1]]


@pytest.mark.parametrize("wait", [delay(2 * HOUR_MS), sleep("2h")], ids=["on its slot", "parked"])
async def test_a_clock_that_steps_fires_no_timer_twice_and_loses_none(leader, wait):
    valve = Valve()
    valve.allow(100)
    await leader.apply(graph("in>wait>count>out", wait=wait, count=leader.step(valve.step)))
    runs = []
    for step_ms in (0, 3 * HOUR_MS, -DAY_MS, HOUR_MS, 2 * DAY_MS, -3 * DAY_MS):
        leader.step_clock(step_ms)
        due = [run_id for run_id, due_ms in runs if due_ms <= leader.now_ms()]
        assert {(await leader.finished(run_id))["status"] for run_id in due} <= {"SUCCESS"}
        runs.append((await leader.start(payload={"n": len(runs)}), leader.now_ms() + 2 * HOUR_MS))
    assert (await leader.run(runs[-1][0]))["status"] == "RUNNING"
    leader.step_clock(10 * DAY_MS)
    assert {(await leader.finished(run_id))["status"] for run_id, _ in runs} == {"SUCCESS"}
    assert sorted(payload["n"] for payload in valve.seen) == list(range(6))
