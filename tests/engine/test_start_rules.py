"""Start rules and startAt, on both databases and across takeovers."""

import asyncio

import pytest

from tests.support.server import eventually
from tests.support.term import Leader, Valve, graph, ms, settle, sleep
from yukta.contracts import payloads
from yukta.contracts.errors import BadInput, Refused
from yukta.contracts.statuses import StopMode
from yukta.runtime import key_lines, recovery, unread
from yukta.runtime.key_lines import KIND
from yukta.runtime.replacing import Replacing
from yukta.runtime.starts import StartRequest
from yukta.store.connect import open_store
from yukta.store.interface import RunFilter

MINUTE = 60_000


@pytest.fixture(params=["sqlite", "postgres"])
async def leader(request, tmp_path, caplog):
    url = None
    if request.param == "postgres":
        postgres = request.getfixturevalue("postgres")
        url = postgres.url(postgres.create_database())
    leader = Leader(await open_store(url, tmp_path))
    yield leader
    await leader.close()
    assert not [record for record in caplog.get_records("call") if record.exc_info]


def napping(**start):
    return graph("in>nap>out", nap=sleep("${payload.nap}")) | {"start": {"key": "payload.doc", **start}}


async def start(leader, doc="a", nap="1h", n=0, **options):
    payload = payloads.encode({"doc": doc, "nap": nap, "n": n})
    return await leader.term.starts.start(StartRequest("shop", "work", payload, **options))


async def ends(leader, *answers):
    return [(await leader.finished(answer.run_id))["status"] for answer in answers]


async def test_queue_runs_one_at_a_time_in_order(leader):
    await leader.apply(napping(onConflict="QUEUE"))
    await leader.set_limits(onLimit="REJECT", queueCapacity=2, queueTimeout=0)
    first, second, third = await start(leader), await start(leader, nap="0"), await start(leader, nap="0", priority=9)
    with pytest.raises(Refused, match="the queue is full"):
        await start(leader)
    assert await ends(leader, await start(leader, "b", "0")) == ["SUCCESS"]
    await leader.parked(first.run_id)
    await leader.take_over()
    waiting = (await leader.run(third.run_id))["waiting"]
    assert (waiting["limit"], waiting["blockedBy"][0]["holders"]) == ("on_conflict", [first.run_id])
    leader.step_clock(61 * MINUTE)
    runs = [await leader.finished(each.run_id) for each in (first, second, third)]
    times = [run[name] for run in runs for name in ("startTime", "endTime")]
    assert times == sorted(times) and {run["status"] for run in runs} == {"SUCCESS"}
    assert await leader.store.documents(KIND, 9) == []


async def test_skip_answers_with_the_unfinished_run_and_a_repeat_gets_that_answer(leader):
    await leader.apply(napping(onConflict="SKIP"))
    first, *others = await asyncio.gather(*(start(leader) for _ in range(4)))
    assert not first.skipped and {(each.run_id, each.skipped) for each in others} == {(first.run_id, True)}
    await leader.parked(first.run_id)
    await leader.take_over()
    assert (await start(leader, idempotency_key="k")).skipped
    await leader.stop(first.run_id, "CANCEL")
    assert await start(leader, idempotency_key="k") == (first.run_id, "CANCELLED", True, True)
    assert not (await start(leader)).skipped
    assert leader.metric("yukta_start_conflicts_total", outcome="skipped") == 1


@pytest.mark.parametrize("crash", [False, True])
async def test_replace_cancels_a_parked_run_even_if_the_leader_dies_first(leader, monkeypatch, crash):
    await leader.apply(napping(onConflict="REPLACE"))
    first, other = await start(leader), await start(leader, "b")
    await leader.parked(first.run_id)
    with monkeypatch.context() as patch:
        if crash:
            patch.setattr(Replacing, "cancel", lambda self, run_ids: None)
        second = await start(leader, nap="0")
    if crash:
        await leader.take_over()
    assert await ends(leader, first, second) == ["CANCELLED", "SUCCESS"]
    assert (await leader.run(other.run_id))["status"] == "RUNNING"


async def test_a_replacement_waits_for_the_finally_and_a_refused_one_cancels_nothing(leader):
    valve = Valve()
    tidy = graph("in>a>out", a=leader.step(valve.step))
    await leader.apply(napping(onConflict="REPLACE") | {"finally": "tidy"}, tidy=tidy)
    first = await start(leader)
    await leader.parked(first.run_id)
    await leader.set_limits(maxStartsPerMinute=1)
    with pytest.raises(Refused):
        await start(leader)
    assert (await leader.run(first.run_id))["stopMode"] is None
    await leader.set_limits()
    second, third = await start(leader), await start(leader, nap="0")
    await valve.reached(1)
    assert (await leader.run(third.run_id))["status"] == "QUEUED"
    valve.allow(2)
    assert await ends(leader, first, second, third) == ["CANCELLED", "CANCELLED", "SUCCESS"]


async def test_debounce_makes_one_run_with_the_last_payload(leader):
    await leader.apply(napping(debounce="10m", maxDelay="25m"))
    first, *others = await asyncio.gather(*(start(leader, nap="0", n=n) for n in range(3)))
    began = ms((await leader.parked(first.run_id))["submitTime"])
    for n, due in ((3, 19), (4, 25)):
        await leader.take_over()
        leader.step_clock(9 * MINUTE)
        others.append(await start(leader, nap="0", n=n, idempotency_key=str(n)))
        assert (ms((await leader.parked(first.run_id))["waiting"]["until"]) - began) // MINUTE == due
    assert (await start(leader, nap="0", n=3, idempotency_key="3")).replayed
    assert {each.run_id for each in others} == {first.run_id}
    assert leader.usage == {"running": 0, "queued": 0, "parked": 1}
    leader.step_clock(8 * MINUTE)
    assert await ends(leader, first) == ["SUCCESS"]
    assert [each["n"] for each in await leader.results(first.run_id)] == [4]
    assert (await start(leader)).run_id != first.run_id


async def test_a_key_is_found_in_a_large_payload(leader):
    await leader.apply(napping(onConflict="SKIP"))
    await start(leader, 7)
    assert (await start(leader, "7", n="x" * 300_000)).skipped


async def test_a_held_start_counts_as_parked_and_not_as_queued_until_it_is_due(leader):
    await leader.apply(graph("in>out"))
    caps = [{"sessionId": "shop", "workflowId": "work", "maxConcurrentPerKey": 1}]
    await leader.set_limits(queueTimeout="1m", queueCapacity=1, maxParkedPerSession=3, workflows=caps)
    at = {"start_at_ms": leader.now_ms() + 60 * MINUTE, "concurrency_key": "k"}
    held, stopped, paused = [await start(leader, **at) for _ in range(3)]
    with pytest.raises(Refused, match="maxParked"):
        await start(leader, **at)
    await leader.take_over()
    assert leader.usage == {"running": 0, "queued": 0, "parked": 3}
    now = await start(leader, concurrency_key="k", start_at_ms=1)
    assert await ends(leader, now) == ["SUCCESS"]
    run = await leader.parked(held.run_id)
    assert (run["status"], run["waiting"]["limit"], ms(run["waiting"]["until"])) == (
        "QUEUED",
        "start_at",
        at["start_at_ms"],
    )
    for sessions in (None, ["shop"]):
        for statuses, parked, count in [
            (None, True, 3),
            (None, False, 1),
            (["QUEUED", "RUNNING"], None, 3),
            (["RUNNING"], None, 0),
            (["QUEUED"], True, 3),
            (["QUEUED"], False, 0),
        ]:
            assert len(await leader.store.runs(RunFilter(sessions, statuses=statuses, parked=parked), 9)) == count
    await leader.stop(stopped.run_id, "DRAIN")
    await leader.control("pause", paused.run_id)
    await leader.control("set_priority", held.run_id, 4)
    leader.step_clock(61 * MINUTE)
    assert await ends(leader, held, stopped) == ["SUCCESS", "CANCELLED"]
    assert (await leader.run(held.run_id))["priority"] == 4
    assert (await leader.run(paused.run_id))["status"] == "QUEUED"
    await leader.control("resume", paused.run_id)
    assert await ends(leader, paused) == ["SUCCESS"]
    assert leader.usage == {"running": 0, "queued": 0, "parked": 0}


async def test_the_queue_timeout_counts_from_when_a_run_is_due(leader):
    await leader.apply(graph("in>out"))
    await leader.set_limits(queueTimeout="10m", workflows=[{"sessionId": "shop", "workflowId": "work", "hold": True}])
    held = await start(leader, start_at_ms=leader.now_ms() + 60 * MINUTE)
    await leader.parked(held.run_id)
    leader.step_clock(61 * MINUTE)
    await eventually(lambda: leader.usage["queued"] == 1)
    await leader.committed()
    await leader.take_over()
    await settle()
    assert leader.usage == {"running": 0, "queued": 1, "parked": 0}
    leader.step_clock(11 * MINUTE)
    await leader.take_over()
    assert await ends(leader, held) == ["TIMED_OUT"]


async def test_stopping_a_workflow_stops_its_held_runs(leader):
    await leader.apply(napping(debounce="1h"))
    held = await start(leader)
    await leader.parked(held.run_id)
    assert await leader.term.steering.stop_workflow("shop", "work", StopMode.CANCEL, "ada") == [held.run_id]
    assert (await start(leader)).run_id != held.run_id


@pytest.mark.parametrize("leader", ["sqlite"], indirect=True)
async def test_a_wrong_key_is_refused_with_its_place(leader):
    with pytest.raises(BadInput, match=r"workflows\.work\.start\.key"):
        await leader.apply(napping(key="payload."))
    with pytest.raises(ValueError, match="maxDelay needs a debounce"):
        await leader.apply(napping(maxDelay="1m"))
    await leader.apply(napping())
    with pytest.raises(BadInput, match=r"start\.key: it must give a whole number"):
        await start(leader, [])
    assert leader.usage == {"running": 0, "queued": 0, "parked": 0}


@pytest.fixture
def may_read(leader, monkeypatch):
    """A new leader gets two of the key lines' documents, and the rest once this is set."""
    may_read, read = asyncio.Event(), leader.store.documents

    async def read_late(kind, limit, before_key=None):
        page = await read(kind, limit, before_key)
        if kind == KIND and before_key is not None:
            await may_read.wait()
        return page

    monkeypatch.setattr(key_lines, "PAGE", 2)
    monkeypatch.setattr(leader.store, "documents", read_late)
    return may_read


async def test_a_leader_serves_while_it_reads_long_lines_and_keeps_their_order(leader, may_read):
    await leader.apply(napping(onConflict="QUEUE"), free=graph("in>out"))
    first = await start(leader)
    await leader.parked(first.run_id)
    waiting = [await start(leader, nap="0") for _ in range(5)]
    await leader.take_over()

    assert (await leader.finished(await leader.start_of("free")))["status"] == "SUCCESS"
    waiting.append(await start(leader, nap="0"))
    other = await start(leader, "b", "0")
    for stopped in (waiting.pop(4), waiting.pop(1), first):  # One has been read, one is on its way, and one is not.
        await leader.stop(stopped.run_id, "CANCEL")
    await settle()
    assert leader.usage == {"running": 0, "queued": 5, "parked": 0}
    assert "still finding out" in (await leader.run(other.run_id))["waiting"]["message"]

    may_read.set()
    assert await ends(leader, other, *waiting) == ["SUCCESS"] * 5
    times = [(await leader.run(each.run_id))[name] for each in waiting for name in ("startTime", "endTime")]
    assert times == sorted(times)
    assert await leader.store.documents(KIND, 9) == []


@pytest.mark.parametrize(("rule", "status"), [("SKIP", "RUNNING"), ("REPLACE", "CANCELLED")])
async def test_a_start_that_must_know_its_line_waits_until_that_is_read(leader, may_read, rule, status):
    await leader.apply(napping(onConflict=rule))
    first, *_ = [await start(leader, doc) for doc in "abcd"]
    await eventually(lambda: not leader.term.runs.live)
    await leader.take_over()
    starting = asyncio.create_task(start(leader, nap="0"))
    await settle()
    assert not starting.done()
    await leader.apply(napping(onConflict=rule), more=graph("in>out"))

    may_read.set()
    again = await starting
    assert (await leader.run(again.run_id))["definitionVersion"] == (1 if rule == "SKIP" else 2)
    assert (again.run_id == first.run_id) == (rule == "SKIP")
    assert (await leader.run(first.run_id, 60 * (rule == "REPLACE")))["status"] == status


async def test_an_unread_queue_behind_one_key_holds_up_no_other_workflow(leader, monkeypatch):
    await leader.apply(napping(onConflict="QUEUE"), free=graph("in>out"))
    await leader.parked((await start(leader)).run_id)
    for _ in range(5):
        await start(leader)
    read = leader.store.queued_runs

    async def only_the_first_page(lane, after_id, limit):
        return await (asyncio.Future() if after_id else read(lane, after_id, limit))

    monkeypatch.setattr(unread, "PAGE", 2)
    monkeypatch.setattr(recovery, "_PAGES_BEFORE_SERVING", 1)
    monkeypatch.setattr(leader.store, "queued_runs", only_the_first_page)
    await leader.take_over()
    assert (await leader.finished(await leader.start_of("free")))["status"] == "SUCCESS"
    assert await ends(leader, await start(leader, "b", "0", priority=9)) == ["SUCCESS"]
    assert leader.usage["queued"] == 5
