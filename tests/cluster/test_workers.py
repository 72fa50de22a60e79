"""examples/worker, from the user's image to a pool that comes and goes."""

import json
import re

import pytest
import yaml

from tests.support.cluster import wait_for
from tests.support.local_cluster import build_image
from tests.support.tools import REPOSITORY, CannotHost

EXAMPLE = REPOSITORY / "examples/worker"
IMAGE = "localhost/primes:test"

pytestmark = pytest.mark.long


@pytest.fixture
def pool(release):
    if not release.cluster.state:
        raise CannotHost("the example's image is built only for the local cluster")
    build_image(release.cluster, IMAGE, EXAMPLE, YUKTA_IMAGE=release.image)
    (pool,) = yaml.safe_load((EXAMPLE / "pool.yaml").read_text())["spec"]["workerPools"]
    pool["autoscaling"]["scaleDownDelay"] = "2s"
    pool["resources"]["requests"]["cpu"] = "100m"
    # With no time to finish, a deleted worker has to hand its attempt back.
    return pool | {"image": IMAGE, "settings": {"yukta.workers.drain-timeout": 0}}


def test_a_pool_grows_from_zero_survives_a_deleted_worker_and_shrinks_back(release, pool):
    cluster = release.cluster
    release.install()
    servers = release.processes()
    cluster.kubectl("patch", "yuktaserver/main", "--type=merge", "-p", json.dumps({"spec": {"workerPools": [pool]}}))
    client = release.client()
    assert client.request("POST", "/api/sessions", yaml.safe_load((EXAMPLE / "session.yaml").read_text())).status == 200
    at_zero = [{"name": "heavy", "replicas": 0, "readyReplicas": 0}]
    wait_for(lambda: release.status().get("workerPools") == at_zero, "an empty pool")
    assert release.workers() == {}

    start = {"sessionId": "primes", "workflowId": "count", "payload": {"below": 2_000_000}}
    run = client.request("POST", "/api/workflow/start", start).data["executionId"]
    log = f"/api/sessions/primes/executions/{run}/logs"

    def status():
        return client.request("GET", f"/api/executions/{run}").data["status"]

    def hosts(until):
        return re.findall(r"counting on ([-a-z0-9]+)", "\n".join(client.follow(log, until)))

    (first,) = hosts(until="counting on")
    assert status() == "RUNNING"
    cluster.kubectl("delete", "pod", first, "--wait=false")
    assert first.startswith("main-worker-heavy-")

    deleted, second = hosts(until="148933 primes under 2000000")
    assert deleted == first != second
    assert second.startswith("main-worker-heavy-")
    wait_for(lambda: status() != "RUNNING", "the run to end")
    assert status() == "SUCCESS"

    wait_for(lambda: not release.workers() and release.status()["workerPools"] == at_zero, "the pool to empty")
    assert "Scaled pool heavy from 0 to 1" in cluster.kubectl("events", "--for=yuktaserver/main").stdout
    assert release.processes() == servers
