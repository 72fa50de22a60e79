"""The lease as a Kubernetes Lease, and the pod label that points the Service at the leader."""

import itertools
import math
from datetime import UTC, datetime
from functools import partial
from http import HTTPStatus

from yukta.contracts.labels import GROUP, LEADER_ROLE, ROLE_LABEL, SERVER_LABEL
from yukta.election.lease import Holder, LeaseRecord, LeaseUnavailable
from yukta.kubernetes_api import MERGE_PATCH, Json, KubeError, KubernetesApi, object_path

ADVERTISE_URL_ANNOTATION = f"{GROUP}/advertise-url"

_MAX_MISSING_PODS = 3


async def _call(api: KubernetesApi, method: str, path: str, body: Json | None = None) -> Json:
    try:
        return await api.request(method, path, body, MERGE_PATCH if method == "PATCH" else "application/json")
    except KubeError as error:
        raise LeaseUnavailable(str(error), error.status) from None


class KubernetesLease:
    """The Lease must exist: the right to create one cannot be limited to a name."""

    def __init__(self, api: KubernetesApi, namespace: str, name: str) -> None:
        self._api = api
        self._path = object_path("coordination.k8s.io/v1", "leases", namespace, name)
        self._latest: Json = {}

    async def read(self) -> LeaseRecord:
        return self._record(await _call(self._api, "GET", self._path))

    async def swap(self, seen: LeaseRecord, holder: Holder | None) -> LeaseRecord | None:
        metadata = {**self._latest["metadata"], "resourceVersion": seen.version}
        annotations = metadata["annotations"] = dict(metadata.get("annotations", {}))
        spec = dict(self._latest.get("spec", {}))
        if holder is None:
            spec.pop("holderIdentity", None)
            annotations.pop(ADVERTISE_URL_ANNOTATION, None)
        else:
            # The times are for people; no server reads them. The renewal's also makes each write a change.
            now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
            if spec.get("holderIdentity") != holder.identity:
                spec.update(acquireTime=now, leaseTransitions=spec.get("leaseTransitions", -1) + 1)
            spec.update(
                holderIdentity=holder.identity, leaseDurationSeconds=math.ceil(holder.duration_s), renewTime=now
            )
            annotations[ADVERTISE_URL_ANNOTATION] = holder.advertise_url
        body = {**self._latest, "metadata": metadata, "spec": spec}
        try:
            return self._record(await _call(self._api, "PUT", self._path, body))
        except LeaseUnavailable as error:
            if error.status == HTTPStatus.CONFLICT:
                return None
            raise

    def _record(self, lease: Json) -> LeaseRecord:
        self._latest = lease
        metadata, spec = lease["metadata"], lease.get("spec", {})
        holder = None
        if identity := spec.get("holderIdentity"):
            url = metadata.get("annotations", {}).get(ADVERTISE_URL_ANNOTATION, "")
            holder = Holder(identity, url, spec.get("leaseDurationSeconds", 0))
        return LeaseRecord(metadata["resourceVersion"], holder)


class PodLabels:
    def __init__(self, api: KubernetesApi, namespace: str, server_name: str, pod_name: str) -> None:
        self._api = api
        self._path_of = partial(object_path, "v1", "pods", namespace)
        self._server_name = server_name
        self._pod_name = pod_name

    async def set_own(self, leader: bool) -> None:
        if (ROLE_LABEL in await self._labels(self._pod_name)) != leader:
            await self._set_role(self._pod_name, LEADER_ROLE if leader else None)

    async def clear_others(self) -> None:
        """The Role names its pods and allows no listing, so this walks the StatefulSet's ordinals to their end."""
        missing = 0
        for ordinal in itertools.count():
            name = f"{self._server_name}-{ordinal}"
            if name == self._pod_name:
                continue
            try:
                labels = await self._labels(name)
                if ROLE_LABEL in labels and labels.get(SERVER_LABEL) == self._server_name:
                    await self._set_role(name, None)
            except LeaseUnavailable as error:
                if error.status not in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND):
                    raise
                missing += 1  # A pod that is being replaced leaves a gap.
                if error.status == HTTPStatus.FORBIDDEN or missing == _MAX_MISSING_PODS:
                    return

    async def _labels(self, pod_name: str) -> Json:
        pod = await _call(self._api, "GET", self._path_of(pod_name))
        return dict(pod["metadata"].get("labels", {}))

    async def _set_role(self, pod_name: str, role: str | None) -> None:
        await _call(self._api, "PATCH", self._path_of(pod_name), {"metadata": {"labels": {ROLE_LABEL: role}}})
