"""Finding runs by label, key and parent."""

import random
import re
import sqlite3
from contextlib import closing
from dataclasses import replace

import asyncpg
import pytest

from tests.support.rows import run_row
from yukta.contracts.statuses import Status
from yukta.run.record import Run, Task
from yukta.store import searching
from yukta.store.commit import Changes, split_by_run
from yukta.store.interface import Batch, RunFilter
from yukta.store.listing import listing_query
from yukta.store.migrations import load_migrations
from yukta.store.records import from_row, to_row
from yukta.store.searching import Search
from yukta.store.statements import SHARED

STATUSES = [Status.QUEUED, Status.RUNNING, Status.SUCCESS, Status.FAILURE, Status.ABORTED]
AWKWARD_KEY = 'it\'s "é" \\ 😀 =/$1'
LABEL = [("team", "a")]


def run(number, status=Status.SUCCESS, session_id="shop", workflow_id="greet", **fields):
    return Run(f"r{number:06}", session_id, workflow_id, 1, number, status, **fields)


def batch_of(*runs):
    changes = Changes()
    for each in runs:
        changes.save_run(each, b"null")
    return changes.to_batch(0)[0]


async def ids(store, limit=1000, **where):
    return [row.id for row in await store.runs(RunFilter(**where), limit)]


@pytest.mark.parametrize("database_url", ["sqlite", "postgres"], indirect=True)
async def test_a_search_agrees_with_a_naive_filter(store, monkeypatch):
    monkeypatch.setattr(searching, "WINDOW", 16)
    rng = random.Random(5)
    runs = [
        run(
            number,
            status := rng.choice(STATUSES),
            rng.choice("abc"),
            rng.choice("xy"),
            labels={name: rng.choice("12") for name in rng.sample("kl", rng.randrange(3))},
            concurrency_key=rng.choice([None, "k=1", AWKWARD_KEY]),
            idempotency_key=rng.choice([None, "i"]),
            parent_id=rng.choice([None, "p"]),
            wake_at_ms=1 if status in STATUSES[:2] and number % 2 else None,
        )
        for number in range(600)
    ]
    await store.commit(1, 1, batch_of(*runs))

    def seldom(*values):
        return rng.choice(values) if rng.random() < 0.3 else None

    found = 0
    for _ in range(250):
        where = RunFilter(
            session_ids=seldom([], ["a"], ["a", "c", "a"], ["b", *map(str, range(40))]),
            workflow_id=seldom("x"),
            statuses=seldom(rng.sample(STATUSES, rng.randrange(4))),
            since_ms=seldom(100),
            until_ms=seldom(500),
            before_id=seldom("r000450"),
            after_id=seldom("r000150"),
            parked=seldom(False, True),
            is_child=seldom(False, True),
            parent_id=seldom("p"),
            labels=[(name, rng.choice("12")) for name in rng.sample("kl", rng.randrange(3))],
            concurrency_key=seldom("k=1", AWKWARD_KEY, "absent"),
            idempotency_key=seldom("i"),
        )
        expected = [
            to_row(each)
            for each in reversed(runs)
            if (where.session_ids is None or each.session_id in where.session_ids)
            and (where.statuses is None or each.status in where.statuses)
            and all(
                getattr(where, name) in (None, getattr(each, name))
                for name in ("workflow_id", "parent_id", "concurrency_key", "idempotency_key")
            )
            and set(where.labels) <= each.labels.items()
            and where.parked in (None, each.wake_at_ms is not None)
            and where.is_child in (None, each.parent_id is not None)
            and (where.since_ms or 0) <= each.submitted_at_ms < (where.until_ms or 600)
            and (where.after_id or "") < each.id < (where.before_id or "s")
        ]
        limit = rng.choice([1, 10, 1000])
        assert await store.runs(where, limit) == expected[:limit], where
        found += bool(expected)
    assert found > 100


async def test_a_step_follows_the_rarest_index_and_is_bounded(store):
    runs = [run(number, labels={"team": "a", "odd": str(number % 2)}) for number in range(1, 1500)]
    oldest = run(0, Status.FAILURE, "bank", labels={"team": "a", "order": "17"})
    await store.commit(1, 1, batch_of(oldest, *runs))
    for rare in ({"labels": [*LABEL, ("order", "17")]}, {"statuses": ["FAILURE"]}, {"session_ids": ["bank"]}):
        assert await store.search(RunFilter(**{"labels": LABEL} | rare), 10) == ([to_row(oldest)], None)
    assert await store.search(RunFilter(labels=[("odd", "0"), ("odd", "1")]), 10) == ([], "r000476")


async def test_marks_are_written_once_and_go_with_their_run(store, database_url):
    first, second = (run(number, labels=dict(LABEL), concurrency_key="k") for number in (1, 2))
    assert batch_of(run(3)).marks == []
    assert len(split_by_run(batch_of(first, second))[first.id].marks) == 2
    for number in (1, 1, 2):
        await store.commit(1, number, batch_of(first, second))
    assert from_row(await store.run(first.id)).labels == first.labels
    await store.commit(1, 3, Batch(deleted_runs=[first.id]))
    await store.commit(1, 2, batch_of(first, second))
    assert [row[0] for row in await store._fetch("SELECT run_id FROM yukta_marks")] == [second.id] * 2


async def test_the_longest_marks_fit_the_indexes(store):
    rng = random.Random(1)
    session, value = ("".join(chr(rng.randrange(0x20000, 0x2A000)) for _ in range(256)) for _ in range(2))
    labels = {rng.randbytes(31).hex(): value}
    await store.commit(1, 1, batch_of(run(1, session_id=session, labels=labels, concurrency_key=value)))
    assert await ids(store, session_ids=[session], labels=labels.items(), concurrency_key=value) == ["r000001"]


async def test_keys_that_an_earlier_release_has_stored_are_indexed_by_the_next_leader(store):
    nul = [Task("n", "T", Status.FAILURE, 0, 0, {"error": "\0", "concurrency_key": "decoy"})]
    runs = [run(1, concurrency_key=AWKWARD_KEY, tasks=nul), run(2, priority=-(2**31), concurrency_key=AWKWARD_KEY)]
    batch = replace(batch_of(*runs, run(3, tasks=nul)), marks=[])
    batch.runs.append((run_row(4, detail=b"\xff"), None))
    await store._fetch("UPDATE yukta_epoch SET epoch = 2")
    await store.commit(2, 1, batch)
    assert await ids(store, concurrency_key=AWKWARD_KEY) == []
    await store.take_epoch()
    assert await ids(store, concurrency_key=AWKWARD_KEY, session_ids=["shop"]) == ["r000002", "r000001"]
    assert await ids(store, concurrency_key="decoy") == []


PLANS = [
    ({"labels": LABEL}, ["marks_(by_mark|pkey)"]),
    ({"labels": [("team", "absent")], "before_id": "r015000"}, ["marks_(by_mark|pkey)"]),
    ({"labels": LABEL, "session_ids": ["shop", "bank"]}, ["marks_by_session"]),
    ({"concurrency_key": "k", "labels": LABEL, "workflow_id": "greet"}, ["marks_(by_mark|pkey)"] * 2),
    ({"labels": LABEL, "statuses": ["FAILURE"]}, ["marks_(by_mark|pkey)", "runs_by_status"]),
    ({"idempotency_key": "i7", "session_ids": ["shop"]}, ["runs_by_key_alone"]),
    ({"parent_id": "p7", "session_ids": ["shop"], "statuses": ["SUCCESS"]}, ["runs_children"]),
]


def planned_queries():
    """Each with the indexes that it must use."""
    for where, indexes in PLANS:
        search = Search(RunFilter(**where))
        yield *search.reaches(), indexes
        for number, index in enumerate(indexes):
            for reach in ("", "r019000"):
                yield *search.matches(number, reach, 101), [index]


def test_sqlite_searches_the_indexes():
    with closing(sqlite3.connect(":memory:")) as connection:
        for migration in load_migrations("sqlite"):
            connection.executescript(migration.script)
        for sql, arguments, indexes in planned_queries():
            rows = connection.execute(f"EXPLAIN QUERY PLAN {sql.replace('$', '?')}", arguments)
            plan = "\n".join(row[3] for row in rows)
            assert "SCAN yukta_" not in plan, plan
            assert all(re.search(rf"yukta_{index}\b", plan) for index in indexes), plan


@pytest.mark.parametrize("database_url", ["postgres"], indirect=True)
async def test_postgres_searches_the_indexes(store, database_url):
    connection = await asyncpg.connect(database_url)
    await connection.execute("""
        INSERT INTO yukta_runs (id, session_id, workflow_id, definition_version, status, submitted_at_ms, parent_id,
                                idempotency_key, detail)
        SELECT 'r' || lpad(n::TEXT, 6, '0'), 'shop', 'greet', 1, CASE WHEN n % 99 = 0 THEN 'FAILURE' ELSE 'SUCCESS' END,
               n, 'p' || n / 9, 'i' || n, repeat('x', 300)::BYTEA
        FROM generate_series(1, 20000) AS n;
        INSERT INTO yukta_marks SELECT id, 'team=a', 'shop/team=a' FROM yukta_runs;
        ANALYZE;
    """)
    for sql, arguments, indexes in planned_queries():
        plan = "\n".join(row[0] for row in await connection.fetch(f"EXPLAIN {sql}", *arguments))
        assert "Seq Scan" not in plan, plan
        assert all(re.search(rf"yukta_{index}\b", plan) for index in indexes), plan

    await connection.execute("UPDATE yukta_runs SET session_id = 'late' WHERE id > 'r012000'; ANALYZE")
    for sql, arguments in [
        (SHARED["expired_runs"], ["late", 100, 5, 5, 5, 5, 125, 256, False]),
        (SHARED["oldest_definition_in_use"], ["late"]),
        (SHARED["run_sizes"], ["late", "", 500, 64, 200]),
        listing_query(RunFilter(session_ids=["shop"]), 101),
    ]:
        plan = "\n".join(row[0] for row in await connection.fetch(f"EXPLAIN ANALYZE {sql}", *arguments))
        assert all(int(rows) < 1000 for rows in re.findall(r"(?:Removed by Filter: |actual \S+ rows=)(\d+)", plan)), (
            plan
        )
    await connection.close()
