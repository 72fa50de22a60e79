"""What a million parked runs cost. It exits with 1 if a target is missed, and needs 4 GB of temporary disk space.

    .venv/bin/python -m perf.parked [--database postgres] [--parked N] [--due N]

Starting them all would take a quarter of an hour, so one run is parked through the API and its rows are copied under
new ids while the server is down. The runs whose lateness is measured, and the quiet session's, are started as usual.
"""

import argparse
import asyncio
import sqlite3
import statistics
import sys
import time
from contextlib import closing

import uvloop

from perf.harness import DATABASES, bench, machine, verdict
from tests.support.server import chain, eventually, session
from tests.support.term import ms, sleep
from yukta.contracts.times import format_time

TAKEOVERS = 5
TIMERS, TIMERS_A_SECOND = 2000, 100
QUIET_A_SECOND = 20
MONTH_S = 30 * 86_400
_RUN_COLUMNS = "session_id, workflow_id, definition_version, status, submitted_at_ms, detail, payload"


def in_seconds(seconds):
    return format_time(round((time.time() + seconds) * 1000))


def p99(values):
    return statistics.quantiles(values, n=100, method="inclusive")[98]


async def park(api, until):
    run_id = await api.started("sleepy", "nap", {"until": until})

    async def parked():
        return (await api.run(run_id))["parked"]

    await eventually(parked)
    return run_id


def copy(it, run_id, count, days_earlier, spread_ms):
    """The copies' ids are days older than the run's, so that they fall in no window of starts."""
    digits = "lpad(to_hex({}), {}, '0')" if it.postgres else "printf('%0{1}x', {0})"
    earlier = f"{int(run_id[:8], 16) - 1400 * days_earlier:08x}"
    high, low = digits.format("n / 4096", 4), digits.format("n % 4096", 3)
    new_id = f"'{earlier}-' || {high} || '-7' || {low} || '{run_id[18:]}'"
    numbers = f"WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {count})"
    script = f"""
        {numbers} INSERT INTO yukta_runs (id, wake_at_ms, {_RUN_COLUMNS})
        SELECT {new_id}, wake_at_ms + n * {spread_ms}, {_RUN_COLUMNS}
        FROM numbers CROSS JOIN yukta_runs WHERE id = '{run_id}';
        {numbers} INSERT INTO yukta_journal
        SELECT {new_id}, last_sequence, kinds, written_at_ms, entries
        FROM numbers CROSS JOIN yukta_journal WHERE run_id = '{run_id}';
    """
    run_script(it, script)


def run_script(it, script):
    if it.postgres:
        for statement in (script, "VACUUM ANALYZE", "CHECKPOINT"):
            it.postgres.sql(statement)
    else:
        with closing(sqlite3.connect(it.server.data_dir / "yukta.db")) as connection:
            connection.executescript(script)


async def lead(server):
    await server.start()
    await server.leading()


async def takeover(it):
    """The median of the seconds from a new process's start until it leads, and its RSS then."""
    seconds = []
    for _ in range(TAKEOVERS):
        await it.server.terminate()
        began = time.monotonic()
        await lead(it.server)
        seconds.append(time.monotonic() - began)
    return statistics.median(seconds), it.rss_mib()


async def paced(per_second, work, goes_on):
    """An open loop, so that a slow answer delays no later request."""
    began, tasks = time.monotonic(), []
    while goes_on(len(tasks)):
        tasks.append(asyncio.create_task(work()))
        await asyncio.sleep(began + len(tasks) / per_second - time.monotonic())
    return await asyncio.gather(*tasks)


async def lateness_ms(api):
    async def one():
        until = in_seconds(3)
        run = await api.finished(await api.started("sleepy", "nap", {"until": until}))
        assert run["status"] == "SUCCESS", run
        return ms(run["tasks"][1]["endTime"]) - ms(until)

    return await paced(TIMERS_A_SECOND, one, lambda started: started < TIMERS)


async def quiet_starts_ms(api, parked_afterwards):
    async def one():
        began = time.monotonic()
        assert (await api.start("quiet", "echo", wait="60s")).data["status"] == "SUCCESS"
        return (time.monotonic() - began) * 1000

    async def all_woken():
        return (await api.limits())["parked"] == parked_afterwards

    waking = asyncio.create_task(eventually(all_woken, timeout_s=900, interval_s=0.5))
    times = await paced(QUIET_A_SECOND, one, lambda _: not waking.done())
    await waking
    return times


async def measure(options):
    async with bench(options.database, connections=0) as it:
        api = it.server.api
        await api.apply(session("sleepy", nap=chain(sleep(until="payload.until"))))
        await api.apply(session("quiet", echo=chain()))
        first = await park(api, in_seconds(MONTH_S))
        few_s, few_mib = await takeover(it)

        await it.server.terminate()
        copy(it, first, options.parked - 1, days_earlier=2, spread_ms=1)
        many_s, _ = await takeover(it)
        assert (await api.limits())["parked"] == options.parked
        late = await lateness_ms(api)
        many_mib = it.rss_mib()
        print(f"  takeover {few_s:.2f} s with 1 parked, {many_s:.2f} s with {options.parked:,}")
        print(f"  RSS {few_mib:.0f} and {many_mib:.0f} MiB; store {it.store_mib():,.0f} MiB")
        print(f"  {TIMERS:,} timers: late by {statistics.median(late):.0f} ms at the median", flush=True)

        due = await park(api, in_seconds(3))
        await api.set_limits(sessions=[{"sessionId": "sleepy", "hold": True}])
        await it.server.terminate()
        copy(it, due, options.due - 1, days_earlier=1, spread_ms=0)
        await lead(it.server)
        await asyncio.sleep(3)
        began = time.monotonic()
        await api.set_limits(sessions=[])
        quiet = await quiet_starts_ms(api, options.parked)
        woken_s = time.monotonic() - began
        print(f"  {options.due:,} due together: all woken in {woken_s:.0f} s, RSS then {it.rss_mib():.0f} MiB")
        print(f"  {len(quiet):,} runs of another session: {statistics.median(quiet):.0f} ms at the median")
    return [
        verdict(many_mib - few_mib < 50, f"{many_mib - few_mib:+.0f} MiB (target: under 50)"),
        verdict(many_s - few_s < 0.5, f"{many_s - few_s:+.2f} s for a takeover (target: under 0.5)"),
        verdict(min(late) >= 0 and p99(late) < 50, f"timers late by {p99(late):.0f} ms at p99 (target: under 50)"),
        verdict(p99(quiet) < 100, f"another session's run takes {p99(quiet):.0f} ms at p99 (target: under 100)"),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--database", choices=DATABASES, default="sqlite")
    parser.add_argument("--parked", type=int, default=1_000_000)
    parser.add_argument("--due", type=int, default=100_000)
    arguments = parser.parse_args()
    print(f"{arguments.database}, {machine()}", flush=True)
    sys.exit(not all(uvloop.run(measure(arguments))))
