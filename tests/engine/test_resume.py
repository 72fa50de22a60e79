import asyncio

import pytest

from tests.support.server import eventually
from tests.support.term import Source, Valve, graph, settle, statuses
from yukta.contracts.errors import Conflict, NotFound


@pytest.fixture(params=["auto-resume", "recover"])
def carry_on(request, leader):
    """Crashes the leader once all is committed, and returns the id under which the run goes on."""
    leader.settings["yukta.restart.auto-resume"] = request.param == "auto-resume"

    async def crash_and_carry_on(run_id):
        await leader.committed()
        await leader.take_over()
        if request.param == "auto-resume":
            return run_id
        assert (await leader.run(run_id))["status"] == "ABORTED"
        return (await leader.term.restarts.recover(await leader.term.reads.find(run_id), "test")).run_id

    return crash_and_carry_on


async def restart(leader, run_id, node_id=None):
    return (await leader.term.restarts.restart(await leader.term.reads.find(run_id), node_id, "test")).run_id


def recorder(calls):
    async def record(payload, ctx):
        calls.append(ctx.message_id)
        return payload

    return record


async def test_a_stream_goes_on_where_it_was_through_two_crashes(leader, carry_on):
    calls, valve = [], Valve()
    nodes = {"a": leader.step(recorder(calls)), "n": leader.step(Source(100).numbers), "v": leader.step(valve.step)}
    run_id = await leader.start(graph("in>a>n>v>out", **nodes))
    valve.allow(10)
    await valve.reached(11)
    run_id = await carry_on(run_id)
    valve.allow(70)
    await valve.reached(82)
    run_id = await carry_on(run_id)
    valve.allow(20)

    run = await leader.finished(run_id)
    assert (run["status"], run["attempt"], len(calls)) == ("SUCCESS", 3, 1)
    assert valve.seen == [*range(11), *range(10, 81), *range(80, 100)], "only the message in flight comes again"
    assert len(set(valve.message_ids)) == 100
    assert await leader.results(run_id) == list(range(100))


async def test_a_node_without_checkpoints_runs_again_and_its_child_repeats_nothing(leader, carry_on):
    source, valve = Source(5), Valve()
    work = graph("in>n>v>out", n=leader.step(source.numbers, checkpoint="NONE"), v=leader.step(valve.step))
    run_id = await leader.start(work)
    valve.allow(3)
    await valve.reached(4)
    run_id = await carry_on(run_id)
    valve.allow(2)
    await leader.finished(run_id)
    assert (source.sent, valve.seen, await leader.results(run_id)) == (10, [0, 1, 2, 3, 3, 4], [0, 1, 2, 3, 4])


async def test_a_batch_that_a_side_effect_has_seen_keeps_its_members(leader, carry_on):
    more, valve = asyncio.Event(), Valve()

    async def numbers(payload, ctx):
        yield 10**30
        await more.wait()
        yield 2

    batch = {"type": "AGGREGATE", "config": {"size": 2, "timeoutMs": 1}}
    run_id = await leader.start(graph("in>n>b>v>out", n=leader.step(numbers, True), b=batch, v=leader.step(valve.step)))
    await valve.reached(1)
    run_id = await carry_on(run_id)
    more.set()
    valve.allow(2)
    await leader.finished(run_id)
    assert [batch["items"] for batch in valve.seen] == [[10**30], [10**30], [2]]


async def test_a_child_run_is_carried_on_and_not_started_afresh(leader, carry_on):
    calls, valve = [], Valve()
    child = graph("in>a>v>out", a=leader.step(recorder(calls)), v=leader.step(valve.step))
    call = {"type": "SUB_WORKFLOW", "config": {"workflowId": "child"}}
    run_id = await leader.start(graph("in>call>out", call=call), {"n": 1}, child=child)
    await valve.reached(1)
    run_id = await carry_on(run_id)
    valve.allow(1)

    assert (await leader.finished(run_id))["status"] == "SUCCESS"
    assert [result["results"] for result in await leader.results(run_id)] == [[{"n": 1}]]
    assert (len(calls), len(valve.seen), len(set(valve.message_ids))) == (1, 2, 1)


async def test_a_resumed_run_stays_paused_and_a_stopping_one_stays_stopped(leader):
    leader.settings["yukta.restart.auto-resume"] = True
    valve = Valve()
    paused, stopping = await leader.start(graph("in>v>out", v=leader.step(valve.step))), await leader.start()
    await valve.reached(2)
    await leader.control("pause", paused)
    await leader.stop(stopping, "DRAIN")

    await leader.take_over()
    await eventually(lambda: leader.term.runs.live[paused].execution)
    await settle()

    assert ((await leader.run(paused))["controlState"], len(valve.seen)) == ("PAUSED", 2)
    assert (await leader.run(stopping))["status"] == "STOPPED"
    await leader.control("resume", paused)
    valve.allow(1)
    assert (await leader.finished(paused))["status"] == "SUCCESS"


async def test_a_run_is_recovered_once(leader):
    leader.settings["yukta.results.max-executions"] = 0
    run_id = await leader.start(graph("in>v>out", v=leader.step(Valve().step)))
    with pytest.raises(Conflict, match="is RUNNING"):
        await leader.term.restarts.recover(await leader.term.reads.find(run_id), "test")
    await leader.take_over()
    await leader.committed()
    copies = [await leader.term.reads.find(run_id) for _ in range(5)]

    outcomes = await asyncio.gather(*(leader.term.restarts.recover(c, "test") for c in copies), return_exceptions=True)

    assert sum(isinstance(outcome, Conflict) for outcome in outcomes) == 4
    assert leader.term.runs.scheduler.running == 1
    [recovery] = (outcome for outcome in outcomes if not isinstance(outcome, Conflict))
    assert (await leader.run(run_id))["recoveredAs"] == recovery.run_id


async def test_a_restart_from_a_mended_node_replays_what_lies_before_it(leader):
    before, after = [], []
    nodes = {"a": leader.step(recorder(before)), "b": leader.step(recorder(after))}

    def work(expression):
        return graph("in>a>b>m>out", m={"type": "MAPPER", "config": {"mapping": {"n": expression}}}, **nodes)

    failed = await leader.start(work("payload.missing"), {"n": 7})
    assert statuses(await leader.finished(failed))["m"] == "FAILURE"
    await leader.apply(work("payload.n"))

    mended = await leader.finished(await restart(leader, failed, "m"))
    assert (mended["status"], mended["restartOf"], len(before), len(after)) == ("SUCCESS", failed, 1, 1)
    assert await leader.results(mended["executionId"]) == [{"n": 7}]

    await leader.finished(await restart(leader, mended["executionId"], "b"))
    assert (len(before), len(set(after))) == (1, 2), "a restart renews message ids"
    await leader.finished(await restart(leader, failed))
    assert (len(set(before)), len(set(after))) == (2, 3)
    with pytest.raises(NotFound, match="no node 'z'"):
        await restart(leader, failed, "z")


async def test_restarting_an_unfinished_run_cancels_it(leader):
    calls, valve = [], Valve()
    first = await leader.start(graph("in>a>v>out", a=leader.step(recorder(calls)), v=leader.step(valve.step)))
    await valve.reached(1)
    second = await restart(leader, first, "v")
    assert (await leader.finished(first))["status"] == "CANCELLED"
    valve.allow(1)
    assert ((await leader.finished(second))["status"], len(calls)) == ("SUCCESS", 1)
