"""The `yukta-operator` command."""

import argparse
import asyncio
import logging
import re
import sys
from contextlib import AsyncExitStack
from importlib.metadata import version

import aiohttp
import kopf
from kubernetes.aio.client.api_client import ApiClient
from kubernetes.aio.config.config_exception import ConfigException

from yukta.contracts.labels import METRICS_PORT
from yukta_operator.crd_upgrade import apply_crds
from yukta_operator.handlers import kopf_registry, kopf_settings
from yukta_operator.kube import Kube, KubeError, KubeUnreachable, load_configuration
from yukta_operator.loops import Loops
from yukta_operator.manifests.pod import ImageDefaults
from yukta_operator.objects import Kind
from yukta_operator.probes import serve_probes
from yukta_operator.reconcilers.limits import LimitsReconciler
from yukta_operator.reconcilers.scaling import Autoscaler
from yukta_operator.reconcilers.server import ServerReconciler

log = logging.getLogger(__name__)


def main() -> None:
    options = _parser().parse_args()
    kopf.configure(log_format=kopf.LogFormat.FULL if sys.stderr.isatty() else kopf.LogFormat.JSON)
    # Kopf reports each event that it has handled.
    logging.getLogger("kopf.objects").setLevel(logging.WARNING)
    try:
        asyncio.run(_run(options))
    except (ConfigException, KubeError, KubeUnreachable, OSError) as error:
        sys.exit(f"yukta-operator: {error}")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="yukta-operator", description="Runs YuktaServers and sets their limits.")
    add = parser.add_argument
    add("--version", action="version", version=version("yukta"))
    add("--namespace", action="append", default=[], type=_namespace, help="watch only this one; repeatable")
    add("--image", help="the image of servers that name none")
    add("--image-pull-policy", choices=["Always", "IfNotPresent", "Never"], help="for server and worker pods")
    add("--image-pull-secret", action="append", default=[], metavar="NAME", help="for those pods; repeatable")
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


async def _run(options: argparse.Namespace) -> None:
    async with ApiClient(await load_configuration()) as client:
        if options.command == "apply-crds":
            await apply_crds(Kube(client))
        else:
            await _operate(client, options)


async def _operate(client: ApiClient, options: argparse.Namespace) -> None:
    kube = Kube(client)
    images = ImageDefaults(options.image, options.image_pull_policy, tuple(options.image_pull_secret))
    watching = asyncio.Event()
    async with AsyncExitStack() as stack:
        await stack.enter_async_context(serve_probes(options.metrics_host, options.metrics_port, watching))
        # No cap on connections: each server needs three at most, and those that hang must not hold up the others.
        http = await stack.enter_async_context(aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)))
        autoscaler = Autoscaler(kube, http)
        servers = Loops(Kind.YuktaServer, lambda key: ServerReconciler(key, kube, http, images, autoscaler))
        limits = Loops(Kind.SchedulerLimits, lambda key: LimitsReconciler(key, kube, http))
        stack.push_async_callback(autoscaler.close)
        stack.push_async_callback(servers.close)
        stack.push_async_callback(limits.close)

        # Kopf looks for its kinds once, and Helm has only just installed them.
        while not await kube.serves(Kind.YuktaServer, Kind.SchedulerLimits):
            log.warning("Waiting for the CRDs. If they are not installed, run `kubectl apply -f crds/`.")
            await asyncio.sleep(2)
        await kopf.operator(
            registry=kopf_registry(client.configuration, servers, limits),
            settings=kopf_settings(),
            standalone=True,
            clusterwide=not options.namespace,
            namespaces=options.namespace,
            ready_flag=watching,
        )
