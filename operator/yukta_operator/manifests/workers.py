"""The Deployment of a worker pool."""

from dataclasses import dataclass

from yukta.contracts.labels import METRICS_PORT
from yukta.contracts.setting_values import token_for_pool
from yukta_operator.autoscaling import Policy
from yukta_operator.manifests import names
from yukta_operator.manifests.config import Config
from yukta_operator.manifests.owned import owned_by, token_secret
from yukta_operator.manifests.pod import (
    CONFIG_FILE,
    ImageDefaults,
    Workload,
    blob_credentials,
    digest,
    restricted_pod,
    token_variable,
)
from yukta_operator.objects import Json, Kind, name_of
from yukta_operator.resources.server import ServerSpec
from yukta_operator.resources.worker_pool import WorkerPool


@dataclass(frozen=True, slots=True)
class Trust:
    """The entry of the server's TLS Secret that workers verify it against. They never see the others."""

    secret: str
    entry: str
    certificates: str

    @property
    def volume(self) -> Json:
        return {"secret": {"secretName": self.secret, "items": [{"key": self.entry, "path": names.TRUST_FILE}]}}


def deployment(server: Json, pool: WorkerPool, template: Json) -> Json:
    """`replicas` is there only when it is fixed."""
    name = name_of(server)
    workload: Json = {"selector": {"matchLabels": names.pool_selector(name, pool.name)}, "template": template}
    if pool.replicas is not None:
        workload["replicas"] = pool.replicas
    manifest = owned_by(server, Kind.Deployment, names.deployment(name, pool.name), spec=workload)
    manifest["metadata"]["labels"] |= names.pool_selector(name, pool.name)
    if pool.autoscaling:
        policy = Policy.model_construct(**dict(pool.autoscaling), capacity=pool.capacity)
        manifest["metadata"]["annotations"] = {names.AUTOSCALING_ANNOTATION: policy.model_dump_json()}
    return manifest


def pool_secret(server: Json, pool: WorkerPool, token: str) -> Json:
    """It opens this pool alone. The operator cannot change a Secret, so a new token gets a new name."""
    own = token_for_pool(token, pool.name)
    return token_secret(server, f"{names.deployment(name_of(server), pool.name)}-{digest(own)[:8]}", own)


def policy_of(deployment: Json) -> Policy | None:
    """None unless the operator scales it."""
    text = deployment["metadata"].get("annotations", {}).get(names.AUTOSCALING_ANNOTATION)
    return Policy.model_validate_json(text) if text else None


def worker_template(
    server: Json,
    spec: ServerSpec,
    pool: WorkerPool,
    config: Config,
    images: ImageDefaults,
    token: str,
    trust: Trust | None,
) -> Json:
    name = name_of(server)
    url = names.url(server, trust is not None)
    command = ["yukta", "worker", "--server", url, "--pool", pool.name, "--capacity", str(pool.capacity)]
    command += ["--config", f"{names.CONFIG_DIR}/{CONFIG_FILE}", *(f"--nodes={module}" for module in pool.nodes)]
    # Each pod carries its own settings, so a ReplicaSet of any age can still make pods.
    settings = {"path": CONFIG_FILE, "fieldRef": {"fieldPath": f"metadata.annotations['{names.SETTINGS_ANNOTATION}']"}}
    volumes: dict[str, Json] = {names.CONFIG_DIR: {"downwardAPI": {"items": [settings]}}}
    annotations = {names.SETTINGS_ANNOTATION: config.text, names.WORKERS_TOKEN_ANNOTATION: digest(token)}
    if trust:
        volumes[names.TLS_DIR] = trust.volume
        annotations[names.TRUST_ANNOTATION] = digest(trust.certificates)
    workload = Workload(
        container={
            "name": "worker",
            "image": pool.image or spec.image or images.image,
            "command": command,
            "ports": [{"name": "metrics", "containerPort": METRICS_PORT}],
            "env": [
                token_variable(name_of(pool_secret(server, pool, token)) if spec.grants else names.workers_secret(name))
            ],
            "envFrom": blob_credentials(spec),
        },
        identity={"automountServiceAccountToken": False},
        labels=names.labels(name),
        selector=names.pool_selector(name, pool.name),
        annotations=annotations,
        volumes=volumes,
        time_to_stop=config.shutdown_timeout,
    )
    return restricted_pod(workload, pool.resources, pool.pod_template, images)
