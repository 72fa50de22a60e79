"""One entry of a YuktaServer's workerPools, and its status."""

from datetime import timedelta
from typing import Annotated

from pydantic import ConfigDict, Field

from yukta.contracts.base import Model
from yukta.contracts.durations import Duration
from yukta_operator.resources.fields import Image, ShortName, Verbatim, rules
from yukta_operator.resources.pod_template import PodTemplate, Resources

MAX_POOLS = 32

_MAX_WORKERS = 1000

_ModuleName = Annotated[str, Field(max_length=253, pattern=r"^[a-zA-Z_][a-zA-Z0-9_]*(\.[a-zA-Z_][a-zA-Z0-9_]*)*$")]


class Autoscaling(Model):
    model_config = ConfigDict(
        json_schema_extra=rules(
            (
                "!has(self.minReplicas) || self.minReplicas <= self.maxReplicas",
                "minReplicas cannot be more than maxReplicas",
            )
        )
    )

    min_replicas: int = Field(default=0, ge=0, le=_MAX_WORKERS)
    """The fewest workers. The default is 0."""
    max_replicas: int = Field(ge=1, le=_MAX_WORKERS)
    """The most workers."""
    scale_down_delay: Duration = timedelta(minutes=5)
    """How long a worker must have been surplus before it goes. The default is 5m."""


class WorkerPool(Model):
    model_config = ConfigDict(
        json_schema_extra=rules(
            ("!(has(self.replicas) && has(self.autoscaling))", "set replicas or autoscaling, not both")
        )
    )

    name: ShortName
    """What nodes name in engine.placement.pool."""
    image: Image | None = None
    """An image built from Yukta's, of the server's release. The default is the server's."""
    nodes: tuple[_ModuleName, ...] = Field(default=(), max_length=64)
    """Python modules in the image that define node types."""
    capacity: int = Field(default=4, ge=1, le=1024)
    """Attempts that one worker runs at once. The default is 4."""
    replicas: int | None = Field(default=None, ge=0, le=_MAX_WORKERS)
    """A fixed number of workers. With neither this nor autoscaling, the count is left to an HPA or KEDA."""
    autoscaling: Autoscaling | None = None
    """Follow the pool's running and waiting attempts, from and to zero."""
    settings: Verbatim = Field(default={})
    """Settings by their dotted keys, such as yukta.workers.drain-timeout. A change replaces the workers."""
    resources: Resources = Resources.model_construct()
    """The container's resources. When empty, it requests 100m CPU and 256Mi of memory, with a limit of 1Gi."""
    pod_template: PodTemplate = PodTemplate.model_construct()
    """Additions to the workers' pods, which take nothing from the server's podTemplate."""


class WorkerPoolStatus(Model):
    name: str
    """The pool's name."""
    replicas: int
    """Workers that are wanted."""
    ready_replicas: int
    """Workers that are connected to the leader."""
    problem: str | None = None
    """Why a worker does not start, and what to do about it."""
