"""The operator against a real API server: workerPools."""

import yaml

from tests.kube_operator.harness import IMAGE, make_ready, secret, server, set_pod_status, until, verdict
from yukta.contracts.setting_keys import settings_from_keys

MAIN = "yuktaserver/main"
SCALED = {"name": "gpu", "capacity": 2, "autoscaling": {"maxReplicas": 4, "scaleDownDelay": 0}}


def replicas(cluster, pool="gpu"):
    return (cluster.get("deployment", f"main-worker-{pool}") or {}).get("spec", {}).get("replicas")


def workers(cluster, count):
    def named():
        found = [pod["metadata"]["name"] for pod in cluster.list("pods", "-l", "yukta.io/pool=gpu")]
        return len(found) == count and found

    return until(named, f"{count} workers")


def load(pool="gpu", busy=0, backlog=0, expected=0):
    return {"pool": pool, "busy": busy, "backlog": backlog, "expected": expected}


def test_a_pool_follows_its_load_and_loses_its_idle_workers_first(cluster, operator, new_leader):
    leader = new_leader()
    cluster.apply(server(workerPools=[SCALED]))
    leader.lead(cluster, "main-0")
    verdict(cluster, MAIN, "Serving")
    assert replicas(cluster) == 0

    leader.lists["/api/workers/pools"] = [load("another", backlog=99), load(backlog=5)]
    busy, *idle = workers(cluster, 3)
    # Left to itself, Kubernetes would remove the pod that became ready last.
    for name in (*idle, busy):
        make_ready(cluster, name, leader.address)
    until(lambda: cluster.get(MAIN)["status"]["workers"] == 3, "the status to count them")
    assert cluster.kubectl("get", MAIN, "--no-headers").stdout.split()[4] == "3"

    leader.lists["/api/workers"] = [{"name": name, "pool": "gpu", "busy": name == busy} for name in (*idle, busy)]
    leader.lists["/api/workers/pools"] = [load(busy=1)]
    assert workers(cluster, 1) == [busy]
    assert cluster.get("pod", busy)["metadata"]["annotations"]["controller.kubernetes.io/pod-deletion-cost"] == "1"

    leader.lists.clear()
    until(lambda: cluster.get(MAIN)["status"]["workerPools"][0]["replicas"] == 0, "the pool to empty")

    until(lambda: not cluster.list("pods", "-l", "yukta.io/pool=gpu"), "the last worker to go")
    until(lambda: cluster.get(MAIN)["status"]["workers"] == 0, "the status to say so")
    operator.finish("Deployment", 2)  # The poll that scaled may still have had its Event to write.
    writes = operator.writes()
    operator.finish("Deployment", 5)
    assert operator.writes() == writes


def test_a_count_is_fixed_or_left_alone_and_a_removed_pool_goes(cluster, operator):
    cluster.apply(server(workerPools=[{"name": "gpu", "replicas": 2}, {"name": "hpa"}]))
    until(lambda: (replicas(cluster), replicas(cluster, "hpa")) == (2, 1), "the Deployments")
    server_template = cluster.get("statefulset", "main")["spec"]["template"]
    cluster.kubectl("scale", "deployment/main-worker-hpa", "deployment/main-worker-gpu", "--replicas=3")
    until(lambda: replicas(cluster) == 2, "the fixed count to be restored")

    cluster.apply(server(workerPools=[{"name": "hpa", "image": "example.test/nodes:2"}]))
    until(lambda: replicas(cluster) is None, "the pool to go")
    spec = cluster.get("deployment", "main-worker-hpa")["spec"]
    assert (spec["replicas"], spec["template"]["spec"]["containers"][0]["image"]) == (3, "example.test/nodes:2")
    assert cluster.get("statefulset", "main")["spec"]["template"] == server_template


def test_a_worker_gets_its_token_and_trust_and_nothing_else_of_the_server(cluster, operator):
    pool = {"name": "gpu", "replicas": 1, "settings": {"yukta.workers.drain-timeout": "10m"}}
    fields = {"tls": {"secretName": "tls"}, "settings": {"yukta.egress.allowed-hosts": ["shop.test"]}}
    cluster.apply(
        secret("tls", **{"tls.crt": "a", "tls.key": "b", "ca.crt": "c"}), server(workerPools=[pool], **fields)
    )
    pod = cluster.get("pod", *workers(cluster, 1))
    (container,) = pod["spec"]["containers"]
    assert container["image"] == IMAGE
    assert f"https://main.{cluster.namespace}.svc:9858" in container["command"]
    assert [each["valueFrom"]["secretKeyRef"]["name"] for each in container["env"]] == ["main-workers"]
    volumes = {volume["name"]: volume for volume in pod["spec"]["volumes"]}
    assert set(volumes) == {"yukta-config", "yukta-tls", "yukta-tmp"}
    assert volumes["yukta-tls"]["secret"]["items"] == [{"key": "ca.crt", "path": "ca.crt"}]
    assert pod["spec"]["terminationGracePeriodSeconds"] > 600
    settings = settings_from_keys(yaml.safe_load(pod["metadata"]["annotations"]["yukta.io/settings"]))
    assert (str(settings.workers.ca_file), settings.egress.allowed_hosts) == ("/yukta/tls/ca.crt", ("shop.test",))
    assert not cluster.get("service", "main-pods")["spec"]["selector"].items() <= pod["metadata"]["labels"].items()


def test_a_worker_that_cannot_start_and_a_bad_setting_are_named(cluster, operator, new_leader):
    cluster.apply(server(workerPools=[{"name": "gpu", "image": "example.test/typo"}]))
    new_leader().lead(cluster, "main-0")
    (pod,) = workers(cluster, 1)
    container = {"name": "worker", "image": "example.test/typo", "imageID": "", "ready": False, "restartCount": 0}
    set_pod_status(cluster, pod, containerStatuses=[container | {"state": {"waiting": {"reason": "ErrImagePull"}}}])
    message = verdict(cluster, MAIN, "ImagePullFailed")["message"]
    assert f"Pod {pod} cannot pull the image example.test/typo. Correct spec.workerPools[gpu].image" in message
    assert pod in cluster.get(MAIN)["status"]["workerPools"][0]["problem"]

    cluster.apply(server(workerPools=[{"name": "gpu", "settings": {"yukta.workers.token": "mine"}}]))
    assert "spec.workerPools[gpu]: yukta.workers.token" in verdict(cluster, MAIN, "InvalidSpec")["message"]
