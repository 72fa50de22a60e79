"""Kubernetes objects as plain JSON, and the kinds that the operator handles."""

from dataclasses import dataclass
from enum import Enum
from typing import Any

from yukta.contracts.labels import GROUP

Json = dict[str, Any]

VERSION = "v1alpha1"
API_VERSION = f"{GROUP}/{VERSION}"


class Kind(Enum):
    """A member's name is the object's `kind`."""

    YuktaServer = (API_VERSION, "yuktaservers")
    SchedulerLimits = (API_VERSION, "schedulerlimits")
    YuktaSession = (API_VERSION, "yuktasessions")
    ConfigMap = ("v1", "configmaps")
    CustomResourceDefinition = ("apiextensions.k8s.io/v1", "customresourcedefinitions")
    Deployment = ("apps/v1", "deployments")
    Event = ("v1", "events")
    Lease = ("coordination.k8s.io/v1", "leases")
    Namespace = ("v1", "namespaces")
    Pod = ("v1", "pods")
    PodDisruptionBudget = ("policy/v1", "poddisruptionbudgets")
    Role = ("rbac.authorization.k8s.io/v1", "roles")
    RoleBinding = ("rbac.authorization.k8s.io/v1", "rolebindings")
    Secret = ("v1", "secrets")
    Service = ("v1", "services")
    ServiceAccount = ("v1", "serviceaccounts")
    StatefulSet = ("apps/v1", "statefulsets")

    def __init__(self, api_version: str, plural: str) -> None:
        self.api_version = api_version
        self.plural = plural

    @property
    def header(self) -> Json:
        return {"apiVersion": self.api_version, "kind": self.name}


@dataclass(frozen=True, slots=True)
class ServerKey:
    """Names a YuktaServer, which need not exist."""

    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"


def name_of(item: Json) -> str:
    return str(item["metadata"]["name"])


def is_terminating(item: Json) -> bool:
    return "deletionTimestamp" in item["metadata"]


def controller_of(item: Json) -> Json:
    """The owner reference of whatever controls `item`; empty when nothing does."""
    return next((owner for owner in item["metadata"].get("ownerReferences", ()) if owner.get("controller")), {})


def has_controller(item: Json, kind: Kind, name: str) -> bool:
    controller = controller_of(item)
    return (controller.get("kind"), controller.get("name")) == (kind.name, name)


def is_controlled_by(item: Json, owner: Json | None) -> bool:
    return owner is not None and controller_of(item).get("uid") == owner["metadata"]["uid"]


def condition_of(item: Json, condition_type: str) -> Json:
    conditions = item.get("status", {}).get("conditions", ())
    return next((condition for condition in conditions if condition["type"] == condition_type), {})
