"""What a node has sent once is passed over when it comes again, and nothing else is."""

import asyncio

import pytest

from tests.support.server import eventually
from tests.support.term import Valve, both_ways, graph

RETRY = {"maxAttempts": 5, "backoffMs": 0}


@both_ways
@pytest.mark.parametrize(
    ("attempts", "results"),
    [
        (["ab", "cd"], "abcd"),
        (["ab", "abcd"], "abcd"),
        (["ab", "acd"], "abcd"),
        (["abc", "a", "abcd"], "abcd"),
        (["ab", "cd", "cde"], "abcde"),
        (["ab", "xb"], "abxb"),
        (["aa", "aaa"], "aaa"),
    ],
)
async def test_a_retried_generator_loses_no_output(leader, attempts, results):
    async def rows(payload, ctx):
        for row in attempts[ctx.attempt - 1]:
            yield row
        if ctx.attempt < len(attempts):
            raise ConnectionError

    ids = []

    async def take(payload, ctx):
        ids.append(ctx.message_id)
        return payload

    run_id = await leader.start(graph("in>g>t>out", g=leader.step(rows, retry=RETRY), t=leader.step(take)))
    assert (await leader.finished(run_id))["status"] == "SUCCESS"
    assert "".join(await leader.results(run_id)) == results
    assert len(set(ids)) == len(results)


@pytest.mark.parametrize("checkpoint", ["ALL", "NONE"])
@pytest.mark.parametrize(
    ("terms", "results"), [(["ab", "cd"], "abcd"), (["ab", "abcd"], "abcd"), (["ab", "cd", "cde"], "abcde")]
)
async def test_a_generator_that_is_interrupted_loses_no_output(leader, checkpoint, terms, results):
    leader.settings["yukta.restart.auto-resume"] = True
    stalled = asyncio.Queue()

    async def rows(payload, ctx):
        for row in terms[ctx.epoch - 1]:
            yield row
        if ctx.epoch < len(terms):
            stalled.put_nowait(None)
            await asyncio.Future()

    run_id = await leader.start(graph("in>g>out", g=leader.step(rows, checkpoint=checkpoint)))
    for term in terms[:-1]:
        await stalled.get()

        async def stored(last=term[-1]):
            return last in await leader.results(run_id)

        await eventually(stored)
        await leader.take_over()
    assert (await leader.finished(run_id))["status"] == "SUCCESS"
    assert "".join(await leader.results(run_id)) == results


async def test_an_unrecorded_batch_that_has_grown_is_not_taken_for_the_earlier_one(leader):
    leader.settings["yukta.restart.auto-resume"] = True

    async def numbers(payload, ctx):
        yield 1
        if ctx.epoch == 1:
            await asyncio.Future()
        yield 2

    batch = {"type": "AGGREGATE", "config": {"timeoutMs": 300, "engine": {"checkpoint": "NONE"}}}
    run_id = await leader.start(graph("in>n>b>out", n=leader.step(numbers, checkpoint="NONE"), b=batch))
    await eventually(lambda: leader.results(run_id))
    await leader.take_over()
    await leader.finished(run_id)
    assert {item for result in await leader.results(run_id) for item in result["items"]} == {1, 2}


@both_ways
async def test_metadata_keeps_integers_of_any_size(leader):
    leader.settings["yukta.restart.auto-resume"] = True
    valve = Valve()

    async def tag(payload, ctx):
        return ctx.output(payload, metadata={"id": 2**64})

    async def read(payload, ctx):
        return ctx.metadata["id"]

    nodes = {"tag": leader.step(tag), "v": leader.step(valve.step), "read": leader.step(read)}
    run_id = await leader.start(graph("in>tag>v>read>out", **nodes))
    await valve.reached(1)
    await leader.take_over()
    valve.allow(1)
    await leader.finished(run_id)
    assert await leader.results(run_id) == [2**64]


@pytest.mark.parametrize(
    ("items", "options", "results"),
    [
        ([], {}, []),
        ([], {"emitEmpty": True}, [{"items": [], "count": 0}]),
        ([-1], {"emitEmpty": True}, [{"items": [], "count": 0}]),
        ([1, 2], {"emitEmpty": True, "size": 2}, [{"items": [1, 2], "count": 2}]),
    ],
)
async def test_an_aggregate_can_emit_an_empty_batch(leader, items, options, results):
    nodes = {
        "each": {"type": "SPLITTER", "config": {"itemsPath": "payload.items"}},
        "keep": {"type": "FILTER", "config": {"condition": "payload > 0"}},
        "all": {"type": "AGGREGATE", "config": options},
    }
    run_id = await leader.start(graph("in>each>keep>all>out", **nodes), {"items": items})
    assert (await leader.finished(run_id))["status"] == "SUCCESS"
    assert await leader.results(run_id) == results
