"""Chooses the kind of election."""

import os
import secrets
import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from yukta.contracts.labels import lease_holder
from yukta.contracts.settings import HaMode, Settings
from yukta.election.campaign import Timing
from yukta.election.elector import Elector
from yukta.election.folder import UncontestedLease, folder_lock
from yukta.election.lease import CannotElect, Holder, Lease
from yukta.election.routing import RoleLabels
from yukta.election.row import RowLease
from yukta.store.interface import LocalStore, SharedStore, Store


@dataclass(frozen=True, slots=True)
class Election:
    me: Holder
    elector: Elector
    lease: Lease
    labels: RoleLabels | None = None


@asynccontextmanager
async def open_election(settings: Settings, store: Store) -> AsyncIterator[Election]:
    """Raises CannotElect."""
    timing = Timing(settings.ha.lease.total_seconds())
    in_pod = settings.ha.mode is HaMode.KUBERNETES
    name = _pod_variable("POD_NAME") if in_pod else socket.gethostname()
    me = Holder(lease_holder(name, secrets.token_hex(6)), advertise_url(settings), timing.lease_s)
    elector = Elector(me.identity, alone_in_pod=isinstance(store, LocalStore))
    async with AsyncExitStack() as stack:
        if isinstance(store, LocalStore):
            stack.enter_context(folder_lock(store.folder))
        if in_pod:
            # Only this mode pays for importing the client.
            from yukta.election.kubernetes import KubernetesLease, PodLabels
            from yukta.kubernetes_api import KubeError, KubernetesApi, connect

            namespace, server = _pod_variable("POD_NAMESPACE"), settings.ha.lease_name
            try:
                api = KubernetesApi(await stack.enter_async_context(await connect()), timing.call_s)
            except KubeError as error:
                needs = "yukta.ha.mode=kubernetes needs a service account or KUBECONFIG"
                raise CannotElect(f"{needs}: {error.cause}") from None
            labels = PodLabels(api, namespace, server, name)
            yield Election(me, elector, KubernetesLease(api, namespace, server), labels)
        elif isinstance(store, SharedStore):
            yield Election(me, elector, RowLease(store, timing.call_s))
        elif settings.ha.mode is HaMode.POSTGRES:
            raise CannotElect("yukta.ha.mode=postgres needs yukta.database.url")
        else:
            yield Election(me, elector, UncontestedLease())


def advertise_url(settings: Settings) -> str:
    if settings.ha.advertise_url:
        return settings.ha.advertise_url
    host = settings.server.host
    if host in ("0.0.0.0", "::"):
        host = os.environ.get("POD_IP") or socket.gethostname()
    scheme = "https" if settings.server.tls.cert_file else "http"
    return f"{scheme}://{f'[{host}]' if ':' in host else host}:{settings.server.port}"


def _pod_variable(name: str) -> str:
    if value := os.environ.get(name):
        return value
    raise CannotElect(f"yukta.ha.mode=kubernetes needs the environment variable {name}")
