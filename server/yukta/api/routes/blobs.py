"""Blobs in and out: with a key, or with a ticket that a worker, a container or a browser was given."""

from collections.abc import AsyncIterator

from pydantic import Field
from starlette.responses import Response
from starlette.types import ASGIApp

from yukta.api.answers import success
from yukta.api.auth.access import Unauthenticated
from yukta.api.call import Call
from yukta.api.download import Download
from yukta.api.http.bodies import announced_size, stream_body
from yukta.api.routing import Routes
from yukta.blobs.errors import not_found
from yukta.contracts.base import Model
from yukta.contracts.blobs import BINARY, TRANSFERS_PATH, Blob, BlobLink, is_blob_id
from yukta.contracts.settings import Role
from yukta.contracts.statuses import UNFINISHED
from yukta.contracts.times import format_time
from yukta.contracts.wire import Success
from yukta.engine.blobs import Ticket

routes = Routes("blobs")
transfers = Routes("blobs", described=False)

_BLOBS = "/api/sessions/{session_id}/blobs"
_LINK_MS = 300_000


class DownloadQuery(Model):
    filename: str | None = Field(default=None, min_length=1, max_length=255)
    """The name under which a browser saves it."""


class TicketQuery(DownloadQuery):
    ticket: str = Field(default="", max_length=4096)


@routes.add(
    "POST", _BLOBS, Role.OPERATOR, gives=Success[Blob], status=201, errors=(408, 409, 413, 507), moves_bytes=True
)
async def upload_blob(call: Call, session_id: str) -> Response:
    """The body is the bytes themselves, with their Content-Type. An upload that no run uses lives for a day."""
    blob = await call.term.uploads.upload(session_id, _body(call), _content_type(call), announced_size(call.headers))
    return success("Blob stored", blob, 201)


@routes.add(
    "GET", _BLOBS + "/{blob_id}", Role.VIEWER, gives=None, errors=(409, 416), headers=("Range",), moves_bytes=True
)
async def download_blob(call: Call, session_id: str, blob_id: str, query: DownloadQuery) -> ASGIApp:
    """The bytes, always as an attachment."""
    return Download(call, session_id, await _find(call, session_id, blob_id), query.filename)


@routes.add("GET", _BLOBS + "/{blob_id}/link", Role.VIEWER, gives=Success[BlobLink])
async def link_to_blob(call: Call, session_id: str, blob_id: str) -> Response:
    """A path at which a browser can begin to download this blob, with no key, for five minutes."""
    await _find(call, session_id, blob_id)
    expires_ms = call.services.now_ms() + _LINK_MS
    ticket = call.term.runs.host.blobs.signed(Ticket(session_id, blob_id, expires_ms))
    link = {"path": f"{TRANSFERS_PATH}/{blob_id}?ticket={ticket}", "expiresAt": format_time(expires_ms)}
    return success("Link", link, headers={"Cache-Control": "no-store"})


@transfers.add("POST", TRANSFERS_PATH, None, gives=None, moves_bytes=True)
async def write_for_a_run(call: Call, query: TicketQuery) -> Response:
    ticket = await _ticket(call, query, None)
    blob = await call.term.uploads.blobs(ticket.session_id, ticket.scope).aput(_body(call), _content_type(call))
    return success("Blob stored", blob, 201)


@transfers.add("GET", TRANSFERS_PATH + "/{blob_id}", None, gives=None, moves_bytes=True)
async def read_with_a_ticket(call: Call, blob_id: str, query: TicketQuery) -> ASGIApp:
    ticket = await _ticket(call, query, blob_id)
    if not is_blob_id(blob_id):
        raise not_found(blob_id)
    # A run may read what it has just written, of which the leader has yet to hear.
    size_bytes = await call.term.uploads.blobs(ticket.session_id).asize(blob_id)
    blob: Blob = {"$blob": blob_id, "size": size_bytes, "contentType": BINARY, "sha256": ""}
    return Download(call, ticket.session_id, blob, query.filename)


async def _ticket(call: Call, query: TicketQuery, blob_id: str | None) -> Ticket:
    runs = call.term.runs
    if (ticket := runs.host.blobs.verified(query.ticket)) is not None:
        if ticket.scope == blob_id and ticket.expires_ms > call.services.now_ms():
            return ticket
        if ticket.scope in runs.live:
            return ticket
        if (row := await runs.host.store.run(ticket.scope)) is not None and row.status in UNFINISHED:
            return ticket
    raise Unauthenticated("the ticket is wrong, or no longer holds")


async def _find(call: Call, session_id: str, blob_id: str) -> Blob:
    blob = await call.term.runs.host.blobs.find(session_id, blob_id) if is_blob_id(blob_id) else None
    if blob is None:
        raise not_found(blob_id)
    return blob


def _body(call: Call) -> AsyncIterator[bytes]:
    assert call.receive is not None
    return stream_body(call.receive, call.connection)


def _content_type(call: Call) -> str:
    return call.header("Content-Type") or BINARY
