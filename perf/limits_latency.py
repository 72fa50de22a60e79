"""How long from `kubectl apply` of a SchedulerLimits until the leader enforces it.

Each round raises the cap by one over a backlog, and ends when the run that this admits reaches a ledger in another
pod. It runs on the tests' own node cluster, where every pod has this machine's clock (see docs/testing.md):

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


def measure(release, rounds):
    """Yield each round's seconds: from starting kubectl, and from its exit."""
    client = release.client()
    release.enforce_limits(maxConcurrent=1)
    client.start(range(rounds + 1))
    client.wait_for_usage(running=1, queued=rounds)
    for cap in range(2, rounds + 2):
        began = time.time()
        release.apply_limits(maxConcurrent=cap)
        applied = time.time()
        time.sleep(QUIET_SECONDS)
        client.wait_for_usage(running=cap, queued=rounds + 1 - cap)
        enforced = client.ledger()["startTimes"][cap - 1]
        yield enforced - began, enforced - applied
    client.drain()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=20, choices=range(1, 101), metavar="1..100")
    rounds = parser.parse_args().rounds
    with open_node_cluster() as cluster, cluster.postgres() as postgres, cluster.release() as release:
        release.install(database_url=postgres.url())
        samples = list(measure(release, rounds))
        load = os.getloadavg()[0]
    print(f"{rounds} rounds, leader and standby on PostgreSQL, {os.cpu_count()} cores, load average {load:.1f}")
    for name, seconds in zip(("starting kubectl", "kubectl's exit"), zip(*samples, strict=True), strict=True):
        print(f"from {name}: median {statistics.median(seconds) * 1000:.0f} ms, worst {max(seconds) * 1000:.0f} ms")


if __name__ == "__main__":
    try:
        main()
    except CannotHost as reason:
        sys.exit(f"Cannot measure here: {reason}")
