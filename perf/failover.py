"""How long starts go unaccepted when the leader stops, dies or freezes. It exits with 1 if a target is missed.

    .venv/bin/python -m perf.failover [--queued 1000000] [--rounds 3] [--start-rule]

Two server processes share a PostgreSQL with fsync on, with the default lease and with auto-resume. A held workflow has
the queue. Every 10 ms a start of a 50 ms workflow goes to each server. The figure is the longest time without a 202.
Each fault strikes a leader that has the whole queue in memory, and the hold is lifted while the last one reads it.
"""

import argparse
import asyncio
import re
import signal
import statistics
import sys
import time
from contextlib import suppress
from itertools import pairwise

import aiohttp
import uvloop

from perf.harness import batch_request, bench, machine, send, verdict
from tests.support.server import PATIENCE_S, chain, delay, eventually, session

TARGETS_S = {signal.SIGTERM: 0.5, signal.SIGKILL: 1.2, signal.SIGSTOP: 8}
BATCH = 1000
HELD = {"sessionId": "shop", "workflowId": "parked", "hold": True}
PERIOD_S = 0.01
SETTLE_S = 2


async def outage_s(leader, standby, fault, accepted_ids):
    accepted_at = []

    async def start(server):
        with suppress(aiohttp.ClientError):
            if (reply := await server.api.start("shop", "work")).status == 202:
                accepted_at.append(time.monotonic())
                accepted_ids.add(reply.data["executionId"])

    async def load(tasks):
        for _ in range(round(PATIENCE_S / PERIOD_S)):
            tasks.create_task(start(leader))
            tasks.create_task(start(standby))
            await asyncio.sleep(PERIOD_S)

    async with asyncio.TaskGroup() as tasks:
        loading = tasks.create_task(load(tasks))
        await asyncio.sleep(SETTLE_S)
        struck_at = time.monotonic()
        leader.process.send_signal(fault)
        await standby.leading()
        await asyncio.sleep(0.5)
        loading.cancel()
        if fault is signal.SIGSTOP:
            await leader.kill()
    await leader.exited()
    return max(later - earlier for earlier, later in pairwise([struck_at, *(t for t in accepted_at if t > struck_at)]))


def has_read_all(server):
    return server.log.rfind("Reading the rest") <= server.log.rfind("Read the rest")


async def drill(queued, rounds, start_rule):
    met, accepted_ids = [], set()
    async with bench("postgres", {"yukta.restart.auto-resume": True}, connections=0) as it:
        leader, standby = it.server, it.second_server()
        parked = chain() | ({"start": {"onConflict": "QUEUE"}} if start_rule else {})
        await leader.api.apply(session("shop", work=chain(delay(50)), parked=parked))
        await leader.api.set_limits(workflows=[HELD])
        await send(leader.port, batch_request("shop", "parked", {}, BATCH), queued // BATCH, 2)
        assert (await leader.api.limits())["queued"] == queued
        for fault, target_s in TARGETS_S.items():
            times = []
            for _ in range(rounds):
                await standby.start()
                await eventually(lambda server=leader: has_read_all(server), 300, 0.2)
                times.append(await outage_s(leader, standby, fault, accepted_ids))
                leader, standby = standby, leader
            figure = f"{fault.name}: median {statistics.median(times):.2f} s, worst {max(times):.2f} s"
            met.append(verdict(max(times) <= target_s, f"{figure} (target: {target_s} s)"))

        still_queued = (await leader.api.limits())["queued"]
        met.append(verdict(still_queued == queued, f"{still_queued:,} of {queued:,} runs are still queued"))
        await leader.api.set_limits(workflows=[HELD | {"hold": False, "maxConcurrent": 20}])

        async def some_have_begun():
            return (await leader.api.limits())["queued"] < queued

        await eventually(some_have_begun, 300, 0.2)
        await asyncio.sleep(SETTLE_S)
        await leader.api.set_limits(workflows=[HELD])
        await eventually(lambda: has_read_all(leader), 300, 0.2)
        print(*re.findall(r"Read the [^\"\n]*", leader.log), sep="\n")
        of_queue = "FROM yukta_runs WHERE workflow_id = 'parked' AND status"
        ran, last = it.postgres.sql(f"SELECT count(*) || ' ' || max(id) {of_queue} <> 'QUEUED'").split()
        passed = int(it.postgres.sql(f"SELECT count(*) {of_queue} = 'QUEUED' AND id < '{last}'"))
        met.append(verdict(not passed, f"{ran} runs were let go, and passed {passed} older ones"))

        def count(status, ids=None):
            among = f" AND id = ANY ('{{{','.join(ids)}}}')" if ids else ""
            return int(it.postgres.sql(f"SELECT count(*) FROM yukta_runs WHERE status = '{status}'{among}"))

        await eventually(lambda: count("RUNNING") == 0, interval_s=0.2)
        ids = sorted(accepted_ids)
        succeeded = sum(count("SUCCESS", ids[first : first + 1000]) for first in range(0, len(ids), 1000))
        met.append(verdict(succeeded == len(ids), f"{succeeded:,} of {len(ids):,} accepted runs succeeded"))
    return all(met)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--queued", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--start-rule", action="store_true", help="the queue is one line, by onConflict: QUEUE")
    options = parser.parse_args()
    print(f"{options.queued:,} queued, {options.rounds} rounds, {machine()}", flush=True)
    sys.exit(not uvloop.run(drill(options.queued, options.rounds, options.start_rule)))
