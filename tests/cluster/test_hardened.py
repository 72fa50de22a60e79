"""One release with TLS, a worker and network policies. Each test leaves it working."""

import json

import pytest

from tests.support.certificates import create_tls_secret
from tests.support.cluster import wait_for
from tests.support.network_policy import admits, in_namespace, pod
from yukta.contracts.labels import API_PORT, METRICS_PORT

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def release(node_cluster, tmp_path_factory):
    with node_cluster.release() as release:
        create_tls_secret(release.cluster, tmp_path_factory.mktemp("tls"))
        spec = {"tls": {"secretName": "main-tls"}, "workerPools": [{"name": "default", "replicas": 1}]}
        policy = {"enabled": True, "clients": [in_namespace("shop")], "scrapers": [in_namespace("monitoring")]}
        if not release.cluster.state:
            policy["clients"].append({"podSelector": {}})  # That cluster may enforce them on the client pod.
        release.install(spec=spec, networkPolicy=policy)
        wait_for(lambda: release.status()["workers"] == 1, "the worker to connect")
        yield release


def test_helm_test_passes_and_the_policies_select_the_real_pods(release):
    cluster = release.cluster
    assert "The leader answers at https://" in cluster.helm("test", "main", "--logs").stdout
    policies = cluster.list("networkpolicies")
    (server,), (worker, *_) = release.pods().values(), release.workers().values()
    (operator,) = cluster.list("pods", "-l", "app.kubernetes.io/name=yukta-operator")
    shop, scraper = pod("shop", {}), pod("monitoring", {})

    for caller in (server, worker, operator, cluster.get("pod", "main-test"), shop):
        assert admits(policies, caller, server, API_PORT), caller["metadata"]
    assert not admits(policies, scraper, server, API_PORT)
    for callee in (server, worker, operator):
        assert admits(policies, scraper, callee, METRICS_PORT), callee["metadata"]
        assert not admits(policies, shop, callee, METRICS_PORT), callee["metadata"]


def test_orphans_are_reaped(release):
    cluster = release.cluster
    for name in (*release.pods(), *release.workers()):
        orphan = cluster.kubectl("exec", name, "--", "sh", "-c", "sleep 0.2 & echo $!").stdout.strip()
        look = ("exec", name, "--", "ls", "/proc")
        wait_for(lambda o=orphan, look=look: o not in cluster.kubectl(*look).stdout.split(), "it to be reaped", 30)


def test_new_keys_and_a_new_certificate_reach_everyone_with_no_restart(release, tmp_path):
    cluster = release.cluster
    processes, old_workers = release.processes(), release.workers().keys()
    cluster.kubectl("delete", "secret", "main-tls")
    client = release.client(create_tls_secret(cluster, tmp_path))  # It trusts the new authority alone.

    for name in ("operator", "admin"):
        cluster.kubectl("patch", "secret", f"main-{name}", "-p", json.dumps({"stringData": {"token": f"new-{name}"}}))
    cluster.kubectl("annotate", "pod", "main-0", "refresh=now")  # The kubelet then renews its volumes at once.
    wait_for(lambda: client.request("GET", "/api/whoami").status == 401, "the old key to be refused")
    release.enforce_limits(maxConcurrent=3)
    assert client.request("GET", "/api/scheduler/limits", key="new-admin").data["maxConcurrent"] == 3

    def connected():
        return {worker["name"] for worker in client.request("GET", "/api/workers", key="new-admin").data}

    wait_for(lambda: connected() - old_workers and not old_workers & release.workers().keys(), "a new worker")
    assert release.processes() == processes
