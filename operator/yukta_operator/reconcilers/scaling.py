"""Keeps the size of a server's autoscaled pools in step with their load."""

import logging
import time
from dataclasses import dataclass

import aiohttp

from yukta_operator.autoscaling import Load, Need, Policy, decide, fewest_sparing
from yukta_operator.kube import Kube
from yukta_operator.leader import Leader
from yukta_operator.loops import Loops
from yukta_operator.manifests import names
from yukta_operator.manifests.workers import policy_of
from yukta_operator.objects import Json, Kind, ServerKey, is_terminating, name_of
from yukta_operator.resources.conditions import Blocked, Verdict
from yukta_operator.status import Severity, record_event

_POLL_S = 1.0
_PATIENCE_S = 10.0
_DELETION_COST = "controller.kubernetes.io/pod-deletion-cost"

log = logging.getLogger(__name__)


@dataclass(slots=True)
class _Subject:
    """A server as its own reconciler last saw it, so that a poll asks Kubernetes for nothing."""

    server: Json
    leader_pod: Json | None
    deployments: dict[str, Json]
    """By pool."""
    leader: Leader | None = None


class Autoscaler:
    """Runs one loop for each server that has an autoscaled pool."""

    def __init__(self, kube: Kube, http: aiohttp.ClientSession) -> None:
        self._subjects: dict[ServerKey, _Subject] = {}
        self._troubles: dict[ServerKey, Verdict] = {}
        self._loops = Loops(Kind.Deployment, lambda key: _PoolScaler(key, kube, http, self._subjects, self._troubles))

    def follow(self, key: ServerKey, server: Json, leader_pod: Json | None, deployments: dict[str, Json]) -> None:
        if scaled := {pool: each for pool, each in deployments.items() if policy_of(each)}:
            self._subjects[key] = _Subject(server, leader_pod, scaled)
            self._loops.wake(key)
        else:
            self.forget(key)

    def forget(self, key: ServerKey) -> None:
        self._subjects.pop(key, None)

    def trouble(self, key: ServerKey) -> Verdict | None:
        """Why the leader gives no load, if that has lasted."""
        return self._troubles.get(key)

    async def close(self) -> None:
        await self._loops.close()


class _PoolScaler:
    def __init__(
        self,
        key: ServerKey,
        kube: Kube,
        http: aiohttp.ClientSession,
        subjects: dict[ServerKey, _Subject],
        troubles: dict[ServerKey, Verdict],
    ) -> None:
        self._key = key
        self._kube = kube
        self._http = http
        self._subjects = subjects
        self._troubles = troubles
        self._peaks: dict[str, tuple[Need, ...]] = {}
        self._failing_since_s: float | None = None

    async def reconcile(self) -> float | None:
        subject = self._subjects.get(self._key)
        if subject is None:
            self._troubles.pop(self._key, None)
            return None
        loads = await self._loads(subject)
        self._peaks = {pool: self._peaks.get(pool, ()) for pool in subject.deployments}
        for pool in subject.deployments:
            await self._scale(subject, pool, None if loads is None else loads.get(pool, Load()))
        return _POLL_S

    async def _loads(self, subject: _Subject) -> dict[str, Load] | None:
        loads = None
        if subject.leader_pod:
            try:
                if subject.leader is None:
                    subject.leader = await Leader.at(self._kube, self._http, subject.server, subject.leader_pod)
                pools = await subject.leader.pools()
            except Blocked as blocked:
                self._failing_since_s = self._failing_since_s or time.monotonic()
                if time.monotonic() - self._failing_since_s > _PATIENCE_S:
                    self._troubles[self._key] = blocked.verdict
                return None
            loads = {each["pool"]: Load(each["busy"], each["backlog"], each["expected"]) for each in pools}
        self._failing_since_s = None
        self._troubles.pop(self._key, None)
        return loads

    async def _scale(self, subject: _Subject, pool: str, load: Load | None) -> None:
        def wanted(deployment: Json, policy: Policy) -> int:
            decision = decide(policy, deployment["spec"]["replicas"], load, self._peaks[pool], time.monotonic())
            self._peaks[pool] = decision.peaks
            return decision.replicas

        seen = subject.deployments[pool]
        if not (policy := policy_of(seen)) or wanted(seen, policy) == seen["spec"]["replicas"]:
            return
        live = await self._kube.get(Kind.Deployment, self._key.namespace, name_of(seen))
        if not (live and live["metadata"]["uid"] == seen["metadata"]["uid"] and (policy := policy_of(live))):
            return
        before, after = live["spec"]["replicas"], wanted(live, policy)
        if after < before:
            after = await self._spare_busy(subject, pool, after, min(before, policy.max_replicas), before)
        if after != before:
            live = await self._kube.patch(live, {"spec": {"replicas": after}})
            figures = f": {load.busy} attempts run and {load.backlog} wait" if load else ""
            message = f"Scaled pool {pool} from {before} to {after}{figures}."
            await record_event(self._kube, subject.server, Severity.NORMAL, "Scaled", message)
        subject.deployments[pool] = live

    async def _spare_busy(self, subject: _Subject, pool: str, wanted: int, most: int, replicas: int) -> int:
        """Steers Kubernetes to the idle pods. Returns the count, from `wanted` to `most`, that those allow."""
        if subject.leader is None:
            return most
        try:
            workers = await subject.leader.workers()
        except Blocked as blocked:
            log.warning("%s: pool %s keeps its size: %s", self._key, pool, blocked)
            return most
        busy = {each["name"] for each in workers if each["pool"] == pool and each["busy"]}
        selector = names.as_query(names.pool_selector(self._key.name, pool))
        found = await self._kube.select(Kind.Pod, self._key.namespace, labelSelector=selector)
        pods = [pod for pod in found if not is_terminating(pod)]
        count = min(most, max(wanted, fewest_sparing(busy, pods)))
        if count < replicas:
            for pod in pods:
                cost = "1" if name_of(pod) in busy else "0"
                if pod["metadata"].get("annotations", {}).get(_DELETION_COST, "0") != cost:
                    await self._kube.patch(pod, {"metadata": {"annotations": {_DELETION_COST: cost}}})
        return count
