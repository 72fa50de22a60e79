"""Puts the worker process together."""

import asyncio
import logging
import signal
import socket
from collections.abc import Sequence
from contextlib import AsyncExitStack

import uvloop

from yukta.contracts.errors import YuktaError, first_cause
from yukta.contracts.settings import Settings
from yukta.nodes.environment import NodeEnvironment
from yukta.nodes.registry import load_registry
from yukta.tracing import open_tracer
from yukta.worker.isolation.pool import ProcessPool
from yukta.worker.link import Link
from yukta.worker.probes import serving_probes
from yukta.worker.processors import Processors
from yukta.worker.worker import Worker

log = logging.getLogger(__name__)


def run_worker(settings: Settings, urls: Sequence[str], pool: str, capacity: int, node_modules: Sequence[str]) -> None:
    """Work until SIGTERM or SIGINT. Raises YuktaError for whatever its user can correct."""
    try:
        uvloop.run(_work(settings, urls, pool, capacity, node_modules))
    except* YuktaError as errors:
        raise first_cause(errors) from None


async def _work(settings: Settings, urls: Sequence[str], pool: str, capacity: int, modules: Sequence[str]) -> None:
    registry = load_registry(modules)
    environment = NodeEnvironment.of(settings)
    processes = ProcessPool(modules, capacity, settings.workers.max_memory, environment)
    # In Kubernetes the host name is the pod's, by which the operator knows which pods are busy.
    worker = Worker(socket.gethostname(), pool, capacity, Processors(registry, environment, processes.processor))
    link = Link(worker, urls, settings.workers)
    stopping = asyncio.Event()
    for stop_signal in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(stop_signal, stopping.set)

    async with AsyncExitStack() as stack:
        if (tracer := open_tracer("yukta-worker")) is not None:
            worker.tracer = tracer
            stack.callback(tracer.close)
        stack.push_async_callback(environment.close)
        stack.push_async_callback(processes.close)
        if settings.metrics.port is not None:
            probes = serving_probes(settings.server.host, settings.metrics.port, lambda: link.connected)
            await stack.enter_async_context(probes)
        async with asyncio.TaskGroup() as tasks:
            linking = tasks.create_task(link.keep())
            await stopping.wait()
            log.info("Finishing the work in hand; press Ctrl-C to end at once")
            asyncio.get_running_loop().remove_signal_handler(signal.SIGINT)
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            await worker.drain(settings.workers.drain_timeout.total_seconds())
            linking.cancel()
    log.info("Stopped")
