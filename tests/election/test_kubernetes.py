"""Against a real API server, with no more rights than a server's Role gives."""

import asyncio
import base64
import json
from datetime import datetime, timedelta
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from kubernetes.aio.config import incluster_config

from tests.support.candidates import until
from tests.support.cluster import wait_for
from tests.support.ports import free_port
from tests.support.relay import relay_to
from yukta.contracts.labels import ROLE_LABEL, SERVER_LABEL, pod_of_holder
from yukta.election.kubernetes import KubernetesLease
from yukta.election.lease import Holder, LeaseUnavailable
from yukta.kubernetes_api import KubernetesApi, connect

LEASE = {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": "main", "labels": {"a": "b"}}}
RBAC = "rbac.authorization.k8s.io"


def pod(name, **labels):
    security = {
        "runAsNonRoot": True,
        "allowPrivilegeEscalation": False,
        "capabilities": {"drop": ["ALL"]},
        "seccompProfile": {"type": "RuntimeDefault"},
    }
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "labels": {SERVER_LABEL: "main", **labels}},
        "spec": {"containers": [{"name": "server", "image": "none", "securityContext": security}]},
    }


class Scene:
    """Pods main-0, main-1 and main-3 of four, an empty Lease, and the servers' account."""

    def __init__(self, cluster, monkeypatch, folder):
        self.cluster, self._monkeypatch, self._folder = cluster, monkeypatch, folder
        pods = [f"main-{ordinal}" for ordinal in range(4)]
        rules = [
            {"apiGroups": [""], "resources": ["pods"], "resourceNames": pods, "verbs": ["get", "patch"]},
            {
                "apiGroups": ["coordination.k8s.io"],
                "resources": ["leases"],
                "resourceNames": ["main"],
                "verbs": ["get", "update"],
            },
        ]
        named = {"apiVersion": f"{RBAC}/v1", "metadata": {"name": "main"}}
        binding = {
            "roleRef": {"apiGroup": RBAC, "kind": "Role", "name": "main"},
            "subjects": [{"kind": "ServiceAccount", "name": "default"}],
        }
        role = ({**named, "kind": "Role", "rules": rules}, {**named, "kind": "RoleBinding", **binding})
        cluster.apply(*role, LEASE, pod("main-0"), pod("main-1"), pod("main-3", **{ROLE_LABEL: "leader"}))
        self.token = cluster.kubectl("create", "token", "default").stdout.strip()
        view = json.loads(cluster.kubectl("config", "view", "--flatten", "--minify", "-o", "json").stdout)
        self.api = view["clusters"][0]["cluster"]
        self.api_url = self.api["server"]
        account = f"--as=system:serviceaccount:{cluster.namespace}:default"
        wait_for(lambda: not cluster.kubectl("get", "lease", "main", account, check=False).returncode, "the Role")

    def enter(self, pod_name, api_url=None):
        path = self._folder / f"{pod_name}.kubeconfig"
        document = {
            "clusters": [{"name": "c", "cluster": {**self.api, "server": api_url or self.api_url}}],
            "users": [{"name": "u", "user": {"token": self.token}}],
            "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u"}}],
            "current-context": "x",
        }
        path.write_text(json.dumps(document))
        for name, value in {"KUBECONFIG": path, "POD_NAME": pod_name, "POD_NAMESPACE": self.cluster.namespace}.items():
            self._monkeypatch.setenv(name, str(value))

    async def start(self, candidates, pod_name, database_url, api_url=None):
        self.enter(pod_name, api_url)
        server = await candidates.start(database_url, mode="kubernetes", lease="3s", lease_name="main")
        await until(lambda: server.ready or server.task.done())
        return server

    async def only_labelled(self, *names):
        def labelled():
            return [each["metadata"]["name"] for each in self.cluster.list("pods", "-l", f"{ROLE_LABEL}=leader")]

        await asyncio.to_thread(wait_for, lambda: labelled() == list(names), f"the label on {names}", 30, 0.05)

    async def kubectl(self, *arguments):
        return (await asyncio.to_thread(self.cluster.kubectl, *arguments)).stdout

    async def holder(self):
        return await self.kubectl("get", "lease", "main", "-o", "jsonpath={.spec.holderIdentity}")


@pytest.fixture
def scene(api_namespace, monkeypatch, tmp_path):
    return Scene(api_namespace, monkeypatch, tmp_path)


async def test_the_lease_is_swapped_only_if_unchanged(scene):
    scene.enter("main-0")
    async with await connect() as client:
        api, namespace = KubernetesApi(client, 30), scene.cluster.namespace
        ours, theirs = (KubernetesLease(api, namespace, "main") for _ in range(2))
        empty = await ours.read()
        assert empty.holder is None and await theirs.read() == empty

        holder = Holder("main-0_a", "http://10.0.0.1:9858", 6)
        won = await ours.swap(empty, holder)
        assert await theirs.swap(empty, Holder("main-1_b", "", 6)) is None
        assert await theirs.read() == won and won.holder == holder
        renewed = await ours.swap(won, holder)
        assert renewed.version != won.version
        assert (await ours.swap(renewed, None)).holder is None
        assert scene.cluster.get("lease", "main")["metadata"]["labels"] == {"a": "b"}

        with pytest.raises(LeaseUnavailable, match=r"403.*other"):
            await KubernetesLease(api, namespace, "other").read()


async def test_a_pod_ignores_its_proxy_and_follows_its_token_as_it_rotates(scene, monkeypatch, tmp_path):
    token, authority, address = tmp_path / "token", tmp_path / "ca.crt", urlsplit(scene.api_url)
    token.write_text("lapsed")
    authority.write_bytes(base64.b64decode(scene.api["certificate-authority-data"]))
    monkeypatch.setattr(incluster_config, "SERVICE_TOKEN_FILENAME", str(token))
    monkeypatch.setattr(incluster_config, "SERVICE_CERT_FILENAME", str(authority))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", address.hostname)
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(address.port))
    monkeypatch.delenv("KUBECONFIG")
    monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("no_proxy", "127.0.0.0/8")
    async with await connect() as client:
        lease = KubernetesLease(KubernetesApi(client, 30), scene.cluster.namespace, "main")
        with pytest.raises(LeaseUnavailable, match="401"):
            await lease.read()
        token.write_text(scene.token)
        later = SimpleNamespace(now=lambda: datetime.now() + timedelta(minutes=2))
        monkeypatch.setattr(incluster_config, "datetime", SimpleNamespace(datetime=later))
        assert (await lease.read()).holder is None


async def test_the_label_follows_the_leader(scene, candidates, postgres_url):
    leader = await scene.start(candidates, "main-0", postgres_url)
    await scene.only_labelled("main-0")
    assert pod_of_holder(await scene.holder()) == "main-0"

    await scene.kubectl("label", "pod", "main-1", f"{ROLE_LABEL}=leader")
    standby = await scene.start(candidates, "main-1", postgres_url)
    await scene.only_labelled("main-0")
    await scene.kubectl("label", "pod", "main-0", f"{ROLE_LABEL}-")
    await scene.only_labelled("main-0")

    await leader.stopped()
    await scene.only_labelled("main-1")
    assert (leader.terms[0].wound_down, standby.term.took_over) == ((0.3, True), True)
    await standby.stopped()
    assert await scene.holder() == ""


async def test_a_leader_outlasts_its_lease_being_recreated(scene, candidates):
    leader = await scene.start(candidates, "main-0", None)
    await scene.kubectl("delete", "lease", "main")
    await asyncio.to_thread(scene.cluster.apply, LEASE)
    await asyncio.to_thread(wait_for, lambda: scene.cluster.get("lease", "main")["spec"], "a holder", 30)
    assert leader.term.epoch == 1


async def test_losing_the_api_never_gives_two_writers(scene, candidates, postgres_url):
    async with relay_to(scene.api_url) as first, relay_to(scene.api_url) as second:
        leader = await scene.start(candidates, "main-0", postgres_url, first.url)
        standby = await scene.start(candidates, "main-1", postgres_url, second.url)
        term, elector = leader.term, standby._election.elector

        first.cut()
        second.cut()
        await asyncio.sleep(4)  # The outage outlasts the lease.
        assert leader.term is term and standby.ready
        first.mend()
        second.mend()
        for _ in range(2):
            await until(lambda seen=elector.record: elector.record != seen)
        assert leader.term is term and standby.terms == []

        first.cut()
        await until(lambda: standby.term and term.ended)
        await scene.only_labelled("main-1")
        first.mend()
        await leader.stopped()
        await standby.stopped()
