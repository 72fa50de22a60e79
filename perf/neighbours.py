"""What a quiet session sees beside a hostile one, and how two busy ones divide the CPU. Exits with 1 on a miss.

    .venv/bin/python -m perf.neighbours [--database postgres] [--seconds 10] [CASE ...]

The cases are in tests/support/in_pod/neighbours.py. Each has a fresh server with a maxMemory of 256Mi, on which the
quiet session starts a small run, and /livez is asked, 20 times a second. RSS includes the formulas' processes.
"""

import argparse
import asyncio
import json
import statistics
import sys
from contextlib import suppress
from pathlib import Path

import uvloop

from perf.harness import DATABASES, bench, cpu_seconds, machine, rss_mib, verdict
from tests.support.in_pod import neighbours
from tests.support.in_pod.neighbours import CASES, CHEAP, NESTED_LOOPS, SPLIT, node, template, workflow
from tests.support.server import session

MAX_MEMORY_MIB = 256
BUSY = {
    "steps on the event loop": (workflow(SPLIT, *[CHEAP] * 5), {"items": [0] * 200_000}),
    "formulas in processes": (workflow(SPLIT, [template(NESTED_LOOPS)] * 8), {"items": [{"n": [0] * 100}] * 2000}),
}


def over_family(pid, reading):
    """The sum for a process and its children."""
    total = reading(pid)
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            total += sum(map(reading, children.read_text().split()))
    return total


async def beside(name, options):
    async with bench(options.database, {"yukta.execution.max-memory": f"{MAX_MEMORY_MIB}Mi"}) as it:
        given = json.dumps([f"127.0.0.1:{it.server.port}", "127.0.0.1", name, options.seconds]).encode()
        pipes = {"stdin": asyncio.subprocess.PIPE, "stdout": asyncio.subprocess.PIPE}
        driver = await asyncio.create_subprocess_exec(sys.executable, neighbours.__file__, **pipes)
        output, peak_mib = asyncio.create_task(driver.communicate(given)), 0
        while not output.done():
            peak_mib = max(peak_mib, over_family(it.server.process.pid, rss_mib))
            await asyncio.sleep(0.05)
        seen, terms = json.loads(output.result()[0]), it.server.log.count("Leading as")
    run_ms, probe_ms = statistics.quantiles(seen["runsMs"], n=100, method="inclusive")[98], max(seen["probesMs"])
    unharmed = terms == 1 and seen["statuses"] == ["SUCCESS"]
    return verdict(
        unharmed and run_ms < 100 and probe_ms < 100 and peak_mib < MAX_MEMORY_MIB + 200,
        f"{name:12} run: median {statistics.median(seen['runsMs']):3.0f} ms, p99 {run_ms:4.0f} ms; "
        f"/livez: at most {probe_ms:4.0f} ms; RSS {peak_mib:3.0f} MiB; epochs {terms}; {' '.join(seen['statuses'])}",
    )


async def weights(options):
    """By the messages that equal workflows get through, not by the server's own accounts."""

    async def processed(run_id):
        return sum(task["metadata"]["processed"] for task in (await api.run(run_id))["tasks"])

    met = []
    for name, (work, payload) in BUSY.items():
        async with bench(options.database) as it:
            api = it.server.api
            await api.set_limits(sessions=[{"sessionId": "heavy", "weight": 3}])
            for session_id in ("heavy", "light"):
                await api.apply(session(session_id, work=work))
            runs = [await api.started(session_id, "work", payload) for session_id in ("heavy", "light")]
            await asyncio.sleep(2)
            before = await asyncio.gather(*map(processed, runs))
            await asyncio.sleep(options.seconds)
            after = await asyncio.gather(*map(processed, runs))
        ratio = (after[0] - before[0]) / (after[1] - before[1])
        met.append(verdict(abs(ratio / 3 - 1) <= 0.15, f"weights 3 and 1, {name}: {ratio:.2f} to 1"))
    return all(met)


async def cancelled(options):
    met = []
    endless = "[1]" + ".map(a, [a, a, a, a])" * 20 + ".all(a, a == a)"
    for name, engine in {"cancelled": {}, "timed out": {"elementTimeoutMs": 1000}}.items():
        async with bench(options.database) as it:
            api, pid = it.server.api, it.server.process.pid
            await api.apply(session("shop", work=workflow(node("FILTER", condition=endless, engine=engine))))
            run_id = await api.started("shop", "work")
            if not engine:
                await asyncio.sleep(1.5)
                await api.stop(run_id, "CANCEL")
            run = await api.finished(run_id)
            assert run["status"] == "CANCELLED" or "timed out" in run["error"], run
            await asyncio.sleep(1)
            before = over_family(pid, cpu_seconds)
            await asyncio.sleep(1)
            cores = over_family(pid, cpu_seconds) - before
        met.append(verdict(cores < 0.05, f"a second after a formula was {name}, the server uses {cores:.2f} cores"))
    return all(met)


async def main(options):
    others = {"weights": weights, "cancelled": cancelled}
    names = options.cases or [*CASES, *others]
    return all([await (others[name](options) if name in others else beside(name, options)) for name in names])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}, weights, cancelled")
    parser.add_argument("--database", choices=DATABASES, default="sqlite")
    parser.add_argument("--seconds", type=int, default=10)
    arguments = parser.parse_args()
    print(f"{arguments.database}, {machine()}", flush=True)
    sys.exit(not uvloop.run(main(arguments)))
