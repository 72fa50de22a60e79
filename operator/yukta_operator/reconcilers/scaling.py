"""Keeps the size of a server's autoscaled pools in step with their load."""

import logging
import time
from dataclasses import dataclass, field
from functools import partial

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
_REPORT_FAILURE_AFTER_S = 10.0
_DELETION_COST = "controller.kubernetes.io/pod-deletion-cost"

log = logging.getLogger(__name__)


@dataclass(slots=True)
class _History:
    peaks: dict[str, tuple[Need, ...]] = field(default_factory=dict)
    failing_since_s: float | None = None
    trouble: Verdict | None = None


@dataclass(slots=True)
class _ScaledServer:
    """A server as its own reconciler last saw it, so that a poll asks Kubernetes for nothing."""

    server: Json
    leader_pod: Json | None
    deployments: dict[str, Json]
    """By pool."""
    history: _History
    leader: Leader | None = None


class Autoscaler:
    """Runs one loop for each server that has an autoscaled pool."""

    def __init__(self, kube: Kube, http: aiohttp.ClientSession) -> None:
        self._kube = kube
        self._http = http
        self._servers: dict[ServerKey, _ScaledServer] = {}
        self._loops = Loops(Kind.Deployment, lambda key: partial(self._poll, key))

    def follow(self, key: ServerKey, server: Json, leader_pod: Json | None, deployments: dict[str, Json]) -> None:
        before = self._servers.pop(key, None)
        if pools := {pool: each for pool, each in deployments.items() if policy_of(each)}:
            self._servers[key] = _ScaledServer(server, leader_pod, pools, before.history if before else _History())
            self._loops.wake(key)

    def forget(self, key: ServerKey) -> None:
        self._servers.pop(key, None)

    def trouble(self, key: ServerKey) -> Verdict | None:
        """Why the leader gives no load, if that has lasted."""
        return self._servers[key].history.trouble if key in self._servers else None

    async def close(self) -> None:
        await self._loops.close()

    async def _poll(self, key: ServerKey) -> float | None:
        if (scaled := self._servers.get(key)) is None:
            return None
        loads, history = await self._loads(scaled), scaled.history
        history.peaks = {pool: history.peaks.get(pool, ()) for pool in scaled.deployments}
        for pool in scaled.deployments:
            await self._scale(key, scaled, pool, None if loads is None else loads.get(pool, Load()))
        return _POLL_S

    async def _loads(self, scaled: _ScaledServer) -> dict[str, Load] | None:
        loads, history = None, scaled.history
        if scaled.leader_pod:
            try:
                if scaled.leader is None:
                    scaled.leader = await Leader.at(self._kube, self._http, scaled.server, scaled.leader_pod)
                pools = await scaled.leader.pools()
            except Blocked as blocked:
                history.failing_since_s = history.failing_since_s or time.monotonic()
                if time.monotonic() - history.failing_since_s > _REPORT_FAILURE_AFTER_S:
                    history.trouble = blocked.verdict
                return None
            loads = {each["pool"]: Load(each["busy"], each["backlog"], each["expected"]) for each in pools}
        history.failing_since_s = history.trouble = None
        return loads

    async def _scale(self, key: ServerKey, scaled: _ScaledServer, pool: str, load: Load | None) -> None:
        peaks = scaled.history.peaks

        def wanted(deployment: Json, policy: Policy) -> int:
            decision = decide(policy, deployment["spec"]["replicas"], load, peaks[pool], time.monotonic())
            peaks[pool] = decision.peaks
            return decision.replicas

        seen = scaled.deployments[pool]
        if not (policy := policy_of(seen)) or wanted(seen, policy) == seen["spec"]["replicas"]:
            return
        live = await self._kube.get(Kind.Deployment, key.namespace, name_of(seen))
        if not (live and live["metadata"]["uid"] == seen["metadata"]["uid"] and (policy := policy_of(live))):
            return
        before, after = live["spec"]["replicas"], wanted(live, policy)
        if after < before:
            after = await self._spare_busy(key, scaled, pool, after, min(before, policy.max_replicas), before)
        if after != before:
            live = await self._kube.patch(live, {"spec": {"replicas": after}})
            figures = f": {load.busy} attempts run and {load.backlog} wait" if load else ""
            message = f"Scaled pool {pool} from {before} to {after}{figures}."
            await record_event(self._kube, scaled.server, Severity.NORMAL, "Scaled", message)
        scaled.deployments[pool] = live

    async def _spare_busy(
        self, key: ServerKey, scaled: _ScaledServer, pool: str, wanted: int, most: int, replicas: int
    ) -> int:
        """Steers Kubernetes to the idle pods. Returns the count, from `wanted` to `most`, that those allow."""
        if scaled.leader is None:
            return most
        try:
            workers = await scaled.leader.workers()
        except Blocked as blocked:
            log.warning("%s: pool %s keeps its size: %s", key, pool, blocked)
            return most
        busy = {each["name"] for each in workers if each["pool"] == pool and each["busy"]}
        selector = names.as_query(names.pool_selector(key.name, pool))
        found = await self._kube.select(Kind.Pod, key.namespace, labelSelector=selector)
        pods = [pod for pod in found if not is_terminating(pod)]
        count = min(most, max(wanted, fewest_sparing(busy, pods)))
        if count < replicas:
            for pod in pods:
                cost = "1" if name_of(pod) in busy else "0"
                if pod["metadata"].get("annotations", {}).get(_DELETION_COST, "0") != cost:
                    await self._kube.patch(pod, {"metadata": {"annotations": {_DELETION_COST: cost}}})
        return count
