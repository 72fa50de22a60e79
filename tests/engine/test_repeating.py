"""`engine.repeat`: polling and paging."""

import pytest

from tests.support.server import eventually
from tests.support.term import Valve, both_ways, graph
from yukta.contracts.errors import BadInput

HOUR_MS = 3_600_000


@both_ways
async def test_a_poll_parks_between_its_times_and_keeps_its_count_across_takeovers(leader):
    calls = []

    async def poll(payload, ctx):
        calls.append((ctx.message_id, ctx.attempt))
        return {"ready": len(calls)} if len(calls) == 3 else None

    step = leader.step(poll, repeat={"until": "payload != null", "every": "1h"})
    run_id = await leader.start(graph("in>poll>out", poll=step))
    for times in (1, 2):
        await eventually(lambda times=times: len(calls) == times)
        assert (await leader.parked(run_id))["waiting"]["limit"] == "repeat"
        await leader.take_over()
        leader.step_clock(HOUR_MS)
    run = await leader.finished(run_id)
    assert (await leader.results(run_id), run["tasks"]["poll"]["metadata"]["repeats"]) == ([{"ready": 3}], 2)
    assert (len(set(calls)), {attempt for _, attempt in calls}) == (3, {1})


@both_ways
async def test_pages_are_fed_back_and_each_goes_on_once_with_back_pressure_and_a_crash(leader):
    pages, valve, leader.settings["yukta.restart.auto-resume"] = [], Valve(), "true"

    async def page(payload, ctx):
        pages.append(payload)
        return payload + 1

    step = leader.step(page, repeat={"until": "payload == 101", "feed": True, "emit": "EACH"})
    run_id = await leader.start(graph("in>page>slow>out", page=step, slow=leader.step(valve.step)), 1)
    await eventually(lambda: len(pages) == 33)
    await leader.committed()
    await valve.reached(1)
    assert len(pages) == 33
    await leader.take_over()
    valve.allow(200)
    await leader.finished(run_id)
    assert (await leader.results(run_id), sorted(set(pages))) == (list(range(2, 102)), list(range(1, 101)))


async def test_each_time_has_its_own_retries_and_max_times_is_not_retried(leader):
    attempts = []

    async def flaky(payload, ctx):
        attempts.append(ctx.attempt)
        return 1 / (ctx.attempt - 1)

    step = leader.step(flaky, repeat={"until": "false", "maxTimes": 3}, retry={"maxAttempts": 3, "backoffMs": 1})
    run = await leader.finished(await leader.start(graph("in>poll>out", poll=step)))
    assert "engine.repeat.until was still false after 3 times" in run["error"]
    assert attempts == [1, 2] * 3


async def test_a_sub_workflow_repeats_with_a_new_child_each_time(leader):
    repeat = {"until": "payload.results[0].n == 3", "feed": True}
    config = {"workflowId": "next", "payload": "${payload.results[0]}", "engine": {"repeat": repeat}}
    add = {"type": "MAPPER", "config": {"mapping": {"n": "payload.n + 1"}}}
    work = graph("in>call>out", call={"type": "SUB_WORKFLOW", "config": config})
    run_id = await leader.start(work, {"results": [{"n": 0}]}, next=graph("in>add>out", add=add))
    assert (await leader.finished(run_id))["tasks"]["call"]["metadata"]["repeats"] == 2


async def test_a_condition_that_cannot_be_computed_or_a_stream_fails_the_message(leader):
    async def returns(payload, ctx):
        return 1

    async def streams(payload, ctx):
        yield 1

    first, second = (
        graph("in>a>out", a=leader.step(each, repeat={"until": "payload.done"})) for each in (returns, streams)
    )
    assert "engine.repeat.until" in (await leader.finished(await leader.start(first, other=second)))["error"]
    assert "cannot stream" in (await leader.finished(await leader.start_of("other")))["error"]


@pytest.mark.parametrize(
    ("node", "repeat", "cause"),
    [
        ({"type": "FILTER", "config": {"condition": "true"}}, {"until": "1 + 1"}, "must give true or false"),
        ({"type": "FILTER", "config": {"condition": "true"}}, {"until": "true", "every": 5}, "is not a duration"),
        ({"type": "DELAY", "config": {"delayMs": 1}}, {"until": "true"}, "cannot repeat"),
    ],
)
async def test_a_wrong_rule_is_refused_when_it_is_applied(leader, node, repeat, cause):
    with pytest.raises(BadInput, match=cause):
        await leader.apply(graph("in>a>out", a=node | {"config": node["config"] | {"engine": {"repeat": repeat}}}))
