"""The settings file of a server's pods, and of its workers."""

import hashlib
import json
from dataclasses import dataclass
from datetime import timedelta

import yaml

from yukta.contracts.containers import Offer
from yukta.contracts.errors import BadInput, Problem
from yukta.contracts.labels import HOOKS_PORT, METRICS_PORT
from yukta.contracts.setting_keys import flatten_keys, settings_from_keys
from yukta.contracts.settings import OPERATOR_KEY_NAME, SINGLE_KEY_NAME, HaMode, Role
from yukta_operator.manifests.names import KEYS_DIR, TLS_DIR, TRUST_FILE
from yukta_operator.objects import Json
from yukta_operator.resources.pod_template import PodTemplate
from yukta_operator.resources.server import ServerSpec
from yukta_operator.resources.worker_pool import WorkerPool

_MAX_SETTINGS_KIB = 32
"""Checking them takes the time of an operator that other namespaces share."""
_MAX_RESUMES = "yukta.restart.max-resumes"
_BLOBS, _OFFER = "yukta.blobs.url", "yukta.containers.offer"
_GRANTS, _ISSUERS = "yukta.grants", "yukta.auth.issuers"
_FIXED = "the operator sets it"
_NOT_FOR_USERS = {
    "yukta.api-key": "use spec.apiKeys",
    "yukta.api-keys": "use spec.apiKeys",
    _OFFER: "use spec.containers",
    _GRANTS: "use spec.grants",
    _ISSUERS: "use spec.issuers",
    "yukta.database.url": "use spec.database",
    "yukta.hooks.port": "use spec.hooks",
    "yukta.restart.auto-resume": "use spec.autoResume",
    "yukta.server.tls.cert-file": "use spec.tls",
    "yukta.server.tls.key-file": "use spec.tls",
    "yukta.ha.advertise-url": "each pod has its own address",
    "yukta.ha.lease-name": _FIXED,
    "yukta.ha.mode": _FIXED,
    "yukta.metrics.port": _FIXED,
    "yukta.operator.key-file": _FIXED,
    "yukta.server.host": _FIXED,
    "yukta.server.port": _FIXED,
    "yukta.workers.token": "it is in the Secret NAME-workers",
}
_NOT_FOR_WORKERS = _NOT_FOR_USERS | {"yukta.workers.ca-file": "it follows spec.tls"}
# So that placing a node changes neither what it may do nor how much it may carry.
_INHERITED_BY_WORKERS = ("yukta.egress.", "yukta.limits.", "yukta.process.", "yukta.workers.")


@dataclass(frozen=True, slots=True)
class Config:
    text: str
    shutdown_timeout: timedelta
    read_once: str = ""
    """The text, but for what a running server reads again."""

    @property
    def entry(self) -> str:
        """Named after its content: a pod that has not been replaced yet restarts with the settings it had."""
        return f"{hashlib.sha256((self.read_once or self.text).encode()).hexdigest()[:16]}.yaml"


def build_config(name: str, spec: ServerSpec, offer: Offer | None = None) -> Config:
    """Raises BadInput for settings with which a pod would not start."""
    refused = _NOT_FOR_USERS | ({} if spec.max_resumes is None else {_MAX_RESUMES: "spec.maxResumes sets it"})
    refused |= {_BLOBS: "spec.blobs sets it"} if spec.blobs else {}
    values = _users_settings(spec.settings, spec.pod_template, refused) | _own_settings(name, spec)
    if offer is not None:
        values[_OFFER] = offer.model_dump(mode="json")
    read_once = yaml.safe_dump(values | {_GRANTS: True}) if spec.grants else ""
    return Config(yaml.safe_dump(values), settings_from_keys(values).execution.shutdown_timeout, read_once)


def build_worker_config(spec: ServerSpec, pool: WorkerPool) -> Config:
    """Raises BadInput for settings with which a worker would not start."""
    values = {
        key: value
        for key, value in flatten_keys(spec.settings).items()
        if key.startswith(_INHERITED_BY_WORKERS) and key != "yukta.workers.tokens"
    }
    try:
        values |= _users_settings(pool.settings, pool.pod_template, _NOT_FOR_WORKERS)
        # To a worker this is both families. An image of release 0.1.0 would take "::" for IPv6 alone.
        values |= {"yukta.metrics.port": METRICS_PORT, "yukta.server.host": "0.0.0.0"}
        if spec.tls:
            values["yukta.workers.ca-file"] = f"{TLS_DIR}/{TRUST_FILE}"
        return Config(yaml.safe_dump(values), settings_from_keys(values).workers.drain_timeout)
    except BadInput as error:
        raise BadInput.at(f"spec.workerPools[{pool.name}]", str(error)) from None


def _users_settings(settings: Json, pod_template: PodTemplate, refused: dict[str, str]) -> dict[str, object]:
    if len(json.dumps(settings)) > _MAX_SETTINGS_KIB * 1024:
        raise BadInput.at("settings", f"at most {_MAX_SETTINGS_KIB} KiB; long lists of limits go in a SchedulerLimits")
    given = flatten_keys(settings)
    variables = {key.upper().replace(".", "_").replace("-", "_"): cure for key, cure in refused.items()}
    problems = [Problem(key, f"it cannot be set here: {refused[key]}") for key in given if key in refused]
    problems += [
        Problem(f"podTemplate.env[{variable.name}]", f"it cannot be set here: {cure}")
        for variable in pod_template.env
        if (cure := variables.get(variable.name))
    ]
    if problems:
        raise BadInput(problems)
    return given


def _own_settings(name: str, spec: ServerSpec) -> dict[str, object]:
    keys = [_key(SINGLE_KEY_NAME, Role.ADMIN, None), *(_key(key.name, key.role, key.sessions) for key in spec.api_keys)]
    values: dict[str, object] = {
        "yukta.api-keys": keys,
        "yukta.ha.lease-name": name,
        "yukta.ha.mode": HaMode.KUBERNETES.value,
        "yukta.metrics.port": METRICS_PORT,
        "yukta.operator.key-file": f"{KEYS_DIR}/{OPERATOR_KEY_NAME}",
        "yukta.restart.auto-resume": spec.auto_resume,
    }
    if spec.max_resumes is not None:  # An image of release 0.1.0 does not know the setting.
        values[_MAX_RESUMES] = spec.max_resumes
    for key, entries in ((_GRANTS, spec.grants), (_ISSUERS, spec.issuers)):
        if entries:
            values[key] = [entry.model_dump(mode="json", exclude_unset=True) for entry in entries]
    if spec.blobs:
        values[_BLOBS] = _blobs_url(spec, spec.blobs.url)
    if spec.hooks.enabled:
        values["yukta.hooks.port"] = HOOKS_PORT
    if spec.tls:
        values["yukta.server.tls.cert-file"] = f"{TLS_DIR}/tls.crt"
        values["yukta.server.tls.key-file"] = f"{TLS_DIR}/tls.key"
    return values


def _blobs_url(spec: ServerSpec, url: str) -> str:
    shared = {each.name for each in spec.pod_template.volumes if each.persistent_volume_claim or each.csi}
    folders = [each.mount_path.rstrip("/") + "/" for each in spec.pod_template.volume_mounts if each.name in shared]
    if url.startswith("/") and not f"{url}/".startswith(tuple(folders)):
        raise BadInput.at("spec.blobs.url", "a folder must be on a claim or a CSI volume of podTemplate, or it is lost")
    return url


def _key(name: str, role: Role, sessions: tuple[str, ...] | None) -> dict[str, object]:
    key: dict[str, object] = {"name": name, "role": role.value, "key-file": f"{KEYS_DIR}/{name}"}
    return key | {"sessions": list(sessions)} if sessions else key
