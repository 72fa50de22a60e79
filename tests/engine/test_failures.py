import asyncio
import gc
import threading
from contextlib import suppress

import pytest

from tests.support.server import eventually
from tests.support.term import both_ways, graph, statuses
from yukta.workflow.limits import MAX_LOG_LINES

pytestmark = both_ways


async def echo(payload, ctx):
    return payload


async def hangs(payload, ctx):
    await asyncio.Future()


async def raises(payload, ctx):
    raise ValueError("no stock")


async def floods(payload, ctx):
    while True:
        ctx.log("again")


async def oversized(payload, ctx):
    return "x" * 5 * 2**20


async def not_json(payload, ctx):
    return {"price": float("nan")}


async def cancels_itself(payload, ctx):
    asyncio.current_task().cancel()
    await asyncio.Future()


async def three(payload, ctx):
    for number in (1, 2, 3):
        yield number


async def odd_only(payload, ctx):
    if payload % 2 == 0:
        raise ValueError("even")
    return payload


@pytest.mark.parametrize(
    ("function", "engine", "status", "cause"),
    [
        (raises, {}, "FAILURE", "ValueError: no stock"),
        (hangs, {"elementTimeoutMs": 20}, "FAILURE", "one message took longer than 20ms"),
        (hangs, {"deadlineMs": 20}, "TIMED_OUT", "its deadline of 20ms"),
        (floods, {}, "FAILURE", "flooded its log"),
        (oversized, {}, "FAILURE", "yukta.limits.max-message"),
        (not_json, {}, "FAILURE", "not JSON"),
        (cancels_itself, {}, "FAILURE", "cancelled"),
        (cancels_itself, {"elementTimeoutMs": 60_000}, "FAILURE", "cancelled"),
    ],
)
async def test_a_bad_node_fails_alone_and_frees_its_slot(leader, function, engine, status, cause):
    leader.settings["yukta.execution.max-concurrent"] = 1
    bad, good = graph("in>bad>out", bad=leader.step(function, **engine)), graph("in>a>out", a=leader.step(echo))
    first, second = await leader.start(bad), await leader.start(good)

    run = await leader.finished(first)

    assert (run["status"], statuses(run)) == ("FAILURE", {"in": "SUCCESS", "bad": status, "out": "UPSTREAM_FAILED"})
    assert cause in run["tasks"]["bad"]["metadata"]["error"]
    assert cause in run["error"]
    assert len(await leader.log(first)) <= MAX_LOG_LINES + 1
    assert (await leader.finished(second))["status"] == "SUCCESS"


async def test_a_thread_that_floods_its_log_fails_and_is_stopped(leader):
    stopped = threading.Event()

    def floods_from_a_thread(payload, ctx):
        try:
            while True:
                ctx.log("again")
        finally:
            stopped.set()

    run = await leader.finished(await leader.start(graph("in>a>out", a=leader.step(floods_from_a_thread))))
    assert "flooded its log" in run["error"]
    await eventually(stopped.is_set)


async def test_a_node_that_ignores_cancellation_cannot_keep_the_slot(leader, monkeypatch):
    over = asyncio.Event()

    async def stubborn(payload, ctx):
        while not over.is_set():
            with suppress(asyncio.CancelledError):
                await over.wait()
        return "late"

    leader.settings["yukta.execution.timeout"] = "20ms"
    run_id = await leader.start(graph("in>a>out", a=leader.step(stubborn)))
    assert (await leader.finished(run_id))["status"] == "TIMED_OUT"
    over.set()
    await asyncio.sleep(0)
    await leader.committed()
    assert (leader.term.runs.scheduler.running, await leader.results(run_id)) == (0, [])


async def test_a_failure_cancels_the_other_branches(leader):
    work = graph(
        "in>bad>after>out1",
        "in>busy>out2",
        bad=leader.step(raises),
        after=leader.step(echo),
        busy=leader.step(hangs),
    )
    assert statuses(await leader.finished(await leader.start(work))) == {
        "in": "SUCCESS",
        "bad": "FAILURE",
        "after": "UPSTREAM_FAILED",
        "out1": "UPSTREAM_FAILED",
        "busy": "CANCELLED",
        "out2": "CANCELLED",
    }


@pytest.mark.parametrize(
    ("rule", "other", "join"),
    [
        ("ALL_SUCCESS", echo, "UPSTREAM_FAILED"),
        ("ALL_DONE", echo, "SUCCESS"),
        ("ALL_DONE", raises, "SUCCESS"),
        ("ONE_SUCCESS", echo, "SUCCESS"),
        ("ONE_SUCCESS", raises, "UPSTREAM_FAILED"),
    ],
)
async def test_a_join_goes_on_as_its_rule_says(leader, rule, other, join):
    nodes = {"a": leader.step(raises), "b": leader.step(other), "join": leader.step(echo, trigger=rule)}
    run = await leader.finished(await leader.start(graph("in>a>join>out", "in>b>join", **nodes)))
    assert (statuses(run)["join"], run["status"]) == (join, "SUCCESS" if join == "SUCCESS" else "FAILURE")


async def test_a_failed_message_can_be_dropped_or_routed(leader):
    async def explain(payload, ctx):
        return [payload, ctx.metadata["error"]]

    work = graph(
        "in>n>drops>kept",
        "n>routes>good",
        "routes:error>explain>dead",
        n=leader.step(three),
        drops=leader.step(odd_only, onError="CONTINUE"),
        routes=leader.step(odd_only, onError="ROUTE"),
        explain=leader.step(explain),
    )
    run_id = await leader.start(work)
    run = await leader.finished(run_id)

    assert (run["status"], run["tasks"]["drops"]["metadata"]["failed"]) == ("SUCCESS", 1)
    assert await leader.results(run_id, "kept") == await leader.results(run_id, "good") == [1, 3]
    assert await leader.results(run_id, "dead") == [[2, "F2 raised ValueError: even"]]


async def test_a_retry_keeps_the_message_id_and_skips_what_was_sent(leader):
    attempts = []

    async def flaky(payload, ctx):
        attempts.append((ctx.attempt, ctx.message_id))
        for number in range(5):
            if number == 2 * ctx.attempt:
                raise ConnectionError
            yield number

    step = leader.step(flaky, retry={"maxAttempts": 3, "backoffMs": 1})
    run_id = await leader.start(graph("in>a>out", a=step))
    await leader.finished(run_id)

    assert await leader.results(run_id) == [0, 1, 2, 3, 4]
    assert attempts == [(number, attempts[0][1]) for number in (1, 2, 3)]
    assert leader.metric("yukta_node_retries_total", module=step["type"]) == 2


async def test_retries_end(leader):
    work = graph("in>a>out", a=leader.step(raises, retry={"maxAttempts": 2, "backoffMs": 0}))
    assert (await leader.finished(await leader.start(work)))["error"].endswith("no stock (after 2 attempts)")


async def test_a_timed_attempt_that_fails_as_its_run_ends_logs_no_stray_error(leader, caplog):
    waiting, fail = [], asyncio.Event()

    async def fails(payload, ctx):
        waiting.append(payload)
        await fail.wait()
        raise ValueError("as planned")

    timed, untimed = leader.step(fails, elementTimeoutMs=60_000), leader.step(fails)
    run_id = await leader.start(graph("in>timed>out", "in>untimed>other", timed=timed, untimed=untimed))
    await eventually(lambda: len(waiting) == 2)
    fail.set()
    assert (await leader.finished(run_id))["status"] == "FAILURE"
    gc.collect()  # asyncio reports an unread error when its task is freed.
    assert "never retrieved" not in caplog.text
