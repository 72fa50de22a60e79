"""From `helm install` to a working server, and back to nothing."""

import pytest

from tests.support.cluster import wait_for
from tests.support.hooks import hooked
from tests.support.release import package_chart
from tests.support.server import session
from tests.support.tools import REPOSITORY

SESSION = REPOSITORY / "examples/worker/session.yaml"

pytestmark = pytest.mark.long


def test_the_defaults_give_a_ready_server_that_keeps_its_runs_on_sqlite(release):
    release.install(operator={})
    assert release.status()["leader"] == "main-0"
    assert list(release.pods()) == release.leaders() == ["main-0"]
    assert "The leader answers" in release.cluster.helm("test", "main", "--logs").stdout

    client = release.client()
    (started,) = client.start(["first"])
    client.drain()
    release.cluster.kubectl("delete", "pod", "main-0")

    wait_for(client.limits, "the new pod to lead")
    assert client.run_ids("SUCCESS") == [started.data["executionId"]]


def test_a_database_gives_a_leader_and_a_standby(release, database_url):
    release.install(database_url=database_url, spec={"hooks": {"enabled": True}}, limits={"spec": {"maxConcurrent": 7}})
    release.wait_until_ready("schedulerlimits")
    release.cluster.kubectl("wait", "--for=condition=Ready", "pod/main-0", "pod/main-1", "--timeout=240s")
    client = release.client()

    pods = release.pods()
    leader = release.status()["leader"]
    (standby,) = set(pods) - {leader}
    assert release.leaders() == [leader]
    assert release.cluster.get("lease", "main")["spec"]["holderIdentity"].startswith(leader)
    assert client.limits()["maxConcurrent"] == 7
    refusal = client.request("GET", "/api/scheduler/limits", address=f"{pods[standby]['status']['podIP']}:9858")
    assert (refusal.status, refusal.body["reason"]) == (503, "not_leader")
    check_the_hooks_service(release, client, pods[standby])


def check_the_hooks_service(release, client, standby):
    cluster, address = release.cluster, f"main-hooks.{release.cluster.namespace}.svc:9860"
    assert [port["port"] for port in cluster.get("service", "main-hooks")["spec"]["ports"]] == [9860]
    assert client.request("POST", "/api/sessions", session("ci", push=hooked())).status == 200

    def deliver(to=address):
        return client.request("POST", "/hooks/ci/push?wait=5s", {}, address=to)

    wait_for(lambda: deliver().status == 202, "the Service to reach the leader")
    assert deliver().data["status"] == "SUCCESS"
    assert deliver(f"{standby['status']['podIP']}:9860").status == 503
    for path in ("/api/sessions", "/metrics", "/readyz", "/actuator/health", "/ui/", "/openapi.json", "/peer/vigil/a"):
        assert client.request("GET", path, address=address).status == 404, path
    start = {"sessionId": "ci", "workflowId": "push"}
    assert client.request("POST", "/api/workflow/start", start, address=address).status == 404

    leader, _ = release.wait_for_pair()
    cluster.kubectl("delete", "pod", leader["metadata"]["name"])
    wait_for(lambda: deliver().status == 202, "the Service to reach the next leader")
    release.upgrade(hooks=None)
    wait_for(lambda: len(cluster.list("services")) == 2, "the Service to be removed")


def test_an_upgrade_renews_the_crds_and_an_uninstall_keeps_them_and_the_data(release, tmp_path):
    cluster, package = release.cluster, package_chart(tmp_path)

    def as_admin(script, **options):
        script = f"export YUKTA_TOKEN=$(cat /yukta/keys/admin); {script}"
        return cluster.kubectl("exec", "-i", "main-0", "--", "sh", "-c", script, **options).stdout

    release.install(chart=package)
    as_admin("cat >/tmp/session.yaml && yukta session apply /tmp/session.yaml", input=SESSION.read_text())
    processes = release.processes()
    crd = ("crd", "schedulerlimits.yukta.io")
    current = cluster.get(*crd)["spec"]
    field = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/queueTimeout/description"
    cluster.kubectl("patch", *crd, "--type=json", "-p", f'[{{"op": "remove", "path": "{field}"}}]')

    cluster.helm("upgrade", "main", package, "--reuse-values")
    assert cluster.get(*crd)["spec"] == current
    assert release.processes() == processes

    cluster.helm("uninstall", "main")
    wait_for(lambda: not cluster.list("pods,statefulsets,services"), "everything that the release owned to go")
    assert cluster.get(*crd)

    release.install(chart=package)
    assert "primes" in as_admin("yukta session list")


def test_deleting_never_hangs_while_the_operator_is_away(release):
    cluster = release.cluster
    release.install(limits={"spec": {"maxConcurrent": 1}})
    release.wait_until_ready("schedulerlimits")
    release.enforce_limits("left-for-the-namespace", queueCapacity=5)
    cluster.kubectl("scale", "deployment/main-operator", "--replicas=0")
    wait_for(lambda: not cluster.list("pods", "-l", "app.kubernetes.io/name=yukta-operator"), "the operator to stop")

    cluster.kubectl("delete", "schedulerlimits/main", "yuktaserver/main", "--timeout=120s")
    wait_for(lambda: not release.pods(), "the server's pods to go")
    cluster.kubectl("delete", "namespace", cluster.namespace, "--timeout=180s")

    assert cluster.get("namespace", cluster.namespace) is None
