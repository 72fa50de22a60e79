"""What both databases promise."""

import asyncio
import random
from dataclasses import replace

import pytest

from tests.support.rows import new_runs, run_row
from yukta.store.interface import (
    LOG_KIND,
    Batch,
    DocumentRow,
    Fenced,
    JournalRow,
    RecordRejected,
    Retention,
    RunFilter,
    SchemaTooNew,
    StoreUnavailable,
)
from yukta.store.migrations import Migration, load_migrations

STATUSES = ["QUEUED", "RUNNING", "SUCCESS", "FAILURE", "ABORTED"]


async def test_a_database_without_a_schema_reads_as_empty(connect):
    store = await connect()
    await store.check_schema()
    assert await store.read_epoch() == 0
    assert await store.run("r") is None
    assert await store.runs(RunFilter(), 10) == []
    assert await store.documents("session", 10) == []


async def test_a_known_run_changes_only_its_state(store, connect):
    queued = run_row(1, "QUEUED", parent_id="p", restart_of="q", idempotency_key="ключ", definition_version=2**40)
    await store.commit(1, 1, Batch(runs=[(queued, b"\x00\xff")]))
    done = queued._replace(status="SUCCESS", ended_at_ms=9, detail=b"\x00")
    await store.commit(1, 2, Batch(runs=[(done._replace(workflow_id="other"), None)]))
    assert await store.payload(queued.id) == b"\x00\xff"
    await store.commit(1, 3, Batch(runs=[(done, b"another payload")]))
    await store.close()

    reopened = await connect()
    assert await reopened.run(queued.id) == done
    assert await reopened.payload(queued.id) == b"another payload"


async def test_a_batch_is_written_once(store):
    batch = Batch(runs=[(run_row(1, "QUEUED"), b"1")], journal=[JournalRow("r000001", 1, 2, 0, b"x")])
    await store.commit(1, 1, batch)
    await store.commit(1, 1, batch)
    await store.commit(1, 2, Batch(runs=[(run_row(1), None)]))
    await store.commit(1, 1, batch)
    assert await store.run("r000001") == run_row(1)


async def test_a_new_epoch_fences_the_old_writer(store, connect):
    await store.commit(1, 1, new_runs(run_row(1)))
    successor = await connect()
    assert await successor.take_epoch() == await store.read_epoch() == 2
    for number in (1, 2):
        with pytest.raises(Fenced):
            await store.commit(1, number, new_runs(run_row(2)))
    await successor.commit(2, 1, new_runs(run_row(3)))
    assert await store.runs(RunFilter(), 10) == [run_row(3), run_row(1)]


async def test_a_successor_sees_every_commit_that_was_confirmed(store, connect):
    successor = await connect()
    confirmed = []
    under_way = asyncio.Event()

    async def write():
        with pytest.raises(Fenced):
            for number in range(1, 100_000):
                await store.commit(1, number, new_runs(run_row(number)))
                confirmed.append(run_row(number).id)
                under_way.set()

    writing = asyncio.create_task(write())
    await under_way.wait()
    await successor.take_epoch()
    newest = await successor.newest_run_id()
    await writing
    assert newest == confirmed[-1]


async def test_servers_that_start_together_get_different_epochs(connect):
    stores = [await connect() for _ in range(4)]
    assert sorted(await asyncio.gather(*(store.take_epoch() for store in stores))) == [1, 2, 3, 4]


@pytest.mark.parametrize(
    "bad",
    [
        JournalRow("r", 1, 2, 0, b"the same sequence again"),
        JournalRow("r", 2**70, 2, 0, b""),
        JournalRow("\ud800", 1, 2, 0, b""),
    ],
)
async def test_a_rejected_batch_writes_nothing_and_keeps_its_number(store, bad):
    good = JournalRow("r", 1, 2, 0, b"x")
    with pytest.raises(RecordRejected):
        await store.commit(1, 1, Batch(runs=[(run_row(1), b"1")], journal=[good, bad]))
    assert await store.newest_run_id() is None
    await store.commit(1, 1, Batch(journal=[good]))
    assert await store.last_sequence("r") == 1


async def test_the_longest_ids_fit_the_indexes(store):
    rng = random.Random(1)
    session, workflow = ("".join(chr(rng.randrange(0x20000, 0x2A000)) for _ in range(256)) for _ in range(2))
    row = run_row(1, session_id=session, workflow_id=workflow, idempotency_key=rng.randbytes(128).hex())
    await store.commit(1, 1, new_runs(row))
    assert await store.run_with_key(session, workflow, row.idempotency_key, 0) == row


@pytest.mark.parametrize("text", ["a\x00b", "\ud800", "' OR 1=1 --", "$1"])
async def test_odd_text_finds_nothing(store, text):
    await store.commit(1, 1, new_runs(run_row(1)))
    assert await store.run(text) is None
    assert await store.document("session", text) is None
    for where in (RunFilter(session_ids=[text]), RunFilter(workflow_id=text), RunFilter(statuses=[text])):
        assert await store.runs(where, 10) == []


async def test_the_newest_live_key_wins(store):
    rows = [run_row(1, idempotency_key="k"), run_row(2, idempotency_key="k")]
    await store.commit(1, 1, new_runs(*rows, run_row(3, idempotency_key="k", workflow_id="other")))
    assert await store.run_with_key("shop", "greet", "k", 0) == rows[1]
    assert await store.run_with_key("shop", "greet", "k", rows[1].ended_at_ms) == rows[1]
    assert await store.run_with_key("shop", "greet", "k", rows[1].ended_at_ms + 1) is None
    await store.commit(1, 2, new_runs(waiting := run_row(4, "QUEUED", idempotency_key="w")))
    assert await store.run_with_key("shop", "greet", "w", 10**12) == waiting
    assert await store.run_with_key("bank", "greet", "k", 0) is None


@pytest.fixture
async def history(store):
    rng = random.Random(7)
    rows = []
    for number in range(400):
        row = run_row(
            number,
            rng.choice(STATUSES),
            session_id=rng.choice("abc"),
            workflow_id=rng.choice("xy"),
            definition_version=number,
            idempotency_key=rng.choice([None, "k"]),
            parent_id=rng.choice(rows).id if rows and rng.random() < 0.2 else None,
            restart_of=rng.choice(rows).id if rows and rng.random() < 0.2 else None,
        )
        if row.status == "RUNNING" and number % 2:
            row = row._replace(wake_at_ms=number)
        rows.append(row._replace(ended_at_ms=row.ended_at_ms and number + rng.randrange(80)))
    await store.commit(1, 1, new_runs(*rng.sample(rows, len(rows))))
    return rows


async def test_listing_agrees_with_a_naive_filter(store, history):
    rng = random.Random(1)
    for _ in range(200):
        where = RunFilter(
            session_ids=rng.choice([None, [], ["a"], ["a", "c", "a"], ["b", *map(str, range(600))]]),
            workflow_id=rng.choice([None, "x"]),
            statuses=rng.choice([None, rng.sample(STATUSES, rng.randrange(4))]),
            since_ms=rng.choice([None, rng.randrange(200)]),
            until_ms=rng.choice([None, rng.randrange(200, 400)]),
            before_id=rng.choice([None, rng.choice(history[200:]).id]),
            after_id=rng.choice([None, rng.choice(history[:200]).id]),
            parked=rng.choice([None, None, False, True]),
        )
        expected = [
            row
            for row in reversed(history)
            if (where.session_ids is None or row.session_id in where.session_ids)
            and where.parked in (None, row.wake_at_ms is not None)
            and where.workflow_id in (None, row.workflow_id)
            and (where.statuses is None or row.status in where.statuses)
            and (where.since_ms or 0) <= row.submitted_at_ms < (where.until_ms or 400)
            and (where.after_id or "") < row.id < (where.before_id or "s")
        ]
        limit = rng.choice([1, 10, 1000])
        assert await store.runs(where, limit) == expected[:limit], where


async def test_retention_agrees_with_a_naive_filter(store, history):
    live = {row.id: row for row in history if row.status in ("QUEUED", "RUNNING", "ABORTED")}
    restarted = {row.restart_of for row in live.values()}
    finished = [row for row in history if row.session_id == "a" and row.status not in ("QUEUED", "RUNNING")]
    rng = random.Random(2)
    for _ in range(100):
        rule = Retention(rng.choice([0, 1, 30, 500]), *(rng.randrange(500) for _ in range(4)))
        expected = [
            row.id
            for row in finished[::-1][rule.beyond_newest :][::-1]
            if row.ended_at_ms < rule.ended_before_ms
            and row.submitted_at_ms < rule.submitted_before_ms
            and (row.idempotency_key is None or row.ended_at_ms < rule.keyed_ended_before_ms)
            and (row.status != "ABORTED" or row.ended_at_ms < rule.aborted_before_ms)
            and row.parent_id not in live
            and row.id not in restarted
        ]
        limit = rng.choice([3, 1000])
        assert [run.id for run in await store.expired_runs("a", rule, limit)] == expected[:limit], rule


async def test_parked_runs_are_counted_through_every_change(store):
    rng, rows = random.Random(3), {}
    for number in range(1, 60):
        changed = [
            run_row(n, "RUNNING", workflow_id=f"w{n % 5}", parent_id=None if n % 4 else "p", wake_at_ms=due_ms)
            for n in rng.sample(range(12), 4)
            for due_ms in [rng.choice([None, rng.randrange(100)])]
        ]
        batch = replace(new_runs(*changed), deleted_runs=[run_row(rng.randrange(12)).id])
        for _ in range(2):  # A repeated batch counts once.
            await store.commit(1, number, batch)
        rows |= {row.id: row for row in changed}
        rows.pop(batch.deleted_runs[0], None)
        times = {}
        for row in rows.values():
            if row.wake_at_ms is not None and row.parent_id is None:
                times.setdefault(row.workflow_id, []).append(row.wake_at_ms)
        expected = [("shop", workflow_id, len(each), min(each)) for workflow_id, each in times.items()]
        assert sorted(await store.parked_workflows()) == sorted(expected)


async def test_what_recovery_reads(store, history):
    after = history[100].id
    running = [row for row in history[101:] if row.status == "RUNNING" and not row.wake_at_ms]
    assert await store.running_runs(after, 25) == running[:25]
    starts = [(r.id, r.session_id, r.workflow_id, r.submitted_at_ms) for r in history[101:] if r.parent_id is None]
    assert await store.starts_after(after, 25) == starts[:25]
    assert await store.newest_run_id() == history[-1].id


@pytest.mark.parametrize("status", ["QUEUED", "SUCCESS"])
@pytest.mark.parametrize("link", ["restart_of", "parent_id"])
async def test_a_late_run_may_use_the_oldest_definition(store, status, link):
    await store.commit(1, 1, new_runs(run_row(1, status, definition_version=5), run_row(2, definition_version=6)))
    assert await store.oldest_definition_in_use("shop") == 5
    await store.commit(1, 2, new_runs(run_row(3, status, definition_version=2, **{link: "gone"})))
    assert (await store.oldest_definition_in_use("shop"), await store.oldest_definition_in_use("other")) == (2, None)


async def test_the_journal_is_read_by_kind_and_size(store):
    rows = [JournalRow("r", n * 10, LOG_KIND if n % 2 else 6, n, b"\x00" * 100) for n in range(1, 9)]
    await store.commit(1, 1, Batch(journal=[*rows, JournalRow("other", 99, 2, 0, b"x")]))
    assert await store.journal("r", 7, 0, 10_000) == rows
    assert await store.journal("r", 2, 20, 150) == [rows[3], rows[5]]
    assert await store.journal("r", LOG_KIND, 15, 0) == [rows[2]]
    assert await store.journal("r", 7, 80, 100) == await store.journal("r", 7, 2**70, 100) == []
    assert (await store.last_sequence("r"), await store.last_sequence("none")) == (80, 0)

    expired = [row[:2] for row in await store.expired_logs(7, 2)]
    assert expired == [("r", 10), ("r", 30)]
    await store.commit(1, 2, Batch(deleted_journal=list(expired)))
    assert await store.expired_logs(7, 10) == [("r", 50, 100, None)]
    assert await store.journal("r", 7, 0, 10_000) == [rows[1], *rows[3:]]


async def test_a_deleted_run_takes_its_journal_along(store):
    rows = [run_row(number) for number in range(200)]
    await store.commit(1, 1, replace(new_runs(*rows), journal=[JournalRow(row.id, 1, 2, 0, b"x") for row in rows]))
    await store.commit(1, 2, Batch(deleted_runs=[row.id for row in rows[1:]]))
    assert await store.runs(RunFilter(), 1000) == rows[:1]
    assert [await store.last_sequence(rows[index].id) for index in (0, 1, 199)] == [1, 0, 0]


async def test_documents_sort_bytewise(store):
    await store.commit(1, 1, Batch(documents=[DocumentRow(kind, key, b"1") for kind in "st" for key in "aBcé_"]))
    await store.commit(1, 2, Batch(documents=[DocumentRow("s", "a", b""), DocumentRow("s", "c", None)]))
    assert await store.documents("s", 3) == [("é", b"1"), ("a", b""), ("_", b"1")]
    assert await store.documents("s", 3, before_key="_") == [("B", b"1")]
    assert (await store.document("s", "c"), await store.document("t", "c")) == (None, b"1")


async def later_release(connect, oldest_reader, script="ALTER TABLE yukta_runs ADD COLUMN later TEXT;"):
    store = await connect()
    version = store.migrations[-1].version + 1
    store.migrations = [*store.migrations, Migration(version, oldest_reader or version, script)]
    return store


async def test_a_rollback_works_after_an_additive_migration(store, connect):
    later = await later_release(connect, oldest_reader=1)
    assert await later.take_epoch() == 2
    assert await store.take_epoch() == 3
    await store.commit(3, 1, new_runs(run_row(1)))
    assert await later.take_epoch() == 4
    assert await later.run("r000001") == run_row(1)


async def test_a_release_that_is_too_old_is_refused_and_fences_nobody(store, connect):
    later = await later_release(connect, oldest_reader=None)
    await later.take_epoch()
    for attempt in (store.check_schema, store.take_epoch):
        with pytest.raises(SchemaTooNew, match="upgrade Yukta"):
            await attempt()
    await later.commit(2, 1, Batch())


async def test_a_failed_migration_changes_nothing(store, connect):
    add = "ALTER TABLE yukta_runs ADD COLUMN later TEXT;\n"
    with pytest.raises(StoreUnavailable):
        await (await later_release(connect, 1, add + "DROP TABLE missing;")).take_epoch()
    await store.commit(1, 1, Batch())
    assert await (await later_release(connect, 1, add)).take_epoch() == 2


def test_both_databases_have_the_same_versions():
    postgres, sqlite = ([migration[:2] for migration in load_migrations(name)] for name in ("postgres", "sqlite"))
    assert postgres == sqlite
    assert [version for version, _ in postgres] == list(range(1, len(postgres) + 1))


async def test_a_closed_store_is_unavailable(store):
    await store.close()
    with pytest.raises(StoreUnavailable):
        await store.run("r")
