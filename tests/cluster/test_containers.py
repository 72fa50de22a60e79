"""CONTAINER, with a real kubelet. One install serves all, since a step leaves nothing behind."""

import hashlib
import json
import os
import signal
import subprocess
from contextlib import contextmanager

import pytest

from tests.support.cluster import wait_for
from tests.support.server import chain, session
from tests.support.term import graph

pytestmark = pytest.mark.long

SECRET = "the-very-secret"
STEPS = "yukta.io/step-of=main"
SLEEP = "import time; print('up', flush=True); time.sleep(600)"
TRANSFER = """
import hashlib, json, os, sys
from yukta.client import Client
given = json.load(sys.stdin)
client = Client(given["url"], retries=8)
if "get" in given:
    client.get_blob("shop", given["get"], "/tmp/got")
    print(json.dumps(hashlib.file_digest(open("/tmp/got", "rb"), "sha256").hexdigest()))
else:
    print(json.dumps(client.put_blob("shop", given["put"].encode() * given["times"])))
"""


class Scene:
    def __init__(self, release):
        self.release, self.cluster, self.client = release, release.cluster, release.client()

    def step(self, source, **config):
        return {
            "type": "CONTAINER",
            "config": {"image": self.release.image, "command": ["python", "-c", source]} | config,
        }

    def apply(self, workflow):
        return self.client.request("POST", "/api/sessions", session("shop", work=workflow))

    def start(self, workflow, payload=None):
        assert self.apply(workflow).data
        body = {"sessionId": "shop", "workflowId": "work", "payload": payload or {}}
        return self.client.request("POST", "/api/workflow/start", body).data["executionId"]

    def run(self, run_id, until=lambda run: run["status"] not in ("QUEUED", "RUNNING")):
        def probe():
            answer = self.client.request("GET", f"/api/executions/{run_id}")
            return answer.status == 200 and until(answer.data) and answer.data

        return wait_for(probe, "the run", 120)

    def waits_with(self, run_id, words):
        return self.run(run_id, lambda run: words in str(run["waiting"]) or run["status"] != "RUNNING")["waiting"]

    def results(self, run_id):
        assert (run := self.run(run_id))["status"] == "SUCCESS", run["error"]
        events = self.client.request("GET", f"/api/sessions/shop/executions/{run_id}/results").body["events"]
        return [event["payload"] for event in events if event["kind"] == "RESULT"]

    def log(self, run_id):
        return [
            each["message"]
            for each in self.client.request("GET", f"/api/sessions/shop/executions/{run_id}/logs?limit=1000").data
        ]

    def transfer(self, **given):
        return self.client.script(TRANSFER, given | {"url": f"http://main.{self.cluster.namespace}.svc:9858"})

    def pod(self, run_id, says="up"):
        wait_for(lambda: says in self.log(run_id), f"the step to say {says}", 40)
        [pod] = (each for each in self.cluster.list("pods", "-l", STEPS) if "deletionTimestamp" not in each["metadata"])
        return pod

    def is_clean(self):
        secrets = [each for each in self.cluster.list("secrets") if "-step-" in each["metadata"]["name"]]
        return not self.cluster.list("jobs,pods", "-l", STEPS) and not secrets

    @contextmanager
    def watching(self, kind):
        """Gives a list that holds every event afterwards, as its type and the object's uid."""
        form = "-o=jsonpath={.type} {.object.metadata.uid}{'\\n'}"
        command = self.cluster.kubectl_command("get", kind, "-l", STEPS, "--watch", "--output-watch-events", form)
        events = []
        options = {"env": self.cluster.environment, "stdout": subprocess.PIPE, "text": True, "process_group": 0}
        with subprocess.Popen([*self.cluster.launcher, *command], **options) as watch:
            try:
                yield events
            finally:
                os.killpg(watch.pid, signal.SIGTERM)
            events += map(str.split, watch.stdout)


@pytest.fixture(scope="module")
def installed(node_cluster, cluster_postgres):
    with node_cluster.release() as release:
        cluster = release.cluster
        release.provide_volume()
        claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
        cluster.apply(
            {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "blobs"}, "spec": claim}
        )
        small = {"requests": {"cpu": "10m", "memory": "32Mi"}, "limits": {"memory": "128Mi"}}
        templates = [
            {"name": "small", "resources": small, "maxResources": {"memory": "256Mi"}},
            {"name": "elsewhere", "podTemplate": {"nodeSelector": {"gpu": "many"}}},
        ]
        spec = {
            "blobs": {"url": "/blobs"},
            "containers": {"allowedImages": [release.image, "localhost/absent:*"], "templates": templates},
            "podTemplate": {
                "env": [{"name": "YUKTA_SECRET_TOKEN", "value": SECRET}],
                "volumes": [{"name": "blobs", "persistentVolumeClaim": {"claimName": "blobs"}}],
                "volumeMounts": [{"name": "blobs", "mountPath": "/blobs"}],
            },
        }
        release.install(database_url=cluster_postgres.url(cluster_postgres.create_database()), spec=spec)
        yield Scene(release)


@pytest.fixture
def scene(installed, node_cluster):
    try:
        yield installed
        wait_for(installed.is_clean, "the Jobs, their pods and their Secrets to go", 60)
    finally:
        print(installed.cluster.diagnostics())
        installed.client.request("POST", "/api/workflow/shop/work/stop?mode=KILL")


SHOUT = """
import json, os, sys, time
print("up", os.environ["TOKEN"], sys.argv[1], os.path.exists("/var/run/secrets/kubernetes.io"), flush=True)
print("up", flush=True)
while not os.path.exists("/tmp/go"):
    time.sleep(0.1)
open("/out/loud.txt", "w").write(open("/data/in.txt").read().upper())
json.dump({"got": json.load(open(os.environ["YUKTA_INPUT"]))["word"]}, open(os.environ["YUKTA_OUTPUT"], "w"))
print("done", file=sys.stderr)
"""


@pytest.mark.parametrize("slot", ["KEEP", "RELEASE"])
def test_a_step_reads_and_writes_blobs_and_is_adopted_by_the_next_leader(scene, slot):
    step = scene.step(
        SHOUT,
        args=["${payload.word}"],
        env={"TOKEN": "${secret.token}"},
        inputs={"/data/in.txt": "${payload.file}"},
        outputs={"loud": "/out/loud.txt"},
        engine={"slot": slot},
    )
    leader, _ = scene.release.wait_for_pair()
    with scene.watching("jobs") as events:
        run_id = scene.start(chain(step), {"word": "$(TOKEN)", "file": scene.transfer(put="quiet\n", times=10**6)})
        pod = scene.pod(run_id)
        assert SECRET not in json.dumps(pod)
        assert scene.run(run_id, lambda run: run["parked"] == (slot == "RELEASE"))["waiting"]["limit"] == "container"
        assert scene.client.metric("yukta_container_jobs", state="running") == 1

        scene.cluster.kubectl("delete", "pod", leader["metadata"]["name"])
        scene.release.wait_for_pair()
        scene.cluster.kubectl("exec", pod["metadata"]["name"], "-c", "step", "--", "touch", "/tmp/go")
        [result] = scene.results(run_id)
    assert len({uid for _, uid in events}) == 1
    loud = result["files"].pop("loud")
    assert result == {"exitCode": 0, "success": True, "output": {"got": "$(TOKEN)"}, "files": {}}
    assert scene.transfer(get=loud) == loud["sha256"] == hashlib.sha256(b"QUIET\n" * 10**6).hexdigest()
    assert loud["contentType"] == "text/plain"
    said = [line for line in scene.log(run_id) if line.startswith(("up", "done"))]
    assert said == ["up [secret] $(TOKEN) False", "up", "done"]


def test_a_large_payload_and_output_travel_as_blobs(scene):
    copy = "import os, shutil; shutil.copyfile(os.environ['YUKTA_INPUT'], os.environ['YUKTA_OUTPUT'])"
    payload = {"text": "x" * 950_000}
    assert scene.results(scene.start(chain(scene.step(copy)), payload))[0]["output"] == payload


def test_what_the_owner_does_not_offer_is_refused_when_applied(scene):
    step = scene.step("", image="docker.io/any", resources={"limits": {"memory": "1Gi", "nvidia.com/gpu": 1}})
    answer = scene.apply(chain(step, scene.step("", template="huge")))
    assert answer.status == 400
    fields = [error["field"].partition(".config.")[2] for error in answer.body["errors"]]
    assert fields == ["image", "resources.limits.memory", "resources.limits.nvidia.com/gpu", "template"]


def test_failures_are_named(scene):
    steps = {
        "memory": scene.step("data = b'x' * 2**28"),
        "code": scene.step("raise SystemExit('no luck')"),
        "link": scene.step("import os; os.symlink('/yukta/given/orders.json', '/out/a')", outputs={"a": "/out/a"}),
        "slow": scene.step(SLEEP, timeout=15),
        "program": scene.step("", command=["absent"]),
        "image": scene.step("", image="localhost/absent:1", timeout=25),
    }
    runs = {name: scene.start(chain(step)) for name, step in steps.items()}
    assert scene.waits_with(runs["image"], "localhost/absent")
    errors = {name: scene.run(run_id)["error"] for name, run_id in runs.items()}
    assert "ran out of memory (OOMKilled)" in errors["memory"]
    assert "exited with code 1: no luck" in errors["code"]
    assert "/out/a is a link" in errors["link"]
    assert "timed out after 15s" in errors["slow"]
    assert "executable file not found" in errors["program"]
    assert "timed out after 25s" in errors["image"] and "Image" in errors["image"]

    [result] = scene.results(scene.start(chain(scene.step("raise SystemExit(3)", failureMode="CONTINUE"))))
    assert (result["exitCode"], result["success"], result["reason"]) == (3, False, "exited with code 3")


def test_an_eviction_starts_another_pod_and_a_stop_deletes_it(scene):
    run_id = scene.start(chain(scene.step(SLEEP)))
    first = scene.pod(run_id)["metadata"]["name"]
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": first}}
    path = f"/api/v1/namespaces/{scene.cluster.namespace}/pods/{first}/eviction"
    scene.cluster.kubectl("create", "--raw", path, "-f", "-", input=json.dumps(eviction))
    wait_for(lambda: scene.log(run_id).count("up") == 2, "a second pod")
    assert scene.pod(run_id)["metadata"]["name"] != first
    assert any(line.startswith("Starting another pod: EvictionByEvictionAPI") for line in scene.log(run_id))

    stopped = scene.client.request("POST", f"/api/executions/{run_id}/stop?mode=CANCEL").data
    assert stopped["status"] == "CANCELLED"
    assert "retries" not in stopped["tasks"][1]["metadata"]


def test_waiting_says_why_in_kubernetes_words(scene):
    unplaced = scene.start(chain(scene.step("", template="elsewhere", engine={"slot": "RELEASE"})))
    assert "Unschedulable" in scene.waits_with(unplaced, "didn't match Pod's node affinity")["message"]
    scene.run(unplaced, lambda run: run["parked"])
    scene.client.request("POST", f"/api/executions/{unplaced}/stop?mode=CANCEL")

    scene.cluster.kubectl("create", "quota", "none", "--hard=pods=1")
    try:
        wait_for(lambda: scene.cluster.get("quota", "none")["status"].get("used"), "the quota to count")
        held = scene.start(chain(scene.step("")))
        assert scene.waits_with(held, "exceeded quota: none")
    finally:
        scene.cluster.kubectl("delete", "quota", "none")
    assert scene.results(held)[0]["success"]


def test_twenty_steps_under_a_throttle_of_three_never_have_more_than_three_pods(scene):
    scene.release.enforce_limits(throttles=[{"name": "pods", "maxConcurrent": 3}])
    step = scene.step("import time; time.sleep(2)", concurrency=20, engine={"throttle": "pods", "slot": "RELEASE"})
    split = {"type": "SPLITTER", "config": {"itemsPath": "payload.items"}}
    leader, _ = scene.release.wait_for_pair()
    with scene.watching("pods") as events:
        run_id = scene.start(graph("in>split>step>out", split=split, step=step), {"items": list(range(20))})
        scene.run(run_id, lambda run: any(task["metadata"].get("processed", 0) >= 4 for task in run["tasks"][1:]))
        scene.cluster.kubectl("delete", "pod", leader["metadata"]["name"])
        assert len(scene.results(run_id)) == 20
    there, most = set(), 0
    for kind, uid in events:
        there.discard(uid) if kind == "DELETED" else there.add(uid)
        most = max(most, len(there))
    assert (most, len({uid for _, uid in events})) == (3, 20)


def test_a_server_gives_its_author_no_right_that_they_lack(scene):
    cluster = scene.cluster
    cluster.kubectl("create", "role", "author", "--verb=get,create", "--resource=yuktaservers,pods")
    cluster.kubectl("create", "rolebinding", "author", "--role=author", "--user=author")
    server = {"apiVersion": "yukta.io/v1alpha1", "kind": "YuktaServer", "metadata": {"name": "mine"}, "spec": {}}

    def create(spec):
        arguments = ("create", "--dry-run=server", "--as=author", "-f", "-")
        return cluster.kubectl(*arguments, input=json.dumps(server | {"spec": spec}), check=False)

    wait_for(lambda: create({}).returncode == 0, "the author's rights")
    refused = create({"containers": {"allowedImages": ["*"], "templates": [{"name": "any"}]}})
    assert "a server with spec.containers may list jobs here, and you may not" in refused.stderr
