"""What an idempotency key costs, and what batches save. It exits with 1 if a target is missed.

    .venv/bin/python -m perf.starts [--runs 10000] [--rounds 3]

Runs of one async step with side effects, on PostgreSQL with fsync on, with no cap. 64 connections send single starts,
or 4 send batches of 100: as prepared bytes, which shows the server alone, and then through the Python client.
The time is until the last run has ended. The ways take turns, and the figures are medians.
"""

import argparse
import asyncio
import statistics
import sys
import time
from collections import defaultdict

import uvloop

from perf.harness import batch_request, bench, cpu_seconds, keyed, machine, send, start_request, verdict
from tests.support.server import chain, eventually, session
from yukta.client import AsyncClient

KEY = "benchmark"
SETTINGS = {"yukta.api-key": KEY, "yukta.rate-limit-per-minute": 0}
PAYLOAD = {"x": 0, "hold": 0}
BATCH = 100


async def through_the_client(port, start, count, callers):
    turns = iter(range(count))

    async def caller():
        for _ in turns:
            await start(client)

    async with AsyncClient(f"http://127.0.0.1:{port}", KEY, retries=1) as client:  # Retries bring keys.
        await asyncio.gather(*(caller() for _ in range(callers)))


async def start_one(client):
    await client.start("shop", "work", PAYLOAD)


async def start_many(client):
    await client.start_batch([{"sessionId": "shop", "workflowId": "work", "payload": PAYLOAD}] * BATCH)


async def measure(runs, rounds):
    single = start_request("shop", "work", PAYLOAD, key=KEY)
    ways = {
        "no key": lambda port: send(port, single, runs),
        "keyed": lambda port: send(port, keyed(single), runs),
        "batches": lambda port: send(port, batch_request("shop", "work", PAYLOAD, BATCH, KEY), runs // BATCH, 4),
        "client, keyed": lambda port: through_the_client(port, start_one, runs, 64),
        "client, batches": lambda port: through_the_client(port, start_many, runs // BATCH, 4),
    }
    samples = defaultdict(list)
    async with bench("postgres", SETTINGS, nodes=["perf.peers.yukta_nodes"]) as it:
        api, expected = it.server.api, 0
        await api.apply(session("shop", work=chain({"type": "STEP"})))
        await api.set_limits(maxConcurrent=0)

        def used():
            backends = it.postgres.sql("SELECT pid FROM pg_stat_activity WHERE application_name LIKE 'yukta%'").split()
            return it.cpu_seconds(), sum(map(cpu_seconds, backends))

        async def all_have_succeeded():
            return await api.metric("yukta_execution_duration_seconds_count", status="SUCCESS") == expected

        for name, way in [*ways.items()] * (rounds + 1):
            before, began = used(), time.monotonic()
            await way(it.server.port)
            expected += runs
            await eventually(all_have_succeeded)
            rate = runs / (time.monotonic() - began)
            samples[name].append(
                (rate, *(1000 * (now - then) / runs for now, then in zip(used(), before, strict=True)))
            )

    rates, leader, total = {}, {}, {}
    for name, taken in samples.items():  # The first round warms up.
        rates[name], leader[name], database = map(statistics.median, zip(*taken[1:], strict=True))
        total[name] = leader[name] + database
        print(f"{name}: {rates[name]:,.0f} runs/s; CPU ms a run: leader {leader[name]:.3f}, PostgreSQL {database:.3f}")
    own, both = leader["keyed"] / leader["no key"], total["keyed"] / total["no key"]
    gain = rates["batches"] / rates["keyed"]
    print(f"through the client, batches give {rates['client, batches'] / rates['client, keyed']:.2f} times the runs")
    return [
        verdict(both <= 1.15, f"a key takes {both:.2f} times the CPU, and {own:.2f} in the leader (target: 1.15)"),
        verdict(gain >= 3, f"batches give {gain:.2f} times the runs a second (target: 3)"),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    print(machine(), flush=True)
    sys.exit(not all(uvloop.run(measure(options.runs, options.rounds))))
