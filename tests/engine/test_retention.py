import pytest

from tests.support.rows import run_row
from tests.support.server import chain, eventually, session
from tests.support.term import Leader, Valve, graph
from yukta.contracts.errors import NotFound
from yukta.control import definitions
from yukta.runtime import retention
from yukta.runtime.starts import StartRequest
from yukta.store.connect import open_store
from yukta.store.interface import LEFTOVER_KIND, Batch, JournalRow, RunFilter

MINUTE_MS = 60_000
DAY_MS = 24 * 60 * MINUTE_MS
NO_HISTORY = {"yukta.tracker.cleanup-ttl": "0", "yukta.execution-log.retained-runs": 0}


@pytest.fixture
async def leader(database_url, tmp_path, monkeypatch):
    """On each database, and cleaning only when the test says so."""
    monkeypatch.setattr(retention, "_TICK_S", 3600)
    leader = Leader(await open_store(database_url, tmp_path))
    leader.settings |= NO_HISTORY
    yield leader
    await leader.crash()
    await leader.store.close()


def begin_cleaning(leader, later_ms=1000):
    cleaner = leader.term.cleaner
    cleaner._now_ms = lambda: leader.services.now_ms() + later_ms
    cleaner.look_for_work()
    return cleaner


async def clean(leader, later_ms=1000):
    """Clean as if it were that much later, and return the ids of the runs that are left."""
    await leader.committed()
    cleaner = begin_cleaning(leader, later_ms)
    while await cleaner.step():
        pass
    return [row.id for row in await leader.store.runs(RunFilter(), 1000)][::-1]


async def finish(leader, work=None):
    return (await leader.finished(await leader.start(work)))["executionId"]


async def versions(leader):
    return sorted(int(key.partition("/")[2]) for key, _ in await leader.store.documents(definitions.KIND, 100))


async def test_runs_stay_for_their_time_and_then_only_the_newest(leader):
    leader.settings = {"yukta.execution-log.retained-runs": 2}
    ids = [await finish(leader, graph("in>out")) for _ in range(5)]
    assert await clean(leader, 9 * MINUTE_MS) == ids
    assert await clean(leader, 11 * MINUTE_MS) == ids[3:]
    assert await leader.store.last_sequence(ids[0]) == 0
    with pytest.raises(NotFound):
        await leader.run(ids[0])


async def test_a_key_and_a_rate_window_keep_their_runs(leader):
    leader.settings["yukta.execution.max-starts-per-minute"] = 10
    plain = await finish(leader, graph("in>out"))
    keyed = (await leader.term.starts.start(StartRequest("shop", "work", b"{}", idempotency_key="k"))).run_id
    await leader.finished(keyed)
    assert await clean(leader) == [plain, keyed]
    assert await clean(leader, 2 * MINUTE_MS) == [keyed]
    assert await clean(leader, 11 * MINUTE_MS) == []


async def test_an_aborted_run_stays_a_week_and_its_recovery_keeps_its_definition(leader):
    valve = Valve()
    aborted = await leader.start(graph("in>v>out", v=leader.step(valve.step)))
    await valve.reached(1)
    assert await clean(leader, 30 * DAY_MS) == [aborted]
    leader.settings["yukta.execution-log.retained-runs"] = 2
    await leader.take_over()
    newer = await finish(leader, graph("in>out"))
    recovery = (await leader.term.restarts.recover(await leader.term.reads.find(aborted), "test")).run_id
    valve.allow(1)
    await leader.finished(recovery)
    assert await clean(leader, 6 * DAY_MS) == [aborted, newer, recovery]
    assert await clean(leader, 8 * DAY_MS) == [newer, recovery]
    assert await versions(leader) == [1, 2]
    await finish(leader), await finish(leader)
    await clean(leader)
    assert await versions(leader) == [2]


async def test_a_chain_of_restarts_keeps_the_run_that_it_will_copy(leader):
    leader.settings["yukta.execution.max-concurrent"] = 1
    valve = Valve()
    valve.allow(1)
    first = last = await finish(leader, graph("in>v>out", v=leader.step(valve.step)))
    await leader.start()
    await valve.reached(2)
    for _ in range(2):
        last = (await leader.term.restarts.restart(await leader.term.reads.find(last), "out", "test")).run_id
    assert first in await clean(leader)
    valve.allow(1)
    assert ((await leader.finished(last))["status"], len(valve.seen)) == ("SUCCESS", 2)
    assert await clean(leader) == []


async def test_log_lines_expire_apart_from_their_run(leader):
    async def talk(payload, ctx):
        ctx.log("hello")
        return 7

    leader.settings = {}
    run_id = await finish(leader, graph("in>t>out", t=leader.step(talk)))
    await clean(leader, DAY_MS - MINUTE_MS)
    assert "hello" in await leader.log(run_id)
    assert await clean(leader, DAY_MS + MINUTE_MS) == [run_id]
    assert (await leader.log(run_id), await leader.results(run_id)) == ([], [7])


async def test_a_deleted_session_leaves_nothing_behind(leader):
    leader.settings = {}
    for number in range(20):
        run_id = await finish(leader, graph(f"in>out{number}"))
    await leader.term.sessions.delete("shop", "test")
    assert await clean(leader) == await clean(leader, MINUTE_MS) != []
    assert (await leader.run(run_id))["status"] == "SUCCESS"
    assert await clean(leader, 11 * MINUTE_MS) == []
    assert (await versions(leader), await leader.store.documents("session", 1)) == ([], [])
    await finish(leader, graph("in>out"))
    assert await versions(leader) == [1]


@pytest.mark.parametrize(("rows", "row_bytes"), [(3500, 10), (12, 2**20)])
async def test_a_huge_journal_goes_in_steps_and_through_a_crash(leader, rows, row_bytes):
    old = [run_row(number, id=f"00000000-0000-7000-8000-{number:012}") for number in range(1500)]
    huge = old[0].id
    journal = [JournalRow(huge, sequence + 1, 2, 0, b"x" * row_bytes) for sequence in range(rows)]
    await leader.store.commit(await leader.store.take_epoch(), 1, Batch([(row, b"{}") for row in old], journal))
    await leader.apply(graph("in>out"))
    assert await begin_cleaning(leader).step()
    assert await leader.store.run(huge) is None
    assert await leader.store.run(old[-1].id) is not None
    assert rows / 2 < len(await leader.store.leftover_rows(huge, rows)) < rows

    await leader.take_over()
    assert await clean(leader) == []
    assert (await leader.store.last_sequence(huge), await leader.store.documents(LEFTOVER_KIND, 1)) == (0, [])


async def test_a_server_cleans_up_by_itself(serve, database_url):
    server = await serve(NO_HISTORY, database_url=database_url)
    await server.api.apply(session("shop", greet=chain()))
    run_id = await server.api.started("shop", "greet")

    async def gone():
        return (await server.api.get(f"/api/executions/{run_id}")).status == 404

    await eventually(gone)


async def test_a_run_is_kept_while_a_restart_is_being_made_from_it(leader, monkeypatch):
    run_id = await finish(leader, graph("in>out"))
    read_payload = leader.store.payload

    async def payload_and_clean_up(of):
        payload = await read_payload(of)
        assert await clean(leader) == [run_id]
        return payload

    monkeypatch.setattr(leader.store, "payload", payload_and_clean_up)
    restarted = await leader.term.restarts.restart(await leader.term.reads.find(run_id), "out", "test")
    assert (await leader.finished(restarted.run_id))["status"] == "SUCCESS"
