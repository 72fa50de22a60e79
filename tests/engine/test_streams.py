import asyncio

import pytest

from tests.support.server import eventually
from tests.support.term import Source, Valve, both_ways, graph, statuses
from yukta.contracts.frames import WINDOW
from yukta.run.node import INBOX_CAPACITY as CAPACITY

pytestmark = both_ways


async def test_a_slow_node_slows_its_producer(leader):
    source, slow = Source(1000), Valve()
    ahead = CAPACITY + (WINDOW if leader.places else 0)
    run_id = await leader.start(graph("in>a>b>out", a=leader.step(source.numbers, True), b=leader.step(slow.step)))

    await slow.reached(1)
    assert source.sent <= 1 + ahead
    slow.allow(300)
    await slow.reached(301)
    assert 301 < source.sent <= 301 + ahead

    slow.allow(700)
    assert (await leader.finished(run_id))["status"] == "SUCCESS"
    assert await leader.results(run_id) == list(range(1000))


async def test_a_fan_out_keeps_the_pace_of_its_slowest_child(leader):
    source, slow, fast = Source(500), Valve(), Valve()
    fast.allow(500)
    steps = {"a": source.numbers, "slow": slow.step, "fast": fast.step}
    work = graph("in>a>slow>out1", "a>fast>out2", **{name: leader.step(f, True) for name, f in steps.items()})
    run_id = await leader.start(work)

    slow.allow(100)
    await slow.reached(101)
    assert 101 <= len(fast.seen) <= 101 + CAPACITY

    slow.allow(400)
    await leader.finished(run_id)
    assert slow.seen == fast.seen == list(range(500))


@pytest.mark.parametrize(("overflow", "kept"), [("DROP_OLDEST", range(990, 1000)), ("DROP_NEWEST", range(1, 11))])
async def test_an_edge_buffer_frees_the_fast_branch_and_counts_each_drop(leader, overflow, kept):
    slow, begun = Valve(), asyncio.Event()

    async def numbers(payload, ctx):
        yield 0
        await begun.wait()
        for number in range(1, 1000):
            yield number

    lossy = leader.step(slow.step, edgeBuffer={"size": 10, "overflow": overflow})
    run_id = await leader.start(graph("in>a>lossy>side", "a>main", a=leader.step(numbers, True), lossy=lossy))
    await slow.reached(1)
    begun.set()

    async def main_is_done():
        return statuses(await leader.run(run_id))["main"] == "SUCCESS"

    await eventually(main_is_done)
    slow.allow(1000)
    run = await leader.finished(run_id)

    assert await leader.results(run_id, "main") == list(range(1000))
    assert await leader.results(run_id, "side") == [0, *kept]
    assert run["tasks"]["lossy"]["metadata"]["dropped"] == 1000 - 11
    assert leader.metric("yukta_edge_dropped_total", type=lossy["type"]) == 1000 - 11


async def test_a_join_takes_messages_as_they_come_and_ends_with_its_last_input(leader):
    slow = Valve()
    run_id = await leader.start(graph("in>slow>out", "in>out", slow=leader.step(slow.step)), {"n": 1})

    await eventually(lambda: leader.results(run_id))
    assert statuses(await leader.run(run_id)) == {"in": "SUCCESS", "slow": "RUNNING", "out": "RUNNING"}
    slow.allow(1)
    await leader.finished(run_id)
    assert await leader.results(run_id) == [{"n": 1}, {"n": 1}]


async def test_a_node_that_changes_its_input_changes_nobody_elses(leader):
    async def spoil(payload, ctx):
        payload["items"].clear()

    work = graph("in>a>out1", "in>out2", a=leader.step(spoil, True))
    run_id = await leader.start(work, {"items": [10**30]})
    await leader.finished(run_id)
    assert await leader.results(run_id) == [{"items": [10**30]}]


async def test_a_side_effect_begins_only_when_those_before_it_are_committed(leader):
    async def first(payload, ctx):
        return "charged"

    async def second(payload, ctx):
        run_id = ctx.metadata["executionId"]
        rows = await leader.store.journal(run_id, 2, 0, 10_000)
        return [(await leader.store.run(run_id)).status, any(b"charged" in row.entries for row in rows)]

    run_id = await leader.start(graph("in>a>b>out", a=leader.step(first), b=leader.step(second)))
    await leader.finished(run_id)
    assert await leader.results(run_id) == [["RUNNING", True]]
