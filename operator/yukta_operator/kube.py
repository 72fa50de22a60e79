"""What the operator does to Kubernetes objects. Every call raises KubeError when it fails."""

from http import HTTPStatus

from kubernetes.aio.client.api_client import ApiClient

from yukta.kubernetes_api import MERGE_PATCH, KubeError, KubernetesApi, object_path
from yukta_operator.manifests.names import OPERATOR
from yukta_operator.objects import Json, Kind, name_of

_AS_OPERATOR = {"fieldManager": OPERATOR}


class Kube:
    def __init__(self, client: ApiClient) -> None:
        self._request = KubernetesApi(client, deadline_s=10, pauses_after_401_s=(0.1, 1, 3)).request

    async def get(self, kind: Kind, namespace: str | None, name: str) -> Json | None:
        return await self._unless_missing("GET", _path(kind, namespace, name))

    async def select(self, kind: Kind, namespace: str, **selectors: str) -> list[Json]:
        found = await self._request("GET", _path(kind, namespace), query=selectors)
        return [kind.header | item for item in found["items"]]

    async def create(self, manifest: Json) -> Json:
        path = _path(Kind[manifest["kind"]], manifest["metadata"]["namespace"])
        return await self._request("POST", path, manifest, query=_AS_OPERATOR)

    async def apply(self, manifest: Json, live: Json | None) -> Json:
        """Server-side apply. It fails rather than touch any object but `live`, which the caller has checked."""
        # No object that exists has version 1, and creating one ignores the version.
        precondition = {"uid": live["metadata"]["uid"]} if live else {"resourceVersion": "1"}
        body = manifest | {"metadata": manifest["metadata"] | precondition}
        query = _AS_OPERATOR | {"force": "true"}
        return await self._request("PATCH", _path_of(manifest), body, "application/apply-patch+yaml", query)

    async def patch(self, item: Json, changes: Json) -> Json:
        """A merge patch. It fails on another object of the same name."""
        body = changes | {"metadata": changes.get("metadata", {}) | {"uid": item["metadata"]["uid"]}}
        return await self._request("PATCH", _path_of(item), body, MERGE_PATCH, _AS_OPERATOR)

    async def replace_status(self, item: Json, status: Json) -> None:
        patch = [
            {"op": "test", "path": "/metadata/uid", "value": item["metadata"]["uid"]},
            {"op": "add", "path": "/status", "value": status},
        ]
        await self._request("PATCH", f"{_path_of(item)}/status", patch, "application/json-patch+json", _AS_OPERATOR)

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
            return await self._request(method, path, body)
        except KubeError as error:
            if error.status == HTTPStatus.NOT_FOUND:
                return None
            raise


def _path(kind: Kind, namespace: str | None, name: str | None = None) -> str:
    return object_path(kind.api_version, kind.plural, namespace, name)


def _path_of(item: Json) -> str:
    return _path(Kind[item["kind"]], item["metadata"].get("namespace"), name_of(item))
