"""Calls to the Kubernetes API, for the election, container steps and the operator.

Objects are plain JSON: the library's typed models cost a second and 25 MB to import, and drop unknown fields.
"""

import asyncio
import json
import os
from collections.abc import AsyncGenerator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any
from urllib.parse import quote

import aiohttp
from kubernetes.aio import config
from kubernetes.aio.client.api_client import ApiClient
from kubernetes.aio.client.configuration import Configuration

Json = dict[str, Any]

MERGE_PATCH = "application/merge-patch+json"


class KubeError(Exception):
    """`status` is None if no usable answer came. A write may then have happened or not."""

    def __init__(self, cause: str, status: int | None = None) -> None:
        super().__init__(f"the Kubernetes API {f'answered {status}' if status else 'cannot be used'}: {cause}")
        self.cause = cause
        self.status = status


async def connect(as_user: bool = False, obey_proxy_variables: bool = False) -> ApiClient:
    """By KUBECONFIG, or else as the pod's service account, whose token is read again as it rotates.

    `as_user` acts like kubectl: outside a pod it reads ~/.kube/config, and it saves credentials that it has renewed.
    """
    path, in_pod = os.environ.get("KUBECONFIG") or None, "KUBERNETES_SERVICE_HOST" in os.environ
    # A pod's HTTPS_PROXY is for the world outside, and aiohttp does not match a CIDR in NO_PROXY.
    configuration = Configuration(client_session_kwargs={"trust_env": obey_proxy_variables and not in_pod})
    try:
        if path or (as_user and not in_pod):
            await config.load_kube_config(  # type: ignore[no-untyped-call]
                path, client_configuration=configuration, persist_config=as_user
            )
        else:
            config.load_incluster_config(configuration)  # type: ignore[no-untyped-call]
    except config.ConfigException as error:
        raise KubeError(str(error)) from error
    return ApiClient(configuration)


def object_path(api_version: str, plural: str, namespace: str | None, name: str | None = None) -> str:
    root = "/api/v1" if api_version == "v1" else f"/apis/{api_version}"
    scope = f"/namespaces/{quote(namespace, safe='')}" if namespace else ""
    return f"{root}{scope}/{plural}" + (f"/{quote(name, safe='')}" if name else "")


@dataclass(frozen=True, slots=True)
class KubernetesApi:
    client: ApiClient
    deadline_s: float
    """For each try."""
    pauses_after_401_s: Sequence[float] = ()
    """An API server also answers 401 when it fails to check a good token. It has then done nothing."""

    async def request(
        self,
        method: str,
        path: str,
        body: Json | list[Json] | None = None,
        content_type: str = "application/json",
        query: Mapping[str, str] = {},
    ) -> Json:
        """Raises KubeError."""
        with _explained(method, path):
            return dict(json.loads(await self.read(method, path, body, content_type, query)))

    async def read(
        self,
        method: str,
        path: str,
        body: Json | list[Json] | None = None,
        content_type: str = "application/json",
        query: Mapping[str, str] = {},
    ) -> bytes:
        """Raises KubeError."""
        pauses_s = list(self.pauses_after_401_s)
        with _explained(method, path):
            while True:
                async with asyncio.timeout(self.deadline_s):
                    response = await self._call(method, path, body, content_type, query)
                    answer = await response.read()
                if response.status < HTTPStatus.MULTIPLE_CHOICES:
                    return answer
                if response.status != HTTPStatus.UNAUTHORIZED or not pauses_s:
                    raise KubeError(_message_in(answer) or response.reason or "", response.status)
                await asyncio.sleep(pauses_s.pop(0))

    async def watch(self, path: str, query: Mapping[str, str], lasts_s: int) -> AsyncGenerator[Json]:
        """The events of one connection. Raises KubeError."""
        query = {**query, "watch": "true", "timeoutSeconds": str(lasts_s)}
        with _explained("GET", path):
            async with await self._call("GET", path, None, "application/json", query, lasts_s) as response:
                if response.status != HTTPStatus.OK:
                    raise KubeError(_message_in(await response.read()), response.status)
                async for line in response.content:
                    if (event := json.loads(line))["type"] == "ERROR":
                        raise KubeError(event["object"]["message"], event["object"]["code"])
                    yield event

    async def _call(
        self, method: str, path: str, body: object, content_type: str, query: Mapping[str, str], held_s: float = 0
    ) -> aiohttp.ClientResponse:
        _, url, headers, _, _ = await self.client.param_serialize(
            method,
            path,
            query_params=list(query.items()),
            header_params={"Accept": "application/json, */*", "Content-Type": content_type},
            auth_settings=["BearerToken"],
        )
        timeout = aiohttp.ClientTimeout(total=held_s + self.deadline_s)
        answer = await self.client.call_api(method, url, headers, body, _request_timeout=timeout)
        response: aiohttp.ClientResponse = answer.response
        return response


@contextmanager
def _explained(method: str, path: str) -> Iterator[None]:
    try:
        yield
    except (aiohttp.ClientError, OSError, ValueError, config.ConfigException) as error:
        raise KubeError(f"{method} {path}: {str(error) or 'no answer in time'}") from error


def _message_in(answer: bytes) -> str:
    """A proxy in front of the API server does not answer with a Status object."""
    try:
        return str(json.loads(answer)["message"])
    except (ValueError, LookupError, TypeError):
        return answer[:200].decode(errors="replace")
