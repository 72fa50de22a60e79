"""Starts throw-away clusters with the scripts in tests/cluster/scripts."""

import os
import platform
import shutil
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.support.cluster import Cluster
from tests.support.ports import free_port
from tests.support.tools import CACHE, REPOSITORY, CannotHost, conda_programs, locked, made_once, run

NODE_ADDRESS = "10.244.0.1"

_SCRIPTS = REPOSITORY / "tests/cluster/scripts"
_IMAGES = CACHE / "images"
_CAP_SYS_ADMIN = 21


def kubernetes_programs():
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        raise CannotHost("the Kubernetes programs are fetched for x86-64 Linux only")
    kubernetes = (f"kubernetes-{part}=1.34.3" for part in ("server", "node", "client"))
    return conda_programs(CACHE / "k8s", "etcd=3.4.16", "kubernetes-helm=4.2.0", *kubernetes)


def client_program(name):
    """The machine's own helm or kubectl, or else a fetched one."""
    return Path(shutil.which(name) or kubernetes_programs() / name)


@contextmanager
def start_api_cluster():
    """A control plane on loopback. Pods stay Pending."""
    _require_programs("a control plane", "bash", "curl", "openssl", "setsid")
    ports = {name: str(free_port()) for name in ("KC_API_PORT", "KC_ETCD_PORT", "KC_ETCD_PEER_PORT")}
    with _state(ports) as environment, _running("api", environment, launcher=()) as cluster:
        yield cluster


@contextmanager
def start_node_cluster():
    """A control plane and a node, in private namespaces with no link to the outside."""
    launcher = (_SCRIPTS / "cluster.sh", "exec")
    with _node_state() as environment, _running("node", environment, launcher) as cluster:
        yield cluster


def prepare_node():
    """Fill the cache with the node's programs and the layers of Yukta's image."""
    with _node_state() as environment, locked(_IMAGES.name):
        run(_SCRIPTS / "images.sh", "build", "localhost/yukta:test", REPOSITORY, "", env=environment)


@contextmanager
def _node_state():
    _require_node_host()
    fetch = _SCRIPTS / "tools.sh"
    settings = {
        "KC_DNS_BIN": str(conda_programs(CACHE / "dns", "coredns=1.8.4")),
        "KC_DEB": str(made_once(CACHE / "deb", fetch.read_text(), lambda: run(fetch, CACHE / "deb"))),
        "KC_IMAGES": str(_IMAGES),
    }
    with _state(settings) as environment:
        images = _SCRIPTS / "images.sh"
        made_once(_IMAGES, images.read_text(), lambda: run(images, "base", env=environment))
        yield environment


def build_image(cluster, tag, folder=REPOSITORY, **arguments):
    """Build the folder's Dockerfile and give the image to a cluster from `start_node_cluster`."""
    archive = cluster.state / "image.tar"
    flags = [f"--build-arg={name}={value}" for name, value in arguments.items()]
    with locked(_IMAGES.name):
        run(_SCRIPTS / "images.sh", "build", tag, folder, archive, *flags, env=cluster.environment)
    run(_SCRIPTS / "cluster.sh", "import", archive, env=cluster.environment)
    archive.unlink()


def signal_container(cluster, pod, signal):
    """Signal the main process of a pod's container, behind the kubelet's back."""
    (container,) = pod["status"]["containerStatuses"]
    _on_node(cluster, "signal", signal.name, container["containerID"].removeprefix("containerd://"))


@contextmanager
def api_cut_off(cluster, *pods):
    """Drop what these pods send to the API server, by rules in the cluster's own network namespace."""
    with ExitStack() as rules:
        for pod in pods:
            _on_node(cluster, "api-rule", "-I", pod["status"]["podIP"])
            rules.callback(_on_node, cluster, "api-rule", "-D", pod["status"]["podIP"])
        yield


def _on_node(cluster, *arguments):
    if not cluster.state:
        raise CannotHost("faults are injected only into the local cluster")
    run(_SCRIPTS / "cluster.sh", *arguments, env=cluster.environment)


@contextmanager
def _state(settings):
    programs = kubernetes_programs()
    # Not TMPDIR: the path must be short enough for unix sockets, and outside /run and /var, which a node hides.
    state = tempfile.mkdtemp(prefix="yukta-kc-", dir="/tmp")
    yield {**os.environ, **settings, "KC_STATE": state, "KC_K8S_BIN": str(programs), "KUBECACHEDIR": f"{state}/cache"}
    shutil.rmtree(state)  # A cluster that failed to start or stop leaves its logs.


@contextmanager
def _running(kind, environment, launcher):
    state, programs = Path(environment["KC_STATE"]), Path(environment["KC_K8S_BIN"])
    try:
        run(_SCRIPTS / "cluster.sh", "up", kind, env=environment)
        yield Cluster(
            kubeconfig=state / "admin.kubeconfig",
            context="test",
            kubectl_program=programs / "kubectl",
            helm_program=programs / "helm",
            launcher=launcher,
            environment=environment,
            state=state,
        )
    finally:
        run(_SCRIPTS / "cluster.sh", "down", env=environment)


def _require_programs(purpose, *names):
    path = f"{os.environ['PATH']}:/usr/sbin:/sbin"
    if missing := [name for name in names if not shutil.which(name, path=path)]:
        raise CannotHost(f"{purpose} needs {', '.join(missing)}")


def _require_node_host():
    if platform.system() != "Linux" or os.geteuid() != 0:
        raise CannotHost("a node needs root on Linux; docs/testing.md shows how to name another cluster")
    release = platform.freedesktop_os_release()
    if (release["ID"], release.get("VERSION_ID")) != ("debian", "12"):
        raise CannotHost("a node needs Debian 12; docs/testing.md shows how to name another cluster")
    if not os.access("/sys/fs/cgroup/memory", os.W_OK):
        raise CannotHost("a node needs writable cgroup v1; docs/testing.md shows how to name another cluster")
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    if not int(status["CapEff"], 16) >> _CAP_SYS_ADMIN & 1:
        raise CannotHost("a node needs CAP_SYS_ADMIN; docs/testing.md shows how to name another cluster")
    _require_programs("a node", "curl", "gcc", "nsenter", "openssl", "sysctl", "unshare")
