"""A Helm release of the chart, on a cluster that runs pods."""

import json
import os
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.support.client_pod import ClientPod
from tests.support.cluster import Cluster, wait_for
from tests.support.local_cluster import NODE_ADDRESS, build_image, client_program, start_node_cluster
from tests.support.postgres import Postgres
from tests.support.tools import REPOSITORY, CannotHost, run

CHART = REPOSITORY / "charts/yukta"

_NAMING_VARIABLES = ("YUKTA_TEST_KUBECONFIG", "YUKTA_TEST_CONTEXT", "YUKTA_TEST_IMAGE")


def package_chart(folder, chart=CHART):
    run(client_program("helm"), "package", chart, f"--destination={folder}")
    (package,) = folder.glob("yukta-*.tgz")
    return package


@dataclass(frozen=True)
class NodeCluster:
    """A cluster whose nodes have Yukta's image."""

    cluster: Cluster
    image: str
    machine_address: str | None
    """Where pods reach this machine."""

    def postgres(self, settings=None):
        """A `Postgres` that pods can reach."""
        if not self.machine_address:
            raise CannotHost("PostgreSQL for a named cluster needs YUKTA_TEST_MACHINE_ADDRESS")
        return Postgres(host=self.machine_address, settings=settings, network=self.cluster)

    @contextmanager
    def release(self):
        """A `Release`, not yet installed, in a fresh namespace."""
        with self.cluster.fresh_namespace() as cluster:
            try:
                yield Release(cluster, self.image)
            finally:
                cluster.helm("uninstall", Release.name, "--ignore-not-found")


@contextmanager
def open_node_cluster():
    """The cluster that the environment names, or else a local one with an image built from the checkout."""
    if any(map(os.environ.get, _NAMING_VARIABLES)):
        if missing := [name for name in _NAMING_VARIABLES if not os.environ.get(name)]:
            raise ValueError(f"to name a cluster, also set {' and '.join(missing)}")
        kubeconfig, context, image = map(os.environ.get, _NAMING_VARIABLES)
        cluster = Cluster(Path(kubeconfig).expanduser(), context, client_program("kubectl"), client_program("helm"))
        yield NodeCluster(cluster, image, os.environ.get("YUKTA_TEST_MACHINE_ADDRESS"))
    else:
        with start_node_cluster() as cluster:
            build_image(cluster, "localhost/yukta:test")
            yield NodeCluster(cluster, "localhost/yukta:test", NODE_ADDRESS)


@dataclass(frozen=True)
class Release:
    cluster: Cluster
    image: str
    name = "main"

    def install(self, *, database_url=None, spec=None, chart=CHART, **values):
        """Install with this server spec and these other values, and wait until the server is Ready.

        Unless `operator` is given, the operator watches this namespace alone.
        """
        spec = dict(spec or {})
        if database_url:
            self.cluster.apply(
                {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "pg"}, "stringData": {"uri": database_url}}
            )
            spec["database"] = {"secretRef": {"name": "pg", "key": "uri"}}
        elif self.cluster.state:
            self.provide_volume()
        repository, _, tag = self.image.rpartition(":")
        values = {
            "image": {"repository": repository, "tag": tag},
            "operator": {"watchNamespaces": [self.cluster.namespace]},
            "server": {"spec": spec},
            **values,
        }
        self.cluster.helm("install", self.name, chart, "--values=-", input=json.dumps(values))
        self.wait_until_ready()

    def upgrade(self, *flags, **changes):
        """`helm upgrade` with these fields of the server's spec replaced; None removes one. It does not wait."""
        values = json.loads(self.cluster.helm("get", "values", self.name, "--output=json").stdout)
        spec = values["server"]["spec"] | changes
        values["server"]["spec"] = {field: value for field, value in spec.items() if value is not None}
        self.cluster.helm("upgrade", self.name, CHART, "--values=-", *flags, input=json.dumps(values))

    def wait_for_pair(self):
        """The pods of the leader and of a standby that watches it."""

        def pair():
            pods, leaders = self.pods(), self.leaders()
            if len(pods) != 2 or len(leaders) != 1 or any("deletionTimestamp" in p["metadata"] for p in pods.values()):
                return None
            leader, (standby,) = pods.pop(leaders[0]), pods.values()
            log = self.cluster.kubectl("logs", standby["metadata"]["name"], check=False).stdout
            watches = f"//{leader['status']['podIP']}:" in log.rpartition("Watching the leader at")[2]
            return watches and standby["status"]["containerStatuses"][0]["ready"] and (leader, standby)

        return wait_for(pair, "a leader and its standby", interval_seconds=0.5)

    @contextmanager
    def operator_away(self):
        self.cluster.kubectl("scale", f"deployment/{self.name}-operator", "--replicas=0")
        try:
            operators = ("pods", "-l", "app.kubernetes.io/name=yukta-operator")
            wait_for(lambda: not self.cluster.list(*operators), "the operator to stop")
            yield
        finally:
            self.cluster.kubectl("scale", f"deployment/{self.name}-operator", "--replicas=1")

    def wait_until_ready(self, kind="yuktaserver", name=name):
        self.cluster.kubectl("wait", "--for=condition=Ready", f"{kind}/{name}", "--timeout=240s")

    def client(self, authority=None):
        return ClientPod(self.cluster, self.image, self.name, authority)

    def apply_limits(self, name=name, **limits):
        spec = {"serverRef": {"name": self.name}, **limits}
        self.cluster.apply(
            {"apiVersion": "yukta.io/v1alpha1", "kind": "SchedulerLimits", "metadata": {"name": name}, "spec": spec}
        )

    def enforce_limits(self, name=name, **limits):
        """Apply limits, and wait until the leader has confirmed them."""
        self.apply_limits(name, **limits)
        self.wait_until_ready("schedulerlimits", name)

    def status(self):
        return self.cluster.get("yuktaserver", self.name)["status"]

    def pods(self, selector=None, component="server"):
        """The server's pods, by name."""
        selectors = filter(None, [f"yukta.io/server={self.name}", f"app.kubernetes.io/component={component}", selector])
        return {pod["metadata"]["name"]: pod for pod in self.cluster.list("pods", "-l", ",".join(selectors))}

    def workers(self):
        return self.pods(component="worker")

    def leaders(self):
        """The names of the pods that the Service selects."""
        return list(self.pods("yukta.io/role=leader"))

    def processes(self):
        """A value that changes when any server pod is replaced or restarts."""
        pods = self.pods().values()
        return {container["containerID"] for pod in pods for container in pod["status"]["containerStatuses"]}

    def provide_volume(self):
        """The local cluster has no storage class, so a claim needs a volume made beforehand."""
        folder = self.cluster.state / "data" / self.cluster.namespace
        folder.mkdir(exist_ok=True)
        folder.chmod(0o777)  # fsGroup does not apply to a hostPath.
        spec = {"capacity": {"storage": "10Gi"}, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": str(folder)}}
        metadata = {"name": self.cluster.namespace}
        self.cluster.apply({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": metadata, "spec": spec})
