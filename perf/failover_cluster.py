"""How long starts through the Service go unaccepted when the leader's pod is deleted, or its process dies or freezes.

    .venv/bin/python -m perf.failover_cluster [--queued 100000] [--rounds 3]

It runs on the tests' own node cluster (see docs/testing.md), with the default lease and a PostgreSQL with fsync on. A
held workflow has the queue. A pod starts 100 runs a second over keep-alive connections, and never retries. The figure
is the longest time without a 202. It exits with 1 if a target is missed.
"""

import argparse
import signal
import statistics
import sys
from itertools import pairwise

from perf.harness import machine, verdict
from tests.support.cluster import wait_for
from tests.support.load import PER_SECOND
from tests.support.local_cluster import signal_container
from tests.support.release import open_node_cluster
from tests.support.tools import CannotHost

TARGETS_S = {signal.SIGTERM: 2.5, signal.SIGKILL: 3.5, signal.SIGSTOP: 9.5}
TARGET_DEPTH = 10_000


def strike(release, client, fault):
    """The `Load` from before the fault until the successor serves all of it."""
    leader, standby = release.wait_for_pair()
    with client.load() as load:
        if fault is signal.SIGTERM:
            release.cluster.kubectl("delete", "pod", leader["metadata"]["name"])
        else:
            signal_container(release.cluster, leader, fault)
        # Seldom, as each look takes processor time from what is measured.
        wait_for(lambda: release.leaders() == [standby["metadata"]["name"]], "the standby to lead", interval_seconds=2)
        load.wait_until_served(2 * PER_SECOND)
        if fault is signal.SIGSTOP:
            signal_container(release.cluster, leader, signal.SIGKILL)
    return load


def outage_s(load):
    return max(later.answered_at - earlier.answered_at for earlier, later in pairwise(load.accepted))


def drill(release, postgres, queued, rounds):
    release.install(database_url=postgres.url(), spec={"settings": {"yukta.rate-limit-per-minute": 0}})
    client = release.client()
    room = queued + TARGET_DEPTH
    held = {"sessionId": "shop", "workflowId": "hold", "hold": True}
    release.enforce_limits(
        queueCapacity=room, queueCapacityPerSession=room, queueCapacityPerWorkflow=room, workflows=[held]
    )
    statuses = client.fill(queued)
    assert statuses.keys() <= {202}, statuses

    met, accepted_ids = [], set()
    for fault, target_s in TARGETS_S.items():
        loads = [strike(release, client, fault) for _ in range(rounds)]
        accepted_ids.update(start.detail for load in loads for start in load.accepted)
        times, failed = list(map(outage_s, loads)), sum(len(load.failed) for load in loads)
        figure = f"{fault.name}: median {statistics.median(times):.2f} s, worst {max(times):.2f} s, {failed:,} failed"
        if queued <= TARGET_DEPTH:
            met.append(verdict(max(times) <= target_s, f"{figure} (target: {target_s} s)"))
        else:
            print(f"        {figure}", flush=True)

    wait_for(lambda: client.limits().get("running") == 0, "the load's runs to end")
    succeeded = accepted_ids & set(postgres.sql("SELECT id FROM yukta_runs WHERE status = 'SUCCESS'").split())
    met.append(
        verdict(succeeded == accepted_ids, f"{len(succeeded):,} of {len(accepted_ids):,} accepted runs succeeded")
    )
    still_queued = client.limits()["queued"]
    met.append(verdict(still_queued == queued, f"{still_queued:,} of {queued:,} runs are still queued"))
    return all(met)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--queued", type=int, default=TARGET_DEPTH)
    parser.add_argument("--rounds", type=int, default=1, choices=range(1, 11), metavar="1..10")
    options = parser.parse_args()
    print(f"{options.queued:,} queued, {options.rounds} rounds, {machine()}", flush=True)
    durable = {"fsync": "on", "shared_buffers": "128MB"}
    with open_node_cluster() as cluster, cluster.postgres(durable) as postgres, cluster.release() as release:
        return drill(release, postgres, options.queued, options.rounds)


if __name__ == "__main__":
    try:
        sys.exit(not main())
    except CannotHost as reason:
        sys.exit(f"Cannot measure here: {reason}")
