"""`engine.compensate`, `finally` and FAIL."""

import asyncio

import pytest

from tests.support.server import eventually
from tests.support.term import Valve, both_ways, graph, sleep, statuses, wait_for_signal
from yukta.contracts.errors import BadInput, Conflict

SPLIT = {"type": "SPLITTER", "config": {"itemsPath": "payload"}}
FAIL = {"type": "FAIL", "config": {"message": "no stock for ${payload}"}}
ALL = {"type": "AGGREGATE"}
DAY_MS = 86_400_000


class Shop:
    """`book` doubles a number, and is undone by the workflow `undo`. The workflow `last` is a finally."""

    def __init__(self, leader):
        self.leader, self.calls, self.stuck, self.failing = leader, [], set(), set()
        self.book = leader.step(self._book, compensate="undo")
        self.others = {name: graph("in>a>out", a=leader.step(self._note)) for name in ("undo", "last")}

    async def _book(self, payload, ctx):
        await self._visit(("book", payload))
        return payload * 2

    async def _note(self, payload, ctx):
        self.told = payload
        is_undo = ctx.metadata["workflowId"] == "undo"
        await self._visit(("undo", payload["input"], payload["output"]) if is_undo else ("last", payload["status"]))

    async def _visit(self, call):
        self.calls.append(call)
        while call in self.stuck:
            await asyncio.sleep(0.002)
        if call in self.failing:
            raise ValueError("as planned")

    async def start(self, work, payload, last=True, **others):
        return await self.leader.start(work | ({"finally": "last"} if last else {}), payload, **self.others | others)

    async def reached(self, call):
        await eventually(lambda: call in self.calls, interval_s=0.002)

    async def outcome(self, run_id):
        run = await self.leader.finished(run_id)
        await eventually(lambda: self.leader.usage == {"running": 0, "queued": 0, "parked": 0})
        return run["status"], run["compensation"]


@pytest.fixture
def shop(leader):
    return Shop(leader)


def sub(workflow_id, **engine):
    return {"type": "SUB_WORKFLOW", "config": {"workflowId": workflow_id, "engine": engine}}


@both_ways
async def test_a_failure_undoes_each_message_latest_first_and_then_calls_finally(leader, shop):
    run_id = await shop.start(graph("in>split>book>all>no", split=SPLIT, book=shop.book, all=ALL, no=FAIL), [1, 2])
    assert await shop.outcome(run_id) == ("FAILURE", "DONE")
    assert shop.calls[2:] == [("undo", 2, 4), ("undo", 1, 2), ("last", "FAILURE")]
    error = 'node \'no\' failed: no stock for {"items":[2,4],"count":2}'
    assert shop.told == {"executionId": run_id, "status": "FAILURE", "error": error, "start": [1, 2]}
    run = await leader.run(run_id)
    assert (run["error"], run["failedNodeId"], statuses(run)["book"]) == (error, "no", "SUCCESS")
    events = (await leader.term.reads.results(await leader.term.reads.find(run_id)))["events"]
    assert {event["nodeId"] for event in events} == {*run["tasks"], None}


@pytest.mark.parametrize(("last", "calls", "compensation"), [(True, [("last", "SUCCESS")], "DONE"), (False, [], None)])
async def test_success_undoes_nothing(shop, last, calls, compensation):
    run_id = await shop.start(graph("in>book>out", book=shop.book), 1, last)
    assert (await shop.outcome(run_id), shop.calls[1:]) == (("SUCCESS", compensation), calls)


@both_ways
@pytest.mark.parametrize("end", ["CANCEL", "DRAIN", "timeout", "KILL"])
async def test_what_was_in_flight_is_undone_first_with_no_output_unless_the_run_is_killed(leader, shop, end):
    shop.stuck.add(("book", 2))
    await leader.lead()
    await leader.set_limits(timeout="1h")
    run_id = await shop.start(graph("in>split>book>out", split=SPLIT, book=shop.book), [1, 2, 3])
    await shop.reached(("book", 2))
    if end != "timeout":
        await leader.stop(run_id, end)
    if end in ("timeout", "DRAIN"):
        leader.step_clock(3_600_000 if end == "timeout" else 30_000)
    status = {"DRAIN": "STOPPED", "timeout": "TIMED_OUT"}.get(end, "CANCELLED")
    assert await shop.outcome(run_id) == (status, None if end == "KILL" else "DONE")
    assert shop.calls[2:] == ([] if end == "KILL" else [("undo", 2, None), ("undo", 1, 2), ("last", status)])


async def test_a_message_that_never_got_its_permit_is_not_undone(leader, shop):
    shop.book["config"]["engine"]["throttle"] = "api"
    await leader.lead()
    await leader.set_limits(throttles=[{"name": "api", "hold": True}])
    run_id = await shop.start(graph("in>book>out", book=shop.book), 1, last=False)
    await eventually(lambda: leader.term.permits.throttles.by_name["api"].waiting)
    await leader.stop(run_id, "CANCEL")
    assert (await shop.outcome(run_id), shop.calls) == (("CANCELLED", None), [])


@pytest.mark.parametrize("trouble", ["fails", "hangs"])
async def test_it_goes_on_when_one_fails_or_passes_its_own_timeout(leader, shop, trouble):
    (shop.failing if trouble == "fails" else shop.stuck).add(("undo", 2, 4))
    run_id = await shop.start(graph("in>split>book>all>no", split=SPLIT, book=shop.book, all=ALL, no=FAIL), [1, 2])
    if trouble == "hangs":
        await shop.reached(("undo", 2, 4))
        run = await leader.run(run_id)
        assert (run["status"], run["compensation"], run["waiting"]["limit"]) == ("RUNNING", "RUNNING", "compensation")
        leader.step_clock(600_000)
    assert await shop.outcome(run_id) == ("FAILURE", "FAILED")
    assert shop.calls[-2:] == [("undo", 1, 2), ("last", "FAILURE")]
    assert any("called to undo node 'book', ended" in line for line in await leader.log(run_id))
    assert leader.metric("yukta_session_compensations_failed_total", session="shop") == 1


@pytest.mark.parametrize("auto_resume", ["true", "false"])
@pytest.mark.parametrize("at", [("undo", 2, 4), ("undo", 1, 2), ("last", "FAILURE")])
async def test_undoing_survives_a_crash_and_repeats_only_what_was_under_way(leader, shop, at, auto_resume):
    leader.settings["yukta.restart.auto-resume"] = auto_resume
    shop.stuck.add(at)
    run_id = await shop.start(graph("in>split>book>all>no", split=SPLIT, book=shop.book, all=ALL, no=FAIL), [1, 2])
    await shop.reached(at)
    await leader.crash()
    shop.stuck.clear()
    await leader.lead()
    assert await shop.outcome(run_id) == ("FAILURE", "DONE")
    shop.calls.remove(at)
    assert shop.calls[2:] == [("undo", 2, 4), ("undo", 1, 2), ("last", "FAILURE")]


async def test_a_stop_that_a_crash_cuts_short_still_undoes(leader, shop):
    shop.stuck.add(("book", 1))
    run_id = await shop.start(graph("in>call>out", call=sub("child")), 1, child=graph("in>book>out", book=shop.book))
    await shop.reached(("book", 1))
    await leader.stop(run_id, "DRAIN")
    await leader.take_over()
    assert await shop.outcome(run_id) == ("STOPPED", "DONE")
    assert shop.calls[1:] == [("undo", 1, None), ("last", "STOPPED")]


async def test_a_parked_run_is_undone_parks_meanwhile_and_only_kill_cuts_that_short(leader, shop):
    work = graph("in>book>ask>out", book=shop.book, ask=wait_for_signal())
    run_id = await shop.start(work, 1, undo=graph("in>nap>out", nap=sleep("1d")))
    await leader.parked(run_id)
    await leader.control("pause", run_id)
    await leader.stop(run_id, "DRAIN")
    await eventually(
        lambda: leader.usage["parked"] and not leader.term.runs.live and not leader.term.runs.scheduler.woken
    )
    await leader.take_over()
    await leader.stop(run_id, "DRAIN")
    run = await leader.run(run_id)
    assert (run["status"], run["compensation"], statuses(run)["ask"]) == ("RUNNING", "RUNNING", "STOPPED")
    assert await leader.store.documents("approvals", 9) == []
    with pytest.raises(Conflict, match="takes no signal"):
        await leader.signal(run_id)
    await leader.stop(run_id, "KILL")
    assert (await shop.outcome(run_id), shop.calls) == (("STOPPED", "FAILED"), [("book", 1)])


async def test_a_run_that_is_stopped_just_as_it_wakes_is_undone(leader, shop):
    run_id = await shop.start(graph("in>book>nap>out", book=shop.book, nap=sleep("1d")), 1)
    await leader.parked(run_id)
    leader.step_clock(DAY_MS)
    await eventually(lambda: leader.usage["running"], interval_s=0)
    await leader.stop(run_id, "CANCEL")
    assert (await shop.outcome(run_id), shop.calls[1]) == (("CANCELLED", "DONE"), ("undo", 1, 2))


@pytest.mark.parametrize("parked", [False, True])
async def test_a_child_undoes_itself_before_its_parent_does(leader, shop, parked):
    valve = Valve()
    child = graph("in>book>wait>out", book=shop.book, wait=sleep("1d") if parked else leader.step(valve.step))
    run_id = await shop.start(graph("in>book>call>out", book=shop.book, call=sub("child")), 1, child=child)
    await (leader.parked(run_id) if parked else valve.reached(1))
    await leader.stop(run_id, "CANCEL")
    assert await shop.outcome(run_id) == ("CANCELLED", "DONE")
    assert shop.calls[2:] == [("undo", 2, 4), ("undo", 1, 2), ("last", "CANCELLED")]


@pytest.mark.parametrize("how", ["stop", "lapse", "recovery that never begins"])
async def test_an_aborted_run_and_its_child_are_undone_only_when_recovery_is_given_up(leader, shop, how):
    shop.stuck.add(("book", 2))
    child = graph("in>book>out", book=shop.book)
    run_id = await shop.start(graph("in>book>call>out", book=shop.book, call=sub("child")), 1, child=child)
    await shop.reached(("book", 2))
    await leader.take_over()
    assert (await shop.outcome(run_id), len(shop.calls)) == (("ABORTED", None), 2)
    with pytest.raises(Conflict, match="steps to undo first"):
        await leader.term.restarts.restart(await leader.term.reads.find(run_id), None, "test")
    if how == "stop":
        await leader.stop(run_id, "DRAIN")
    elif how == "lapse":
        leader.step_clock(7 * DAY_MS)
    else:
        await leader.set_limits(sessions=[{"sessionId": "shop", "hold": True}])
        run_id = (await leader.term.restarts.recover(await leader.term.reads.find(run_id), "test")).run_id
        await leader.stop(run_id, "CANCEL")
        await leader.set_limits(sessions=[])
    await leader.term.cleaner.step()
    status = "ABORTED" if how in ("stop", "lapse") else "CANCELLED"
    await shop.reached(("last", status))
    assert await shop.outcome(run_id) == (status, "DONE")
    assert shop.calls[2:] == [("undo", 2, None), ("undo", 1, 2), ("last", status)]
    with pytest.raises(Conflict, match=r"has been undone|Only an ABORTED"):
        await leader.term.restarts.recover(await leader.term.reads.find(run_id), "test")


async def test_a_recovered_run_undoes_what_the_aborted_one_did_and_that_one_nothing(leader, shop):
    valve = Valve()
    run_id = await shop.start(graph("in>book>hold>no", book=shop.book, hold=leader.step(valve.step), no=FAIL), 1)
    await valve.reached(1)
    await leader.take_over()
    valve.allow(1)
    heir = (await leader.term.restarts.recover(await leader.term.reads.find(run_id), "test")).run_id
    assert await shop.outcome(heir) == ("FAILURE", "DONE")
    leader.step_clock(7 * DAY_MS)
    await leader.term.cleaner.step()
    assert (await shop.outcome(run_id), shop.calls[1:]) == (("ABORTED", None), [("undo", 1, 2), ("last", "FAILURE")])


async def test_a_restart_from_a_later_node_does_again_what_was_undone(leader, shop):
    run_id = await shop.start(graph("in>book>no", book=shop.book, no=FAIL), 1, last=False)
    await shop.outcome(run_id)
    await shop.outcome((await leader.term.restarts.restart(await leader.term.reads.find(run_id), "no", "test")).run_id)
    assert shop.calls == [("book", 1), ("undo", 1, 2)] * 2
    assert shop.told["reason"] == "FAILURE: node 'no' failed: no stock for 2"


@pytest.mark.parametrize(
    ("engine", "last", "cause"),
    [
        ({"compensate": "undoo"}, None, "engine.compensate: the session has no workflow 'undoo'; did you mean 'undo'"),
        ({}, "work", "workflows.work.finally: workflows may not call each other in a cycle"),
        ({"compensate": "undo", "checkpoint": "NONE"}, None, "must be recorded"),
    ],
)
async def test_a_wrong_name_is_refused_when_it_is_applied(leader, shop, engine, last, cause):
    shop.book["config"]["engine"] = engine
    with pytest.raises(BadInput, match=cause):
        await leader.apply(graph("in>book>out", book=shop.book) | {"finally": last}, **shop.others)
