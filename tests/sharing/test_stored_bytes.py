"""What each session has in the store, and the limit on it."""

import asyncio
import sqlite3
from contextlib import closing

import asyncpg
import pytest

from tests.support.server import chain, delay, eventually, session
from tests.support.term import Leader, Source, Valve, graph, sleep
from yukta.contracts.errors import Refused
from yukta.runtime import retention, stored_bytes
from yukta.store.connect import open_store
from yukta.store.interface import RunFilter

DAY_MS = 86_400_000
BULK = {"text": "x" * 20_000}
COUNT = """
SELECT (SELECT coalesce(sum(200 + length(payload) + CASE WHEN ended_at_ms IS NULL THEN 0 ELSE length(detail) END), 0)
        FROM yukta_runs)
     + (SELECT coalesce(sum(200 + length(entries)), 0) FROM yukta_journal JOIN yukta_runs ON id = run_id)
"""


@pytest.fixture
async def leader(database_url, tmp_path, monkeypatch):
    """On each database. It cleans up only when the test or a start asks for it."""
    monkeypatch.setattr(retention, "_TICK_S", 3600)
    monkeypatch.setattr(stored_bytes, "_PAGE", 10)
    leader = Leader(await open_store(database_url, tmp_path))
    yield leader
    await leader.close()


@pytest.fixture
def in_store(leader, database_url, tmp_path):
    """Counts over a connection of its own."""

    async def count():
        await leader.committed()
        if database_url is None:
            with closing(sqlite3.connect(tmp_path / "yukta.db")) as connection:
                return connection.execute(COUNT).fetchone()[0]
        connection = await asyncpg.connect(database_url)
        try:
            return await connection.fetchval(COUNT)
        finally:
            await connection.close()

    return count


def counted(leader):
    return leader.term.stored.totals.get("shop", 0)


async def clean(leader):
    leader.term.cleaner.look_for_work()
    while await leader.term.cleaner.step():
        pass
    return [row.id for row in await leader.store.runs(RunFilter(), 1000)][::-1]


async def test_the_figure_is_what_the_store_holds_through_writes_takeovers_and_deletions(leader, in_store):
    async def talk(payload, ctx):
        ctx.log(f"saw {payload}")
        await leader.committed()
        return payload

    async def agrees():
        return await in_store() == counted(leader) > 0

    valve = Valve()
    leader.settings["yukta.execution-log.retained-runs"] = 5
    await leader.apply(
        graph("in>out"),
        long=graph("in>n>t>out", n=leader.step(Source(300).numbers), t=leader.step(talk)),
        call=graph("in>c>out", c={"type": "SUB_WORKFLOW", "config": {"workflowId": "work"}}),
        nap=graph("in>s>out", s=sleep("30d")),
        stuck=graph("in>v>out", v=leader.step(valve.step)),
    )
    for workflow_id in ["long", *["call"] * 12]:
        last = await leader.start_of(workflow_id, BULK)
        await leader.finished(last)
    await leader.finished((await leader.term.restarts.restart(await leader.term.reads.find(last), "out", "t")).run_id)
    await leader.parked(await leader.start_of("nap", BULK))
    await leader.parked(stopped := await leader.start_of("nap"))
    await leader.stop(stopped, "CANCEL")
    await leader.finished(stopped)
    assert await agrees()

    before = counted(leader)
    await leader.take_over()
    await eventually(lambda: counted(leader) == before)

    aborted = await leader.start_of("stuck", BULK)
    await valve.reached(1)
    await leader.committed()
    await leader.take_over()
    await eventually(agrees)
    valve.allow(1)
    await leader.finished((await leader.term.restarts.recover(await leader.term.reads.find(aborted), "test")).run_id)
    assert await agrees()

    leader.step_clock(2 * DAY_MS)
    assert len(await clean(leader)) == 6
    assert await agrees() and counted(leader) < before / 2


async def test_writes_during_a_measurement_never_make_the_figure_too_high(leader, in_store):
    async def work():
        for _ in range(10):
            await leader.finished(await leader.start(payload=BULK))

    await leader.apply(graph("in>out"))
    await asyncio.gather(work(), work(), work())
    before = counted(leader)
    await leader.take_over()
    await asyncio.gather(work(), work())
    await eventually(lambda: counted(leader) > 1.6 * before)
    assert counted(leader) <= await in_store()


async def test_the_oldest_finished_runs_go_early_but_not_one_whose_key_holds(leader, in_store):
    await leader.apply(graph("in>out"))
    await leader.finished(keyed := await leader.start_of("work", BULK, idempotency_key="once"))
    bound = 5 * counted(leader)
    await leader.set_limits(maxStoredBytesPerSession=bound)
    run_ids = []
    for _ in range(12):
        run_ids.append(await leader.start(payload=BULK))
        await leader.finished(run_ids[-1])
    leader.step_clock(5000)
    first, *others = await clean(leader)
    assert (first, others) == (keyed, run_ids[-len(others) :]) and len(others) >= 3
    assert counted(leader) == await in_store() <= bound


async def test_a_full_session_is_refused_also_by_a_new_leader_until_its_runs_end(leader):
    await leader.apply(graph("in>s>out", s=sleep("1h")))
    await leader.parked(first := await leader.start(payload=BULK))
    await leader.set_limits(sessions=[{"sessionId": "shop", "maxStoredBytes": counted(leader) + 1000}])
    await leader.parked(second := await leader.start(payload=BULK))
    for _ in range(2):
        with pytest.raises(Refused, match=r"sessions\[shop\].maxStoredBytes is") as refusal:
            await leader.start()
        assert refusal.value.reason == "session_storage_full"
        await leader.take_over()

    await leader.stop(first, "CANCEL")
    await leader.finished(first)
    third = await leader.start()
    assert await clean(leader) == [second, third]


async def test_only_the_full_session_is_refused_and_a_higher_limit_ends_that(serve):
    api = (await serve()).api
    for name in ("full", "calm"):
        await api.apply(session(name, wait=chain(delay(600_000))))
    await api.set_limits(maxStoredBytesPerSession="10Ki")
    await api.started("full", "wait", BULK)
    reply = await api.start("full", "wait")
    assert (reply.status, reply.headers["Retry-After"]) == (429, "5")
    assert await api.metric("yukta_session_rejected_total", session="full", reason="session_storage_full") == 1
    await api.started("calm", "wait")
    await api.set_limits(maxStoredBytesPerSession="1Mi")
    await api.started("full", "wait")
