"""The names, labels and paths that tie a server's objects together."""

from yukta.contracts.labels import GROUP, SERVER_LABEL
from yukta_operator.objects import Json
from yukta_operator.resources.pod_template import OWN_MOUNT_ROOT, OWN_VOLUME_PREFIX

OPERATOR = "yukta-operator"
TOKEN_ENTRY = "token"

CONFIG_ANNOTATION = f"{GROUP}/config"
"""On a pod: the entry of the ConfigMap that it reads."""
DATABASE_ANNOTATION = f"{GROUP}/database"
"""On a pod: a keyed digest of its database URL, so that a new URL makes it out of date."""

CONFIG_DIR = f"{OWN_MOUNT_ROOT}/config"
DATA_DIR = f"{OWN_MOUNT_ROOT}/data"
KEYS_DIR = f"{OWN_MOUNT_ROOT}/keys"
SESSIONS_DIR = f"{OWN_MOUNT_ROOT}/sessions"
TLS_DIR = f"{OWN_MOUNT_ROOT}/tls"


def admin_secret(server: str) -> str:
    return f"{server}-admin"


def operator_secret(server: str) -> str:
    return f"{server}-operator"


def config_map(server: str) -> str:
    return f"{server}-config"


def headless_service(server: str) -> str:
    return f"{server}-pods"


def pods(server: str, count: int) -> list[str]:
    return [f"{server}-{ordinal}" for ordinal in range(count)]


def selector(server: str) -> dict[str, str]:
    """Picks the leader and the standbys, and no other pod that belongs to the server."""
    return {SERVER_LABEL: server, "app.kubernetes.io/component": "server"}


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
