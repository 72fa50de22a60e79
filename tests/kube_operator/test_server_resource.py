"""The operator against a real API server: YuktaServer."""

import json
import signal

import pytest

from tests.kube_operator.harness import (
    DATABASE,
    IMAGE,
    database_secret,
    elect,
    limits,
    make_ready,
    secret,
    server,
    set_pod_status,
    token_of,
    until,
    verdict,
)

OWNED = "statefulsets,services,leases,secrets,configmaps,serviceaccounts,roles,rolebindings,poddisruptionbudgets"
MAIN = "yuktaserver/main"


def owned(cluster):
    found = cluster.list(OWNED, "-l", "yukta.io/server")
    return {f"{each['kind']}/{each['metadata']['name']}": each for each in found}


def uid(cluster, name):
    return (cluster.get("pod", name) or {}).get("metadata", {}).get("uid")


def replaced(cluster, name, old_uid):
    return until(lambda: (new := uid(cluster, name)) != old_uid and new, f"{name} to be replaced")


def start_pair(cluster, leader, leading="main-1"):
    cluster.apply(database_secret(), server(database=DATABASE))
    for pod in ("main-0", "main-1"):
        make_ready(cluster, pod, leader.address)
    elect(cluster, leading)
    verdict(cluster, MAIN, "Serving")


def test_a_server_gets_its_objects_and_becomes_ready_with_a_leader(cluster, operator, new_leader):
    cluster.apply(server())
    verdict(cluster, MAIN, "Starting")
    assert set(owned(cluster)) == {
        *(f"{kind}/main" for kind in ("StatefulSet", "Service", "Lease", "Role", "RoleBinding")),
        *(
            "ServiceAccount/yukta-server-main",
            "Service/main-pods",
            "Secret/main-admin",
            "Secret/main-operator",
            "Secret/main-workers",
            "ConfigMap/main-config",
        ),
    }
    make_ready(cluster, "main-0", new_leader().address)
    verdict(cluster, MAIN, "NoLeader")
    elect(cluster, "main-0")
    cluster.kubectl("wait", "--for=condition=Ready", "--timeout=60s", MAIN)
    assert cluster.kubectl("get", MAIN, "--no-headers").stdout.split()[:4] == ["main", "True", "main-0", "1"]
    until(lambda: "main-0 leads" in cluster.kubectl("events", f"--for={MAIN}").stdout, "the Event")

    token = token_of(cluster, "main-admin")
    operator.stop()
    cluster.kubectl("delete", "service", "main")
    cluster.kubectl("scale", "statefulset", "main", "--replicas=3")
    operator.start()
    until(lambda: cluster.get("statefulset", "main")["spec"]["replicas"] == 1, "the count to be restored")
    assert cluster.get("service", "main")
    assert token_of(cluster, "main-admin") == token
    assert cluster.get("lease", "main")["spec"]["holderIdentity"] == "main-0_process"


def test_a_bad_image_stops_at_the_standby_and_correcting_it_replaces_the_leader_last(cluster, operator, new_leader):
    leader = new_leader()
    start_pair(cluster, leader)
    standby_uid, leader_uid = uid(cluster, "main-0"), uid(cluster, "main-1")

    cluster.apply(server(database=DATABASE, image="example.test/typo"))
    standby_uid = replaced(cluster, "main-0", standby_uid)
    container = {"name": "server", "image": "example.test/typo", "imageID": "", "ready": False, "restartCount": 0}
    set_pod_status(
        cluster, "main-0", containerStatuses=[container | {"state": {"waiting": {"reason": "ErrImagePull"}}}]
    )
    stalled = verdict(cluster, MAIN, "ImagePullFailed")
    assert stalled["type"] == "Stalled"
    assert "example.test/typo" in stalled["message"]
    assert "main-1 still serves" in stalled["message"]

    cluster.apply(server(database=DATABASE, image="example.test/yukta:2"))
    replaced(cluster, "main-0", standby_uid)
    operator.finish("YuktaServer", 2)
    assert uid(cluster, "main-1") == leader_uid
    make_ready(cluster, "main-0", leader.address)
    replaced(cluster, "main-1", leader_uid)
    make_ready(cluster, "main-1", leader.address)
    elect(cluster, "main-0")
    verdict(cluster, MAIN, "Serving")
    assert {pod["spec"]["containers"][0]["image"] for pod in cluster.list("pods")} == {"example.test/yukta:2"}


def test_a_new_database_url_or_setting_rolls_and_a_bad_setting_changes_nothing(cluster, operator, new_leader):
    start_pair(cluster, new_leader(), leading="main-0")
    standby_uid, generation = uid(cluster, "main-1"), cluster.get("statefulset", "main")["metadata"]["generation"]
    cluster.apply(server(database=DATABASE, settings={"yukta.start.idempotency-tll": "1h"}))
    assert "did you mean yukta.start.idempotency-ttl" in verdict(cluster, MAIN, "InvalidSpec")["message"]
    assert cluster.get("statefulset", "main")["metadata"]["generation"] == generation

    cluster.apply(database_secret("second"), server(database=DATABASE))
    standby_uid = replaced(cluster, "main-1", standby_uid)
    cluster.apply(server(database=DATABASE, settings={"yukta.start.idempotency-ttl": "1h"}))
    replaced(cluster, "main-1", standby_uid)
    files = cluster.get("configmap", "main-config")["data"]
    read_by = {
        pod["metadata"]["name"]: pod["metadata"]["annotations"]["yukta.io/config"] for pod in cluster.list("pods")
    }
    assert "idempotency-ttl" in files[read_by["main-1"]]
    assert "idempotency-ttl" not in files[read_by["main-0"]]
    assert "second" not in json.dumps(cluster.list("pods")) + operator.log_file.read_text()

    assert cluster.get("poddisruptionbudget", "main")
    cluster.apply(server(database=DATABASE, replicas=1))
    until(lambda: not cluster.get("poddisruptionbudget", "main"), "the budget to go")


def test_what_is_missing_is_named_and_every_field_gives_a_restricted_pod(cluster, operator, new_leader):
    template = {
        "labels": {"team": "shop"},
        "env": [{"name": "REGION", "value": "$(NOT_EXPANDED) north"}],
        "volumes": [
            {"name": "scratch", "emptyDir": {}},
            {"name": "token", "projected": {"sources": [{"serviceAccountToken": {"audience": "vault", "path": "t"}}]}},
            {"name": "store", "csi": {"driver": "store.example.test"}},
        ],
        "volumeMounts": [{"name": "scratch", "mountPath": "/tmp"}],
        "tolerations": [{"key": "spot", "operator": "Exists"}],
        "imagePullSecrets": [{"name": "pull"}],
    }
    cluster.apply(
        server(
            database=DATABASE,
            storage={"size": "1Gi"},
            apiKeys=[{"name": "shop", "role": "VIEWER", "secretRef": {"name": "shop-key", "key": "token"}}],
            sessionsFrom={"configMapRef": {"name": "workflows"}},
            resources={"requests": {"cpu": 1}},
            podTemplate=template,
        )
    )
    assert "Secret pg does not exist" in verdict(cluster, MAIN, "SecretMissing")["message"]
    cluster.apply(database_secret(), secret("shop-key", token="shop-token"))
    assert "ConfigMap workflows" in verdict(cluster, MAIN, "ConfigMapMissing")["message"]
    assert owned(cluster) == {}

    cluster.kubectl("create", "configmap", "workflows")
    leader = new_leader()
    leader.session_files = {"shop.yaml": "edges[0]: no such node"}
    leader.lead(cluster, "main-0")
    until(lambda: cluster.get(MAIN)["status"].get("sessionFiles") == leader.session_files, "the bad file to show")
    pod = cluster.get("pod", "main-0")
    assert (pod["metadata"]["labels"]["team"], pod["spec"]["containers"][0]["image"]) == ("shop", IMAGE)
    leader.session_files = {}
    until(lambda: "sessionFiles" not in cluster.get(MAIN)["status"], "the bad file to go")


def test_objects_of_others_are_never_taken_over(cluster, operator):
    cluster.kubectl("create", "service", "clusterip", "first", "--tcp=80")
    cluster.apply(secret("second-admin", token="mine"), server("template"))
    pod = until(lambda: cluster.get("pod", "template-0"), "a pod to copy")
    pod_spec = pod["spec"] | {"serviceAccount": "default", "serviceAccountName": "default"}
    cluster.apply({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "third-0"}, "spec": pod_spec})
    cluster.kubectl("delete", "yuktaserver", "template")
    lease = {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": "fourth"}}
    cluster.apply(lease, secret("fifth-workers", password="mine"))
    others = ("service/first", "secret/second-admin", "lease/fourth", "secret/fifth-workers")
    before = cluster.list(*others)

    for taken in ("Service first", "Secret second-admin", "Pod third-0", "Lease fourth", "Secret fifth-workers"):
        name = taken.split()[1].partition("-")[0]
        cluster.apply(server(name))
        assert taken in verdict(cluster, f"yuktaserver/{name}", "NameTaken")["message"]
        assert cluster.list(OWNED, "-l", f"yukta.io/server={name}") == []
    assert cluster.list(*others) == before


def test_a_pod_that_cannot_be_created_stalls_with_the_cause(cluster, operator):
    cluster.apply(server(podTemplate={"priorityClassName": "absent"}))
    assert "no PriorityClass with name absent" in verdict(cluster, MAIN, "PodNotStarted")["message"]


def test_an_idle_operator_makes_no_writes(cluster, operator, new_leader):
    leader = new_leader()
    start_pair(cluster, leader)
    cluster.apply(limits(maxConcurrent=2))
    verdict(cluster, "schedulerlimits/main", "Enforced")

    def reconcile_both():
        done = {kind: operator.reconciliations(kind) for kind in ("YuktaServer", "SchedulerLimits")}
        cluster.patch("pod", "main-0", metadata={"annotations": {"touched": str(sum(done.values()))}})
        until(lambda: all(operator.reconciliations(kind) > count for kind, count in done.items()), "reconciliations")

    reconcile_both()
    reconcile_both()
    writes, changes = operator.writes(), list(leader.changes)
    for kind, status in (("statefulset", {"collisionCount": 1}), ("poddisruptionbudget", {"currentHealthy": 9})):
        cluster.kubectl(
            "patch", kind, "main", "--subresource=status", "--type=merge", "-p", json.dumps({"status": status})
        )
    for _ in range(3):
        reconcile_both()
    assert writes
    assert (operator.writes(), leader.changes) == (writes, changes)


@pytest.mark.parametrize("namespace_too", [False, pytest.param(True, marks=pytest.mark.long)])
def test_nothing_hangs_on_deletion_while_the_operator_is_away(cluster, operator, new_leader, namespace_too):
    cluster.apply(server(), limits(maxConcurrent=1), server("other"), limits("other", "other"))
    new_leader().lead(cluster, "main-0")
    verdict(cluster, "schedulerlimits/main", "Enforced")
    verdict(cluster, "yuktaserver/other", "Starting")
    assert operator.stop(signal.SIGTERM) == 0
    assert [each for each in cluster.list(f"yukta,{OWNED}") if each["metadata"].get("finalizers")] == []

    cluster.kubectl("delete", MAIN, "schedulerlimits/main", "--timeout=30s")
    cluster.kubectl("wait", "--for=delete", "--timeout=120s", "statefulset/main", "secret/main-admin", "lease/main")
    assert "deletionTimestamp" not in cluster.get("persistentvolumeclaim", "yukta-data-main-0")["metadata"]
    if namespace_too:
        cluster.kubectl("delete", "namespace", cluster.namespace, "--timeout=120s")
