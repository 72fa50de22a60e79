"""Memory and children, as runs meet them."""

import asyncio
import time
from itertools import pairwise

import pytest

from tests.support.server import delay, eventually
from tests.support.term import Source, Valve, both_ways, graph, settle, sleep
from yukta.contracts import payloads
from yukta.contracts.documents import SessionDocument
from yukta.contracts.errors import Refused
from yukta.contracts.limits import Limits
from yukta.engine.memory import OVERDRAFT_BYTES
from yukta.nodes.subprocesses.memory import Container
from yukta.runtime.starts import StartRequest
from yukta.store.interface import RunFilter

MIB = 2**20
HOUR_MS = 3_600_000
SPLIT = {"type": "SPLITTER", "config": {"itemsPath": "payload.items"}}


def blobs(count, size_bytes):
    async def step(payload, ctx):
        for number in range(count):
            yield {"n": number, "text": "x" * size_bytes}

    return step


async def number_of(payload, ctx):
    await asyncio.sleep(0)
    return payload["n"]


def memory_of(leader):
    return leader.term.runs.host.shares.memory


def watch_peak(leader):
    memory, peak = memory_of(leader), [0]
    add = memory.add

    def watched(owner, amount):
        add(owner, amount)
        peak[0] = max(peak[0], memory.total)

    memory.add = watched
    return peak


async def waiting_for(leader, run_id):
    async def limit():
        waiting = (await leader.run(run_id))["waiting"]
        return waiting and waiting["limit"]

    return await eventually(limit)


async def other_session_runs(leader):
    document = {"sessionId": "other", "workflows": {"work": graph("in>wait>out", wait=delay(1))}}
    await leader.term.sessions.apply(SessionDocument.model_validate(document), "test")
    run_id = (await leader.term.starts.start(StartRequest("other", "work", payloads.encode({})))).run_id
    return (await leader.finished(run_id))["status"] == "SUCCESS"


@pytest.mark.parametrize(
    ("limits", "name"),
    [
        ({"maxMemory": "1Mi"}, "maxMemory"),
        ({"maxMemoryPerSession": "1MB"}, "maxMemoryPerSession"),
        (
            {"maxMemoryPerSession": "1Gi", "sessions": [{"sessionId": "shop", "maxMemory": "1Mi"}]},
            "sessions[].maxMemory",
        ),
    ],
)
async def test_past_its_share_a_session_waits_is_told_why_and_loses_nothing(leader, limits, name):
    valve = Valve()
    steps = {"blobs": leader.step(blobs(20, 200_000)), "valve": leader.step(valve.step), "n": leader.step(number_of)}
    await leader.apply(graph("in>blobs>valve>n>out", **steps))
    await leader.set_limits(**limits)
    first = await leader.start()
    assert await waiting_for(leader, first) == name
    assert memory_of(leader).total < 1.3 * MIB

    second = await leader.start()
    assert ((await leader.run(second))["status"], await waiting_for(leader, second)) == ("QUEUED", name)
    assert await other_session_runs(leader)
    await leader.set_limits(**limits, onLimit="REJECT")
    with pytest.raises(Refused) as refused:
        await leader.start()
    assert (refused.value.reason, name in str(refused.value)) == ("memory", True)

    valve.allow(40)
    for run_id in (first, second):
        assert (await leader.finished(run_id))["status"] == "SUCCESS"
        assert await leader.results(run_id) == list(range(20))
    await eventually(lambda: memory_of(leader).total == 0)


@both_ways
@pytest.mark.parametrize("takeover", [False, True])
async def test_runs_end_even_if_one_message_is_larger_than_the_share(leader, takeover):
    async def count(payload, ctx):
        return len(payload["items"])

    leader.settings["yukta.restart.auto-resume"] = True
    steps = {"blobs": leader.step(blobs(6, 100_000)), "a": leader.step(number_of), "count": leader.step(count)}
    steps |= {"batch": {"type": "AGGREGATE", "config": {"size": 4}}, "nap": sleep("${payload.n}ms")}
    inner = graph("in>blobs>a>out", "blobs>nap>batch>count>out", **steps)
    call = {"type": "SUB_WORKFLOW", "config": {"workflowId": "inner", "concurrency": 3}}
    await leader.apply(graph("in>split>call>out", split=SPLIT, call=call), inner=inner)
    runs = [await leader.start(payload={"items": [1, 2, 3]}) for _ in range(3)]
    await leader.set_limits(maxMemoryPerSession="1Ki")
    runs.append(await leader.start(payload={"items": [1, 2, 3]}))
    if takeover:
        await leader.take_over()
    for run_id in runs:
        assert (await leader.finished(run_id))["status"] == "SUCCESS"
        assert [sorted(each["results"]) for each in await leader.results(run_id)] == [[0, 1, 2, 2, 3, 4, 4, 5]] * 3
    await eventually(lambda: memory_of(leader).total == 0)


async def test_many_runs_together_overrun_the_share_by_a_bounded_amount(leader):
    first, second = Valve(), Valve()
    steps = {"first": first.step, "blobs": blobs(1, MIB), "second": second.step, "n": number_of}
    await leader.apply(graph("in>first>blobs>second>n>out", **{name: leader.step(f) for name, f in steps.items()}))
    await leader.set_limits(maxMemory="4Mi")
    runs, peak = [await leader.start() for _ in range(50)], watch_peak(leader)
    await first.reached(50)
    first.allow(50)
    assert await waiting_for(leader, runs[-1]) == "maxMemory"
    second.allow(50)
    assert {(await leader.finished(run_id))["status"] for run_id in runs} == {"SUCCESS"}
    assert peak[0] < 4 * MIB + OVERDRAFT_BYTES + 4 * MIB


async def test_an_edge_buffer_is_full_at_its_bytes(leader):
    wait = {"type": "DELAY", "config": {"delayMs": HOUR_MS, "engine": {"edgeBuffer": {"size": 100_000}}}}
    await leader.apply(graph("in>blobs>wait>out", blobs=leader.step(blobs(200, 50_000)), wait=wait))
    await leader.set_limits(maxMemoryPerSession="2Mi")
    run_id = await leader.start()

    async def all_sent():
        return (tasks := (await leader.run(run_id))["tasks"])["blobs"]["status"] == "SUCCESS" and tasks

    assert 175 <= (await eventually(all_sent))["wait"]["metadata"]["dropped"] <= 185
    assert memory_of(leader).has_room("shop")


async def test_waiting_for_memory_is_no_part_of_an_attempts_timeout(leader):
    valve = Valve()
    steps = {"blobs": leader.step(blobs(9, 200_000), elementTimeoutMs=HOUR_MS), "valve": leader.step(valve.step)}
    await leader.apply(graph("in>blobs>valve>out", **steps))
    await leader.set_limits(maxMemory="1Mi")
    run_id = await leader.start()
    await waiting_for(leader, run_id)
    leader.step_clock(2 * HOUR_MS)
    valve.allow(9)
    assert (await leader.finished(run_id))["status"] == "SUCCESS"


async def test_near_the_containers_limit_runs_begin_one_at_a_time(leader, tmp_path, monkeypatch):
    def use(mib):
        (tmp_path / "next").write_text(f"file {900 * MIB}\nanon {mib * MIB}\nanon_thp 0\n")
        (tmp_path / "next").rename(tmp_path / "memory.stat")

    use(480)
    monkeypatch.setattr("yukta.control.services.find_container", lambda: Container(512 * MIB, tmp_path))
    await leader.apply(graph("in>wait>out", wait=delay(HOUR_MS)))
    await eventually(lambda: leader.term.runs.scheduler.short_everywhere)
    runs = await asyncio.gather(*(leader.start() for _ in range(101)))
    assert (leader.usage["running"], await waiting_for(leader, runs[1])) == (1, "memory")
    with pytest.raises(Refused, match=r"480\.0 MiB of its container's 512\.0 MiB"):
        await leader.start()
    assert leader.metric("yukta_session_rejected_total", session="shop", reason="memory") == 1
    quiet = SessionDocument.model_validate({"sessionId": "quiet", "workflows": {"work": graph("in>out")}})
    await leader.term.sessions.apply(quiet, "test")
    beside = await leader.term.starts.start(StartRequest("quiet", "work", b"{}"))
    assert (await leader.finished(beside.run_id))["status"] == "SUCCESS"
    use(100)
    await eventually(lambda: leader.usage["running"] == 101)
    assert memory_of(leader).capacity == 256 * MIB


def nested(leader, levels, leaf, width=3):
    names = ["work", *(f"level{number}" for number in range(levels))]
    source = leader.step(Source(width).numbers)

    def calling(child):
        call = {"type": "SUB_WORKFLOW", "config": {"workflowId": child, "concurrency": 16, "payload": {}}}
        return graph("in>source>call>out", source=source, call=call)

    return {name: calling(child) for name, child in pairwise(names)} | {names[-1]: graph("in>leaf>out", leaf=leaf)}


@pytest.mark.parametrize(("most", "expected"), [(1, 3), (3, 3), (4, 4), (7, 7)])
async def test_descendants_are_bounded_and_never_wait_for_each_other(leader, most, expected):
    """A bound that is lower than the nesting still lets one chain through."""
    unfinished = []

    async def leaf(payload, ctx):
        unfinished.append(sum(live.run.parent_id is not None for live in leader.term.runs.running.values()))
        await settle()

    await leader.apply(**nested(leader, 3, leader.step(leaf)))
    await leader.set_limits(maxChildrenPerRun=most)
    assert (await leader.finished(await leader.start()))["status"] == "SUCCESS"
    assert (len(unfinished), max(unfinished)) == (27, expected)


async def test_a_family_at_its_bound_says_so_parks_and_follows_the_limit(leader):
    await leader.apply(**nested(leader, 1, sleep("1h"), width=5))
    await leader.set_limits(maxChildrenPerRun=2)
    run_id = await leader.start()
    for begun in (2, 4, 5):

        async def rests(begun=begun):
            children, _ = await leader.term.reads.search(RunFilter(parent_id=run_id), 10)
            return len(children) == begun and (run := await leader.run(run_id))["parked"] and run

        limits = {each["limit"] for each in (await eventually(rests))["waiting"]["blockedBy"]}
        assert ("maxChildrenPerRun" in limits) == (begun < 5)
        await leader.take_over()
        leader.step_clock(HOUR_MS)
    assert (await leader.finished(run_id))["status"] == "SUCCESS"


async def test_one_event_cannot_put_more_than_a_bounded_amount_into_a_commit(leader):
    sizes, commit = [], leader.store.commit

    async def watched(epoch, number, batch):
        sizes.append(sum(len(row.entries) for row in batch.journal))
        await commit(epoch, number, batch)

    leader.store.commit = watched
    run_id = await leader.start(graph(*(f"in>out{number}" for number in range(100))), {"text": "x" * 200_000})
    assert (await leader.finished(run_id))["status"] == "SUCCESS"
    assert (sum(sizes) > 100 * 200_000, max(sizes) < 1.5 * MIB) == (True, True)


async def test_python_code_that_holds_the_event_loop_is_named(leader, caplog):
    async def hog(payload, ctx):
        time.sleep(0.3)

    await leader.finished(await leader.start(graph("in>hog>out", hog=leader.step(hog))))
    assert leader.metric("yukta_node_hogging_total", module="F0") == 1
    assert "F0 node of session 'shop'" in caplog.text and "engine.placement" in caplog.text


@pytest.mark.parametrize(
    ("given", "shown"), [("512Mi", "512Mi"), ("512MB", "512Mi"), (" 1.5 GiB", "1536Mi"), (4096, "4Ki"), (0, "0")]
)
def test_sizes_are_read_as_people_write_them(given, shown):
    assert Limits.model_validate({"maxMemory": given}).model_dump(mode="json")["maxMemory"] == shown


@pytest.mark.parametrize("given", ["512M", 512, "-1Mi", "lots", True, 1.5, "9" * 20])
def test_an_unclear_size_is_refused(given):
    with pytest.raises(ValueError, match=r"4Mi|512Mi"):
        Limits.model_validate({"maxMemory": given})
