"""Lists among five million finished runs. It exits with 1 if a target is missed, and needs 10 GB of temporary space.

    .venv/bin/python -m perf.lists [--database postgres] [--runs N]

One run is started through the API, and its row is copied over the last 91 days while the server is down. The copies
have no journals, which lists do not read. The server keeps runs for 90 days, so it first deletes the oldest day. Lists
are then timed through the API, while the new leader measures the sessions' stored bytes.
"""

import argparse
import sqlite3
import statistics
import sys
import time
from contextlib import closing

import uvloop

from perf.harness import DATABASES, bench, machine, verdict
from perf.parked import lead, run_script, takeover
from tests.support.server import chain, eventually, session
from yukta.contracts.times import format_time
from yukta.store.connect import open_store
from yukta.store.interface import Retention

TARGET_MS = 50
REPEATS = 20
DAY_MS = 86_400_000
SESSIONS = ("shop", "bank", "late")
SETTINGS = {"yukta.tracker.cleanup-ttl": "90d", "yukta.execution-log.retained-runs": 100}


def id_sql(it, number, first_ms, step_ms):
    digits = "lpad(to_hex({}), {}, '0')" if it.postgres else "printf('%0{1}x', {0})"
    time_ms = f"({first_ms} + ({number}) * CAST({step_ms} AS BIGINT))"
    high, low = digits.format(f"{time_ms} / 65536", 8), digits.format(f"{time_ms} % 65536", 4)
    return f"{high} || '-' || {low} || '-7000-8000-000000000000'"


def indexes(it):
    """The statements that drop them, and those that make them again. That is quicker than keeping them up."""
    tables = "('yukta_runs', 'yukta_marks')"
    if it.postgres:
        query = f"SELECT indexname, indexdef FROM pg_indexes WHERE tablename IN {tables} AND indexname NOT LIKE '%pkey'"
        found = [line.split("|") for line in it.postgres.sql(query).splitlines()]
    else:
        with closing(sqlite3.connect(it.server.data_dir / "yukta.db")) as connection:
            query = f"SELECT name, sql FROM sqlite_master WHERE type = 'index' AND tbl_name IN {tables} AND sql NOTNULL"
            found = connection.execute(query).fetchall()
    drop, make = "".join(f"DROP INDEX {name};" for name, _ in found), "".join(f"{sql};" for _, sql in found)
    if it.postgres:
        drop += "ALTER TABLE yukta_marks DROP CONSTRAINT yukta_marks_pkey;"
        make += "ALTER TABLE yukta_marks ADD PRIMARY KEY (mark, run_id);"
    return drop, make


def fill(it, run_id, count, first_ms, step_ms):
    """Every run has a region, and `us` is only in `bank`. Of ten runs, one has an order, two a concurrency key, one an
    idempotency key and one a parent. One in 1,001 has failed. The session `late` has only some of the newest."""
    new_id, time_ms = id_sql(it, "n", first_ms, step_ms), f"{first_ms} + n * CAST({step_ms} AS BIGINT)"
    if it.postgres:
        numbers, as_bytes = f"SELECT generate_series(1, {count})", "convert_to({}, 'UTF8')"
        rest = "convert_from(substr(detail, 2), 'UTF8')"
        hurry = "SET session_replication_role = replica; SET maintenance_work_mem = '512MB';"
    else:
        numbers, as_bytes = f"SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {count}", "CAST({} AS BLOB)"
        rest = "CAST(substr(detail, 2) AS TEXT)"
        hurry = "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -500000; PRAGMA threads = 2;"
    copies = f"""
        WITH RECURSIVE numbers(n) AS ({numbers}), copies AS NOT MATERIALIZED (
            SELECT n, {new_id} AS copy_id,
                CASE WHEN n % 3 = 0 THEN 'bank' WHEN n > {count - count // 100} AND n % 3 = 1 THEN 'late' ELSE 'shop'
                END AS owner,
                CASE WHEN n % 3 = 0 THEN 'us' ELSE 'eu' END AS region,
                CASE WHEN n % 10 = 0 THEN 'o' || n END AS order_id,
                CASE n % 10 WHEN 1 THEN 'busy' WHEN 2 THEN 'c' || n END AS key
            FROM numbers)
    """
    detail = """'{' || coalesce('"concurrency_key":"' || key || '",', '') || '"labels":{"region":"' || region || '"'
        || coalesce(',"order":"' || order_id || '"', '') || '},' || rest"""
    marks = (
        f"{copies} INSERT INTO yukta_marks SELECT copy_id, {mark}, owner || '/' || {mark} FROM copies "
        f"WHERE {mark} IS NOT NULL;"
        for mark in ("'region=' || region", "'order=' || order_id", "'=' || key")
    )
    drop, make = indexes(it)
    script = f"""
        {hurry} {drop}
        {copies}, model AS MATERIALIZED (SELECT *, {rest} AS rest FROM yukta_runs WHERE id = '{run_id}')
        INSERT INTO yukta_runs (id, session_id, workflow_id, definition_version, status, submitted_at_ms, ended_at_ms,
                                parent_id, idempotency_key, detail, payload)
        SELECT copy_id, owner, workflow_id, definition_version,
            CASE WHEN n % 1001 = 0 THEN 'FAILURE' ELSE status END, {time_ms}, {time_ms},
            CASE WHEN n % 10 = 4 THEN {id_sql(it, "n - 3", first_ms, step_ms)} END,
            CASE WHEN n % 10 = 3 THEN 'i' || n END, {as_bytes.format(detail)}, payload
        FROM copies CROSS JOIN model;
        {"".join(marks)} {make}
    """
    run_script(it, script)


def cases(count, first_ms, step_ms):
    """Each with its query for a repeat, and how many runs it must find: that many, or for None a whole page."""

    def old(repeat):
        """A multiple of ten, among the older runs that are kept."""
        return (count // 20 + repeat * count // (2 * REPEATS)) // 10 * 10

    def run_id(number):
        text = f"{first_ms + number * step_ms:012x}"
        return f"{text[:8]}-{text[8:]}-7000-8000-000000000000"

    def time_of(number):
        return format_time(first_ms + number * step_ms)

    return {
        "a rare label": (lambda r: f"label=order=o{old(r)}", 1),
        "a common label": (lambda r: "label=region=eu", None),
        "an absent label": (lambda r: f"label=order=absent{r}", 0),
        "a common label, far back": (lambda r: f"label=region=eu&cursor={run_id(old(r))}", None),
        "a common label, until": (lambda r: f"label=region=eu&until={time_of(old(r))}", None),
        "a common label in a session": (lambda r: "label=region=eu&sessionId=shop", None),
        "a label that only others have": (lambda r: "label=region=us&sessionId=shop", 0),
        "a common and a rare label": (lambda r: f"label=region=us&label=order=o{old(r) // 30 * 30}", 1),
        "a common label, failed": (lambda r: "label=region=eu&status=FAILURE&limit=10", 10),
        "a rare concurrency key": (lambda r: f"concurrencyKey=c{old(r) + 2}", 1),
        "a common concurrency key": (lambda r: "concurrencyKey=busy", None),
        "an absent concurrency key": (lambda r: f"concurrencyKey=absent{r}", 0),
        "a common key and label": (lambda r: "concurrencyKey=busy&label=region=us", None),
        "an idempotency key": (lambda r: f"idempotencyKey=i{old(r) + 3}", 1),
        "an absent idempotency key": (lambda r: f"idempotencyKey=absent{r}&sessionId=shop", 0),
        "a parent": (lambda r: f"parentExecutionId={run_id(old(r) + 1)}", 1),
    }


async def time_list(api, name, query, expected):
    times = []
    for repeat in range(REPEATS):
        began = time.monotonic()
        reply = await api.get(f"/api/executions?{query(repeat)}")
        times.append((time.monotonic() - began) * 1000)
        assert len(reply.data) == (100 if expected is None else expected), (name, len(reply.data))
    p95 = sorted(times)[-2]
    return verdict(p95 < TARGET_MS, f"{name}: {statistics.median(times):.1f} ms, p95 {p95:.1f}, most {max(times):.1f}")


async def time_clean_up(it):
    """The slowest of the reads with which the leader visits a session."""
    now_ms, slowest_ms = time.time_ns() // 10**6, 0
    retention = Retention(10_000, now_ms - 90 * DAY_MS, now_ms, now_ms, now_ms)
    await it.server.terminate()
    store = await open_store(it.postgres and it.postgres.url(), it.server.data_dir)
    try:
        await store.read_epoch()
        for name in SESSIONS:
            for read in (
                store.expired_runs(name, retention, 125),
                store.oldest_definition_in_use(name),
                store.run_sizes(name, "", 500, 64),
            ):
                began = time.monotonic()
                await read
                slowest_ms = max(slowest_ms, (time.monotonic() - began) * 1000)
    finally:
        await store.close()
    return slowest_ms


async def measure(options):
    async with bench(options.database, SETTINGS) as it:
        api = it.server.api
        for name in SESSIONS:
            await api.apply(session(name, echo=chain()))
        model = (await api.finished(await api.started("shop", "echo")))["executionId"]
        few_s, _ = await takeover(it)
        await it.server.terminate()

        now_ms, began = time.time_ns() // 10**6, time.monotonic()
        first_ms, step_ms = now_ms - 91 * DAY_MS, (91 * DAY_MS - 600_000) // options.runs
        fill(it, model, options.runs, first_ms, step_ms)
        print(f"  {options.runs:,} runs in {time.monotonic() - began:.0f} s, {it.store_mib():,.0f} MiB", flush=True)

        async def has_deleted_a_day():
            return not (await api.get(f"/api/executions?limit=1&until={format_time(now_ms - 90 * DAY_MS)}")).data

        await lead(it.server)
        began = time.monotonic()
        await eventually(has_deleted_a_day, timeout_s=600, interval_s=0.5)
        print(f"  the oldest {options.runs // 91:,} are deleted within {time.monotonic() - began:.0f} s", flush=True)
        many_s, _ = await takeover(it)
        print(f"  lists, the median of {REPEATS} (target: under {TARGET_MS} ms at p95)")
        met = [await time_list(api, name, *case) for name, case in cases(options.runs, first_ms, step_ms).items()]
        visit_ms = await time_clean_up(it)
    return [
        *met,
        verdict(many_s - few_s < 0.5, f"{many_s - few_s:+.2f} s for a takeover (target: under 0.5)"),
        verdict(visit_ms < 100, f"the slowest read of the clean-up takes {visit_ms:.0f} ms (target: under 100)"),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--database", choices=DATABASES, default="sqlite")
    parser.add_argument("--runs", type=int, default=5_000_000, help="at least 20,000")
    arguments = parser.parse_args()
    if arguments.runs < 20_000:
        parser.error("--runs must be at least 20,000, so that each list has enough to find")
    print(f"{arguments.database}, {machine()}", flush=True)
    sys.exit(not all(uvloop.run(measure(arguments))))
