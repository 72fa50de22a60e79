"""Reads a server's worker pools, and says how each is doing."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import UTC, datetime

from yukta_operator.diagnosis import diagnose
from yukta_operator.kube import Kube
from yukta_operator.manifests import names
from yukta_operator.objects import Json, Kind, condition_of, is_controlled_by, is_terminating, name_of
from yukta_operator.pods import is_ready
from yukta_operator.resources.conditions import Reason, Verdict

_DIAGNOSED_PODS = 3
"""Of each pool. They are alike, and each costs a request."""

LatestWarning = Callable[[Json], Awaitable[str | None]]


@dataclass(frozen=True, slots=True)
class PoolHealth:
    name: str
    replicas: int
    ready: int
    trouble: Verdict | None

    @property
    def stalls(self) -> bool:
        """Nobody has to act on a working pool whose further pods do not fit the cluster for now."""
        return self.trouble is not None and not (self.ready and self.trouble.reason is Reason.UNSCHEDULABLE)

    def figures(self) -> Json:
        """For the status."""
        figures = {"name": self.name, "replicas": self.replicas, "readyReplicas": self.ready}
        return figures | {"problem": self.trouble.message} if self.trouble else figures


async def read_deployments(kube: Kube, server: Json) -> dict[str, Json]:
    """By pool."""
    found = await _select(kube, Kind.Deployment, server)
    return {pool: each for each in found if is_controlled_by(each, server) and (pool := names.pool_of(each))}


async def check_pools(
    kube: Kube, server: Json, deployments: dict[str, Json], latest_warning: LatestWarning | None
) -> list[PoolHealth]:
    """Without `latest_warning` it only counts."""
    found = await _select(kube, Kind.Pod, server) if deployments else []
    pools = []
    for pool, deployment in sorted(deployments.items()):
        pods = [pod for pod in found if names.pool_of(pod) == pool and not is_terminating(pod)]
        trouble = await _trouble(pool, deployment, pods, latest_warning) if latest_warning else None
        pools.append(PoolHealth(pool, deployment["spec"]["replicas"], sum(map(is_ready, pods)), trouble))
    return pools


async def _trouble(pool: str, deployment: Json, pods: list[Json], latest_warning: LatestWarning) -> Verdict | None:
    unready = [pod for pod in pods if not is_ready(pod)]
    unready.sort(key=lambda pod: (pod["metadata"]["creationTimestamp"], name_of(pod)))
    for pod in unready[:_DIAGNOSED_PODS]:
        if verdict := diagnose(pod, datetime.now(UTC), await latest_warning(pod), pool):
            return verdict
    if (failure := condition_of(deployment, "ReplicaFailure")).get("status") == "True":
        cause = failure["message"].rstrip(".")
        return Verdict(Reason.POD_NOT_STARTED, f"A worker of pool {pool} cannot be created: {cause}.")
    return None


async def _select(kube: Kube, kind: Kind, server: Json) -> list[Json]:
    selector = names.as_query(names.worker_selector(name_of(server)))
    return await kube.select(kind, server["metadata"]["namespace"], labelSelector=selector)
