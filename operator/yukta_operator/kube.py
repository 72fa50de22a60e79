"""The Kubernetes API in plain JSON, with a deadline on every call."""

import asyncio
import json
import os
from collections.abc import Mapping
from http import HTTPStatus
from urllib.parse import quote

import aiohttp
from kubernetes.aio.client.api_client import ApiClient
from kubernetes.aio.client.configuration import Configuration
from kubernetes.aio.config.incluster_config import load_incluster_config
from kubernetes.aio.config.kube_config import load_kube_config

from yukta_operator.manifests.names import OPERATOR
from yukta_operator.objects import Json, Kind, name_of

_TIMEOUT = aiohttp.ClientTimeout(total=10)
_APPLY = "application/apply-patch+yaml"
_AS_OPERATOR = {"fieldManager": OPERATOR, "force": "true"}
_PAUSES_AFTER_401_S = (0.1, 1.0, 3.0)


class KubeUnreachable(Exception):
    pass


class KubeError(Exception):
    """The API server answered, with a failure."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


async def load_configuration(proxy_outside_pod: bool) -> Configuration:
    """The pod's service account, whose token is read again as it rotates; outside a pod, the kubeconfig."""
    in_pod = "KUBERNETES_SERVICE_HOST" in os.environ
    # A pod's HTTPS_PROXY is for the world outside, and aiohttp does not match a CIDR in NO_PROXY.
    configuration = Configuration(client_session_kwargs={"trust_env": proxy_outside_pod and not in_pod})
    if in_pod and "KUBECONFIG" not in os.environ:
        load_incluster_config(configuration)  # type: ignore[no-untyped-call]
    else:
        path = os.environ.get("KUBECONFIG")
        await load_kube_config(path, client_configuration=configuration)  # type: ignore[no-untyped-call]
    return configuration


class Kube:
    def __init__(self, client: ApiClient) -> None:
        self._client = client

    async def get(self, kind: Kind, namespace: str | None, name: str) -> Json | None:
        return await self._unless_missing("GET", _path(kind, namespace, name))

    async def select(self, kind: Kind, namespace: str, **selectors: str) -> list[Json]:
        found = await self._request("GET", _path(kind, namespace), selectors)
        return [kind.header | item for item in found["items"]]

    async def create(self, manifest: Json) -> Json:
        path = _path(Kind[manifest["kind"]], manifest["metadata"]["namespace"])
        return await self._request("POST", path, {"fieldManager": OPERATOR}, manifest)

    async def apply(self, manifest: Json, live: Json | None) -> Json:
        """Server-side apply. It fails rather than touch any object but `live`, which the caller has checked."""
        # No object that exists has version 1, and creating one ignores the version.
        precondition = {"uid": live["metadata"]["uid"]} if live else {"resourceVersion": "1"}
        body = manifest | {"metadata": manifest["metadata"] | precondition}
        return await self._request("PATCH", _path_of(manifest), _AS_OPERATOR, body, _APPLY)

    async def patch(self, item: Json, changes: Json) -> Json:
        """A merge patch. It fails on another object of the same name."""
        body = changes | {"metadata": changes.get("metadata", {}) | {"uid": item["metadata"]["uid"]}}
        query = {"fieldManager": OPERATOR}
        return await self._request("PATCH", _path_of(item), query, body, "application/merge-patch+json")

    async def replace_status(self, item: Json, status: Json) -> None:
        patch = [
            {"op": "test", "path": "/metadata/uid", "value": item["metadata"]["uid"]},
            {"op": "add", "path": "/status", "value": status},
        ]
        query = {"fieldManager": OPERATOR}
        await self._request("PATCH", f"{_path_of(item)}/status", query, patch, "application/json-patch+json")

    async def delete(self, item: Json) -> None:
        await self._unless_missing("DELETE", _path_of(item), {"preconditions": {"uid": item["metadata"]["uid"]}})

    async def api_versions(self) -> set[str]:
        groups = (await self._request("GET", "/apis"))["groups"]
        return {version["groupVersion"] for group in groups for version in group["versions"]}

    async def serves(self, *kinds: Kind) -> bool:
        """Whether discovery lists these custom kinds yet."""
        versions = await self.api_versions()
        for kind in kinds:
            listed = kind.api_version in versions and await self._unless_missing("GET", f"/apis/{kind.api_version}")
            if not listed or kind.plural not in {resource["name"] for resource in listed["resources"]}:
                return False
        return True

    async def _unless_missing(self, method: str, path: str, body: Json | None = None) -> Json | None:
        try:
            return await self._request(method, path, body=body)
        except KubeError as error:
            if error.status == HTTPStatus.NOT_FOUND:
                return None
            raise

    async def _request(
        self,
        method: str,
        path: str,
        query: Mapping[str, str] = {},
        body: Json | list[Json] | None = None,
        content_type: str = "application/json",
    ) -> Json:
        """An API server also answers 401 when it fails to check a good token. It has then done nothing."""
        for pause_s in _PAUSES_AFTER_401_S:
            try:
                return await self._send(method, path, query, body, content_type)
            except KubeError as error:
                if error.status != HTTPStatus.UNAUTHORIZED:
                    raise
            await asyncio.sleep(pause_s)
        return await self._send(method, path, query, body, content_type)

    async def _send(
        self, method: str, path: str, query: Mapping[str, str], body: Json | list[Json] | None, content_type: str
    ) -> Json:
        headers = {"Accept": "application/json", "Content-Type": content_type}
        request = await self._client.param_serialize(
            method,
            path,
            query_params=list(query.items()),
            header_params=headers,
            body=body,
            auth_settings=["BearerToken"],
        )
        try:
            response = await self._client.call_api(*request, _request_timeout=_TIMEOUT)
            text = await response.read()  # type: ignore[no-untyped-call]
        except (aiohttp.ClientError, TimeoutError) as error:
            raise KubeUnreachable(f"{method} {path}: {str(error) or 'no answer in time'}") from error
        if response.status >= HTTPStatus.BAD_REQUEST:
            is_status = response.headers.get("Content-Type") == "application/json"
            raise KubeError(response.status, json.loads(text).get("message") if is_status else response.reason)
        answer: Json = json.loads(text)
        return answer


def _path(kind: Kind, namespace: str | None, name: str | None = None) -> str:
    root = "/api/v1" if kind.api_version == "v1" else f"/apis/{kind.api_version}"
    scope = f"/namespaces/{quote(namespace, safe='')}" if namespace else ""
    return f"{root}{scope}/{kind.plural}" + (f"/{quote(name, safe='')}" if name else "")


def _path_of(item: Json) -> str:
    return _path(Kind[item["kind"]], item["metadata"].get("namespace"), name_of(item))
