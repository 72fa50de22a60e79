"""A typed client for the REST API. It imports neither pydantic nor, until an `AsyncClient` calls, aiohttp."""

from yukta.client.clients import AsyncClient, Client
from yukta.client.errors import (
    ClientError,
    Conflict,
    Forbidden,
    InvalidRequest,
    NotFound,
    Refused,
    ServerError,
    Unauthorized,
    Unreachable,
)

__all__ = [
    "AsyncClient",
    "Client",
    "ClientError",
    "Conflict",
    "Forbidden",
    "InvalidRequest",
    "NotFound",
    "Refused",
    "ServerError",
    "Unauthorized",
    "Unreachable",
]
