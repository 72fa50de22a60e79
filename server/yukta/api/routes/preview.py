"""Trying a limits document without putting it in force."""

from starlette.responses import Response

from yukta.api.answers import success
from yukta.api.call import Call
from yukta.api.routes.limits import PATH, LimitsChange, given_document
from yukta.api.routing import Routes
from yukta.contracts.preview import LimitsPreview
from yukta.contracts.settings import Role
from yukta.contracts.wire import Success
from yukta.leader.limit_warnings import warnings_about

routes = Routes("limits")


@routes.add("POST", f"{PATH}/preview", Role.VIEWER, takes=LimitsChange, gives=Success[LimitsPreview])
async def preview_limits(call: Call) -> Response:
    """What a PUT of this document would do, now and to recent traffic. Changes nothing."""
    call.caller.require_every_session()
    term = call.term
    proposed = term.limits.if_replaced(given_document(call))
    view = await call.exchange.while_connected(term.previews.of(proposed))
    view["warnings"] = await warnings_about(proposed, term.sessions, call.caller.sees)
    return success("Preview", view)
