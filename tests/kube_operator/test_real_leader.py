"""The operator and a real server."""

import json
import ssl
import urllib.request

from tests.kube_operator.harness import limits, token_of, until, verdict
from tests.support.server import chain, session

MAIN = "schedulerlimits/main"


def test_limits_reach_a_real_leader_over_tls_and_leave_with_their_resource(cluster, leader_url, tmp_path):
    headers = {"X-API-Key": token_of(cluster, "main-admin")}
    trust = ssl.create_default_context(cafile=tmp_path / "tls/tls.crt")

    def in_force(*fields):
        request = urllib.request.Request(f"{leader_url}/api/scheduler/limits", headers=headers)
        with urllib.request.urlopen(request, context=trust, timeout=30) as answer:
            data = json.load(answer)["data"]
        return tuple(data[field] for field in fields or ("source", "maxConcurrent", "queueCapacity"))

    def call(method, path, body):
        json_headers = headers | {"Content-Type": "application/json"}
        request = urllib.request.Request(leader_url + path, json.dumps(body).encode(), json_headers, method=method)
        urllib.request.urlopen(request, context=trust, timeout=30).close()

    verdict(cluster, "yuktaserver/main", "Serving")
    sleeper = session("shop", nap=chain({"type": "SLEEP", "config": {"duration": "1d"}}))
    call("POST", "/api/sessions", sleeper)
    for _ in range(3):
        call("POST", "/api/workflow/start", {"sessionId": "shop", "workflowId": "nap"})
    until(lambda: in_force("parked") == (3,), "the runs to park")
    cluster.apply(
        limits(maxConcurrent=4, timeout=0, workflows=[{"sessionId": "a", "workflowId": "b", "timeout": "1h"}])
    )
    verdict(cluster, MAIN, "Enforced")
    assert in_force() == ("kubernetes", 4, 9)
    assert cluster.kubectl("get", MAIN, "--no-headers").stdout.split()[3:7] == ["4", "0", "0", "3"]

    cluster.apply(limits("team", maxParkedPerSession=5, sessions=[{"sessionId": "shop", "maxParked": 8}]))
    verdict(cluster, "schedulerlimits/team", "Enforced")
    bound, (shop,) = in_force("maxParkedPerSession", "sessions")
    assert (bound, shop["maxParked"]) == (5, 8)
    cluster.kubectl("delete", MAIN, "schedulerlimits/team")
    until(lambda: in_force() == ("settings", 0, 9), "the settings to return")
    until(lambda: "bad.yaml" in cluster.get("yuktaserver/main")["status"].get("sessionFiles", {}), "the bad file")
