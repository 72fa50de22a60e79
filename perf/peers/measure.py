"""One repetition for one peer, on fresh servers: measure.py SYSTEM:VARIANT. Prints one JSON line."""

import asyncio
import importlib
import json
import os
import statistics
import sys
import time

import uvloop

from perf.peers.lab import Lab, cpu_seconds, machine_busy, rss_mib

SECONDS = 4
SAMPLES = 40
SLEEP_S = 2
MAX_RUNS = 20_000


async def finish_times(peer, runs):
    """`runs` is [(id, time seen)]. A peer that signals before its last commit gives its own times."""
    if hasattr(peer, "finish_times"):
        return await peer.finish_times([r[0] for r in runs])
    return [r[1] for r in runs]


async def timed(peer, *args):
    return await peer.run(*args), time.time()


async def saturate(peer, lab, steps, clients):
    """Closed loop for SECONDS, then drain; the rate counts the drain too."""
    runs, cpu, busy, t0 = [], cpu_seconds(lab.groups), machine_busy(), time.time()

    async def client():
        while time.time() < t0 + SECONDS and len(runs) < MAX_RUNS:
            runs.append(await timed(peer, steps))

    await asyncio.gather(*(client() for _ in range(clients)))
    elapsed = max(await finish_times(peer, runs)) - t0
    used = {k: v - cpu[k] for k, v in cpu_seconds(lab.groups).items()}
    total = sum(used.values())
    return {
        "rate": len(runs) / elapsed,
        "cpu_ms": 1000 * total / len(runs),
        "other_cores": (machine_busy() - busy - total) / elapsed,
        **{f"cpu_ms_{k}": 1000 * v / len(runs) for k, v in used.items()},
    }


async def latency(peer, run, per_s=10, less_s=0):
    """Open loop. `run` is given the sample's number."""

    async def ended(number):
        return await run(number), time.time()

    t0, starts, tasks = time.time(), [], []
    for i in range(SAMPLES):
        await asyncio.sleep(t0 + i / per_s - time.time())
        starts.append(time.time())
        tasks.append(asyncio.create_task(ended(i)))
    ends = await finish_times(peer, await asyncio.gather(*tasks))
    return {"p50_ms": 1000 * (statistics.median(end - start for start, end in zip(starts, ends, strict=True)) - less_s)}


async def waits(peer):
    """What a durable sleep adds to its duration, and the time from a signal to its waiting run's result."""
    if hasattr(peer, "prepare_to_wait"):
        await peer.prepare_to_wait()
    waiting = [asyncio.create_task(peer.await_signal(f"run{number}")) for number in range(SAMPLES)]
    sleep = await latency(peer, lambda _: peer.sleep(SLEEP_S), 20, SLEEP_S)

    async def signalled(number):
        await peer.signal(f"run{number}")
        return await waiting[number]

    return {"sleep": sleep, "signal": await latency(peer, signalled, 20)}


async def handoff(peer):
    """One run holds the only slot while a backlog queues; time the drain."""
    await peer.use_limit(1)
    blocker = asyncio.create_task(timed(peer, 1, 2.0))
    await asyncio.sleep(0.2)
    runs = await asyncio.gather(blocker, *(timed(peer, 1) for _ in range(peer.backlog)))
    ends = await finish_times(peer, runs)
    assert sorted(ends).index(ends[0]) < 3, "the limit of 1 was not enforced"
    return {"rate": peer.backlog / (max(ends) - ends[0])}


async def main(name):
    system, _, variant = name.partition(":")
    peer = importlib.import_module(f"perf.peers.peer_{system}").Peer(variant)
    with Lab() as lab:
        lab.groups["app"] = os.getpid()
        await peer.start(lab)
        try:
            async with asyncio.timeout(150):
                await peer.run(1)
                await asyncio.sleep(0.5)
                cpu = sum(cpu_seconds(lab.groups).values())
                await asyncio.sleep(1.5)
                idle = (sum(cpu_seconds(lab.groups).values()) - cpu) / 1.5
                out = {"name": name, "idle": {"cores": idle, "rss_mib": rss_mib(lab.groups)}}
                await asyncio.gather(*(peer.run(1) for _ in range(20)))  # warm pools
                clients = 60 if peer.has_limit else 20
                out["w1"] = await saturate(peer, lab, 1, clients)
                out["w10"] = await saturate(peer, lab, 10, clients)
                out["lat1"] = await latency(peer, lambda _: peer.run(1))
                if peer.has_limit:
                    out["handoff"] = await handoff(peer)
                if getattr(peer, "waits", False):
                    out |= await waits(peer)
                print(json.dumps(out), flush=True)
        finally:
            await peer.stop()


if __name__ == "__main__":
    uvloop.run(main(*sys.argv[1:]))
