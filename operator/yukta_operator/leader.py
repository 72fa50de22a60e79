"""Calls a server's leader at its pod's address, because the Service lags a takeover by a second."""

import json
import ssl
from dataclasses import dataclass, field
from functools import lru_cache
from http import HTTPStatus

import aiohttp
from yarl import URL

from yukta.contracts.labels import API_PORT
from yukta.contracts.managed import MANAGED_PATH
from yukta_operator.kube import Kube
from yukta_operator.manifests import names
from yukta_operator.objects import Json, Kind, ServerKey, has_controller, is_controlled_by, name_of
from yukta_operator.pods import has_taken_over, holder_of
from yukta_operator.references import secret_entry
from yukta_operator.resources.conditions import Blocked, Reason
from yukta_operator.resources.server import MAX_REPLICAS

_TIMEOUT = aiohttp.ClientTimeout(total=6, sock_connect=2)
_MAX_ANSWER_BYTES = 8 * 2**20
_PAGE_SIZE = "1000"
_MAX_PAGES = 20
_LIMITS = "/api/scheduler/limits"
_FINAL_REFUSALS = frozenset({HTTPStatus.BAD_REQUEST, HTTPStatus.CONFLICT, HTTPStatus.REQUEST_ENTITY_TOO_LARGE})


@dataclass(frozen=True, slots=True)
class Leader:
    """Every call raises Blocked when it fails."""

    http: aiohttp.ClientSession
    pod: str
    url: URL
    token: str = field(repr=False)
    tls: Json
    """aiohttp's options for verifying the pod; empty for plain HTTP."""

    @classmethod
    async def at(cls, kube: Kube, http: aiohttp.ClientSession, server: Json, pod: Json) -> "Leader":
        name, namespace = name_of(server), server["metadata"]["namespace"]
        secret = await kube.get(Kind.Secret, namespace, names.operator_secret(name))
        tls: Json = {}
        # The pod says whether it speaks TLS: during a rollout it may differ from the spec.
        if tls_secret := names.tls_secret_of(pod):
            certificates = await kube.get(Kind.Secret, namespace, tls_secret)
            trusted = "\n".join(secret_entry(certificates, entry) for entry in ("ca.crt", "tls.crt"))
            tls = {"ssl": _trusting(tls_secret, trusted), "server_hostname": f"{name}.{namespace}.svc"}
        url = URL.build(scheme="https" if tls else "http", host=pod["status"]["podIP"], port=API_PORT)
        return cls(
            http, name_of(pod), url, secret_entry(secret, names.TOKEN_ENTRY).strip().partition("\n")[0].strip(), tls
        )

    async def limits(self) -> Json:
        return dict((await self._call("GET", _LIMITS))["data"])

    async def replace_limits(self, document: Json, managed_by: str) -> Json:
        return dict((await self._call("PUT", _LIMITS, managed_by, document))["data"])

    async def reset_limits(self, managed_by: str) -> None:
        """The server does it only if Kubernetes owns its limits."""
        await self._call("DELETE", _LIMITS, managed_by)

    async def session_file_problems(self) -> dict[str, str]:
        return dict((await self._call("GET", "/actuator/health")).get("sessionFiles") or {})

    async def managed_sessions(self) -> dict[str, Json]:
        return {each["sessionId"]: each for each in await self._every_page(MANAGED_PATH)}

    async def put_session(self, session_id: str, update: Json) -> list[Json]:
        """The warnings."""
        return list((await self._call("PUT", f"{MANAGED_PATH}/{session_id}", body=update))["data"])

    async def retire_session(self, session_id: str) -> None:
        await self._call("DELETE", f"{MANAGED_PATH}/{session_id}")

    async def pools(self) -> list[Json]:
        return await self._every_page("/api/workers/pools")

    async def workers(self) -> list[Json]:
        return await self._every_page("/api/workers")

    async def _every_page(self, path: str) -> list[Json]:
        items, query = [], {"limit": _PAGE_SIZE}
        for _ in range(_MAX_PAGES):
            answer, cursor = await self._exchange("GET", path, query)
            items += answer["data"]
            if cursor is None:
                return items
            query["cursor"] = cursor
        raise Blocked(Reason.REFUSED, f"The leader {self.pod} has more than {_MAX_PAGES} pages of {path}.")

    async def _call(self, method: str, path: str, managed_by: str | None = None, body: Json | None = None) -> Json:
        answer, _ = await self._exchange(method, path, {"managedBy": managed_by} if managed_by else {}, body)
        return answer

    async def _exchange(
        self, method: str, path: str, query: dict[str, str], body: Json | None = None
    ) -> tuple[Json, str | None]:
        """The answer, and the cursor of its next page."""
        try:
            async with self.http.request(
                method,
                self.url.with_path(path),
                params=query,
                json=body,
                headers={"Authorization": f"Bearer {self.token}"},
                timeout=_TIMEOUT,
                allow_redirects=False,
                **self.tls,
            ) as response:
                answer = await _read_json(response)
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            cure = f"If this lasts, check that network policies let the operator reach port {API_PORT}"
            message = f"The leader {self.pod} cannot be reached: {str(error) or 'no answer in time'}. {cure}."
            raise Blocked(Reason.LEADER_UNREACHABLE, message) from error
        if response.status != HTTPStatus.OK:
            reason = Reason.REFUSED if response.status in _FINAL_REFUSALS else Reason.LEADER_UNREACHABLE
            raise Blocked(reason, f"The leader {self.pod} answered {response.status}: {answer.get('message')}")
        return answer, response.headers.get("X-Next-Cursor")


async def find_leader(
    kube: Kube, http: aiohttp.ClientSession, key: ServerKey, server: Json | None, lease: Json | None
) -> Leader:
    """Raises Blocked."""
    name = key.name
    if server is None:
        raise Blocked(Reason.SERVER_NOT_FOUND, f"There is no YuktaServer {name}. Create it, or correct serverRef.")
    holder = holder_of(lease)
    # The operator's key goes to the server's own pods only, whatever the Lease says.
    if lease and is_controlled_by(lease, server) and holder in names.pods(name, MAX_REPLICAS):
        pod = await kube.get(Kind.Pod, key.namespace, holder)
        if pod and has_controller(pod, Kind.StatefulSet, name) and has_taken_over(pod):
            return await Leader.at(kube, http, server, pod)
    raise Blocked(Reason.NO_LEADER, f"{name} has no leader yet. See `kubectl describe yuktaserver {name}`.")


async def _read_json(response: aiohttp.ClientResponse) -> Json:
    text = bytearray()
    async for chunk in response.content.iter_any():
        text += chunk
        if len(text) > _MAX_ANSWER_BYTES:
            raise ValueError(f"its answer is longer than {_MAX_ANSWER_BYTES} bytes")
    answer = json.loads(text)
    if not isinstance(answer, dict):
        raise ValueError("its answer is not a JSON object")
    return answer


@lru_cache(maxsize=256)
def _trusting(secret_name: str, certificates: str) -> ssl.SSLContext:
    """Cached, because aiohttp reuses a connection only for the same context."""
    try:
        context = ssl.create_default_context(cadata=certificates)
    except (ssl.SSLError, TypeError):
        raise Blocked(Reason.SECRET_MISSING, f"Secret {secret_name} has no PEM certificate. Restore it.") from None
    # Without a ca.crt, the certificate in the Secret is the one to trust, whoever signed it.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    return context
