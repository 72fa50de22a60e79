"""What counts against a run that is under way when its server ends."""

import pytest

from tests.support.term import Source, Valve, graph


@pytest.fixture
async def valve(leader):
    leader.settings["yukta.restart.auto-resume"] = True
    return Valve()


async def start(leader, valve):
    steps = {"source": leader.step(Source(9).numbers, pure=True), "valve": leader.step(valve.step)}
    return await leader.start(graph("in>source>valve>out", **steps))


@pytest.mark.parametrize("most", [1, 2, 3, 5])
async def test_a_lone_run_is_aborted_after_exactly_that_many_crashes(leader, valve, most):
    leader.settings["yukta.restart.max-resumes"] = most
    run_id = await leader.start(graph("in>valve>out", valve=leader.step(valve.step)))
    for crashes in range(most):
        await valve.reached(crashes + 1)
        await leader.take_over()
    run = await leader.finished(run_id)
    assert (run["status"], len(valve.seen), leader.usage["running"]) == ("ABORTED", most, 0)
    assert "node 'valve'" in run["error"]


@pytest.mark.parametrize("excuse", ["progress", "handovers", "no limit"])
async def test_what_does_not_count(leader, valve, excuse):
    if excuse == "no limit":
        leader.settings["yukta.restart.max-resumes"] = 0
    run_id, calls = await start(leader, valve), 1
    for _ in range(6):
        await valve.reached(calls)
        if excuse == "progress":
            valve.allow(1)
            await valve.reached(calls := calls + 1)
        if excuse == "handovers":
            await leader.term.wind_down(0, successor=True)
        await leader.take_over()
        calls += 1
    valve.allow(9)
    assert (await leader.finished(run_id))["status"] == "SUCCESS"
