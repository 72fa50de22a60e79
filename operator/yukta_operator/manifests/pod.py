"""The template of a server's pods, and what it shares with a worker's."""

import hashlib
from dataclasses import dataclass
from datetime import timedelta
from math import ceil

from yukta.contracts.labels import API_PORT, HOOKS_PORT, METRICS_PORT
from yukta.contracts.settings import OPERATOR_KEY_NAME, SINGLE_KEY_NAME
from yukta_operator.manifests import names
from yukta_operator.manifests.config import Config
from yukta_operator.objects import Json
from yukta_operator.resources.pod_template import PodTemplate, Resources
from yukta_operator.resources.server import ServerSpec

CONFIG_FILE = "yukta.yaml"
DATA_VOLUME = names.volume(names.DATA_DIR)
IMAGE_USER_ID = 10001

_GROUP_READS = 0o440
_ALL_READ = 0o444
_EXIT_MARGIN_S = 15
_DEFAULT_RESOURCES = {"requests": {"cpu": "100m", "memory": "256Mi"}, "limits": {"memory": "1Gi"}}
_COPIED_TO_POD = ("nodeSelector", "affinity", "tolerations", "topologySpreadConstraints", "priorityClassName")


@dataclass(frozen=True, slots=True)
class ImageDefaults:
    """What the operator's flags say about images, and the user that they run as."""

    image: str | None = None
    pull_policy: str | None = None
    pull_secrets: tuple[str, ...] = ()
    user_id: int | None = IMAGE_USER_ID
    """Also the group, and the group of the volumes. None leaves all three to the platform."""


@dataclass(frozen=True, slots=True)
class Workload:
    """What sets a server's pod apart from a worker's."""

    container: Json
    identity: Json
    labels: dict[str, str]
    selector: dict[str, str]
    annotations: dict[str, str]
    volumes: dict[str, Json]
    """Their sources, by the path where each is mounted."""
    time_to_stop: timedelta


def pod_template(
    name: str, spec: ServerSpec, config: Config, images: ImageDefaults, database_digest: str, workers_token: str
) -> Json:
    # In a pod this is both families. An image of release 0.1.0 could not bind "::" on a kernel with no IPv6.
    command = ["yukta", "serve", "--host", "0.0.0.0", "--config", f"{names.CONFIG_DIR}/{CONFIG_FILE}"]
    command += ["--data-dir", names.DATA_DIR]
    if spec.sessions_from:
        command += ["--sessions", names.SESSIONS_DIR]
    annotations = {names.CONFIG_ANNOTATION: config.entry, names.WORKERS_TOKEN_ANNOTATION: digest(workers_token)}
    if spec.database:
        annotations[names.DATABASE_ANNOTATION] = database_digest
    ports = {"api": API_PORT, "metrics": METRICS_PORT} | ({"hooks": HOOKS_PORT} if spec.hooks.enabled else {})
    workload = Workload(
        container={
            "name": "server",
            "image": spec.image or images.image,
            "command": command,
            "ports": [{"name": use, "containerPort": port} for use, port in ports.items()],
            "env": [*_environment(spec), token_variable(names.workers_secret(name))],
            "envFrom": blob_credentials(spec),
            # The StatefulSet adds SQLite's volume.
            "volumeMounts": [] if spec.database else [{"name": DATA_VOLUME, "mountPath": names.DATA_DIR}],
        },
        identity={"serviceAccountName": names.service_account(name)},
        labels=names.labels(name),
        selector=names.selector(name),
        annotations=annotations,
        # A platform that chooses the user need not give the files a group.
        volumes=_volumes(name, spec, config, _ALL_READ if images.user_id is None else _GROUP_READS),
        time_to_stop=config.shutdown_timeout,
    )
    return restricted_pod(workload, spec.resources, spec.pod_template, images)


def restricted_pod(workload: Workload, resources: Resources, additions: PodTemplate, images: ImageDefaults) -> Json:
    extra = additions.model_dump(mode="json", exclude_none=True)
    volumes: dict[str, Json] = workload.volumes | {"/tmp": {"emptyDir": {}}}
    mounts = [{"name": names.volume(path), "mountPath": path} for path in volumes]
    mounts += workload.container.get("volumeMounts", ())
    user_paths = {mount["mountPath"] for mount in extra["volumeMounts"]}
    container = {
        **workload.container,
        **_container(resources, images),
        "env": [*workload.container["env"], *extra["env"]],
        "envFrom": [*workload.container.get("envFrom", ()), *extra["envFrom"]],
        "volumeMounts": [mount for mount in mounts if mount["mountPath"] not in user_paths] + extra["volumeMounts"],
    }
    pull_secrets = dict.fromkeys([*images.pull_secrets, *(each.name for each in additions.image_pull_secrets)])
    ids = {} if images.user_id is None else dict.fromkeys(("runAsUser", "runAsGroup", "fsGroup"), images.user_id)
    return {
        "metadata": {
            "labels": extra["labels"] | workload.labels | workload.selector,
            "annotations": extra["annotations"] | workload.annotations,
        },
        "spec": {
            **workload.identity,
            # A Service named yukta would otherwise inject YUKTA_PORT and its like.
            "enableServiceLinks": False,
            # The sandbox's first process then reaps the orphans of the programs that nodes run.
            "shareProcessNamespace": True,
            "terminationGracePeriodSeconds": ceil(workload.time_to_stop.total_seconds()) + _EXIT_MARGIN_S,
            "securityContext": {
                "runAsNonRoot": True,
                **ids,
                "fsGroupChangePolicy": "OnRootMismatch",
                "seccompProfile": {"type": "RuntimeDefault"},
            },
            "containers": [container],
            "volumes": [*({"name": names.volume(path), **each} for path, each in volumes.items()), *extra["volumes"]],
            "imagePullSecrets": [{"name": secret} for secret in pull_secrets],
            "topologySpreadConstraints": [_spread_over_nodes(workload.selector)],
            **{field: extra[field] for field in _COPIED_TO_POD if extra.get(field)},
        },
    }


def token_variable(secret: str) -> Json:
    source = {"name": secret, "key": names.TOKEN_ENTRY}
    return {"name": "YUKTA_WORKERS_TOKEN", "valueFrom": {"secretKeyRef": source}}


def blob_credentials(spec: ServerSpec) -> list[Json]:
    return [{"secretRef": {"name": spec.blobs.secret_name}}] if spec.blobs and spec.blobs.secret_name else []


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _container(resources: Resources, images: ImageDefaults) -> Json:
    container = {
        "resources": resources.model_dump(mode="json", exclude_defaults=True) or _DEFAULT_RESOURCES,
        "startupProbe": _probe("/livez", period_s=1, failures=300),
        "readinessProbe": _probe("/readyz", period_s=2, failures=5),
        # Generous: restarting a server that is only busy would make an overload worse.
        "livenessProbe": _probe("/livez", period_s=10, failures=6),
        # So that the status can quote why the process exited.
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
    }
    return container | {"imagePullPolicy": images.pull_policy} if images.pull_policy else container


def _probe(path: str, period_s: int, failures: int) -> Json:
    return {
        "httpGet": {"path": path, "port": "metrics"},
        "periodSeconds": period_s,
        "timeoutSeconds": 5,
        "failureThreshold": failures,
    }


def _environment(spec: ServerSpec) -> list[Json]:
    fields = {"POD_NAME": "metadata.name", "POD_NAMESPACE": "metadata.namespace", "POD_IP": "status.podIP"}
    sources: Json = {variable: {"fieldRef": {"fieldPath": path}} for variable, path in fields.items()}
    if spec.database:
        sources["YUKTA_DATABASE_URL"] = {"secretKeyRef": spec.database.secret_ref.model_dump()}
    return [{"name": variable, "valueFrom": source} for variable, source in sources.items()]


def _volumes(name: str, spec: ServerSpec, config: Config, secret_mode: int) -> dict[str, Json]:
    config_file = {"name": names.config_map(name), "items": [{"key": config.entry, "path": CONFIG_FILE}]}
    keys = [
        _key_file(names.admin_secret(name), names.TOKEN_ENTRY, SINGLE_KEY_NAME),
        _key_file(names.operator_secret(name), names.TOKEN_ENTRY, OPERATOR_KEY_NAME),
        *(_key_file(key.secret_ref.name, key.secret_ref.key, key.name) for key in spec.api_keys),
    ]
    sources: dict[str, Json] = {
        names.CONFIG_DIR: {"configMap": config_file},
        names.KEYS_DIR: {"projected": {"sources": keys, "defaultMode": secret_mode}},
    }
    if spec.database:
        sources[names.DATA_DIR] = {"emptyDir": {}}
    if spec.sessions_from:
        sources[names.SESSIONS_DIR] = {"configMap": {"name": spec.sessions_from.config_map_ref.name}}
    if spec.tls:
        sources[names.TLS_DIR] = {"secret": {"secretName": spec.tls.secret_name, "defaultMode": secret_mode}}
    return sources


def _key_file(secret: str, entry: str, file_name: str) -> Json:
    return {"secret": {"name": secret, "items": [{"key": entry, "path": file_name}]}}


def _spread_over_nodes(selector: dict[str, str]) -> Json:
    return {
        "maxSkew": 1,
        "topologyKey": "kubernetes.io/hostname",
        "whenUnsatisfiable": "ScheduleAnyway",
        "labelSelector": {"matchLabels": selector},
    }
