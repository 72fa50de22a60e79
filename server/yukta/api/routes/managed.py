"""What the operator does for a YuktaSession."""

from functools import partial

from starlette.responses import Response

from yukta.api.answers import success
from yukta.api.call import Call, validated
from yukta.api.routes.paging import PageQuery, page, page_of_names
from yukta.api.routing import Routes
from yukta.contracts.managed import MANAGED_PATH, ManagedSession, ManagedUpdate
from yukta.contracts.settings import Role
from yukta.contracts.wire import FieldError, Success

routes = Routes("sessions")

_ONE = MANAGED_PATH + "/{name}"


@routes.add("GET", MANAGED_PATH, Role.ADMIN, gives=Success[list[ManagedSession]])
async def list_managed_sessions(call: Call, query: PageQuery) -> Response:
    """For the operator: the sessions that belong to YuktaSessions."""
    call.caller.require_every_session()
    names, next_cursor = page_of_names(call.term.managed.ids(), query)
    return page("Sessions", list(map(call.term.managed.view, names)), next_cursor)


@routes.add("PUT", _ONE, Role.ADMIN, takes=ManagedUpdate, gives=Success[list[FieldError]], errors=(404, 409))
async def put_managed_session(call: Call, name: str) -> Response:
    """For the operator: create or replace one. It gives the warnings."""
    call.caller.require_every_session()
    sessions = call.term.sessions
    update = await sessions.compiling.in_thread(call.owner, lambda: validated(ManagedUpdate, call.json()))
    session = await call.in_turns(partial(call.term.managed.put, name, update, call.caller.name))
    return success("Session applied", sessions.warnings(session.definition.plans.values(), name))


@routes.add("DELETE", _ONE, Role.ADMIN, gives=Success[None], errors=(404,))
async def retire_managed_session(call: Call, name: str) -> Response:
    """For the operator: it takes no more starts, and is deleted when its runs have ended."""
    call.caller.require_every_session()
    await call.term.managed.retire(name, call.caller.name)
    return success("Session retiring", None)
