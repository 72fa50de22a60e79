"""What the scheduler costs with every kind of cap active, and how long explaining its queue holds the event loop.

.venv/bin/python -m perf.scheduler
"""

import argparse
import asyncio
import statistics
import sys
import time
from collections import deque
from itertools import count

import orjson

from perf.harness import machine, verdict
from yukta.admission.scheduler import Scheduler
from yukta.admission.ticket import Ticket
from yukta.contracts.limits import Limits
from yukta.eventloop.garbage import pace_collector
from yukta.queries.explain import Explainer


def limits_for(names, cap):
    return Limits(
        maxConcurrent=cap,
        maxConcurrentPerSession=3,
        maxConcurrentPerWorkflow=2,
        maxStartsPerMinute=10**6,
        queueCapacity=10**6,
        queueCapacityPerSession=10**6,
        queueCapacityPerWorkflow=10**6,
        queueTimeout="7d",
        priorityAging="1s",
        sessions=[{"sessionId": name, "weight": 1 + n % 3, "hold": n % 100 == 99} for n, name in enumerate(names)],
        workflows=[{"sessionId": name, "workflowId": "a", "maxConcurrentPerKey": 1} for name in names],
    )


class Load:
    """Ten waiters a session. A run that ends is followed by another of its workflow, so the depth stays."""

    def __init__(self, depth):
        self.names = [f"s{number}" for number in range(depth // 10)]
        self.scheduler = Scheduler(limits_for(self.names, 50))
        self.now_ms, self.numbers = 0, count()
        for number in range(depth):
            self.scheduler.enqueue(self.ticket(self.names[number // 10], "ab"[number % 2]))
        self.running = deque(iter(lambda: self.scheduler.next_to_start(0), None))

    def ticket(self, session_id, workflow_id):
        number = next(self.numbers)
        return Ticket(f"{number:09}", session_id, workflow_id, number % 5, self.now_ms, f"k{number % 3}")

    def turn_us(self, turns):
        """An enqueue, a release, and the start that it allows."""
        scheduler, began = self.scheduler, time.perf_counter()
        for _ in range(turns):
            self.now_ms += 1
            ended = self.running.popleft()
            if scheduler.offer(ticket := self.ticket(ended.session_id, ended.workflow_id), self.now_ms):
                self.running.append(ticket)
            scheduler.release(ended, self.now_ms)
            while ticket := scheduler.next_to_start(self.now_ms):
                self.running.append(ticket)
        return (time.perf_counter() - began) / turns * 1e6


async def longest_hold_ms(load):
    explainer = Explainer(load.scheduler, lambda: load.now_ms, {})

    async def ask():
        for _ in range(3):
            load.turn_us(1)
            orjson.dumps((await explainer.queue(None, None, None, 1000))[0])
            await asyncio.sleep(0)
            explainer.usage(None, ("", ""), 1000)
            await asyncio.sleep(2)

    asking, longest_s = asyncio.create_task(ask()), 0
    while not asking.done():
        began = time.perf_counter()
        await asyncio.sleep(0)
        longest_s = max(longest_s, time.perf_counter() - began)
    await asking
    return longest_s * 1000


async def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--depth", type=int, default=100_000, choices=range(1000, 100_001), metavar="1000..100000")
    parser.add_argument("--turns", type=int, default=2000, help="in each of 45 rounds")
    options = parser.parse_args()
    pacing = asyncio.create_task(pace_collector(lambda: options.depth))  # As in a server.
    await asyncio.sleep(0)
    shallow, deep, rounds = Load(1000), Load(options.depth), []
    for _ in range(45):
        rounds.append((shallow.turn_us(options.turns), deep.turn_us(options.turns)))
        await asyncio.sleep(0.001)
    shallow_us, deep_us = map(statistics.median, zip(*rounds, strict=True))
    hold_ms = await longest_hold_ms(deep)
    pacing.cancel()
    limits, began = limits_for(deep.names, 60), time.perf_counter()
    deep.scheduler.set_limits(limits, deep.now_ms)
    print(f"{machine()}; a change of limits took {(time.perf_counter() - began) * 1000:.0f} ms")
    results = [
        verdict(
            deep_us < 50,
            f"enqueue, release and the next start at {options.depth:,} waiting: {deep_us:.1f} µs, under 50",
        ),
        verdict(deep_us <= 3 * shallow_us, f"at most three times the {shallow_us:.1f} µs at 1,000"),
        verdict(hold_ms <= 50, f"longest hold of the event loop while explaining: {hold_ms:.1f} ms, at most 50"),
    ]
    return all(results)


if __name__ == "__main__":
    sys.exit(not asyncio.run(main()))
