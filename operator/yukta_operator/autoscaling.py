"""Decides how many workers a pool should have. Pure."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from math import ceil

from yukta_operator.objects import Json, controller_of, name_of
from yukta_operator.pods import is_ready
from yukta_operator.resources.worker_pool import Autoscaling


class Policy(Autoscaling):
    capacity: int


@dataclass(frozen=True, slots=True)
class Load:
    """What the leader says of a pool."""

    busy: int = 0
    backlog: int = 0
    expected: int = 0
    """Workers of the last leader that have yet to come back, and may be busy."""


@dataclass(frozen=True, slots=True)
class Need:
    workers: int
    at_s: float


@dataclass(frozen=True, slots=True)
class Decision:
    replicas: int
    peaks: tuple[Need, ...]
    """For the next decision: each need within the delay that no later one has matched, so maxReplicas + 1 at most."""


def decide(policy: Policy, replicas: int, load: Load | None, peaks: Sequence[Need], now_s: float) -> Decision:
    """Up at once, and down to the greatest need within the delay. `load` is None while no leader answers."""
    needed = ceil((load.busy + load.backlog) / policy.capacity) if load else 0
    # With no past, or no full view of the present, every worker may be needed.
    if not peaks or load is None or load.expected:
        needed = max(needed, replicas)
    needed = min(max(needed, policy.min_replicas), policy.max_replicas)
    since_s = now_s - policy.scale_down_delay.total_seconds()
    kept = (*(peak for peak in peaks if peak.workers > needed and peak.at_s > since_s), Need(needed, now_s))
    return Decision(max(needed, min(kept[0].workers, replicas, policy.max_replicas)), kept)


def fewest_sparing(busy: Collection[str], pods: Sequence[Json]) -> int:
    """The lowest count at which Kubernetes removes no pod named in `busy`, once those cost the most to delete."""
    working = [pod for pod in pods if name_of(pod) in busy]
    # Kubernetes looks at the cost only after readiness, and only within one ReplicaSet.
    is_rolling = len({controller_of(pod).get("uid") for pod in pods}) > 1
    if working and (is_rolling or not all(map(is_ready, working))):
        return len(pods)
    return len(working)
