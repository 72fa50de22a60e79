"""Whether a server's memory and store stay flat. It exits with 1 if a target is missed.

    .venv/bin/python -m perf.memory [runs | queue | stream] [--database postgres]

runs    many runs under short retention
queue   a deep queue of large payloads (1 GB of temporary disk space at full size)
stream  one run in which a generator floods a slower node

The store is cleaned every 2 s, so its size says nothing unless the runs take several times that long.
"""

import argparse
import asyncio
import secrets
import sys
import time

import uvloop

from perf.harness import DATABASES, bench, machine, send, start_request, verdict
from tests.support.server import chain, delay, session
from tests.support.tools import CannotHost

BUDGET_MIB = 150
FLAT = 0.10
LEVEL = 0.25
"""How much the store may grow over the second half of the runs. With no clean-up it would double."""
SHORT_RETENTION = {"yukta.tracker.cleanup-ttl": "1s", "yukta.execution-log.retained-runs": 1000}
STREAM_DEADLINE_S = 900


async def start_all(server, request, count):
    statuses = await send(server.port, request, count)
    if statuses != {202: count}:
        raise RuntimeError(f"not every start was accepted: {dict(statuses)}\n{server.log[-2000:]}")


async def runs(options):
    tenth = options.runs // 10
    mapper = {"type": "MAPPER", "config": {"mapping": {"greeting": "'Hello, ' + payload.name"}}}
    request = start_request("shop", "greet", {"name": "Ada"}, wait="30s")
    rss, store = [], []
    async with bench(options.database, SHORT_RETENTION) as it:
        await it.server.api.apply(session("shop", greet=chain(mapper)))
        for part in range(1, 11):
            began = time.monotonic()
            await start_all(it.server, request, tenth)
            rate = tenth / (time.monotonic() - began)
            rss.append(it.rss_mib())
            store.append(it.store_mib())
            print(
                f"  {part * tenth:>9,} runs  RSS {rss[-1]:6.1f} MiB  store {store[-1]:6.1f} MiB  {rate:6,.0f}/s",
                flush=True,
            )
        succeeded = await it.server.api.metric("yukta_execution_duration_seconds_count", status="SUCCESS")
    drift, growth = rss[-1] / rss[0] - 1, store[-1] / store[4] - 1
    return [
        verdict(succeeded == 10 * tenth, f"{succeeded:,.0f} of {10 * tenth:,} runs succeeded"),
        verdict(rss[-1] < BUDGET_MIB, f"RSS ends at {rss[-1]:.1f} MiB (target: under {BUDGET_MIB})"),
        verdict(abs(drift) <= FLAT, f"RSS moved {drift:+.1%} after {tenth:,} runs (target: within {FLAT:.0%})"),
        verdict(growth <= LEVEL, f"the store grew {growth:+.1%} in the second half (target: at most {LEVEL:.0%})"),
    ]


async def queue(options):
    request = start_request("shop", "wait", {"text": secrets.token_hex(options.payload_bytes // 2)})
    async with bench(options.database, {"yukta.execution.max-concurrent": 1}) as it:
        await it.server.api.apply(session("shop", wait=chain(delay(3_600_000))))
        await start_all(it.server, request, 1)  # It holds the only slot.
        before = it.rss_mib()
        await start_all(it.server, request, options.queued)
        after, queued = it.rss_mib(), (await it.server.api.limits())["queued"]
        print(f"  RSS {before:.1f} MiB empty, {after:.1f} MiB full; store {it.store_mib():.1f} MiB")
    return [
        verdict(queued == options.queued, f"{queued:,} of {options.queued:,} runs are queued"),
        verdict(
            after - before < BUDGET_MIB,
            f"at {options.payload_bytes:,} bytes each they add {after - before:.1f} MiB (target: under {BUDGET_MIB})",
        ),
    ]


async def stream(options):
    async with bench(options.database, nodes=["perf.memory_nodes"]) as it, asyncio.timeout(STREAM_DEADLINE_S):
        api = it.server.api
        await api.apply(session("shop", flood=chain({"type": "FLOOD"}, {"type": "SLOW"})))
        began, rss, status = time.monotonic(), [], "RUNNING"
        run_id = await api.started("shop", "flood", {"messages": options.messages})
        while status in ("QUEUED", "RUNNING"):
            status = (await api.get(f"/api/executions/{run_id}?wait=250ms")).data["status"]
            rss.append(it.rss_mib())
        rate = options.messages / (time.monotonic() - began)
        results = await api.results("shop", run_id)
    early, peak = rss[len(rss) // 10], max(rss)
    print(f"  {rate:,.0f} messages/s; RSS {rss[0]:.1f} MiB at first, {early:.1f} a tenth in, {peak:.1f} at its peak")
    return [
        verdict(
            (status, results) == ("SUCCESS", [{"taken": options.messages}]),
            f"the run ended {status} with {results}, of {options.messages:,} sent",
        ),
        verdict(
            peak / early - 1 <= FLAT,
            f"RSS rose {peak / early - 1:+.1%} after the first tenth (target: within {FLAT:.0%})",
        ),
    ]


def size(text):
    if not 10 <= int(text) <= 10_000_000:
        raise argparse.ArgumentTypeError("expected a number from 10 to 10000000")
    return int(text)


def main():
    parts = {part.__name__: part for part in (runs, queue, stream)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", nargs="?", choices=parts, help="default: all three")
    parser.add_argument("--database", choices=DATABASES, default="sqlite")
    for flag, default in {"runs": 200_000, "queued": 100_000, "payload-bytes": 10_240, "messages": 1_000_000}.items():
        parser.add_argument(f"--{flag}", type=size, default=default, metavar="N", help=f"default: {default}")
    options = parser.parse_args()
    met = []
    for name in [options.part] if options.part else parts:
        print(f"{name}: {options.database}, {machine()}", flush=True)
        met += uvloop.run(parts[name](options))
    return 0 if all(met) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except CannotHost as reason:
        sys.exit(f"Cannot measure here: {reason}")
