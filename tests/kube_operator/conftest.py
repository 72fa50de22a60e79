from contextlib import closing

import pytest

from tests.kube_operator.direct import DirectCluster
from tests.kube_operator.forking import Forker
from tests.kube_operator.harness import (
    MockLeader,
    Operator,
    account_kubeconfig,
    dead_proxy,
    loopback_address,
    make_ready,
    server,
    token_of,
    until,
)
from tests.support.forked import ForkedCommand
from tests.support.ports import free_port
from tests.support.tools import REPOSITORY, run
from yukta.contracts.labels import API_PORT


@pytest.fixture(scope="session")
def installed_crds(api_cluster):
    api_cluster.kubectl("apply", "--server-side", "--force-conflicts", "-f", REPOSITORY / "crds")
    api_cluster.kubectl("wait", "--for=condition=Established", "--timeout=60s", "-f", REPOSITORY / "crds")


@pytest.fixture
def cluster(installed_crds, api_cluster):
    direct = DirectCluster(**vars(api_cluster))
    direct.reconnect()
    with direct.fresh_namespace() as namespace:
        yield namespace


@pytest.fixture(scope="session")
def forker():
    with closing(Forker()) as started:
        yield started


@pytest.fixture
def stopped_operator(forker, cluster, tmp_path):
    running = Operator(cluster, tmp_path, forker)
    yield running
    forker.end()
    log = running.log_file.read_text()
    print(log)
    assert "Traceback" not in log


@pytest.fixture
def operator(stopped_operator):
    stopped_operator.start()
    return stopped_operator


@pytest.fixture
def new_leader():
    leaders = []

    def start():
        leaders.append(MockLeader())
        return leaders[-1]

    yield start
    for leader in leaders:
        leader.answering.set()
        leader.shutdown()
        leader.server_close()


@pytest.fixture
def leader_url(cluster, operator, tmp_path):
    """A real server for `main`, on loopback, with the files and the identity that its pod would have."""
    for folder in ("keys", "tls", "sessions"):
        (tmp_path / folder).mkdir()
    address, certificate, key = loopback_address(), tmp_path / "tls/tls.crt", tmp_path / "tls/tls.key"
    names = f"subjectAltName=DNS:main.{cluster.namespace}.svc,IP:{address}"
    self_signed = ("req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=main", "-addext", names)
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
    environment["KUBECONFIG"] = str(account_kubeconfig(cluster, "yukta-server-main", tmp_path / "pod-kubeconfig"))
    log_file = tmp_path / "server.log"
    process = ForkedCommand(["serve", *flags], cwd=tmp_path, env=environment | dead_proxy(), log_file=log_file)
    yield f"https://{address}:{API_PORT}"
    process.kill()
    until(lambda: process.poll() is not None, "the server to end")
    print(log_file.read_text())
