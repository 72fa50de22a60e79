"""The operator and a real server, which runs on loopback with the files that its pod would have."""

import json
import ssl
import subprocess
import sys
import urllib.request

import pytest

from tests.kube_operator.harness import (
    account_kubeconfig,
    limits,
    loopback_address,
    make_ready,
    server,
    token_of,
    until,
    verdict,
)
from tests.support.ports import free_port
from tests.support.tools import run
from yukta.contracts.labels import API_PORT

MAIN = "schedulerlimits/main"


@pytest.fixture
def leader_url(cluster, operator, tmp_path):
    for folder in ("keys", "tls", "sessions"):
        (tmp_path / folder).mkdir()
    address, certificate, key = loopback_address(), tmp_path / "tls/tls.crt", tmp_path / "tls/tls.key"
    names = f"subjectAltName=DNS:main.{cluster.namespace}.svc,IP:{address}"
    self_signed = ("req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=main", "-addext", names)
    run("openssl", *self_signed, "-out", certificate, "-keyout", key)
    cluster.kubectl("create", "secret", "tls", "main-tls", f"--cert={certificate}", f"--key={key}")
    cluster.kubectl("create", "configmap", "workflows")
    spec = {"tls": {"secretName": "main-tls"}, "sessionsFrom": {"configMapRef": {"name": "workflows"}}}
    cluster.apply(server(settings={"yukta.execution.queue-capacity": 9}, **spec))
    make_ready(cluster, "main-0", address)

    [config] = cluster.get("configmap", "main-config")["data"].values()
    (tmp_path / "yukta.yaml").write_text(config.replace("/yukta/", f"{tmp_path}/"))
    (tmp_path / "sessions/bad.yaml").write_text("workflows: 7")
    for name in ("admin", "operator"):
        (tmp_path / "keys" / name).write_text(token_of(cluster, f"main-{name}"))
    flags = [f"--host={address}", f"-Dyukta.metrics.port={free_port()}", f"--config={tmp_path / 'yukta.yaml'}"]
    flags += [f"--data-dir={tmp_path / 'data'}", f"--sessions={tmp_path / 'sessions'}"]
    environment = {"POD_NAME": "main-0", "POD_NAMESPACE": cluster.namespace, "POD_IP": address}
    environment["KUBECONFIG"] = account_kubeconfig(cluster, "main", tmp_path / "pod-kubeconfig")
    process = subprocess.Popen([sys.executable, "-m", "yukta", "serve", *flags], env=environment)
    yield f"https://{address}:{API_PORT}"
    process.kill()
    process.wait()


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
