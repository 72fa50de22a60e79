"""The names, labels and paths that tie a server's objects together."""

from yukta.contracts.containers import OWN_FOLDER
from yukta.contracts.labels import API_PORT, GROUP, SERVER_LABEL
from yukta_operator.objects import Json
from yukta_operator.resources.pod_template import OWN_VOLUME_PREFIX

OPERATOR = "yukta-operator"
TOKEN_ENTRY = "token"
POOL_LABEL = f"{GROUP}/pool"

CONFIG_ANNOTATION = f"{GROUP}/config"
"""On a pod: the entry of the ConfigMap that it reads."""
DATABASE_ANNOTATION = f"{GROUP}/database"
"""On a pod: a keyed digest of its database URL, so that a new URL makes it out of date."""
WORKERS_TOKEN_ANNOTATION = f"{GROUP}/workers-token"
"""On a pod: a digest of the workers' token, which it reads only when it starts."""
GRANTS_ANNOTATION = f"{GROUP}/grants"
"""On a pod: a digest of its settings. Changing it makes the kubelet renew the file at once."""
TRUST_ANNOTATION = f"{GROUP}/trust"
"""On a worker: a digest of the certificates that it trusts, which it reads only when it starts."""
SETTINGS_ANNOTATION = f"{GROUP}/settings"
"""On a worker: its settings file."""
AUTOSCALING_ANNOTATION = f"{GROUP}/autoscaling"
"""On a Deployment: how to scale it. So scaling goes on while a newer spec cannot be applied."""

CONFIG_DIR = f"{OWN_FOLDER}/config"
DATA_DIR = f"{OWN_FOLDER}/data"
KEYS_DIR = f"{OWN_FOLDER}/keys"
SESSIONS_DIR = f"{OWN_FOLDER}/sessions"
TLS_DIR = f"{OWN_FOLDER}/tls"
TRUST_FILE = "ca.crt"


def admin_secret(server: str) -> str:
    return f"{server}-admin"


def operator_secret(server: str) -> str:
    return f"{server}-operator"


def workers_secret(server: str) -> str:
    return f"{server}-workers"


def service_account(server: str) -> str:
    """Prefixed, or a server's name could claim the rights that are still bound to an account that is gone."""
    return f"yukta-server-{server}"


def url(server: Json, has_tls: bool) -> str:
    metadata = server["metadata"]
    return f"{'https' if has_tls else 'http'}://{metadata['name']}.{metadata['namespace']}.svc:{API_PORT}"


def deployment(server: str, pool: str) -> str:
    return f"{server}-worker-{pool}"


def config_map(server: str) -> str:
    return f"{server}-config"


def headless_service(server: str) -> str:
    return f"{server}-pods"


def hooks_service(server: str) -> str:
    return f"{server}-hooks"


def pods(server: str, count: int) -> list[str]:
    return [f"{server}-{ordinal}" for ordinal in range(count)]


def selector(server: str) -> dict[str, str]:
    """Picks the leader and the standbys, and no other pod that belongs to the server."""
    return {SERVER_LABEL: server, "app.kubernetes.io/component": "server"}


def worker_selector(server: str) -> dict[str, str]:
    return {SERVER_LABEL: server, "app.kubernetes.io/component": "worker"}


def pool_selector(server: str, pool: str) -> dict[str, str]:
    return worker_selector(server) | {POOL_LABEL: pool}


def pool_of(item: Json) -> str | None:
    labels: dict[str, str] = item["metadata"].get("labels", {})
    return labels.get(POOL_LABEL)


def as_query(selector: dict[str, str]) -> str:
    return ",".join(f"{label}={value}" for label, value in selector.items())


def labels(server: str) -> dict[str, str]:
    return selector(server) | {
        "app.kubernetes.io/name": "yukta",
        "app.kubernetes.io/instance": server,
        "app.kubernetes.io/managed-by": OPERATOR,
    }


def volume(mount_path: str) -> str:
    return OWN_VOLUME_PREFIX + mount_path.rpartition("/")[2]


def tls_secret_of(pod: Json) -> str | None:
    secrets = (each["secret"]["secretName"] for each in pod["spec"]["volumes"] if each["name"] == volume(TLS_DIR))
    return next(secrets, None)
