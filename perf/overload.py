"""Offers a server several times what it can run. It exits with 1 if a target is missed.

    .venv/bin/python -m perf.overload [--step-ms 50 20 0] [--times 3 10] [--batch 100]

One async step with side effects, a cap of 20, a queue of 200, keyed starts, PostgreSQL with fsync on. The best rate is
that of a closed loop which keeps the queue filled and is never refused. Then starts are sent on a fixed schedule, and a
refusal is timed from when it was due. With a step of 50 or 20 ms the cap is what binds; with 0 it is the leader's core.
Refusals must be quick at up to three times the rate. At ten times, one core cannot both run and refuse.
"""

import argparse
import asyncio
import statistics
import sys
import time
from collections import defaultdict, deque
from itertools import product

import uvloop

from perf.harness import CONTENT_LENGTH, batch_request, bench, keyed, machine, send, start_request, verdict
from tests.support.ledger import until_idle
from tests.support.server import chain, session

KEY = "benchmark"
SETTINGS = {
    "yukta.api-key": KEY,
    "yukta.rate-limit-per-minute": 0,
    "yukta.execution.max-concurrent": 20,
    "yukta.execution.queue-capacity": 200,
}
SECONDS = 8
CONNECTIONS, BATCH_CONNECTIONS = 512, 16
TICK_S = 0.005
QUICK_MS = 100


class Caller(asyncio.Protocol):
    """One keep-alive connection, with one request at a time."""

    def __init__(self, idle, waits_s):
        self._idle, self._waits_s, self._received = idle, waits_s, b""

    def connection_made(self, transport):
        self.transport = transport
        self._idle.append(self)

    def ask(self, request, due):
        self._due, self._sent = due, time.monotonic()
        self.transport.write(request)

    def data_received(self, data):
        self._received += data
        head, _, body = self._received.partition(b"\r\n\r\n")
        if body and len(body) == int(CONTENT_LENGTH.search(head)[1]):
            self._waits_s[int(head[9:12])].append((time.monotonic() - self._due, time.monotonic() - self._sent))
            self._received = b""
            self._idle.append(self)


async def offer(port, request, rate, connections):
    """Each answer's time since it was due and since it was sent, by status. A start waits for a free connection."""
    idle, waits_s, loop = deque(), defaultdict(list), asyncio.get_running_loop()
    callers = [
        (await loop.create_connection(lambda: Caller(idle, waits_s), "127.0.0.1", port))[1] for _ in range(connections)
    ]
    began, sent = time.monotonic(), 0
    while (now := time.monotonic()) < began + SECONDS:
        while idle and (due := began + sent / rate) <= now:
            idle.pop().ask(request(), due)
            sent += 1
        await asyncio.sleep(TICK_S)
    for caller in callers:
        caller.transport.close()
    return waits_s


async def completions_per_s(api, traffic):
    async def succeeded():
        return await api.metric("yukta_execution_duration_seconds_count", status="SUCCESS")

    await until_idle(api)
    before, began = await succeeded(), time.monotonic()
    outcome = await traffic
    return (await succeeded() - before) / (time.monotonic() - began), outcome


async def measure(step_ms, times, batch):
    payload = {"x": 0, "hold": step_ms / 1000}
    waiting, plain = (keyed(start_request("shop", "work", payload, wait, KEY)) for wait in ("30s", None))
    async with bench("postgres", SETTINGS, nodes=["perf.peers.yukta_nodes"]) as it:
        api, port = it.server.api, it.server.port
        await api.apply(session("shop", work=chain({"type": "STEP"})))
        guess, _ = await completions_per_s(api, send(port, waiting, 600))
        best, _ = await completions_per_s(api, send(port, waiting, round(guess * SECONDS)))
        if batch:
            flood = offer(
                port, batch_request("shop", "work", payload, batch, KEY), times * best / batch, BATCH_CONNECTIONS
            )
        else:
            flood = offer(port, plain, times * best, CONNECTIONS)
        kept, waits_s = await completions_per_s(api, flood)
    answered = sum(map(len, waits_s.values())) * (batch or 1) / SECONDS
    refused = waits_s[200 if batch else 429]
    cuts, cuts_once_sent = (statistics.quantiles(each, n=100) for each in zip(*refused, strict=True))
    p50_ms, p99_ms = 1000 * cuts[49], 1000 * cuts[98]
    print(f"step of {step_ms} ms: best {best:,.0f}/s; offered {times * best:,.0f}/s, answered {answered:,.0f}/s")
    print(f"  once sent, a refusal takes {1000 * cuts_once_sent[49]:.0f} ms")
    met = [
        verdict(kept >= 0.85 * best, f"it completes {kept:,.0f}/s, {kept / best:.0%} of its best (target: 85%)"),
        verdict(waits_s.keys() == ({200} if batch else {202, 429}), f"the statuses are {sorted(waits_s)}"),
    ]
    if times <= 3:
        met.append(verdict(p99_ms <= QUICK_MS, f"refusals take {p50_ms:.0f} ms, p99 {p99_ms:.0f} (target: {QUICK_MS})"))
    return met


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--step-ms", type=int, nargs="+", default=[50, 20, 0])
    parser.add_argument("--times", type=int, nargs="+", default=[3, 10])
    parser.add_argument("--batch", type=int, default=0, help="send batches of this size")
    options = parser.parse_args()
    print(machine(), flush=True)
    cases = product(options.step_ms, options.times)
    verdicts = [met for step_ms, times in cases for met in uvloop.run(measure(step_ms, times, options.batch))]
    sys.exit(not all(verdicts))
