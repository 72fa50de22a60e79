"""A blob stays for as long as a kept run has it, and no longer."""

import asyncio
import random
from contextlib import suppress

import pytest

from tests.blobs.test_nodes import read, upload
from tests.engine.test_hooks import clean_after
from tests.engine.test_reach import mapper
from tests.support.seeds import seeds
from tests.support.server import eventually
from tests.support.term import graph, wait_for_signal
from yukta.contracts import payloads
from yukta.contracts.blobs import ids_in
from yukta.contracts.errors import BadInput, Conflict, NotFound, Refused
from yukta.engine.journal import read_all
from yukta.run.facts import FACTS
from yukta.store.interface import RunFilter


async def swept(leader, hours):
    """The ids of the objects that remain."""
    await clean_after(leader, hours)
    await clean_after(leader, 0)
    await leader.term.blob_sweep.list_place()
    await leader.committed()
    await eventually(lambda: not leader.term.blob_sweep.deleting)
    return {path.name for path in leader.store.folder.glob("blobs/*/*/*")}


async def test_an_unused_upload_lives_for_a_day_and_a_used_one_with_its_runs(leader):
    leader.settings["yukta.execution-log.retained-runs"] = 0
    unused, used, signalled = [await upload(leader, b"x") for _ in range(3)]
    run_id = await leader.start(graph("in>nap>ask>out", nap=wait_for_signal(), ask=wait_for_signal()), [used])
    await leader.signal(run_id, "ask", signalled)
    await leader.finished(await leader.start(graph("in>out"), used))
    assert await swept(leader, 23) == {unused["$blob"], used["$blob"], signalled["$blob"]}
    assert await swept(leader, 2) == {used["$blob"], signalled["$blob"]}
    with pytest.raises(BadInput, match="is not found"):
        await leader.start(payload=unused)
    await leader.signal(run_id, "nap")
    await leader.finished(run_id)
    assert await swept(leader, 1) == set()
    assert leader.term.stored.blob_bytes == {}
    for kind in ("blob", "blobHolder", "blobHeld"):
        assert await leader.store.documents(kind, 9) == []


async def test_blobs_count_against_the_session_s_stored_bytes(leader):
    await leader.apply(graph("in>out"))
    await leader.set_limits(maxStoredBytesPerSession="1Mi")
    first = await upload(leader, bytes(700_000))
    await leader.finished(await leader.start(payload=first))
    second = await upload(leader, bytes(700_000))
    await upload(leader, bytes(700_000))  # The finished run and its blob make room.
    assert await leader.term.runs.host.blobs.find("shop", first["$blob"]) is None
    assert read(leader, second) == bytes(700_000)
    with pytest.raises(Refused, match=r"has 1\.3 MiB in the store"):
        await upload(leader, b"x")


@pytest.mark.parametrize("seed", seeds(2, 12))
async def test_after_random_crashes_no_kept_run_lacks_a_blob_and_nothing_is_left_over(leader, seed):
    chance, failed = random.Random(seed), set()

    async def copy(payload, ctx):
        data = await ctx.blobs.aopen(payload["file"]).read()
        blob = await ctx.blobs.aput(data)
        if chance.random() < 0.3:
            failed.add(blob["$blob"])
            raise OSError("lost")
        return {"file": blob}

    leader.settings |= {"yukta.execution-log.retained-runs": 4, "yukta.restart.max-resumes": 0}
    step = leader.step(copy, retry={"maxAttempts": 2, "backoffMs": 1})
    child = {"type": "SUB_WORKFLOW", "config": {"workflowId": "inner"}}
    work = graph("in>a>child>pick>b>out", a=step, child=child, pick=mapper(file="payload.results[0].file"), b=step)
    await leader.apply(work, inner=graph("in>a>out", a=step))

    async def runs():
        return await leader.store.runs(RunFilter(), 1000)

    async def named_by_kept_runs():
        named = set()
        for row in await runs():
            entries = [entry async for entry in read_all(leader.store, row.id, FACTS)]
            named |= ids_in((await leader.store.payload(row.id) or b"") + payloads.encode(entries))
        return named

    async def all_have_ended():
        return all(row.ended_at_ms for row in await runs())

    for _ in range(14):
        for _ in range(chance.randrange(3)):
            await leader.start(payload={"file": await upload(leader, chance.randbytes(9))})
        for row in chance.sample(await runs(), min(2, len(await runs()))):
            with suppress(Conflict, NotFound, BadInput):
                run, restarts = await leader.term.reads.find(row.id), leader.term.restarts
                await (restarts.recover(run, "test") if row.status == "ABORTED" else restarts.restart(run, "b", "test"))
        await asyncio.sleep(chance.random() * 0.03)
        leader.settings["yukta.restart.auto-resume"] = chance.random() < 0.7
        leader.step_clock(chance.choice([0, 3_600_000]))
        leader.term.cleaner.look_for_work()
        for _ in range(chance.randrange(3)):
            await leader.term.cleaner.step()
        await leader.take_over()

    await eventually(all_have_ended)
    for hours in (1, 25, 24 * 8):
        remaining = await swept(leader, hours)
        assert await named_by_kept_runs() <= remaining
    errors = [(await leader.run(row.id))["error"] or "" for row in await runs()]
    assert not any("no blob" in error for error in errors)
    assert remaining == await named_by_kept_runs() != set()
    assert failed and failed.isdisjoint(remaining)
    await leader.term.blob_sweep.measure()
    assert leader.term.stored.blob_bytes == {"shop": 9 * len(remaining)}
