"""Puts the server process together."""

import asyncio
import logging
import signal
import socket
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import uvloop

from yukta.api.app import api_app, hooks_app, monitoring_app
from yukta.api.auth.access import is_loopback
from yukta.api.auth.keys import Keyring
from yukta.api.http.listener import Listener, bind
from yukta.api.http.tls import Certificate
from yukta.config.following import GrantsFile
from yukta.contracts.errors import BadInput, YuktaError, first_cause
from yukta.contracts.frames import FRAME_OVERHEAD_BYTES
from yukta.contracts.settings import Settings
from yukta.control.services import Services
from yukta.election.leadership import Leadership
from yukta.election.peers import HttpPeers
from yukta.eventloop.garbage import pace_collector
from yukta.nodes.registry import load_registry
from yukta.nodes.reloading import Reloader
from yukta.store.connect import open_store
from yukta.store.interface import StoreError
from yukta.tracing import open_tracer

log = logging.getLogger(__name__)

RELOAD_PERIOD_S = 1
_ANNOUNCE_POLL_S = 0.02
_SWITCH_S = 0.00005
"""How long a thread waits for the interpreter. At Python's 5 ms, a busy event loop starves SQLite's commits."""


def run_server(
    settings: Settings,
    data_dir: Path,
    sessions_dir: Path | None,
    node_modules: Sequence[str],
    reload: bool = False,
    grants_file: GrantsFile | None = None,
) -> None:
    """Serve until SIGTERM or SIGINT. Raises YuktaError for whatever its user can correct."""
    if not settings.has_keys and not is_loopback(settings.server.host):
        raise BadInput.at(
            "yukta.server.host",
            f"with no API key the server listens on loopback only; set YUKTA_API_KEY to use {settings.server.host}",
        )
    if sessions_dir and not sessions_dir.is_dir():
        raise BadInput.at("--sessions", f"{sessions_dir} is not a folder")
    sys.setswitchinterval(_SWITCH_S)
    reloader = Reloader(node_modules) if reload else None
    try:
        uvloop.run(_serve(settings, data_dir, sessions_dir, node_modules, reloader, grants_file))
    except ExceptionGroup as group:
        if isinstance(cause := first_cause(group), YuktaError | StoreError):
            raise YuktaError(str(cause)) from None
        raise
    except StoreError as error:
        raise YuktaError(str(error)) from None
    if reloader and reloader.due:
        reloader.restart()


async def _serve(
    settings: Settings,
    data_dir: Path,
    sessions_dir: Path | None,
    node_modules: Sequence[str],
    reloader: Reloader | None,
    grants_file: GrantsFile | None,
) -> None:
    keyring = Keyring(settings)
    tls = settings.server.tls
    certificate = Certificate(tls.cert_file, tls.key_file) if tls.cert_file and tls.key_file else None
    registry = await reloader.load() if reloader else load_registry(node_modules)
    api_socket = bind(settings.server.host, settings.server.port)
    metrics_socket = None if settings.metrics.port is None else bind(settings.server.host, settings.metrics.port)
    hooks_socket = None if settings.hooks.port is None else bind(settings.server.host, settings.hooks.port)
    settings = _with_bound_port(settings, api_socket)

    database_url = settings.database.url
    store = await open_store(database_url.get_secret_value() if database_url else None, data_dir)
    services = Services(settings, registry, sessions_dir)
    services.tracer = open_tracer("yukta")
    peers = HttpPeers(settings)
    leadership = Leadership(settings, store, services, peers)
    app = api_app(settings, keyring, leadership, services)
    max_frame_bytes = settings.limits.max_message + FRAME_OVERHEAD_BYTES
    context = certificate.context if certificate else None
    listeners = [Listener(app, api_socket, context, max_frame_bytes)]
    share = 0.5 if metrics_socket and hooks_socket else 1
    if metrics_socket:
        listeners.append(Listener(monitoring_app(settings, leadership, services), metrics_socket, share=share))
    if hooks_socket:
        listeners.append(
            Listener(hooks_app(settings, keyring, leadership, services), hooks_socket, context, share=share)
        )

    _stop_on_signals(leadership, reloader)
    try:
        async with asyncio.TaskGroup() as tasks:
            for listener in listeners:
                tasks.create_task(listener.listen())
            background = [
                tasks.create_task(_announce(leadership, _url(api_socket, secure=bool(certificate)))),
                tasks.create_task(pace_collector(lambda: _queue_to_spare(leadership))),
                tasks.create_task(services.metrics.watch_event_loop()),
                *(tasks.create_task(_keep_reloading(files.reload)) for files in (keyring, certificate) if files),
            ]
            if keyring.issuers:
                background.append(tasks.create_task(keyring.issuers.follow()))
            if grants_file:
                background.append(tasks.create_task(_follow_grants(grants_file, services, leadership)))
            if reloader:
                background.append(tasks.create_task(_stop_to_reload(leadership, reloader)))
            await leadership.run()
            for listener in listeners:
                listener.close()
            for task in background:
                task.cancel()
    finally:
        await peers.close()
        await services.close()
        await store.close()
        if services.tracer is not None:
            services.tracer.close()
    log.info("Stopped")


def _with_bound_port(settings: Settings, bound: socket.socket) -> Settings:
    """Port 0 becomes the one that the system chose, which is the one to advertise."""
    return settings.model_copy(update={"server": settings.server.model_copy(update={"port": bound.getsockname()[1]})})


def _url(bound: socket.socket, secure: bool) -> str:
    host, port = bound.getsockname()[:2]
    return f"{'https' if secure else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"


async def _stop_to_reload(leadership: Leadership, reloader: Reloader) -> None:
    await reloader.until_changed()
    leadership.stop()


def _stop_on_signals(leadership: Leadership, reloader: Reloader | None) -> None:
    loop = asyncio.get_running_loop()

    def stop(received: signal.Signals) -> None:
        log.info("Stopping on %s; press Ctrl-C to end at once", received.name)
        loop.remove_signal_handler(signal.SIGINT)
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        if reloader:
            reloader.cancel()
        leadership.stop()

    for stop_signal in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(stop_signal, stop, stop_signal)


def _queue_to_spare(leadership: Leadership) -> int:
    """The runs that a full collection would walk. Near the container's memory limit it is worth any pause."""
    runs = leadership.term.runs if leadership.term else None
    return 0 if runs is None or runs.scheduler.short_everywhere else len(runs.live)


async def _announce(leadership: Leadership, url: str) -> None:
    while not leadership.ready:
        await asyncio.sleep(_ANNOUNCE_POLL_S)
    log.info("Serving on %s", url, extra={"url": url})


async def _keep_reloading(reload: Callable[[], None]) -> None:
    while True:
        await asyncio.sleep(RELOAD_PERIOD_S)
        await asyncio.to_thread(reload)


async def _follow_grants(file: GrantsFile, services: Services, leadership: Leadership) -> None:
    while True:
        await asyncio.sleep(RELOAD_PERIOD_S)
        if (grants := await asyncio.to_thread(file.changed, services.grants.written)) is not None:
            services.grants.replace(grants)
            if leadership.term is not None:
                leadership.term.grants_changed()
