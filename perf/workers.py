"""What placing a node costs on loopback, and whether one leader serves many workers.

    .venv/bin/python -m perf.workers

Overhead: runs of one node that does nothing, one at a time, local and placed in turn. It is the difference between
the median times from the request to the finished run. Crowd: workers of one slot, each with its own socket, share
this process. First every one must hold an attempt at the same moment; then they work through a burst.
"""

import argparse
import asyncio
import statistics
import sys
import time
from collections import Counter

import uvloop

from perf.harness import DATABASES, bench, machine, verdict
from tests.support.server import chain, eventually, session
from tests.support.worker import WorkerProcess, placed
from yukta.contracts.settings import Settings
from yukta.nodes.environment import NodeEnvironment
from yukta.nodes.registry import load_registry
from yukta.worker.link import Link
from yukta.worker.processors import Processors
from yukta.worker.worker import Worker

NODES = ["perf.worker_nodes"]
MAX_OVERHEAD_MS = 2
WARM_UP_RUNS = 20
BURST_RUNS_PER_WORKER = 10


async def run_once(api, workflow_id, payload):
    return (await api.start("perf", workflow_id, payload, wait="20s")).data


async def median_times_ms(api, node_type, runs):
    step = {"type": node_type}
    await api.apply(session("perf", local=chain(step), placed=chain(placed(step))))
    times_ms = {"local": [], "placed": []}
    for _ in range(WARM_UP_RUNS + runs):
        for workflow_id, samples in times_ms.items():
            began = time.perf_counter()
            run = await run_once(api, workflow_id, {"name": "Ada"})
            samples.append((time.perf_counter() - began) * 1000)
            assert run["status"] == "SUCCESS", run
    return [statistics.median(samples[WARM_UP_RUNS:]) for samples in times_ms.values()]


async def overhead(database, runs):
    met = []
    async with bench(database, nodes=NODES) as subject:
        server = subject.server
        worker = WorkerProcess(server.data_dir.with_name("worker.log"), [server.url], nodes=NODES)
        try:
            await worker.connected()
            for label, node_type in (("async def", "ASYNC_ECHO"), ("plain def", "PLAIN_ECHO")):
                local_ms, placed_ms = await median_times_ms(server.api, node_type, runs)
                extra_ms = placed_ms - local_ms
                print(f"{label}, {runs} runs: local {local_ms:.2f} ms, placed {placed_ms:.2f} ms ({extra_ms:+.2f})")
                met.append(verdict(extra_ms < MAX_OVERHEAD_MS, f"median overhead under {MAX_OVERHEAD_MS} ms"))
        finally:
            await worker.kill()
    return all(met)


async def runs_by_worker(api, workflow_id, count, parties):
    """Successful runs, `parties` at a time, by the name of the worker that ran them."""
    served, turns = Counter(), iter(range(count))

    async def client():
        for _ in turns:
            run = await run_once(api, workflow_id, {"parties": parties})
            if run["status"] == "SUCCESS":
                tasks = (await api.run(run["executionId"]))["tasks"]
                served.update(task["metadata"]["worker"] for task in tasks if task["nodeId"] == "step1")

    await asyncio.gather(*(client() for _ in range(parties)))
    return served


async def crowd(database, count):
    settings = Settings()
    processors = Processors(load_registry(NODES), NodeEnvironment.of(settings), isolate=None)
    async with bench(database, connections=0) as subject, asyncio.TaskGroup() as tasks:
        server, api = subject.server, subject.server.api
        flows = {name: chain(placed({"type": name})) for name in ("MEET", "ASYNC_ECHO")}
        await api.apply(session("perf", **flows))
        began = time.perf_counter()
        workers = [Worker(f"worker-{number}", "default", 1, processors) for number in range(count)]
        links = [tasks.create_task(Link(worker, [server.url], settings.workers).keep()) for worker in workers]

        async def all_connected():
            return await api.metric("yukta_workers") == count

        await eventually(all_connected, timeout_s=20)
        print(f"{count} workers connected in {time.perf_counter() - began:.2f} s")
        at_once = await runs_by_worker(api, "MEET", count, count)
        began, runs = time.perf_counter(), count * BURST_RUNS_PER_WORKER
        burst = await runs_by_worker(api, "ASYNC_ECHO", runs, count)
        rate = burst.total() / (time.perf_counter() - began)
        print(f"{len(at_once)} busy at once; then {burst.total()} of {runs} runs succeeded, {rate:.0f} a second")
        print(f"the leader holds {subject.rss_mib():.0f} MiB")
        met = len(at_once) == count and burst.total() == runs and server.log.count("has joined") == count
        met = met and await all_connected()
        for link in links:
            link.cancel()
    return verdict(met, f"one leader serves all {count} workers, and loses no worker and no run")


async def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--database", choices=DATABASES, default="sqlite")
    parser.add_argument("--runs", type=int, default=500, choices=range(1, 10_001), metavar="1..10000")
    parser.add_argument("--workers", type=int, default=200, choices=range(1, 1001), metavar="1..1000")
    options = parser.parse_args()
    print(f"{options.database}, {machine()}")
    return all([await overhead(options.database, options.runs), await crowd(options.database, options.workers)])


if __name__ == "__main__":
    sys.exit(0 if uvloop.run(main()) else 1)
