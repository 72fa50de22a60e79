"""Kopf's part: it watches, and says which server to look at.

There are event handlers only. Kopf's timers, daemons and delete handlers add finalizers, which would hang a deletion
while the operator is away.
"""

import asyncio
import logging
from http import HTTPStatus
from typing import Any

import aiohttp
import kopf
from kubernetes.aio.client.configuration import Configuration

from yukta.contracts.labels import SERVER_LABEL
from yukta_operator.attached import Attached
from yukta_operator.loops import Loops
from yukta_operator.manifests.names import POOL_LABEL
from yukta_operator.objects import Json, Kind, ServerKey

_WATCH_S = 300
_LOGIN_PAUSE_S = 1.0
_OWNED_AND_WATCHED = (Kind.Pod, Kind.StatefulSet, Kind.Deployment)

log = logging.getLogger(__name__)


def kopf_settings() -> kopf.OperatorSettings:
    settings = kopf.OperatorSettings()
    settings.peering.standalone = True
    settings.posting.enabled = False
    # Scanning would need the right to watch namespaces and CRDs in the whole cluster.
    settings.scanning.disabled = True
    settings.networking.connect_timeout = 10
    settings.networking.request_timeout = 60
    settings.watching.connect_timeout = 10
    settings.watching.server_timeout = _WATCH_S
    settings.watching.client_timeout = _WATCH_S + 10
    for kind in _OWNED_AND_WATCHED:
        settings.watching.label_selectors[kind.api_version, kind.plural] = SERVER_LABEL
    return settings


def kopf_registry(
    configuration: Configuration, servers: Loops, limits: Loops, sessions: Loops | None, attached: Attached
) -> kopf.OperatorRegistry:
    """`sessions` is None in a cluster that lacks their CRD."""
    at_the_leader = [limits, sessions] if sessions else [limits]
    registry = kopf.OperatorRegistry()

    def on(kind: Kind) -> Any:
        return kopf.on.event(kind.api_version, kind.plural, id=kind.plural, registry=registry)

    @kopf.on.login(registry=registry)
    async def login(**_: Any) -> kopf.AiohttpSession:
        return kopf.AiohttpSession(server=configuration.host, aiohttp_session=_watching_session(configuration))

    async def server_changed(event: kopf.RawEvent, memo: kopf.Memo, namespace: str, name: str, **_: Any) -> None:
        if _needs_reconciling(event, memo):
            for loops in (servers, *at_the_leader):
                loops.wake(ServerKey(namespace, name))

    async def limits_changed(event: kopf.RawEvent, memo: kopf.Memo, namespace: str, spec: kopf.Spec, **_: Any) -> None:
        if _needs_reconciling(event, memo):
            # When serverRef changes, the server that it used to name loses these limits.
            server = spec["serverRef"]["name"]
            for name in {server, memo.get("server", server)}:
                limits.wake(ServerKey(namespace, name))
            memo["server"] = server

    async def workload_changed(namespace: str, labels: dict[str, str], **_: Any) -> None:
        if name := labels.get(SERVER_LABEL):
            servers.wake(ServerKey(namespace, name))
            for loops in at_the_leader if POOL_LABEL not in labels else ():
                loops.wake(ServerKey(namespace, name))

    async def session_changed(event: kopf.RawEvent, memo: kopf.Memo, **_: Any) -> None:
        resource: Json = Kind.YuktaSession.header | dict(event["object"])
        concerned = attached.note(resource, exists=event["type"] != "DELETED")
        if sessions and _needs_reconciling(event, memo):
            for key in concerned:
                sessions.wake(key)

    on(Kind.YuktaServer)(server_changed)
    on(Kind.SchedulerLimits)(limits_changed)
    if sessions:
        on(Kind.YuktaSession)(session_changed)
    for kind in _OWNED_AND_WATCHED:
        on(kind)(workload_changed)
    return registry


def _watching_session(configuration: Configuration) -> aiohttp.ClientSession:
    """It hides each 401 from Kopf, which would close the session under the other watches and could end of that."""

    async def with_current_token(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> Any:
        while True:
            if token := await configuration.get_api_key_with_prefix("BearerToken"):
                request.headers["Authorization"] = token.strip()
            response = await send(request)
            if response.status != HTTPStatus.UNAUTHORIZED:
                return response
            response.close()
            log.warning("The Kubernetes API refused the operator's credentials; trying again")
            await asyncio.sleep(_LOGIN_PAUSE_S)

    tls = kopf.ConnectionInfo(
        server=configuration.host,
        ca_path=configuration.ssl_ca_cert,
        insecure=not configuration.verify_ssl,
        certificate_path=configuration.cert_file,
        private_key_path=configuration.key_file,
    ).as_ssl_context()
    connector = aiohttp.TCPConnector(limit=0, ssl=tls)
    return aiohttp.ClientSession(connector=connector, proxy=configuration.proxy, middlewares=[with_current_token])


def _needs_reconciling(event: kopf.RawEvent, memo: kopf.Memo) -> bool:
    """False for an event that only a status write has caused."""
    generation = dict(event["object"]["metadata"])["generation"]
    only_status = event["type"] == "MODIFIED" and memo.get("generation") == generation
    memo["generation"] = generation
    return not only_status
