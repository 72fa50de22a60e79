"""Trying a limits document without putting it in force."""

from pydantic import Field
from starlette.responses import Response

from yukta.api.answers import success
from yukta.api.call import Call
from yukta.api.routes.limits import PATH, LimitsEdit, given_document, given_edit
from yukta.api.routing import Routes
from yukta.contracts.base import Model
from yukta.contracts.durations import Duration
from yukta.contracts.preview import LimitsPreview
from yukta.contracts.settings import Role
from yukta.contracts.wire import Success
from yukta.control.limit_edits import changes
from yukta.control.limit_warnings import warnings_about

routes = Routes("limits")


class PreviewQuery(Model):
    partial: bool = False
    """Preview a POST, which keeps the fields that are left out. `for`, `lift` and `remove` imply it."""
    lasts: Duration | None = Field(default=None, alias="for")
    """Preview an override."""


@routes.add("POST", f"{PATH}/preview", Role.VIEWER, takes=LimitsEdit, gives=Success[LimitsPreview])
async def preview_limits(call: Call, query: PreviewQuery) -> Response:
    """What a PUT of this document, or a POST of these fields, would do, now and to recent traffic. Changes nothing."""
    call.caller.require_every_session()
    term = call.term
    if query.partial or query.lasts is not None or call.json().keys() & {"for", "lift", "remove"}:
        proposed = term.limits.if_edited(given_edit(call, query))
    else:
        proposed = term.limits.if_replaced(given_document(call))
    changed = changes(term.limits.in_force, proposed)
    view = await call.connection.while_connected(term.previews.of(term.limits.spelled_out(proposed), call.owner))
    view["changes"] = changed
    view["warnings"] = await warnings_about(proposed, term.sessions, call.caller.sees)
    return success("Preview", view)
