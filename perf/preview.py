"""Whether a preview comes true, and how long one keeps a leader with a deep queue from other work.

.venv/bin/python -m perf.preview
"""

import argparse
import asyncio
import math
import random
import sys
import time
from collections import Counter
from datetime import datetime

from perf.harness import bench, machine, send, start_request, verdict
from tests.support.server import chain, delay, session

LIMITS = "/api/scheduler/limits"
TOLERANCE = 0.1
LONGEST_HOLD_MS = 50

TRAFFIC_S = 10
STARTS_PER_S = 50
SESSION_SHARES = {"big": 6, "medium": 3, "small": 1}
DELAYS_MS = {"quick": 200, "usual": 500, "slow": 900}
TODAY = {"maxConcurrent": 22, "queueCapacity": 20}
PROPOSED = {"maxConcurrent": 12, "queueCapacityPerSession": 30, "maxStartsPerMinute": 35}


def seeded_traffic(seed):
    """Poisson arrivals, as (second, session, workflow)."""
    chance, at_s = random.Random(seed), 0
    while (at_s := at_s + chance.expovariate(STARTS_PER_S)) < TRAFFIC_S:
        yield at_s, chance.choices(list(SESSION_SHARES), SESSION_SHARES.values())[0], chance.choice(list(DELAYS_MS))


async def play(api, traffic, round_name):
    """Refusals by reason, and the p95 wait. Each round has its own sessions, so it begins with empty rate windows."""
    workflows = {name: chain(delay(delay_ms)) for name, delay_ms in DELAYS_MS.items()}
    for name in SESSION_SHARES:
        await api.apply(session(f"{name}-{round_name}", **workflows))
    began = time.monotonic()

    async def start(at_s, name, workflow_id):
        await asyncio.sleep(began + at_s - time.monotonic())
        return await api.start(f"{name}-{round_name}", workflow_id)

    replies = await asyncio.gather(*(start(*arrival) for arrival in traffic))
    runs = [await api.finished(reply.data["executionId"]) for reply in replies if reply.status == 202]
    waits = sorted(datetime.fromisoformat(run["startTime"]) - datetime.fromisoformat(run["submitTime"]) for run in runs)
    refusals = Counter(reply.json["reason"] for reply in replies if reply.status != 202)
    return refusals, waits[math.ceil(len(waits) * 0.95) - 1].total_seconds() * 1000


def agrees(name, previewed, real):
    return verdict(abs(real - previewed) <= TOLERANCE * previewed, f"{name}: previewed {previewed}, real {real:.0f}")


async def comes_true(seed):
    traffic = list(seeded_traffic(seed))
    print(f"{len(traffic)} starts in {TRAFFIC_S} s, under {TODAY} and then {PROPOSED}")
    async with bench() as rig:
        api = rig.server.api
        await api.set_limits(**TODAY)
        await play(api, traffic, "before")
        previewed = (await api.post(f"{LIMITS}/preview", PROPOSED)).data["proposed"]
        assert (await api.put(LIMITS, PROPOSED)).status == 200
        refusals, p95_ms = await play(api, traffic, "after")
    expected = +Counter(previewed["refusals"])
    results = [agrees(reason, expected[reason], refusals[reason]) for reason in expected | refusals]
    return all([*results, agrees("p95 wait in ms", previewed["queueWaitP95Ms"], p95_ms)])


async def fill(server, sessions, runs_each):
    names = iter(f"team{number}" for number in range(sessions))

    async def fill_some():
        for name in names:
            await server.api.apply(session(name, work=chain(delay(3_600_000))))
            assert await send(server.port, start_request(name, "work", {}), runs_each, 1) == {202: runs_each}

    await asyncio.gather(*(fill_some() for _ in range(64)))


async def stays_responsive(sessions, runs_each):
    """Some probe is nearly always under way, so the slowest is at least about as long as the longest hold."""
    async with bench() as rig:
        api = rig.server.api
        await api.set_limits(maxConcurrent=10)
        began = time.perf_counter()
        await fill(rig.server, sessions, runs_each)
        print(f"Filled the queue in {time.perf_counter() - began:.0f} s", flush=True)
        queued, began = (await api.limits())["queued"], time.perf_counter()
        preview = asyncio.create_task(api.post(f"{LIMITS}/preview", {"maxConcurrent": 500, "priorityAging": "1m"}))
        probes_ms = []
        while not preview.done():
            asked = time.perf_counter()
            await api.get("/livez")
            probes_ms.append((time.perf_counter() - asked) * 1000)
        took_s, arrivals = time.perf_counter() - began, preview.result().data["window"]["arrivals"]
    print(f"{queued} waiting over {sessions} sessions: {arrivals} arrivals previewed in {took_s:.1f} s")
    slowest_ms = max(probes_ms)
    return verdict(
        slowest_ms <= LONGEST_HOLD_MS,
        f"slowest of {len(probes_ms)} probes meanwhile: {slowest_ms:.1f} ms (at most {LONGEST_HOLD_MS})",
    )


async def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", choices=("accuracy", "depth"))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--sessions", type=int, default=10_000, help="each gets 10 runs")
    options = parser.parse_args()
    print(machine())
    accurate = options.only == "depth" or await comes_true(options.seed)
    responsive = options.only == "accuracy" or await stays_responsive(options.sessions, 10)
    return accurate and responsive


if __name__ == "__main__":
    sys.exit(not asyncio.run(main()))
