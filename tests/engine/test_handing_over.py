"""The moments in which a slot passes to the next run, and in which a new leader has yet to read all."""

import asyncio

import pytest

from tests.support.term import Valve, graph, settle
from yukta.contracts.errors import Refused
from yukta.contracts.statuses import StopMode


@pytest.mark.parametrize("mode", StopMode)
async def test_a_run_that_is_stopped_as_it_gets_a_slot_does_nothing_and_passes_the_slot_on(leader, mode):
    valve = Valve()
    await leader.apply(graph("in>a>out", a=leader.step(valve.step)))
    await leader.set_limits(maxConcurrent=1)
    first, second, third = [await leader.start(payload={"n": number}) for number in range(3)]
    await valve.reached(1)
    live = leader.term.runs.live
    leader.term.lifecycle.stop(live[first], StopMode.KILL)
    assert (live[second].run.status, live[second].execution) == ("RUNNING", None)
    leader.term.lifecycle.stop(live[second], mode)

    valve.allow(1)
    assert (await leader.finished(third))["status"] == "SUCCESS"
    assert (await leader.finished(second))["status"] == ("STOPPED" if mode is StopMode.DRAIN else "CANCELLED")
    assert (valve.seen, leader.usage["running"]) == ([{"n": 0}, {"n": 2}], 0)


async def test_only_a_start_under_a_rate_limit_waits_for_the_last_minutes_starts(leader, monkeypatch):
    await leader.apply(graph("in>out"), free=graph("in>out"))
    earlier = [await leader.start() for _ in range(2)]
    may_read, read = asyncio.Event(), leader.store.starts_after

    async def read_late(*arguments):
        await may_read.wait()
        return await read(*arguments)

    monkeypatch.setattr(leader.store, "starts_after", read_late)
    await leader.take_over()
    await leader.set_limits(workflows=[{"sessionId": "shop", "workflowId": "work", "maxStartsPerMinute": 2}])
    restart = leader.term.restarts.restart(await leader.term.reads.find(earlier[0]), None, "test")
    limited = asyncio.gather(leader.start(), restart, return_exceptions=True)
    await leader.finished(await leader.start_of("free"))
    await settle()
    assert not limited.done()

    may_read.set()
    assert [(type(error), error.reason) for error in await limited] == [(Refused, "rate_limit")] * 2


async def test_slots_that_open_together_are_used_in_the_queues_order(leader):
    valve = Valve()
    await leader.apply(graph("in>a>out", a=leader.step(valve.step)))
    await leader.set_limits(maxConcurrent=1)
    for number in range(6):
        await leader.start(payload={"n": number})
    await leader.set_limits(maxConcurrent=10)
    await valve.reached(6)
    assert [each["n"] for each in valve.seen] == list(range(6))
