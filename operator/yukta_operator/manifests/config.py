"""The settings file of a server's pods."""

import hashlib
from dataclasses import dataclass
from datetime import timedelta

import yaml

from yukta.contracts.errors import BadInput, Problem
from yukta.contracts.labels import METRICS_PORT
from yukta.contracts.settings import OPERATOR_KEY_NAME, SINGLE_KEY_NAME, HaMode, Role, flatten_keys, settings_from_keys
from yukta_operator.manifests.names import KEYS_DIR, TLS_DIR
from yukta_operator.resources.server import ServerSpec

_FIXED = "the operator sets it"
_NOT_FOR_USERS = {
    "yukta.api-key": "use spec.apiKeys",
    "yukta.api-keys": "use spec.apiKeys",
    "yukta.database.url": "use spec.database",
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
}
_VARIABLES_NOT_FOR_USERS = {
    key.upper().replace(".", "_").replace("-", "_"): cure for key, cure in _NOT_FOR_USERS.items()
}


@dataclass(frozen=True, slots=True)
class Config:
    text: str
    shutdown_timeout: timedelta

    @property
    def entry(self) -> str:
        """Named after its content: a pod that has not been replaced yet restarts with the settings it had."""
        return f"{hashlib.sha256(self.text.encode()).hexdigest()[:16]}.yaml"


def build_config(name: str, spec: ServerSpec) -> Config:
    """Raises BadInput for settings with which a pod would not start."""
    given = flatten_keys(spec.settings)
    problems = [Problem(key, f"it cannot be set here: {_NOT_FOR_USERS[key]}") for key in given if key in _NOT_FOR_USERS]
    problems += [
        Problem(f"podTemplate.env[{variable.name}]", f"it cannot be set here: {cure}")
        for variable in spec.pod_template.env
        if (cure := _VARIABLES_NOT_FOR_USERS.get(variable.name))
    ]
    if problems:
        raise BadInput(problems)
    values = given | _own_settings(name, spec)
    return Config(yaml.safe_dump(values), settings_from_keys(values).execution.shutdown_timeout)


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
    if spec.tls:
        values["yukta.server.tls.cert-file"] = f"{TLS_DIR}/tls.crt"
        values["yukta.server.tls.key-file"] = f"{TLS_DIR}/tls.key"
    return values


def _key(name: str, role: Role, sessions: tuple[str, ...] | None) -> dict[str, object]:
    key: dict[str, object] = {"name": name, "role": role.value, "key-file": f"{KEYS_DIR}/{name}"}
    return key | {"sessions": list(sessions)} if sessions else key
