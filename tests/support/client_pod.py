"""A pod beside a server that calls it through its Service, and keeps the ledger of its runs."""

import json
from dataclasses import dataclass
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from tests.support.cluster import wait_for
from tests.support.load import PER_SECOND, running_load

_SCRIPTS = Path(__file__).with_name("in_pod")
_LEDGER = "127.0.0.1:8080"


@dataclass(frozen=True)
class Answer:
    status: int | None
    """None if the server was not reached."""
    headers: dict
    text: str

    @property
    def body(self):
        return json.loads(self.text)

    @property
    def data(self):
        assert self.status in (200, 202), self
        return self.body["data"]


class ClientPod:
    """It applies the session `shop`, whose workflow `hold` blocks in the ledger until it is released."""

    def __init__(self, cluster, image, server, authority=None):
        """`authority` is the certificate to trust, for a server with TLS."""
        self._cluster = cluster
        self._service = f"{server}.{cluster.namespace}.svc:9858"
        cluster.apply(_pod(image, server, authority))
        cluster.kubectl("wait", "--for=condition=Ready", "pod/client", "--timeout=180s")
        wait_for(self.limits, "the Service to reach a leader")
        ledger = f"http://{cluster.get('pod', 'client')['status']['podIP']}:8080/hold"
        self._call = {"url": ledger, "method": "POST", "body": {"name": "${payload.name}"}, "timeout": 600}
        self.apply_shop()

    def apply_shop(self, **engine):
        """Later runs call the ledger with these engine options."""
        call = self._call | ({"engine": engine} if engine else {})
        answer = self.request("POST", "/api/sessions", _session("shop", "hold", "HTTP_REQUEST", call))
        assert answer.status == 200, answer

    def script(self, source, given=None):
        """Run Python source in the pod, with `given` as JSON on its input, and return the JSON that it prints."""
        command = ("exec", "-i", "client", "--", "python", "-c", source)
        return json.loads(self._cluster.kubectl(*command, input=json.dumps(given)).stdout)

    def request(self, method, path, body=None, address=None, key=None):
        return self._send([(address or self._service, method, path, body, key)])[0]

    def follow(self, path, until):
        """The lines of a stream, up to the first that has the text `until`."""
        return self.script((_SCRIPTS / "follow.py").read_text(), [self._service, path, until])

    def start(self, names):
        """Start one run of `hold` for each name, in order."""
        starts = ({"sessionId": "shop", "workflowId": "hold", "payload": {"name": name}} for name in names)
        return self._send([(self._service, "POST", "/api/workflow/start", start) for start in starts])

    def load(self):
        """A context in which 100 runs of 50 ms start each second, in the session `load`. It gives a `Load`."""
        answer = self.request("POST", "/api/sessions", _session("load", "work", "DELAY", {"delayMs": 50}))
        assert answer.status == 200, answer
        given = json.dumps([self._service, {"sessionId": "load", "workflowId": "work"}, PER_SECOND])
        source = (_SCRIPTS / "load.py").read_text()
        return running_load(self._cluster, "exec", "-i", "client", "--", "python", "-c", source, given)

    def fill(self, count):
        """Start this many runs of `hold`, in no order, and count the answers by status."""
        start = {"sessionId": "shop", "workflowId": "hold", "payload": {"name": "filler"}}
        statuses = self.script((_SCRIPTS / "fill.py").read_text(), [self._service, start, count])
        return {int(status): number for status, number in statuses.items()}

    def limits(self):
        """The limits in force, with `running` and `queued`; empty while no leader answers."""
        answer = self.request("GET", "/api/scheduler/limits")
        return answer.data if answer.status == 200 else {}

    def run_ids(self, status):
        """The runs in this status, oldest first."""
        runs = self.request("GET", f"/api/executions?status={status}&limit=1000").data
        return [run["executionId"] for run in reversed(runs)]

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.request("GET", "/metrics").text)
        (value,) = (s.value for family in families for s in family.samples if (s.name, s.labels) == (name, labels))
        return value

    def ledger(self):
        """The names `holding` now, all that `started` with their `startTimes`, and the `peak` at once."""
        return self.request("GET", "/", address=_LEDGER).body

    def release(self, count):
        """Let the oldest held runs end. Later ones are held."""
        self._release({"count": count, "open": False})

    def drain(self):
        """Let every run end, and wait until usage is back at zero."""
        self._release({"count": None, "open": True})
        self.wait_for_usage(running=0, queued=0)
        self.release(0)

    def wait_for_usage(self, *, running, queued):
        """Wait until the server and the ledger both show this usage."""
        seen = {}

        def settled():
            limits = self.limits()
            seen.update(running=limits.get("running"), queued=limits.get("queued"), held=len(self.ledger()["holding"]))
            return seen == {"running": running, "queued": queued, "held": running}

        try:
            wait_for(settled, f"{running} running and {queued} queued")
        except AssertionError as error:
            error.add_note(f"usage was {seen}")
            raise

    def wait_for_throttle(self, *, in_flight, waiting):
        """Wait until the only throttle and the ledger both show this usage."""

        def settled():
            throttles = self.request("GET", "/api/scheduler/throttles").data
            seen = [(each["inFlight"], each["waiting"]) for each in throttles]
            return seen == [(in_flight, waiting)] and len(self.ledger()["holding"]) == in_flight

        wait_for(settled, f"{in_flight} in flight and {waiting} waiting")

    def assert_cap_refills(self, cap):
        """No slot has leaked: an idle server runs exactly `cap` of `cap` + 1 starts."""
        assert {answer.status for answer in self.start(f"refill-{n}" for n in range(cap + 1))} == {202}
        self.wait_for_usage(running=cap, queued=1)
        self.drain()

    def _release(self, order):
        answer = self.request("POST", "/release", order, address=_LEDGER)
        assert answer.status == 200, answer

    def _send(self, requests):
        return [Answer(**answer) for answer in self.script((_SCRIPTS / "send.py").read_text(), requests)]


def _session(session_id, name, node_type, config):
    """It has one workflow, with one node of the same name between its trigger and its terminal."""
    nodes = [
        {"nodeId": "in", "type": "API_TRIGGER"},
        {"nodeId": name, "type": node_type, "config": config},
        {"nodeId": "out", "type": "CONSOLE_TERMINAL"},
    ]
    edges = [{"source": "in", "target": name}, {"source": name, "target": "out"}]
    return {"sessionId": session_id, "workflows": {name: {"nodes": nodes, "edges": edges}}}


def _pod(image, server, authority):
    container = {
        "name": "client",
        "image": image,
        "imagePullPolicy": "IfNotPresent",
        "command": ["python", "-c", (_SCRIPTS / "ledger.py").read_text()],
        "env": [{"name": "YUKTA_TOKEN", "valueFrom": {"secretKeyRef": {"name": f"{server}-admin", "key": "token"}}}],
        "readinessProbe": {"tcpSocket": {"port": 8080}, "periodSeconds": 1},
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    if authority:
        container["env"].append({"name": "SERVER_CA", "value": authority})
    spec = {
        "containers": [container],
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
    }
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "client"}, "spec": spec}
