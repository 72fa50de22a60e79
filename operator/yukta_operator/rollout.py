"""Decides the next step of a rollout: standbys first, the leader last. Pure.

The leader goes only once every other pod is up to date and ready. So there is one handover, and a spec that cannot
work stops at a standby. A standby that is out of date and not ready serves nobody and goes at once, which is why
correcting the spec needs no manual step.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from yukta_operator.objects import is_terminating
from yukta_operator.pods import Fleet, holder_of, is_ready


@dataclass(frozen=True, slots=True)
class Replace:
    pod: str
    why: str


@dataclass(frozen=True, slots=True)
class WaitFor:
    """These pods are missing, leaving or not ready."""

    pods: tuple[str, ...]


def next_step(fleet: Fleet, wanted: Sequence[str]) -> Replace | WaitFor | None:
    """None when the wanted pods, and no others, are up to date and ready."""
    if fleet.revision is None:
        return WaitFor(())
    holder = holder_of(fleet.lease)
    live = {name: pod for name in wanted if (pod := fleet.pods.get(name)) and not is_terminating(pod)}
    outdated = [name for name, pod in live.items() if not fleet.is_updated(pod)]
    standbys = [name for name in outdated if name != holder]
    for name in standbys:
        if not is_ready(live[name]):
            return Replace(name, "it is out of date and not ready")

    # An outdated leader need not be ready: the new spec may be its cure.
    unsettled = [name for name in wanted if name not in outdated and not (name in live and is_ready(live[name]))]
    unsettled += [name for name in fleet.pods if name not in wanted]
    if unsettled:
        return WaitFor(tuple(unsettled))
    if standbys:
        return Replace(standbys[-1], "it is a standby and out of date")
    if outdated:
        return Replace(holder, "it is the leader, and the last pod that is out of date")
    return None
