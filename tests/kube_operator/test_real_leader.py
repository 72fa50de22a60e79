"""The operator and a real server."""

import json
import ssl
import urllib.request

from tests.kube_operator.harness import limits, token_of, until, verdict

MAIN = "schedulerlimits/main"


def test_limits_reach_a_real_leader_over_tls_and_leave_with_their_resource(cluster, leader_url, tmp_path):
    headers = {"X-API-Key": token_of(cluster, "main-admin")}
    trust = ssl.create_default_context(cafile=tmp_path / "tls/tls.crt")

    def in_force():
        request = urllib.request.Request(f"{leader_url}/api/scheduler/limits", headers=headers)
        with urllib.request.urlopen(request, context=trust, timeout=30) as answer:
            data = json.load(answer)["data"]
        return data["source"], data["maxConcurrent"], data["queueCapacity"]

    verdict(cluster, "yuktaserver/main", "Serving")
    cluster.apply(
        limits(maxConcurrent=4, timeout=0, workflows=[{"sessionId": "a", "workflowId": "b", "timeout": "1h"}])
    )
    verdict(cluster, MAIN, "Enforced")
    assert in_force() == ("kubernetes", 4, 9)
    cluster.kubectl("delete", MAIN)
    until(lambda: in_force() == ("settings", 0, 9), "the settings to return")
    until(lambda: "bad.yaml" in cluster.get("yuktaserver/main")["status"].get("sessionFiles", {}), "the bad file")
