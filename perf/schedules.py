"""How soon schedules that are all due at once have started. It exits with 1 if the target is missed.

.venv/bin/python -m perf.schedules [--schedules 10000] [--sessions 100] [--restart]
"""

import argparse
import asyncio
import sys
import time
from datetime import UTC, datetime

from perf.harness import DATABASES, bench, machine, verdict
from tests.support.server import eventually, session
from tests.support.term import graph

TARGET_S = 10


async def measure(database, count, sessions, restart):
    async with bench(database) as it:
        api = it.server.api
        due_s = int(time.time() + 3 + count / 500 + 10 * restart)
        due = datetime.fromtimestamp(due_s, UTC)
        config = {"cron": f"{due.second} {due.minute} {due.hour} * * *"}
        work = graph("tick>out", tick={"type": "SCHEDULE_TRIGGER", "config": config})
        for number in range(sessions):
            await api.apply(session(f"s{number}", **{f"w{n}": work for n in range(number, count, sessions)}))
        if restart:
            await it.server.restart()
        if time.time() >= due_s:
            return verdict(False, f"on {database}, the schedules were not ready before they were due")
        await asyncio.sleep(due_s - time.time())

        async def settled():
            outcomes = [await api.metric("yukta_ticks_total", outcome=each) for each in ("STARTED", "REFUSED")]
            return sum(outcomes) >= count and (await api.get("/api/admin/drain")).data["idle"]

        await eventually(settled, timeout_s=300, interval_s=0.25)
        took_s = time.time() - due_s
        ran = await api.metric("yukta_execution_duration_seconds_count", status="SUCCESS")
    result = f"on {database}, {ran:.0f} of {count} schedules had started and ended {took_s:.1f} s after they were due"
    return verdict(ran == count and took_s < TARGET_S, f"{result} (target: all start within {TARGET_S} s)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--schedules", type=int, default=10_000)
    parser.add_argument("--sessions", type=int, default=100)
    parser.add_argument("--restart", action="store_true", help="so that no session is compiled when the ticks come")
    given = parser.parse_args()
    print(machine(), flush=True)
    verdicts = [asyncio.run(measure(each, given.schedules, given.sessions, given.restart)) for each in DATABASES]
    sys.exit(not all(verdicts))
