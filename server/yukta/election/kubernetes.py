"""The lease as a Kubernetes Lease, and the pod label that points the Service at the leader."""

import asyncio
import itertools
import json
import math
import os
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Any

import aiohttp
from kubernetes.aio import config
from kubernetes.aio.client.api_client import ApiClient
from kubernetes.aio.client.configuration import Configuration

from yukta.contracts.labels import GROUP, LEADER_ROLE, ROLE_LABEL, SERVER_LABEL
from yukta.election.lease import CannotElect, Holder, LeaseRecord, LeaseUnavailable

ADVERTISE_URL_ANNOTATION = f"{GROUP}/advertise-url"

_LEASE_PATH = "/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases/{name}"
_POD_PATH = "/api/v1/namespaces/{namespace}/pods/{name}"
_MAX_MISSING_PODS = 3

Json = dict[str, Any]


class _Refused(LeaseUnavailable):
    def __init__(self, status: int, body: bytes) -> None:
        try:
            message = json.loads(body)["message"]
        except (ValueError, LookupError, TypeError):
            message = body[:200].decode(errors="replace")
        super().__init__(f"the Kubernetes API answered {status}: {message}")
        self.status = status


async def connect() -> ApiClient:
    """As the pod's service account, whose token is read again as it rotates; outside a pod, by KUBECONFIG."""
    # A pod's HTTPS_PROXY is for the world outside, and aiohttp does not match a CIDR in NO_PROXY.
    configuration = Configuration(client_session_kwargs={"trust_env": False})
    try:
        if path := os.environ.get("KUBECONFIG"):
            await config.load_kube_config(  # type: ignore[no-untyped-call]
                path, client_configuration=configuration, persist_config=False
            )
        else:
            config.load_incluster_config(configuration)  # type: ignore[no-untyped-call]
    except config.ConfigException as error:
        raise CannotElect(f"yukta.ha.mode=kubernetes needs a service account or KUBECONFIG: {error}") from None
    return ApiClient(configuration)


class Namespace:
    """Objects as plain JSON: the client's typed models cost a second and 25 MB to import, and drop unknown fields."""

    def __init__(self, client: ApiClient, name: str, deadline_s: float) -> None:
        self._client = client
        self._name = name
        self._deadline_s = deadline_s

    async def call(self, method: str, path: str, name: str, body: Json | None = None) -> Json:
        content_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        try:
            async with asyncio.timeout(self._deadline_s):
                _, url, headers, _, _ = await self._client.param_serialize(
                    method,
                    path,
                    path_params={"namespace": self._name, "name": name},
                    header_params={"Accept": "application/json", "Content-Type": content_type},
                    auth_settings=["BearerToken"],
                )
                response = await self._client.call_api(method, url, headers, body)
                answer = await response.read()  # type: ignore[no-untyped-call]
            if response.status != HTTPStatus.OK:
                raise _Refused(response.status, answer)
            return dict(json.loads(answer))
        except TimeoutError:
            raise LeaseUnavailable("the Kubernetes API did not answer in time") from None
        except (aiohttp.ClientError, OSError, ValueError, config.ConfigException) as error:
            raise LeaseUnavailable(f"the call to the Kubernetes API failed: {error}") from None


class KubernetesLease:
    """The Lease must exist: the right to create one cannot be limited to a name."""

    def __init__(self, namespace: Namespace, name: str) -> None:
        self._namespace = namespace
        self._name = name
        self._latest: Json = {}

    async def read(self) -> LeaseRecord:
        return self._record(await self._namespace.call("GET", _LEASE_PATH, self._name))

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
            return self._record(await self._namespace.call("PUT", _LEASE_PATH, self._name, body))
        except _Refused as error:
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
    def __init__(self, namespace: Namespace, server_name: str, pod_name: str) -> None:
        self._namespace = namespace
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
            except _Refused as error:
                if error.status not in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND):
                    raise
                missing += 1  # A pod that is being replaced leaves a gap.
                if error.status == HTTPStatus.FORBIDDEN or missing == _MAX_MISSING_PODS:
                    return

    async def _labels(self, pod_name: str) -> Json:
        pod = await self._namespace.call("GET", _POD_PATH, pod_name)
        return dict(pod["metadata"].get("labels", {}))

    async def _set_role(self, pod_name: str, role: str | None) -> None:
        await self._namespace.call("PATCH", _POD_PATH, pod_name, {"metadata": {"labels": {ROLE_LABEL: role}}})
