"""WAIT_FOR_SIGNAL in a leader's term."""

import asyncio

import pytest

from tests.support.server import eventually
from tests.support.term import Valve, graph, wait_for_signal
from yukta.contracts.errors import BadInput, Conflict, KeyReused, NotFound, Refused
from yukta.contracts.statuses import Decision

SPLIT = {"type": "SPLITTER", "config": {"itemsPath": "payload"}}
TOLD = {"type": "MAPPER", "config": {"mapping": {"payload": "payload", "signal": "metadata.signal"}}}
REJECT = {"decision": Decision.REJECT}


def asking(**config):
    return graph("in>ask>told>out", ask=wait_for_signal(**config), told=TOLD)


async def approvals(leader, run_id):
    return (await leader.term.reads.find(run_id)).mailbox.unanswered()


async def data_of(leader, run_id):
    assert (await leader.finished(run_id))["status"] == "SUCCESS"
    return [(each["payload"], each["signal"]["data"]) for each in await leader.results(run_id)]


async def nothing_is_left(leader):
    await leader.committed()
    assert [await leader.store.documents(kind, 9) for kind in ("approvals", "awaited", "kept-signal")] == [[]] * 3


async def test_a_run_parks_until_its_signal_comes_across_a_takeover(leader):
    run_id = await leader.start(asking(message="Pay ${payload.sum}?"), {"sum": 5})
    waiting = (await leader.parked(run_id))["waiting"]
    assert (waiting["limit"], waiting["until"], leader.usage["running"]) == ("signal", None, 0)
    assert [each.message for each in await approvals(leader, run_id)] == ["Pay 5?"]
    await leader.take_over()
    await leader.signal(run_id, data={"note": "fine"})
    await leader.finished(run_id)
    [(payload, signal)] = map(dict.values, await leader.results(run_id))
    assert payload == {"sum": 5} and signal.pop("time").endswith("Z")
    assert (signal["name"], signal["decision"], signal["actor"]) == ("ask", "APPROVE", "ada")
    [entry], _ = await leader.term.audit.page(9, None, lambda entry: entry["action"] == "run.signal")
    assert (entry["actor"], entry["detail"]["executionId"]) == ("ada", run_id)
    await nothing_is_left(leader)


async def test_signals_that_come_early_are_kept_and_each_releases_one_message_in_order(leader):
    await leader.apply(graph("in>split>ask>told>out", split=SPLIT, ask=wait_for_signal(), told=TOLD))
    await leader.set_limits(sessions=[{"sessionId": "shop", "hold": True}])
    run_id = await leader.start_of("work", list("abc"))
    for number in (1, 2):
        await leader.signal(run_id, data=number)
    await leader.take_over()
    await leader.set_limits(sessions=[])
    await eventually(lambda: leader.usage["parked"])
    await leader.parked(run_id)
    assert len(await approvals(leader, run_id)) == 1
    await leader.signal(run_id, data=3)
    assert await data_of(leader, run_id) == [("a", 1), ("b", 2), ("c", 3)]


async def test_an_approval_is_answered_by_its_id_once(leader):
    run_id = await leader.start(
        graph("in>split>ask>told>out", split=SPLIT, ask=wait_for_signal(), told=TOLD), list("ab")
    )
    await leader.parked(run_id)
    first, second = await approvals(leader, run_id)
    await leader.signal(run_id, data="second", approval_id=second.id)
    with pytest.raises(Conflict, match="no longer waits"):
        await leader.signal(run_id, approval_id=second.id)
    await leader.parked(run_id)
    await leader.take_over()
    assert await approvals(leader, run_id) == [first]
    await leader.signal(run_id, data="first")
    assert await data_of(leader, run_id) == [("a", "first"), ("b", "second")]


@pytest.mark.parametrize("how", ["timeout", "rejected"])
@pytest.mark.parametrize("way", ["FAIL", "CONTINUE", "ROUTE"])
async def test_what_a_timeout_or_a_rejection_does(leader, how, way):
    ask = wait_for_signal(onTimeout=way, onReject=way, timeoutSeconds=90 * 86_400, engine={"retry": {"maxAttempts": 3}})
    run_id = await leader.start(graph("in>ask>out", *[f"ask:{how}>aside"] * (way == "ROUTE"), ask=ask))
    await leader.parked(run_id)
    await leader.signal(run_id, **REJECT) if how == "rejected" else leader.step_clock(90 * 86_400_000)
    run = await leader.finished(run_id)
    cause = {"timeout": "no signal 'ask' came within 90d", "rejected": "signal 'ask' was rejected by ada"}[how]
    assert run["error"] == (f"node 'ask' failed: {cause}" if way == "FAIL" else None)
    reached = [node for node in ("out", "aside") if await leader.results(run_id, node)]
    assert reached == {"FAIL": [], "CONTINUE": ["out"], "ROUTE": ["aside"]}[way]
    await nothing_is_left(leader)


@pytest.mark.parametrize(("signal_at_s", "winner"), [(59, "APPROVE"), (61, "TIMEOUT")])
async def test_of_a_signal_and_a_timeout_the_earlier_wins_however_late_the_run_wakes(leader, signal_at_s, winner):
    run_id = await leader.start(asking(timeoutSeconds=60, onTimeout="CONTINUE"))
    await leader.parked(run_id)
    await leader.set_limits(sessions=[{"sessionId": "shop", "hold": True}])
    leader.step_clock(signal_at_s * 1000)
    await leader.signal(run_id)
    leader.step_clock(600_000)
    await leader.set_limits(sessions=[])
    await leader.finished(run_id)
    assert [each["signal"]["decision"] for each in await leader.results(run_id)] == [winner]


async def test_what_is_refused(leader):
    run_id = await leader.start(graph("in>ask>more>out", ask=wait_for_signal(), more=wait_for_signal()))
    with pytest.raises(NotFound, match=r"waits for a signal 'asks'; did you mean 'ask'\?"):
        await leader.signal(run_id, "asks")
    with pytest.raises(NotFound, match="No node 'more'"):
        await leader.signal(run_id, "ask", node_id="more")
    for _ in range(100):
        await leader.signal(run_id, "more")
    with pytest.raises(Refused, match="at most 100 signals"):
        await leader.signal(run_id, "more")
    await leader.signal(run_id)
    await leader.finished(run_id)
    with pytest.raises(Conflict, match="has ended SUCCESS"):
        await leader.signal(run_id)


async def test_a_repeated_request_signals_once_even_after_the_end_until_its_key_lapses(leader):
    run_id = await leader.start(asking())
    sent = await asyncio.gather(*(leader.signal(run_id, idempotency_key="k") for _ in range(3)))
    assert [each.replayed for each in sent] == [False, True, True]
    await leader.finished(run_id)
    await leader.take_over()
    assert (await leader.signal(run_id, idempotency_key="k")).replayed
    with pytest.raises(KeyReused):
        await leader.signal(run_id, idempotency_key="k", **REJECT)
    leader.step_clock(2 * 86_400_000)
    await leader.term.cleaner.step()
    await leader.committed()
    assert [await leader.store.documents(kind, 9) for kind in ("receipt", "reminder")] == [[], []]


async def test_a_key_reaches_every_run_that_waits_with_it(leader):
    await leader.apply(asking(key="payload.order"))
    *same, other = [await leader.start_of("work", {"order": order}) for order in (7, "7", 8)]
    await leader.parked(other)
    await leader.take_over()
    sent, again = [await leader.signal_key("7", data=1, idempotency_key="k") for _ in range(2)]
    assert (sent.delivered, sent.kept, again.delivered, again.kept, again.replayed) == (2, False, 2, False, True)
    assert [(await data_of(leader, run_id))[0][1] for run_id in same] == [1, 1]
    await leader.stop(other, "CANCEL")
    await nothing_is_left(leader)


async def test_with_nobody_waiting_it_is_kept_for_the_first_that_does_or_until_its_time(leader):
    await leader.apply(asking(key="payload"))
    assert (await leader.signal_key("a", data=1)).kept
    await leader.signal_key("b", keep_ms=1000)
    await leader.take_over()
    leader.step_clock(1000)
    first, *others = [await leader.start_of("work", key) for key in "aab"]
    assert await data_of(leader, first) == [("a", 1)]
    for run_id in others:
        await leader.parked(run_id)
        await leader.stop(run_id, "DRAIN")
    await leader.term.cleaner.step()
    await nothing_is_left(leader)


@pytest.mark.parametrize("turns", range(0, 40, 3))
async def test_a_key_that_is_sent_while_its_run_begins_to_wait_is_not_missed(leader, turns):
    valve = Valve()
    run_id = await leader.start(graph("in>hold>ask>out", hold=leader.step(valve.step), ask=wait_for_signal(key="'a'")))
    await valve.reached(1)
    sending = asyncio.create_task(leader.signal_key("a"))
    for _ in range(turns):
        await asyncio.sleep(0)
    valve.allow(1)
    await sending
    assert (await leader.finished(run_id))["status"] == "SUCCESS"
    await nothing_is_left(leader)


async def test_a_session_cannot_take_the_last_room_for_kept_signals(leader):
    await leader.apply(asking())
    with pytest.raises(Refused, match="no room to keep"):
        for number in range(20):
            await leader.signal_key(str(number), data="x" * 3_900_000)
    assert number == 15


async def test_signals_for_queued_runs_count_against_that_room_until_they_are_used(leader):
    await leader.apply(asking())
    await leader.set_limits(sessions=[{"sessionId": "shop", "hold": True}])
    runs = [await leader.start_of("work") for _ in range(16)]
    for run_id in runs[:15]:
        await leader.signal(run_id, data="x" * 3_900_000)
    with pytest.raises(Refused, match="no room to keep"):
        await leader.signal(runs[15], data="x" * 3_900_000)
    await leader.stop(runs[0], "CANCEL")
    assert (await leader.signal(runs[15], data="x" * 3_900_000)).delivered == 1


async def test_a_child_waits_with_its_parent_parked_and_a_pause_holds_the_answer(leader):
    calls = graph("in>call>out", call={"type": "SUB_WORKFLOW", "config": {"workflowId": "child"}})
    run_id = await leader.start(calls, "a", child=asking(key="payload"))
    await leader.parked(run_id)
    await leader.control("pause", run_id)
    assert (await leader.signal_key("a")).delivered == 1
    await leader.parked(run_id)
    await leader.control("resume", run_id)
    assert (await leader.finished(run_id))["status"] == "SUCCESS"


async def test_a_recovery_keeps_the_signals_and_a_restart_asks_again(leader):
    valve = Valve()
    run_id = await leader.start(graph("in>hold>ask>out", hold=leader.step(valve.step), ask=wait_for_signal()))
    await valve.reached(1)
    await leader.signal(run_id, **REJECT)
    await leader.take_over()
    valve.allow(1)
    heir = (await leader.term.restarts.recover(await leader.term.reads.find(run_id), "test")).run_id
    assert "rejected" in (await leader.finished(heir))["error"]
    again = (await leader.term.restarts.restart(await leader.term.reads.find(heir), "out", "test")).run_id
    await leader.parked(again)
    await leader.signal(again)
    assert (await leader.finished(again))["status"] == "SUCCESS"


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"message": "${secret.token}"}, "cannot hold a secret"),
        ({"key": "payload."}, "config.key"),
        ({"engine": {"checkpoint": "NONE"}}, "must be recorded"),
        ({"engine": {"placement": {}}}, "cannot run on a worker"),
    ],
)
async def test_a_wrong_option_is_refused_when_it_is_applied(leader, config, cause):
    with pytest.raises(BadInput, match=cause):
        await leader.apply(asking(**config))
