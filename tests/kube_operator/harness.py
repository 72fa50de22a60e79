"""The operator as a real process with the chart's RBAC. No kubelet runs, so tests play that part and the leader's."""

import json
import random
import signal
import threading
import urllib.error
import urllib.request
from base64 import b64decode
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import yaml

from tests.support.cluster import wait_for
from tests.support.local_cluster import client_program
from tests.support.ports import free_port
from tests.support.server import chain
from tests.support.tools import REPOSITORY, run
from yukta.contracts.labels import API_PORT, lease_holder

IMAGE = "example.test/yukta:1"
DATABASE = {"secretRef": {"name": "pg", "key": "uri"}}


def resource(kind, name, **spec):
    return {"apiVersion": "yukta.io/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def server(name="main", **spec):
    return resource("YuktaServer", name, **spec)


def limits(name="main", server="main", **spec):
    return resource("SchedulerLimits", name, serverRef={"name": server}, **spec)


def yukta_session(name="work", server="main", **spec):
    return resource("YuktaSession", name, **{"serverRef": {"name": server}, "workflows": {"echo": chain()}} | spec)


def secret(name, **entries):
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": entries}


def database_secret(password="first"):
    return secret("pg", uri=f"postgresql://yukta:{password}@127.0.0.1/yukta")


def token_of(cluster, name):
    return b64decode(cluster.get("secret", name)["data"]["token"]).decode()


def until(probe, what):
    return wait_for(probe, what, timeout_seconds=60, interval_seconds=0.05)


def verdict(cluster, target, reason):
    """Waits until the resource gives this reason for its current generation. Returns its one true condition."""

    def current():
        found = cluster.get(target)
        true = [each for each in found["status"].get("conditions", ()) if each["status"] == "True"]
        true = [each for each in true if each["type"] not in ("Overridden", "BadSessionFiles")]
        assert len(true) <= 1
        if true and found["status"]["observedGeneration"] == found["metadata"]["generation"]:
            return true[0]["reason"] == reason and true[0]
        return None

    return until(current, f"{target} to be {reason}")


def account_kubeconfig(cluster, account, path, **api):
    config = yaml.safe_load(cluster.kubeconfig.read_text())
    config["clusters"][0]["cluster"] |= api
    issued = cluster.request("POST", "serviceaccount", f"{account}/token", {"spec": {}})
    config["users"][0]["user"] = {"token": issued["status"]["token"]}
    path.write_text(yaml.safe_dump(config))
    return path


def dead_proxy():
    """What a cluster behind a proxy sets in every pod. Nothing that obeys it gets an answer."""
    url = f"http://127.0.0.1:{free_port()}"
    return {"HTTP_PROXY": url, "HTTPS_PROXY": url, "NO_PROXY": "127.0.0.0/8"}


def audited(cluster, account):
    """The requests that the API server has had from a service account of this namespace."""
    lines = (cluster.state / "log/audit.jsonl").read_text().split("\n")[:-1]
    user = f"system:serviceaccount:{cluster.namespace}:{account}"
    requests = (json.loads(line) for line in lines if user in line)
    return [request for request in requests if request["user"]["username"] == user]


@cache
def _rendered(template):
    chart = ("template", "test", REPOSITORY / "charts/yukta", f"--show-only=templates/{template}")
    values = ("--kube-version=1.34.0", "--namespace=the-namespace", "--set=operator.watchNamespaces={the-namespace}")
    return run(client_program("helm"), *chart, *values).stdout


def apply_from_chart(cluster, template):
    rendered = yaml.safe_load_all(_rendered(template).replace("the-namespace", cluster.namespace))
    cluster.apply(*(each for each in rendered if each and each["kind"] != "Job"))


class Operator:
    def __init__(self, cluster, folder, forker):
        self._cluster = cluster
        self.process = forker
        self.log_file = folder / "operator.log"
        self.port = free_port()
        cluster.apply({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "test-operator"}})
        apply_from_chart(cluster, "operator-rbac.yaml")
        until(lambda: cluster.allows("test-operator", verb="watch", resource="pods"), "the operator's rights")
        self._kubeconfig = account_kubeconfig(cluster, "test-operator", folder / "kubeconfig")

    def start(self, *more_flags, **env):
        flags = [f"--namespace={self._cluster.namespace}", f"--image={IMAGE}", *more_flags]
        flags += ["--metrics-host=127.0.0.1", f"--metrics-port={self.port}"]
        self.process.start(flags, {"KUBECONFIG": self._kubeconfig} | dead_proxy() | env, self.log_file)
        until(lambda: self.get("/readyz"), "the operator to be ready")

    def stop(self, number=signal.SIGKILL):
        """Its exit code. After SIGTERM, Kopf waits five seconds."""
        return self.process.end(number)

    def get(self, path):
        assert self.process.poll() is None, self.log_file.read_text()
        try:
            with urllib.request.urlopen(f"http://127.0.0.1:{self.port}{path}", timeout=30) as answer:
                return answer.read().decode()
        except urllib.error.URLError:
            return None

    def reconciliations(self, kind):
        series = f'yukta_operator_reconcile_seconds_count{{kind="{kind}"}} '
        return float(self.get("/metrics").partition(series)[2].split()[0])

    def finish(self, kind, count):
        """Waits for this many more reconciliations to end."""
        done = self.reconciliations(kind)
        until(lambda: self.reconciliations(kind) >= done + count, f"{count} reconciliations of a {kind}")

    def writes(self):
        """Every write that the API server has had from it."""
        requests = audited(self._cluster, "test-operator")
        return [(r["verb"], r["requestURI"]) for r in requests if r["verb"] not in ("get", "list", "watch")]


def loopback_address():
    """The operator calls a fixed port, so each leader has an address of its own."""
    return "127." + ".".join(str(random.SystemRandom().randrange(1, 255)) for _ in range(3))


def set_pod_status(cluster, pod, **status):
    until(lambda: cluster.get("pod", pod), f"pod {pod}")
    cluster.request("PATCH", "pod", f"{pod}/status", {"status": status}, "application/strategic-merge-patch+json")


def make_ready(cluster, pod, address):
    ready = [{"type": "Ready", "status": "True"}]
    set_pod_status(cluster, pod, conditions=ready, podIP=address, podIPs=[{"ip": address}])


def elect(cluster, pod):
    cluster.patch("lease", pod.rpartition("-")[0], spec={"holderIdentity": lease_holder(pod, "process")})
    cluster.patch("pod", pod, metadata={"labels": {"yukta.io/role": "leader"}})


class MockLeader(ThreadingHTTPServer):
    """Records the limits that it is given, and can refuse or hang."""

    def __init__(self):
        self.address = loopback_address()
        super().__init__((self.address, API_PORT), _LeaderRequest)
        self.document, self.managed_by, self.source = {}, None, "settings"
        self.changes, self.keys = [], set()
        self.session_files = {}
        self.lists = {}
        """By path. They are served one item to a page."""
        self.refusal = None
        self.answering = threading.Event()
        self.answering.set()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def lead(self, cluster, pod):
        make_ready(cluster, pod, self.address)
        elect(cluster, pod)


class _LeaderRequest(BaseHTTPRequestHandler):
    def do_GET(self):
        leader = self.server
        leader.answering.wait()
        leader.keys.add(self.headers["Authorization"].removeprefix("Bearer "))
        url = urlsplit(self.path)
        if url.path.startswith(("/api/workers", "/api/managed")):
            items, first = leader.lists.get(url.path, []), int(parse_qs(url.query).get("cursor", [0])[0])
            self._answer(200, {"data": items[first : first + 1]}, first + 1 if items[first + 1 :] else None)
            return
        figures = {"running": 3, "queued": 7, "source": leader.source, "revision": len(leader.changes)}
        data = {"maxConcurrent": 0} | leader.document | figures
        self._answer(200, {"sessionFiles": leader.session_files} if "health" in self.path else {"data": data})

    def do_PUT(self):
        document = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.refusal:
            self._answer(400, {"message": self.server.refusal})
        else:
            self._change(document, "kubernetes")

    def do_DELETE(self):
        self._change({}, "settings")

    def _change(self, document, source):
        leader = self.server
        leader.managed_by = parse_qs(urlsplit(self.path).query)["managedBy"][0]
        leader.document, leader.source = document, source
        leader.changes.append(document)
        self.do_GET()

    def _answer(self, status, body, cursor=None):
        self.send_response(status)
        if cursor:
            self.send_header("X-Next-Cursor", cursor)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass
