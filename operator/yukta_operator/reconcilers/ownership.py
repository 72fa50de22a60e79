"""Writes the objects that a server owns, and never one that it does not."""

import asyncio
from collections.abc import Sequence

from yukta_operator.kube import Kube
from yukta_operator.manifests.workers import policy_of
from yukta_operator.objects import Json, Kind, has_controller, is_controlled_by, name_of
from yukta_operator.resources.conditions import Blocked, Reason

# Their content belongs to others from then on: a token to its users, the Lease to the pods.
_CREATED_ONCE = frozenset({Kind.Secret, Kind.Lease})


def refuse_foreign(item: Json | None, owner: Json | None, server_name: str) -> None:
    """Raises Blocked if `item` exists and `owner` does not control it."""
    if item is None or is_controlled_by(item, owner):
        return
    what = f"{item['kind']} {name_of(item)}"
    parent_kind = Kind.StatefulSet if item["kind"] == Kind.Pod.name else Kind.YuktaServer
    if has_controller(item, parent_kind, server_name):
        raise Blocked(Reason.STARTING, f"Waiting for Kubernetes to remove {what}, which an earlier server left.")
    cure = "Remove it, or give the YuktaServer another name"
    raise Blocked(Reason.NAME_TAKEN, f"{what} already exists and does not belong to this server. {cure}.")


class OwnedObjects:
    def __init__(self, kube: Kube) -> None:
        self._kube = kube
        self._applied: dict[tuple[str, str], tuple[Json, object]] = {}
        """The last manifest applied to each object, and the version that it gave. While both stand, nothing is sent."""

    async def read(self, server: Json, manifests: Sequence[Json]) -> list[Json | None]:
        """What exists in place of each manifest. Raises Blocked if any of it is someone else's."""
        namespace = server["metadata"]["namespace"]
        found = await asyncio.gather(*(self._kube.get(Kind[m["kind"]], namespace, name_of(m)) for m in manifests))
        for live in found:
            refuse_foreign(live, server, name_of(server))
        return found

    async def write(self, manifest: Json, live: Json | None) -> Json:
        if Kind[manifest["kind"]] in _CREATED_ONCE:
            return live or await self._kube.create(manifest)
        key = (manifest["kind"], name_of(manifest))
        if live is None or self._applied.get(key) != (manifest, _version(live)):
            live = await self._kube.apply(_with_count(manifest, live), live)
            self._applied[key] = (manifest, _version(live))
        return live

    async def delete(self, live: Json) -> None:
        await self._kube.delete(live)
        self._applied.pop((live["kind"], name_of(live)), None)


def _version(live: Json) -> object:
    metadata = live["metadata"]
    if "generation" in metadata:
        # Its controller writes its status whenever a pod comes or goes, which is no reason to apply it again.
        return metadata["uid"], metadata["generation"], metadata.get("labels")
    return metadata["resourceVersion"]


def _with_count(manifest: Json, live: Json | None) -> Json:
    """Keeps the count of a Deployment that an autoscaler sizes. Left out, it would fall back to 1."""
    if manifest["kind"] != Kind.Deployment.name or "replicas" in manifest["spec"]:
        return manifest
    if live is None:
        policy = policy_of(manifest)
        return manifest | {"spec": manifest["spec"] | {"replicas": policy.min_replicas}} if policy else manifest
    unless_scaled_since = {"resourceVersion": live["metadata"]["resourceVersion"]}
    count = {"replicas": live["spec"]["replicas"]}
    return manifest | {"metadata": manifest["metadata"] | unless_scaled_since, "spec": manifest["spec"] | count}
