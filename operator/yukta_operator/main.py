"""The `yukta-operator` command."""

import argparse
import asyncio
import logging
import re
import sys
from contextlib import AsyncExitStack
from http import HTTPStatus
from importlib.metadata import version

import aiohttp
import kopf
from kubernetes.aio.client.api_client import ApiClient

from yukta.contracts.labels import METRICS_PORT
from yukta.kubernetes_api import KubeError, connect
from yukta_operator.attached import Attached
from yukta_operator.crd_upgrade import apply_crds
from yukta_operator.handlers import kopf_registry, kopf_settings
from yukta_operator.kube import Kube
from yukta_operator.loops import Loops
from yukta_operator.manifests.names import OPERATOR
from yukta_operator.manifests.pod import IMAGE_USER_ID, ImageDefaults
from yukta_operator.objects import Kind
from yukta_operator.probes import serve_probes
from yukta_operator.reconcilers.limits import LimitsReconciler
from yukta_operator.reconcilers.scaling import Autoscaler
from yukta_operator.reconcilers.server import ServerReconciler
from yukta_operator.reconcilers.sessions import SessionsReconciler

_OPENSHIFT_API = "security.openshift.io/v1"
_MAX_USER_ID = 2**31 - 1
_START_PAUSE_S = 2.0

log = logging.getLogger(__name__)


def main() -> None:
    options = _parser().parse_args()
    kopf.configure(log_format=kopf.LogFormat.FULL if sys.stderr.isatty() else kopf.LogFormat.JSON)
    # Kopf reports each event that it has handled.
    logging.getLogger("kopf.objects").setLevel(logging.WARNING)
    try:
        asyncio.run(_run(options))
    except (KubeError, OSError) as error:
        sys.exit(f"yukta-operator: {error}")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="yukta-operator", description="Runs YuktaServers and sets their limits.")
    add = parser.add_argument
    add("--version", action="version", version=version("yukta"))
    add("--namespace", action="append", default=[], type=_namespace, help="watch only this one; repeatable")
    add("--image", help="the image of servers that name none")
    add("--image-pull-policy", choices=["Always", "IfNotPresent", "Never"], help="for server and worker pods")
    add("--image-pull-secret", action="append", default=[], metavar="NAME", help="for those pods; repeatable")
    add("--pod-user", type=_pod_user, default="auto", metavar="USER", help="of those pods: a uid, platform or auto")
    add("--metrics-host", metavar="HOST", help="where /livez, /readyz and /metrics listen (default: every address)")
    add("--metrics-port", type=_port, default=METRICS_PORT, metavar="PORT", help="their port (default: %(default)s)")
    commands = parser.add_subparsers(dest="command", metavar="[COMMAND]")
    commands.add_parser("apply-crds", help="bring the installed CRDs up to this release, and exit")
    return parser


def _namespace(text: str) -> str:
    if not re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not the name of a namespace")
    return text


def _port(text: str) -> int:
    if not (text.isdecimal() and int(text) <= 65535):
        raise argparse.ArgumentTypeError(f"{text!r} is not a port")
    return int(text)


def _pod_user(text: str) -> str:
    if text not in ("auto", "platform") and not (text.isdecimal() and 0 < int(text) <= _MAX_USER_ID):
        raise argparse.ArgumentTypeError(f"{text!r} is not auto, platform or a uid from 1 to {_MAX_USER_ID}")
    return text


def _user_id(pod_user: str, api_versions: set[str]) -> int | None:
    if pod_user == "auto":
        # OpenShift gives each namespace its own ids, and refuses a pod that asks for others.
        return None if _OPENSHIFT_API in api_versions else IMAGE_USER_ID
    return None if pod_user == "platform" else int(pod_user)


async def _discover(kube: Kube) -> set[str]:
    """The cluster's API versions, once they include Yukta's. Kopf looks once, and Helm has only just installed them."""
    while True:
        try:
            if await kube.serves(Kind.YuktaServer, Kind.SchedulerLimits):
                return await kube.api_versions()
            log.warning("Waiting for the CRDs. If they are not installed, run `kubectl apply -f crds/`.")
        except KubeError as error:
            if error.status and error.status < HTTPStatus.TOO_MANY_REQUESTS:
                raise
            log.warning("Waiting for the Kubernetes API: %s", error)
        await asyncio.sleep(_START_PAUSE_S)


async def _run(options: argparse.Namespace) -> None:
    only_crds = options.command == "apply-crds"
    async with await connect(as_user=True, obey_proxy_variables=only_crds) as client:
        if only_crds:
            await apply_crds(Kube(client))
        else:
            await _operate(client, options)


async def _operate(client: ApiClient, options: argparse.Namespace) -> None:
    kube = Kube(client)
    watching = asyncio.Event()
    async with AsyncExitStack() as stack:
        await stack.enter_async_context(serve_probes(options.metrics_host, options.metrics_port, watching))
        user_id = _user_id(options.pod_user, await _discover(kube))
        images = ImageDefaults(options.image, options.image_pull_policy, tuple(options.image_pull_secret), user_id)
        # No cap on connections: each server needs three at most, and those that hang must not hold up the others.
        http = await stack.enter_async_context(aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)))
        autoscaler = Autoscaler(kube, http)
        servers = Loops(Kind.YuktaServer, lambda key: ServerReconciler(key, kube, http, images, autoscaler).reconcile)
        limits = Loops(Kind.SchedulerLimits, lambda key: LimitsReconciler(key, kube, http).reconcile)
        sessions, attached = None, Attached()
        if await kube.serves(Kind.YuktaSession):
            sessions = Loops(Kind.YuktaSession, lambda key: SessionsReconciler(key, kube, http, attached).reconcile)
            stack.push_async_callback(sessions.close)
        else:
            log.warning(
                "The CRD of YuktaSession is not installed. Run `kubectl apply -f crds/`, and restart the operator."
            )
        stack.push_async_callback(autoscaler.close)
        stack.push_async_callback(servers.close)
        stack.push_async_callback(limits.close)

        await kopf.operator(
            registry=kopf_registry(client.configuration, servers, limits, sessions, attached),
            settings=kopf_settings(),
            standalone=True,
            # Kopf would otherwise look up the user's name, and a uid that a platform chose has none.
            identity=OPERATOR,  # type: ignore[arg-type]
            clusterwide=not options.namespace,
            namespaces=options.namespace,
            ready_flag=watching,
        )
