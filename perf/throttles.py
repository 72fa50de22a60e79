"""Throttles against a service on loopback. It exits with 1 if a target is missed.

.venv/bin/python -m perf.throttles [limits] [adaptive] [grants] [--plot docs/adaptive.svg]
"""

import argparse
import asyncio
import sys
import time
from bisect import bisect_left
from collections import deque
from pathlib import Path

import uvloop

from perf.harness import bench, machine, verdict
from tests.support.server import session
from tests.support.throttled import Bench
from tests.support.vendor import SETTINGS, Vendor
from tests.support.worker import WorkerProcess

PARTS = ("limits", "adaptive", "grants")
CAPACITIES, PHASE_S, LATENCY_S = (20, 5, 40), 45, 0.1
WAYS = {
    "adaptive": ({"maxConcurrent": 200, "adaptive": True}, "#0969da"),
    "fixed limit of 20": ({"maxConcurrent": 20}, "#bc4c00"),
    "plain retries": (None, "#8250df"),
}


def between(times, from_s, to_s):
    return bisect_left(times, to_s) - bisect_left(times, from_s)


async def limits():
    settings = SETTINGS | {"yukta.restart.auto-resume": True}
    async with bench("postgres", settings) as it, Vendor(latency_s=0.05) as vendor:
        standby, api = it.second_server(), it.server.api
        await standby.start()
        urls = [it.server.url, standby.url]
        workers = [
            WorkerProcess(it.server.data_dir.parent / f"worker{n}.log", urls, SETTINGS, capacity=10) for n in range(2)
        ]
        try:
            for worker in workers:
                await worker.connected()
            await api.apply(session("shop", work=vendor.workflow(8, throttle="vendor", placement={})))
            throttle = {"name": "vendor", "maxConcurrent": 5, "maxPerSecond": 50}
            await api.put("/api/scheduler/limits", {"throttles": [throttle]})
            runs = [await api.started("shop", "work", list(range(20))) for _ in range(75)]
            await asyncio.sleep(15)
            await it.server.kill()
            await standby.leading()
            statuses = {(await standby.api.finished(run))["status"] for run in runs}
        finally:
            for worker in workers:
                await worker.kill()
    used = len(vendor.served) / 50 / (vendor.served[-1] - vendor.served[0])
    print(
        f"{len(vendor.served)} calls from 75 runs on two workers, with a kill -9 of the leader; runs ended {statuses}"
    )
    return [
        verdict(vendor.most_in_flight <= 5, f"at most 5 at once: {vendor.most_in_flight}"),
        verdict(vendor.most_in_a_second <= 50, f"at most 50 in any second: {vendor.most_in_a_second}"),
        verdict(used >= 0.9, f"90% of the allowance is used, the takeover included: {used:.1%}"),
    ]


async def follow(throttle):
    """For each second: the mean number of calls being served, and the calls served and refused."""
    retries = {"retry": {"maxAttempts": 100, "backoffMs": 100, "maxBackoffMs": 2000}}
    async with bench(settings=SETTINGS) as it, Vendor(LATENCY_S, CAPACITIES[0]) as vendor:
        api = it.server.api
        await api.apply(session("shop", work=vendor.workflow(20, **({"throttle": "vendor"} if throttle else retries))))
        await api.put("/api/scheduler/limits", {"throttles": [{"name": "vendor", **(throttle or {})}]})
        began_s = time.monotonic()
        for _ in range(10):
            await api.started("shop", "work", list(range(5000)))
        for phase, vendor.capacity in enumerate(CAPACITIES, 1):
            await asyncio.sleep(began_s + phase * PHASE_S - time.monotonic())
    seconds = [began_s + second for second in range(len(CAPACITIES) * PHASE_S)]
    return [(between(vendor.served, at, at + 1), between(vendor.refused, at, at + 1)) for at in seconds]


async def adaptive(plot_file):
    series = {way: await follow(throttle) for way, (throttle, _) in WAYS.items()}
    met = []
    for way, seconds in series.items():
        for phase, capacity in enumerate(CAPACITIES):
            served, refused = zip(*seconds[phase * PHASE_S : (phase + 1) * PHASE_S], strict=True)
            shares = [sum(served[at : at + 3]) / 3 * LATENCY_S / capacity for at in range(PHASE_S - 2)]
            reached_s = next((at + 3 for at, share in enumerate(shares) if share >= 0.8), None)
            held = sum(served[30:]) / (PHASE_S - 30) * LATENCY_S / capacity
            lost = sum(refused) / (sum(served) + sum(refused))
            line = f"{way}, capacity {capacity}: 80% after {reached_s} s, {held:.0%} from 30 s on, {lost:.1%} refused"
            if way == "adaptive":
                met.append(verdict(reached_s is not None and reached_s <= 30 and lost < 0.02, line))
            else:
                print(line)
    plot_file.parent.mkdir(parents=True, exist_ok=True)
    plot_file.write_text(plot(series))
    print(f"The plot is in {plot_file}")
    return met


def plot(series):
    def line(values, bottom, most, style):
        points = " ".join(f"{50 + 5 * at},{bottom - 150 * min(value / most, 1):.0f}" for at, value in enumerate(values))
        return f'<polyline points="{points}" fill="none" {style}/>'

    capacity = [each for each in CAPACITIES for _ in range(PHASE_S)]
    parts = ['<rect width="100%" height="100%" fill="white"/>']
    for title, bottom, most in (("Calls being served (dashed: capacity)", 200, 40), ("Calls refused, %", 400, 100)):
        parts.append(f'<text x="50" y="{bottom - 162}" font-weight="bold">{title}</text>')
        for value in (0, most // 2, most):
            parts.append(line([value] * len(capacity), bottom, most, 'stroke="#d0d7de"'))
            parts.append(f'<text x="44" y="{bottom + 4 - 150 * value / most:.0f}" text-anchor="end">{value}</text>')
    parts += [f'<text x="{50 + 5 * at}" y="418">{at} s</text>' for at in range(0, len(capacity), 15)]
    parts.append(line(capacity, 200, 40, 'stroke="black" stroke-dasharray="4"'))
    for number, (way, seconds) in enumerate(series.items()):
        colour = WAYS[way][1]
        style = f'stroke="{colour}" stroke-width="1.5"'
        parts.append(line([served * LATENCY_S for served, _ in seconds], 200, 40, style))
        parts.append(line([100 * refused / max(served + refused, 1) for served, refused in seconds], 400, 100, style))
        parts.append(f'<text x="{370 + 120 * number}" y="18" fill="{colour}">{way}</text>')
    head = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 740 430" font-family="sans-serif" font-size="12">'
    return "\n".join([head, *parts, "</svg>\n"])


def grant_us(waiting, keys, grants=30_000):
    """An attempt ends, the next is granted, and a new one joins the line. The best of three."""
    it = Bench({"name": "api", "maxConcurrent": 1, "perKey": True})
    for number in range(waiting + keys):
        it.ask(("api", str(number % keys)), session=f"team{number // keys % 5}")
    holders, best_s = deque(it.granted), float("inf")
    for _ in range(3):
        began_s = time.process_time()
        for _ in range(grants):
            holders += it.end(ended := holders.popleft())
            it.ask(ended.demands[0], session=ended.session_id)
            it.granted.clear()
        best_s = min(best_s, time.process_time() - began_s)
    return best_s / grants * 10**6


def grants():
    few, many = grant_us(100, 10), grant_us(100_000, 10_000)
    line = f"a grant takes {many:.0f} µs with 100,000 waiting over 10,000 keys, and {few:.0f} µs with 100 over 10"
    return [verdict(many <= 2 * few, f"at most twice the cost: {line}")]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--plot", type=Path, default=Path("perf/reports/adaptive.svg"))
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)!r}")
    print(machine())
    runs = {
        "limits": lambda: uvloop.run(limits()),
        "adaptive": lambda: uvloop.run(adaptive(arguments.plot)),
        "grants": grants,
    }
    verdicts = [met for part in arguments.parts or PARTS for met in runs[part]()]
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main()
