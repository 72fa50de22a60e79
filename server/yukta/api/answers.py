"""The envelopes, and the status code of each kind of failure."""

import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

import orjson
from starlette.exceptions import HTTPException
from starlette.responses import Response

from yukta.api.auth.access import IssuerAway, Unauthenticated
from yukta.api.auth.request_rate import Throttled
from yukta.api.auth.wrong_keys import TooManyWrongKeys
from yukta.blobs.errors import BlobError
from yukta.contracts import errors, payloads
from yukta.contracts.statuses import RefusalReason
from yukta.contracts.times import format_time, now_ms
from yukta.queries.preview import TooManyPreviews
from yukta.queries.streams import TooManyStreams
from yukta.store.interface import Fenced, StoreUnavailable

log = logging.getLogger(__name__)

EVENT_STREAM = "text/event-stream"
SERVER_IS_AWAY = RefusalReason.NOT_LEADER, RefusalReason.STORE_UNAVAILABLE

_STATUS_OF: dict[type[Exception], int] = {
    errors.BadInput: 400,
    Unauthenticated: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.StaleRevision: 412,
    errors.KeyReused: 422,
}


def exact(value: object) -> orjson.Fragment:
    """Encodes users' own JSON, which may hold an integer too big for orjson."""
    return orjson.Fragment(payloads.encode_stored(value))


def plain(document: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    """Users' own JSON must have passed through `exact`."""
    return Response(orjson.dumps(document), status, headers, "application/json")


def success(message: str, data: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return plain(
        {"timestamp": format_time(now_ms()), "status": status, "message": message, "data": data}, status, headers
    )


def failure(error: Exception, path: str, request_id: str) -> Response:
    view, headers = describe_failure(error, path, request_id)
    return plain({"timestamp": format_time(now_ms()), **view, "path": path}, view["status"], headers)


def describe_failure(error: Exception, path: str, request_id: str) -> tuple[dict[str, Any], dict[str, str]]:
    """The fields that say what went wrong, and the headers that go with them."""
    message = str(error)
    details: dict[str, object] = {}
    headers: dict[str, str] = {}
    match error:
        case errors.Refused():
            status = 503 if error.reason in SERVER_IS_AWAY else 429
            details["reason"], headers["Retry-After"] = error.reason, str(error.retry_after_s)
        case Throttled():
            status, details["reason"], headers["Retry-After"] = 429, "request_rate", str(error.retry_after_s)
        case TooManyWrongKeys():
            status, details["reason"], headers["Retry-After"] = 429, "too_many_wrong_keys", str(error.retry_after_s)
        case TooManyStreams():
            status, details["reason"], headers["Retry-After"] = 429, "too_many_streams", "5"
        case TooManyPreviews():
            status, details["reason"], headers["Retry-After"] = 429, "too_many_previews", "5"
        case StoreUnavailable():
            message = "the database is not answering; try again"
            status, details["reason"], headers["Retry-After"] = 503, RefusalReason.STORE_UNAVAILABLE, "1"
        case Fenced():
            message = "another server has become the leader; try again"
            status, details["reason"], headers["Retry-After"] = 503, RefusalReason.NOT_LEADER, "1"
        case IssuerAway():
            status, headers["Retry-After"] = 503, "5"
        case BlobError():
            status = error.status
        case HTTPException():
            status, message = error.status_code, error.detail
            headers |= error.headers or {}
        case _:
            status = next((code for kind, code in _STATUS_OF.items() if isinstance(error, kind)), 500)

    if isinstance(error, errors.BadInput):
        details["errors"] = error.problems
    elif status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    elif details.get("reason") == RefusalReason.NOT_LEADER:
        headers["Connection"] = "close"  # An open connection would never move to the new leader.
    elif status == 500:
        log.error("Request %s failed", request_id, exc_info=error, extra={"requestId": request_id, "path": path})
        message = f"the server failed; its log has the cause under request {request_id}"
    return {"status": status, "error": HTTPStatus(status).phrase, "message": message} | details, headers
