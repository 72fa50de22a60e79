"""Webhooks, as users name and see them."""

from enum import StrEnum
from urllib.parse import quote

from yukta.contracts.statuses import Status
from yukta.contracts.wire import Answer

HOOKS_PREFIX = "/hooks/"


class Scheme(StrEnum):
    HMAC = "HMAC"
    STRIPE = "STRIPE"
    SLACK = "SLACK"
    STANDARD = "STANDARD"
    TOKEN = "TOKEN"


class DeliveryOutcome(StrEnum):
    ACCEPTED = "accepted"
    REPLAYED = "replayed"
    IGNORED = "ignored"
    UNKNOWN = "unknown"
    UNAUTHORIZED = "unauthorized"
    INVALID = "invalid"
    REFUSED = "refused"


class Hook(Answer):
    workflow_id: str
    node_id: str
    path: str
    url: str
    """Under `yukta.hooks.public-url`, or else under the address that this request was sent to."""
    scheme: Scheme | None
    """Null if it takes an API key, or if this server cannot run its workflow."""
    problem: str | None
    """Why every delivery would fail."""


class Delivered(Answer):
    execution_id: str
    status: Status | None
    """Null for a redelivery whose run is no longer stored."""
    skipped: bool = False


def route_of(session_id: str, path: str) -> str:
    return f"{HOOKS_PREFIX}{quote(session_id, safe='')}/{quote(path, safe='')}"
