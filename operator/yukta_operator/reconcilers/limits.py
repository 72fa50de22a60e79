"""Keeps a server's limits equal to the merge of the SchedulerLimits that name it."""

import asyncio
import json
import time

import aiohttp
from prometheus_client import Gauge

from yukta.contracts.limits import LimitsSource
from yukta_operator.kube import Kube
from yukta_operator.leader import Leader, find_leader
from yukta_operator.merging import Merged, merge
from yukta_operator.objects import Json, Kind, ServerKey, is_terminating, name_of
from yukta_operator.resources.conditions import OVERRIDDEN, Blocked, Further, Reason, Verdict
from yukta_operator.status import write_status

_USAGE_PERIOD_S = 10.0
_OVERRIDE_PERIOD_S = 3.0
"""An override is made at the leader, so nothing in Kubernetes announces it."""
_RETRY_S = 1.0
_UNMANAGED_RESYNC_S = 60.0
_SHOWN_ENTRIES = 5

_UNAPPLIED = Gauge(
    "yukta_operator_limits_unapplied", "SchedulerLimits that are not enforced in full.", ["namespace", "yukta_server"]
)


class LimitsReconciler:
    def __init__(self, key: ServerKey, kube: Kube, http: aiohttp.ClientSession) -> None:
        self._key = key
        self._kube = kube
        self._http = http
        self._confirmed: tuple[Json, str] | None = None
        """The request that the leader last accepted."""
        self._confirmed_revision = 0
        self._usage: Json = {}
        self._usage_due_at = 0.0

    async def reconcile(self) -> float | None:
        # Listed afresh: a cache that is still filling would lift the limits that it lacks.
        listed, server, lease = await asyncio.gather(
            self._kube.select(Kind.SchedulerLimits, self._key.namespace),
            self._kube.get(Kind.YuktaServer, self._key.namespace, self._key.name),
            self._kube.get(Kind.Lease, self._key.namespace, self._key.name),
        )
        resources = [r for r in listed if r["spec"]["serverRef"]["name"] == self._key.name and not is_terminating(r)]
        if resources:
            return await self._enforce(resources, server, lease)
        _UNAPPLIED.remove(self._key.namespace, self._key.name)
        return await self._release(server, lease) if server else None

    async def _enforce(self, resources: list[Json], server: Json | None, lease: Json | None) -> float:
        merged = await asyncio.to_thread(merge, resources)
        managed_by = ",".join(sorted(f"{self._key.namespace}/{name_of(resource)}" for resource in resources))
        unapplied = _UNAPPLIED.labels(self._key.namespace, self._key.name)
        try:
            leader = await find_leader(self._kube, self._http, self._key, server, lease)
            in_force = await self._push(leader, merged.document, managed_by)
        except Blocked as blocked:
            unapplied.set(len(resources))
            unknown = Further(OVERRIDDEN, "Unknown", blocked.verdict.reason.text)
            for resource in resources:
                kept = {"lastGoodSpec": merged.good_specs[name_of(resource)]}
                await write_status(self._kube, resource, blocked.verdict, kept, unknown)
            return _retry_delay_s(blocked)
        unapplied.set(len(merged.invalid.keys() | merged.conflicts.keys()))
        if time.monotonic() >= self._usage_due_at:
            # A server of release 0.1.0 parks nothing, and does not say so.
            self._usage = {figure: in_force.get(figure, 0) for figure in ("running", "queued", "parked")}
            self._usage_due_at = time.monotonic() + _USAGE_PERIOD_S
        figures = self._usage | {"maxConcurrent": in_force["maxConcurrent"]}
        overridden = _overridden(in_force.get("override"))
        for resource in resources:
            name = name_of(resource)
            verdict = self._verdict(name, merged, merged.warnings_for(name, in_force.get("warnings", ())))
            kept = {"lastGoodSpec": merged.good_specs[name]}
            await write_status(self._kube, resource, verdict, figures | kept, overridden)
        return min(self._usage_due_at - time.monotonic(), _OVERRIDE_PERIOD_S)

    async def _push(self, leader: Leader, document: Json, managed_by: str) -> Json:
        """Returns the limits in force. Only reads, if they are still the ones that the leader confirmed."""
        if self._confirmed == (document, managed_by):
            in_force = await leader.limits()
            if (in_force["source"], in_force["revision"]) == (LimitsSource.KUBERNETES, self._confirmed_revision):
                return in_force
        self._confirmed = None
        in_force = await leader.replace_limits(document, managed_by)
        self._confirmed, self._confirmed_revision = (document, managed_by), in_force["revision"]
        return in_force

    async def _release(self, server: Json, lease: Json | None) -> float:
        """Returns the server to its settings, also if the last resource went while the operator was away."""
        self._confirmed = None
        try:
            leader = await find_leader(self._kube, self._http, self._key, server, lease)
            if (await leader.limits())["source"] == LimitsSource.KUBERNETES:
                await leader.reset_limits(str(self._key))
        except Blocked as blocked:
            return _retry_delay_s(blocked)
        return _UNMANAGED_RESYNC_S

    def _verdict(self, name: str, merged: Merged, warnings: list[str]) -> Verdict:
        if problem := merged.invalid.get(name):
            return Verdict(Reason.INVALID_SPEC, f"{problem}. Correct it; until then status.lastGoodSpec stands.")
        note = f" Check {_first_few(warnings)}." if warnings else ""
        if conflicts := merged.conflicts.get(name):
            cure = "Change or remove what is named; the rest is enforced"
            return Verdict(Reason.CONFLICT, f"{_first_few(conflicts)}. {cure}.{note}")
        return Verdict(Reason.ENFORCED, f"The leader of {self._key.name} enforces these limits.{note}")


def _first_few(messages: list[str]) -> str:
    more = f"; and {len(messages) - _SHOWN_ENTRIES} more" if len(messages) > _SHOWN_ENTRIES else ""
    return "; ".join(messages[:_SHOWN_ENTRIES]) + more


def _overridden(override: Json | None) -> Further:
    if override is None:
        return Further(OVERRIDDEN, "False", "NoOverride")
    parts = (
        f"Until {part['until']}, {part['actor']} overrides {json.dumps(part['fields'], ensure_ascii=False)}"
        for part in override.get("parts") or [override]
    )
    return Further(OVERRIDDEN, "True", "OnCallOverride", ". ".join(parts))


def _retry_delay_s(blocked: Blocked) -> float:
    """A new server or leader wakes the reconciler; a leader that answers again does not."""
    return _RETRY_S if blocked.verdict.reason is Reason.LEADER_UNREACHABLE else _USAGE_PERIOD_S
