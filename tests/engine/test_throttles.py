"""Throttles in a leader's term: whatever becomes of an attempt, its permit comes back."""

import asyncio
import time

import pytest
from aiohttp import web

from tests.support.server import eventually
from tests.support.term import Source, Valve, both_ways, graph, settle
from yukta import Throttled
from yukta.contracts.errors import BadInput


async def apply(leader, work, *throttles, **limits):
    await leader.apply(work)
    await leader.set_limits(throttles=[{"name": "api", **each} for each in throttles], **limits)


def counts(leader):
    throttle = leader.term.permits.throttles.by_name["api"]
    return throttle.in_flight, throttle.waiting


async def until_counts(leader, in_flight, waiting):
    await eventually(lambda: counts(leader) == (in_flight, waiting), interval_s=0.005)


async def statuses_of(leader, runs):
    return [(await leader.finished(run))["status"] for run in runs]


@both_ways
async def test_runs_share_a_throttle_and_say_why_they_wait(leader):
    valve = Valve()
    await apply(leader, graph("in>call>out", call=leader.step(valve.step, throttle="api")), {"maxConcurrent": 2})
    runs = [await leader.start_of("work", {"n": n}) for n in range(5)]
    await valve.reached(2)
    view = await leader.term.reads.view(await leader.term.reads.find(runs[4]), visible=None)
    [blocker] = view["waiting"]["blockedBy"]
    assert (view["waiting"]["limit"], blocker["name"], blocker["used"], blocker["max"]) == ("throttle", "api", 2, 2)
    assert blocker["holders"] == runs[:2]
    assert "throttle 'api' has 2 in flight" in view["tasks"][0]["metadata"]["waiting"]
    for reached in range(3, 6):  # One at a time, since two that get permits together may begin in either order.
        valve.allow(1)
        await valve.reached(reached)
    valve.allow(2)
    assert await statuses_of(leader, runs) == ["SUCCESS"] * 5
    assert ([each["n"] for each in valve.seen], counts(leader)) == ([0, 1, 2, 3, 4], (0, 0))


@both_ways
@pytest.mark.parametrize("end", ["failure", "timeout", "CANCEL", "KILL", "deadline"])
async def test_a_permit_comes_back_however_the_attempt_ends(leader, end):
    async def call(payload, ctx):
        if end == "failure":
            raise ValueError
        await asyncio.Event().wait()

    engine = {"timeout": {"elementTimeoutMs": 20}, "deadline": {"deadlineMs": 50}}.get(end, {})
    await apply(leader, graph("in>call>out", call=leader.step(call, throttle="api", **engine)), {"maxConcurrent": 1})
    runs = [await leader.start_of("work") for _ in range(3)]
    for run in reversed(runs) if end.isupper() else ():
        await leader.stop(run, end)
    assert "SUCCESS" not in await statuses_of(leader, runs)
    await until_counts(leader, 0, 0)
    await leader.committed()
    assert await leader.store.documents("permit", 10) == []


@both_ways
async def test_waiting_counts_against_the_deadline_but_not_against_the_timeout(leader):
    valve = Valve()
    step = leader.step(valve.step, throttle="api", elementTimeoutMs=60_000, deadlineMs=600_000)
    await apply(leader, graph("in>call>out", call=step), {"hold": True})
    run = await leader.start_of("work")
    await until_counts(leader, 0, 1)
    leader.step_clock(120_000)
    assert (await leader.run(run))["waiting"]["message"] == "throttle 'api' is on hold"
    leader.step_clock(600_000)
    assert (await leader.finished(run))["error"].endswith("deadline of 10m: throttle 'api' is on hold")
    assert (valve.seen, counts(leader)) == ([], (0, 0))


@both_ways
async def test_no_permit_is_held_during_a_backoff_or_while_an_output_waits_for_room(leader):
    async def fail(payload, ctx):
        raise ValueError

    source, valve = Source(500), Valve()
    retry = {"maxAttempts": 2, "backoffMs": 60_000}
    streams = graph("in>call>slow>out", call=leader.step(source.numbers, throttle="api"), slow=leader.step(valve.step))
    await leader.apply(streams, fails=graph("in>call>out", call=leader.step(fail, throttle="api", retry=retry)))
    await leader.set_limits(throttles=[{"name": "api", "maxConcurrent": 1}])
    run = await leader.start_of("work")
    await valve.reached(1)
    failing = await leader.start_of("fails")

    async def backs_off():
        return ((await leader.run(failing))["waiting"] or {}).get("limit") == "retry"

    await eventually(backs_off)
    await until_counts(leader, 0, 0)
    valve.allow(500)
    await leader.finished(run)
    assert await leader.results(run) == list(range(500))


async def test_no_permit_is_held_while_an_attempt_waits_for_a_worker(leader):
    valve, placed = Valve(), Valve()
    here, there = leader.step(valve.step, throttle="api"), leader.step(placed.step, throttle="api", placement={})
    await leader.apply(graph("in>call>out", call=here), far=graph("in>call>out", call=there))
    await leader.set_limits(throttles=[{"name": "api", "maxConcurrent": 1}])
    far = await leader.start_of("far")
    near = await leader.start_of("work")
    await valve.reached(1)
    assert (await leader.run(far))["waiting"]["limit"] == "worker"
    leader.join_worker()
    await until_counts(leader, 1, 1)
    assert [worker.busy for worker in leader.term.dispatcher.workers.values()] == [0]
    valve.allow(1)
    placed.allow(1)
    assert await statuses_of(leader, [near, far]) == ["SUCCESS"] * 2


@both_ways
async def test_one_push_back_quiets_every_run_and_spends_no_attempt(leader):
    calls = []

    async def call(payload, ctx):
        calls.append((payload["n"], ctx.attempt))
        if len(calls) == 1:
            raise Throttled(retry_after_s=600)

    await apply(leader, graph("in>call>out", call=leader.step(call, throttle="api")), {})
    runs = [await leader.start_of("work", {"n": 0})]
    await until_counts(leader, 0, 1)
    runs.append(await leader.start_of("work", {"n": 1}))
    await until_counts(leader, 0, 2)
    assert (await leader.run(runs[1]))["waiting"]["until"] is not None
    assert leader.metric("yukta_throttle_push_backs_total", throttle="api") == 1
    leader.settings["yukta.restart.auto-resume"] = "true"
    await leader.take_over()
    await until_counts(leader, 0, 2)
    leader.step_clock(600_000)
    assert await statuses_of(leader, runs) == ["SUCCESS"] * 2
    assert sorted(calls) == [(0, 1), (0, 1), (1, 1)]


@pytest.mark.parametrize(("throttles", "calls"), [([{}], 101), ([], 1)])
async def test_a_push_back_is_a_failure_after_100_or_with_a_throttle_that_is_not_defined(leader, throttles, calls):
    seen = []

    async def call(payload, ctx):
        seen.append(payload)
        raise Throttled(0.001)

    await apply(leader, graph("in>call>out", call=leader.step(call, throttle="api")), *throttles)
    run = await leader.finished(await leader.start_of("work"))
    assert (run["error"], len(seen)) == ("node 'call' failed: F0 raised Throttled: retry after 0.001s", calls)


@both_ways
@pytest.mark.parametrize("options", [{}, {"failureMode": "CONTINUE"}])
@pytest.mark.parametrize(
    ("status", "headers", "calls"), [(429, {}, 2), (503, {"Retry-After": "0.01"}, 2), (503, {}, 1)]
)
async def test_which_http_answers_push_back(leader, options, status, headers, calls):
    times = []

    async def answer(request):
        times.append(time.monotonic())
        return web.Response(status=status if len(times) == 1 else 200, headers=headers)

    runner = web.ServerRunner(web.Server(answer))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    engine = {"throttle": "api"} | ({"placement": {}} if leader.places else {})
    config = {"url": f"http://127.0.0.1:{runner.addresses[0][1]}/", "engine": engine, **options}
    leader.settings["yukta.egress.allowed-hosts"] = "127.0.0.1"
    await apply(leader, graph("in>call>out", call={"type": "HTTP_REQUEST", "config": config}), {})
    run = await leader.finished(await leader.start_of("work"))
    await runner.cleanup()
    assert (len(times), run["status"]) == (calls, "FAILURE" if calls == 1 and not options else "SUCCESS")


@pytest.mark.parametrize(
    ("use", "cause"),
    [
        ({"units": "payload.missing"}, "engine.throttle[api].units"),
        ({"units": "-1"}, "engine.throttle[api].units: it must give a number from 0 to 2147483647, but gave -1"),
        ({"units": "size(payload.text) * 4"}, "needs 12 units of throttle 'api', whose maxUnitsPerMinute is 10"),
        ({"key": "[payload.text]"}, "engine.throttle[api].key: it must give a whole number, or 1 to 256 printable"),
    ],
)
async def test_units_or_a_key_that_cannot_be_met_fail_the_message_and_leak_nothing(leader, use, cause):
    valve = Valve()
    step = leader.step(valve.step, throttle={"name": "api", **use})
    await apply(leader, graph("in>call>out", call=step), {"maxUnitsPerMinute": 10, "perKey": True})
    assert cause in (await leader.finished(await leader.start_of("work", {"text": "abc"})))["error"]
    assert (valve.seen, counts(leader), leader.term.permits.throttles.by_name["api"].gates) == ([], (0, 0), {})


@pytest.mark.parametrize(
    ("node_type", "throttle", "cause"),
    [
        ("DELAY", list("abcde"), "at most 4"),
        ("DELAY", ["a", "a"], "a throttle is named twice"),
        ("DELAY", {"name": "a", "unit": 2}, "units"),
        ("DELAY", {"name": "a", "key": "payload."}, "engine.throttle[a].key"),
        ("SLEEP", "a", "SLEEP calls nothing that a throttle could limit"),
    ],
)
async def test_a_wrong_use_is_refused_when_it_is_applied(leader, node_type, throttle, cause):
    config = {"engine": {"throttle": throttle}} | ({"duration": "1s"} if node_type == "SLEEP" else {"delayMs": 1})
    with pytest.raises(BadInput) as refusal:
        await leader.apply(graph("in>call>out", call={"type": node_type, "config": config}))
    assert cause in str(refusal.value.problems)


@both_ways
async def test_a_run_that_releases_its_slot_parks_while_it_waits_and_keeps_its_place(leader):
    valve = Valve()
    step = leader.step(valve.step, throttle="api", slot="RELEASE")
    await apply(leader, graph("in>call>out", call=step), {"maxConcurrent": 1})
    runs = [await leader.start_of("work", {"n": n}) for n in range(3)]
    await until_counts(leader, 1, 2)
    leader.step_clock(1000)
    assert [(await leader.parked(run))["waiting"]["blockedBy"][0]["name"] for run in runs[1:]] == ["api"] * 2
    valve.allow(3)
    assert await statuses_of(leader, runs) == ["SUCCESS"] * 3
    assert [each["n"] for each in valve.seen] == [0, 1, 2]


@both_ways
async def test_windows_hold_across_a_takeover(leader):
    valve, leader.settings["yukta.restart.auto-resume"] = Valve(), "true"
    valve.allow(3)
    await apply(leader, graph("in>call>out", call=leader.step(valve.step, throttle="api")), {"maxPerMinute": 2})
    await statuses_of(leader, [await leader.start_of("work") for _ in range(2)])
    await leader.take_over()
    third = await leader.start_of("work")
    await until_counts(leader, 0, 1)
    assert (await leader.run(third))["waiting"]["message"] == "throttle 'api' has used 2, and its maxPerMinute is 2"
    leader.step_clock(61_000)
    assert await statuses_of(leader, [third]) == ["SUCCESS"]


@pytest.mark.parametrize("leader", ["placed"], indirect=True)
async def test_an_attempt_that_outlives_its_leader_on_a_worker_keeps_its_permit(leader):
    valve, leader.settings["yukta.restart.auto-resume"] = Valve(), "true"
    await apply(leader, graph("in>call>out", call=leader.step(valve.step, throttle="api")), {"maxConcurrent": 1})
    runs = [await leader.start_of("work", {"n": n}) for n in range(2)]
    await valve.reached(1)
    await leader.take_over()
    await until_counts(leader, 1, 1)
    await settle()
    assert len(valve.seen) == 1
    valve.allow(2)
    assert await statuses_of(leader, runs) == ["SUCCESS"] * 2
    assert [each["n"] for each in valve.seen] == [0, 1]
