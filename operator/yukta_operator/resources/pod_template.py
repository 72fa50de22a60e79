"""What users may change in a pod.

The operator creates pods with its own rights, so nothing here may loosen their security context, change their
service account or reach into the host.
"""

from typing import Annotated

from pydantic import ConfigDict, Field

from yukta.contracts.base import Model
from yukta.contracts.containers import OWN_FOLDER
from yukta.contracts.labels import GROUP
from yukta_operator.resources.fields import NameRef, ObjectName, Quantity, ShortName, Verbatim, rules, unique_by

OWN_VOLUME_PREFIX = "yukta-"

_SOURCES = ("configMap", "secret", "emptyDir", "persistentVolumeClaim", "projected", "downwardAPI", "csi")
_OWN_VARIABLES = ["POD_NAME", "POD_NAMESPACE", "POD_IP"]
_APP_ARMOR = "container.apparmor.security.beta.kubernetes.io/"


class Resources(Model):
    requests: dict[str, Quantity] = Field(default={}, max_length=16)
    """What the scheduler reserves, such as cpu and memory."""
    limits: dict[str, Quantity] = Field(default={}, max_length=16)
    """What the container may not exceed."""


class EnvVar(Model):
    model_config = ConfigDict(
        json_schema_extra=rules(
            (f"!(self.name in {_OWN_VARIABLES})", "the operator sets POD_NAME, POD_NAMESPACE and POD_IP"),
            ("!(has(self.value) && has(self.valueFrom))", "set value or valueFrom, not both"),
        )
    )

    name: str = Field(min_length=1, max_length=253)
    """The variable's name."""
    value: str | None = None
    """Its value."""
    value_from: Verbatim | None = None
    """Where its value comes from, as in a Pod."""


class Volume(Model):
    model_config = ConfigDict(
        json_schema_extra=rules(
            (f"!self.name.startsWith('{OWN_VOLUME_PREFIX}')", f"names that start with {OWN_VOLUME_PREFIX} are taken"),
            (
                f"[{', '.join(f'has(self.{source})' for source in _SOURCES)}].exists_one(given, given)",
                f"a volume has exactly one of {', '.join(_SOURCES)}",
            ),
        )
    )

    name: ShortName
    """The name by which volumeMounts refers to it."""
    config_map: Verbatim | None = None
    """A ConfigMap, as in a Pod."""
    secret: Verbatim | None = None
    """A Secret, as in a Pod."""
    empty_dir: Verbatim | None = None
    """Scratch space, as in a Pod."""
    persistent_volume_claim: Verbatim | None = None
    """An existing claim, as in a Pod."""
    projected: Verbatim | None = None
    """Several sources in one folder, as in a Pod."""
    downward_api: Verbatim | None = Field(default=None, alias="downwardAPI")
    """The pod's own fields, as in a Pod."""
    csi: Verbatim | None = None
    """An inline CSI volume, as in a Pod."""


class VolumeMount(Model):
    model_config = ConfigDict(
        json_schema_extra=rules(
            (f"!(self.mountPath + '/').startsWith('{OWN_FOLDER}/')", f"the operator mounts {OWN_FOLDER}"),
        )
    )

    name: ShortName
    """A volume of podTemplate.volumes."""
    mount_path: str = Field(max_length=1024, pattern="^/")
    """Where it appears in the container."""
    sub_path: str | None = None
    """Mount only this part of the volume."""
    read_only: bool | None = None
    """Forbid writes."""


class PodTemplate(Model):
    model_config = ConfigDict(
        json_schema_extra=rules(
            (
                "!has(self.volumeMounts) || self.volumeMounts.all(mount,"
                " has(self.volumes) && self.volumes.exists(volume, volume.name == mount.name))",
                "every entry of volumeMounts must name an entry of volumes",
            ),
        )
    )

    labels: dict[str, Annotated[str, Field(max_length=63)]] = Field(
        default={},
        max_length=64,
        json_schema_extra=rules((f"self.all(key, !key.startsWith('{GROUP}/'))", f"{GROUP}/ labels are the operator's")),
    )
    """More labels for the pods."""
    annotations: dict[str, str] = Field(
        default={},
        max_length=64,
        json_schema_extra=rules(
            (f"self.all(key, !key.startsWith('{GROUP}/'))", f"{GROUP}/ annotations are the operator's"),
            (f"self.all(key, !key.startsWith('{_APP_ARMOR}'))", "the AppArmor profile cannot be changed"),
        ),
    )
    """More annotations for the pods. Changing one restarts them; a server's go standbys first."""
    env: tuple[EnvVar, ...] = Field(default=(), max_length=256, json_schema_extra=unique_by("name"))
    """More environment variables."""
    env_from: tuple[Verbatim, ...] = Field(default=(), max_length=32)
    """ConfigMaps and Secrets whose entries become environment variables, as in a Pod."""
    volumes: tuple[Volume, ...] = Field(default=(), max_length=32, json_schema_extra=unique_by("name"))
    """More volumes. There is no hostPath."""
    volume_mounts: tuple[VolumeMount, ...] = Field(default=(), max_length=32, json_schema_extra=unique_by("mountPath"))
    """Where those volumes appear."""
    node_selector: dict[str, str] = Field(default={}, max_length=64)
    """Labels that a node must have."""
    affinity: Verbatim | None = None
    """Scheduling constraints, as in a Pod."""
    tolerations: tuple[Verbatim, ...] = Field(default=(), max_length=64)
    """Taints that the pods tolerate, as in a Pod."""
    topology_spread_constraints: tuple[Verbatim, ...] = Field(default=(), max_length=16)
    """As in a Pod. They replace the default, which prefers different nodes."""
    priority_class_name: ObjectName | None = None
    """The pods' PriorityClass."""
    image_pull_secrets: tuple[NameRef, ...] = Field(default=(), max_length=16)
    """Secrets for pulling the image, beside the operator's own."""
