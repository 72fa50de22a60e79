"""Draining, and who the caller is."""

from starlette.responses import Response

from yukta.api.answers import success
from yukta.api.call import Call
from yukta.api.routing import Routes
from yukta.contracts.settings import Role
from yukta.contracts.wire import DrainState, Identity, Success

routes = Routes("admin")


@routes.add("GET", "/api/admin/drain", Role.VIEWER, gives=Success[DrainState])
async def get_drain(call: Call) -> Response:
    """Whether starts are refused, and whether any run is left."""
    return success("Drain", call.term.drain.view())


@routes.add("POST", "/api/admin/drain", Role.ADMIN, gives=Success[DrainState])
async def begin_drain(call: Call) -> Response:
    """Refuse new starts. Waiting runs still run."""
    call.caller.require_every_session()
    await call.term.drain.set(True, call.caller.name)
    return success("Draining", call.term.drain.view())


@routes.add("DELETE", "/api/admin/drain", Role.ADMIN, gives=Success[DrainState])
async def end_drain(call: Call) -> Response:
    """Accept starts again."""
    call.caller.require_every_session()
    await call.term.drain.set(False, call.caller.name)
    return success("Not draining", call.term.drain.view())


@routes.add("GET", "/api/whoami", Role.VIEWER, gives=Success[Identity])
async def whoami(call: Call) -> Response:
    """The name, role and sessions of the caller's key."""
    caller = call.caller
    sessions = None if caller.sessions is None else sorted(caller.sessions)
    return success("Caller", {"name": caller.name, "role": caller.role, "sessions": sessions})
