"""Puts the routes of each port together."""

from functools import cache
from typing import Any

from starlette.responses import Response
from starlette.types import ASGIApp

from yukta.api.answers import plain
from yukta.api.auth.keys import Keyring
from yukta.api.call import Call
from yukta.api.handler import RequestHandler
from yukta.api.openapi import describe
from yukta.api.routes import (
    actuator,
    admin,
    batches,
    blobs,
    bulk,
    hooks,
    limits,
    managed,
    messages,
    monitoring,
    peers,
    preview,
    queue,
    runs,
    schedules,
    sessions,
    sign_in,
    signals,
    starts,
    streams,
    ui,
    workers,
)
from yukta.api.routing import Route
from yukta.contracts.settings import Settings
from yukta.control.services import Services
from yukta.election.leadership import Leadership

TOPICS = (
    sessions.routes,
    managed.routes,
    starts.routes,
    batches.routes,
    runs.routes,
    bulk.routes,
    messages.routes,
    signals.routes,
    schedules.routes,
    streams.routes,
    blobs.routes,
    blobs.transfers,
    hooks.routes,
    hooks.deliveries,
    limits.routes,
    preview.routes,
    queue.routes,
    workers.routes,
    admin.routes,
    sign_in.routes,
    monitoring.routes,
    peers.routes,
    actuator.routes,
    ui.routes,
)


def api_app(settings: Settings, keyring: Keyring, leadership: Leadership, services: Services) -> ASGIApp:
    routes = [route for topic in TOPICS for route in topic]
    routes += [Route(_get_openapi, method, "/openapi.json", None, gives=None) for method in ("GET", "HEAD")]
    return RequestHandler(routes, settings, keyring, leadership, services)


def monitoring_app(settings: Settings, leadership: Leadership, services: Services) -> ASGIApp:
    """For the second port: the metrics and probes, with no key."""
    return RequestHandler(monitoring.routes, settings, None, leadership, services)


def hooks_app(settings: Settings, keyring: Keyring, leadership: Leadership, services: Services) -> ASGIApp:
    """For the port that the outside may reach: deliveries, and nothing else."""
    return RequestHandler(hooks.deliveries, settings, keyring, leadership, services)


@cache
def openapi_document() -> dict[str, Any]:
    return describe([topic for topic in TOPICS if topic.described])


async def _get_openapi(call: Call) -> Response:
    return plain(openapi_document())
