"""Puts the routes, FastAPI and the gate together."""

from collections.abc import Awaitable, Callable, Sequence
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import ASGIApp

from yukta.api.answers import failure
from yukta.api.auth.access import Keyring
from yukta.api.gate import OPENAPI_PATH, Gate
from yukta.api.openapi import Description, responses_of
from yukta.api.routes import (
    actuator,
    admin,
    limits,
    monitoring,
    peers,
    preview,
    queue,
    runs,
    sessions,
    streams,
    ui,
    workers,
)
from yukta.api.routing import Route, Routes
from yukta.contracts.errors import NotFound
from yukta.contracts.settings import Settings
from yukta.control.services import Services
from yukta.election.leadership import Leadership

TOPICS = (
    sessions.routes,
    runs.routes,
    streams.routes,
    limits.routes,
    preview.routes,
    queue.routes,
    workers.routes,
    admin.routes,
    monitoring.routes,
    peers.routes,
    actuator.routes,
    ui.routes,
)


def api_app(settings: Settings, keyring: Keyring, leadership: Leadership, services: Services) -> ASGIApp:
    routes = [route for topic in TOPICS for route in topic]
    return Gate(_fastapi(TOPICS, OPENAPI_PATH), routes, settings, keyring, leadership, services)


def monitoring_app(settings: Settings, leadership: Leadership, services: Services) -> ASGIApp:
    """For the second port: the metrics and probes, with no key."""
    return Gate(_fastapi([monitoring.routes], None), list(monitoring.routes), settings, None, leadership, services)


def openapi_document() -> dict[str, Any]:
    return _fastapi(TOPICS, OPENAPI_PATH).openapi()


def _fastapi(topics: Sequence[Routes], openapi_url: str | None) -> FastAPI:
    routes = [route for topic in topics for route in topic]

    async def no_route(request: Request, _: Exception) -> Response:
        path = request.scope["path"]
        error: Exception = NotFound(f"there is no route {path}")
        if allowed := ", ".join(route.method for route in routes if route.pattern.fullmatch(path)):
            error = HTTPException(405, f"{path} takes {allowed}, not {request.method}", {"Allow": allowed})
        return failure(error, path, request.state.request_id)

    api = FastAPI(
        title="Yukta",
        version=version("yukta"),
        openapi_url=openapi_url,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        exception_handlers={HTTPException: no_route},
    )
    for topic in topics:
        for route in topic:
            api.add_api_route(
                route.path,
                _endpoint(route),
                methods=[route.method],
                name=route.handler.__name__,
                description=route.handler.__doc__,
                tags=[topic.topic],
                status_code=route.status,
                response_class=PlainTextResponse if route.gives is str else JSONResponse,
                response_model=route.gives,
                responses=responses_of(route),
                include_in_schema=topic.described,
            )
    described = [route for topic in topics if topic.described for route in topic]
    api.openapi = Description(api, described)  # type: ignore[method-assign]
    return api


def _endpoint(route: Route) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        try:
            return await route.serve(request.state.call, request.path_params)
        except Exception as error:
            return failure(error, request.scope["path"], request.state.request_id)

    return endpoint
