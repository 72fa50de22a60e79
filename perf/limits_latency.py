"""How long from `kubectl apply` of a SchedulerLimits until the leader enforces it.

Each round raises a limit by one over a backlog, and ends when the call that this admits reaches a ledger in another
pod. The limit is first the cap on runs, and then a throttle's. It runs on the tests' own node cluster, where every pod
has this machine's clock (see docs/testing.md):

    .venv/bin/python -m perf.limits_latency
"""

import argparse
import os
import statistics
import sys
import time

from tests.support.release import open_node_cluster
from tests.support.tools import CannotHost

# Long enough that reading the ledger does not compete with what is measured.
QUIET_SECONDS = 1.5


def measure(release, client, rounds, limits_at, wait_until):
    """Yield each round's seconds: from starting kubectl, and from its exit."""
    earlier = len(client.ledger()["startTimes"])
    release.enforce_limits(**limits_at(1))
    wait_until(0, 0)
    client.start(range(rounds + 1))
    wait_until(1, rounds)
    for cap in range(2, rounds + 2):
        began = time.time()
        release.apply_limits(**limits_at(cap))
        applied = time.time()
        time.sleep(QUIET_SECONDS)
        wait_until(cap, rounds + 1 - cap)
        enforced = client.ledger()["startTimes"][earlier + cap - 1]
        yield enforced - began, enforced - applied
    client.drain()


def measure_cap(release, client, rounds):
    def wait_until(running, queued):
        client.wait_for_usage(running=running, queued=queued)

    return list(measure(release, client, rounds, lambda cap: {"maxConcurrent": cap}, wait_until))


def measure_throttle(release, client, rounds):
    def limits_at(cap):
        return {"throttles": [{"name": "ledger", "maxConcurrent": cap}]}

    def wait_until(in_flight, waiting):
        client.wait_for_throttle(in_flight=in_flight, waiting=waiting)

    client.apply_shop(throttle="ledger")
    return list(measure(release, client, rounds, limits_at, wait_until))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=20, choices=range(1, 101), metavar="1..100")
    rounds = parser.parse_args().rounds
    with open_node_cluster() as cluster, cluster.postgres() as postgres, cluster.release() as release:
        release.install(database_url=postgres.url())
        client = release.client()
        results = {"cap": measure_cap(release, client, rounds), "throttle": measure_throttle(release, client, rounds)}
        load = os.getloadavg()[0]
    print(f"{rounds} rounds, leader and standby on PostgreSQL, {os.cpu_count()} cores, load average {load:.1f}")
    for limit, samples in results.items():
        for name, seconds in zip(("starting kubectl", "kubectl's exit"), zip(*samples, strict=True), strict=True):
            median_ms, worst_ms = statistics.median(seconds) * 1000, max(seconds) * 1000
            print(f"{limit}, from {name}: median {median_ms:.0f} ms, worst {worst_ms:.0f} ms")


if __name__ == "__main__":
    try:
        main()
    except CannotHost as reason:
        sys.exit(f"Cannot measure here: {reason}")
