"""A YuktaServer's offer to container steps."""

from typing import Annotated

from pydantic import Field

from yukta.contracts.base import Model
from yukta_operator.resources.fields import ObjectName, Quantity, ShortName, unique_by
from yukta_operator.resources.pod_template import PodTemplate, Resources


class StepTemplate(Model):
    name: ShortName
    """What nodes name in template."""
    resources: Resources = Resources.model_construct()
    """The step's resources. When empty, it requests 100m CPU and 256Mi of memory, with a limit of 1Gi."""
    max_resources: dict[str, Quantity] = Field(default={}, max_length=16)
    """The most that a node may ask for. For any other resource, that is what resources gives."""
    service_account_name: ObjectName | None = None
    """For workload identity and pull secrets. Its API token is not mounted."""
    runtime_class_name: ObjectName | None = None
    """The pods' RuntimeClass."""
    pod_template: PodTemplate = PodTemplate.model_construct()
    """Additions to the pods. The Job gets their labels and annotations too."""


class Containers(Model):
    allowed_images: tuple[Annotated[str, Field(max_length=512, pattern=r"^\S+$")], ...] = Field(
        min_length=1, max_length=100
    )
    """As nodes write them. * stands for any text, as in registry.example.com/ml/*."""
    templates: tuple[StepTemplate, ...] = Field(min_length=1, max_length=16, json_schema_extra=unique_by("name"))
    """The pods that steps may run in. The first is the default."""
    max_jobs: int = Field(default=1000, ge=1, le=10_000)
    """Jobs at once, which sessions share. The default is 1000."""
