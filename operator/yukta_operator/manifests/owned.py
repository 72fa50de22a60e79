"""The objects that a YuktaServer owns. Each builder takes the resource as `server`."""

from collections.abc import Iterable, Mapping

from yukta.contracts.labels import API_PORT, HOOKS_PORT, LEADER_ROLE, METRICS_PORT, ROLE_LABEL
from yukta_operator.manifests import names
from yukta_operator.manifests.pod import DATA_VOLUME
from yukta_operator.objects import Json, Kind, name_of
from yukta_operator.resources.server import ServerSpec

_RBAC_GROUP = "rbac.authorization.k8s.io"


def token_secret(server: Json, name: str, token: str) -> Json:
    return owned_by(server, Kind.Secret, name, stringData={names.TOKEN_ENTRY: token})


def lease(server: Json) -> Json:
    """Its spec belongs to the pods."""
    return owned_by(server, Kind.Lease, name_of(server))


def config_map(server: Json, files: Mapping[str, str]) -> Json:
    return owned_by(server, Kind.ConfigMap, names.config_map(name_of(server)), data=dict(files))


def access(server: Json, pod_names: Iterable[str], more_rules: Iterable[Json] = ()) -> list[Json]:
    """The pods' identity, which reaches their Lease and themselves."""
    name = name_of(server)
    rules = [
        {
            "apiGroups": ["coordination.k8s.io"],
            "resources": ["leases"],
            "resourceNames": [name],
            "verbs": ["get", "update"],
        },
        {"apiGroups": [""], "resources": ["pods"], "resourceNames": sorted(pod_names), "verbs": ["get", "patch"]},
        *more_rules,
    ]
    role = {"apiGroup": _RBAC_GROUP, "kind": "Role", "name": name}
    account = {
        "kind": "ServiceAccount",
        "name": names.service_account(name),
        "namespace": server["metadata"]["namespace"],
    }
    return [
        owned_by(server, Kind.ServiceAccount, account["name"]),
        owned_by(server, Kind.Role, name, rules=rules),
        owned_by(server, Kind.RoleBinding, name, roleRef=role, subjects=[account]),
    ]


def services(server: Json) -> list[Json]:
    name = name_of(server)
    api = {"name": "api", "port": API_PORT, "targetPort": "api"}
    metrics = {"name": "metrics", "port": METRICS_PORT, "targetPort": "metrics"}
    leader = {"selector": names.selector(name) | {ROLE_LABEL: LEADER_ROLE}, "ports": [api]}
    every_pod = {
        "clusterIP": "None",
        "publishNotReadyAddresses": True,
        "selector": names.selector(name),
        "ports": [api, metrics],
    }
    return [
        owned_by(server, Kind.Service, name, spec=leader),
        owned_by(server, Kind.Service, names.headless_service(name), spec=every_pod),
    ]


def hooks_service(server: Json) -> Json:
    name = name_of(server)
    ports = [{"name": "hooks", "port": HOOKS_PORT, "targetPort": "hooks"}]
    leader = {"selector": names.selector(name) | {ROLE_LABEL: LEADER_ROLE}, "ports": ports}
    return owned_by(server, Kind.Service, names.hooks_service(name), spec=leader)


def disruption_budget(server: Json) -> Json:
    name = name_of(server)
    budget = {
        "maxUnavailable": 1,
        "unhealthyPodEvictionPolicy": "AlwaysAllow",
        "selector": {"matchLabels": names.selector(name)},
    }
    return owned_by(server, Kind.PodDisruptionBudget, name, spec=budget)


def stateful_set(server: Json, spec: ServerSpec, template: Json) -> Json:
    name = name_of(server)
    workload = {
        "replicas": spec.pod_count,
        "serviceName": names.headless_service(name),
        # Kubernetes would replace pods by ordinal; the operator does it by role.
        "updateStrategy": {"type": "OnDelete"},
        "podManagementPolicy": "Parallel",
        "selector": {"matchLabels": names.selector(name)},
        "template": template,
    }
    if not spec.database:
        workload["volumeClaimTemplates"] = [_data_claim(spec)]
    return owned_by(server, Kind.StatefulSet, name, spec=workload)


def _data_claim(spec: ServerSpec) -> Json:
    claim: Json = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": spec.storage.size}}}
    if spec.storage.storage_class_name:
        claim["storageClassName"] = spec.storage.storage_class_name
    return {"metadata": {"name": DATA_VOLUME}, "spec": claim}


def owned_by(server: Json, kind: Kind, name: str, **content: object) -> Json:
    owner = Kind.YuktaServer.header | {"name": name_of(server), "uid": server["metadata"]["uid"], "controller": True}
    metadata = {
        "name": name,
        "namespace": server["metadata"]["namespace"],
        "labels": names.labels(name_of(server)),
        "ownerReferences": [owner],
    }
    return kind.header | {"metadata": metadata, **content}
