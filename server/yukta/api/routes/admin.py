"""Draining, the audit, who leads, and who the caller is."""

from collections.abc import Mapping
from typing import Any

from starlette.responses import Response

from yukta.api.answers import success
from yukta.api.call import Call
from yukta.api.routes.paging import PageQuery, page
from yukta.api.routing import Routes
from yukta.contracts.base import Id
from yukta.contracts.settings import Role
from yukta.contracts.wire import AuditEntry, DrainState, Identity, LeaderState, Success

routes = Routes("admin")


class AuditQuery(PageQuery):
    session_id: Id | None = None
    actor: str | None = None
    action: str | None = None
    """An action and those under it: `limits` also finds `limits.override`."""


@routes.add("GET", "/api/admin/drain", Role.VIEWER, gives=Success[DrainState])
async def get_drain(call: Call) -> Response:
    """Whether starts are refused, and whether any run is left."""
    return success("Drain", call.term.reads.drain_view())


@routes.add("POST", "/api/admin/drain", Role.ADMIN, gives=Success[DrainState])
async def begin_drain(call: Call) -> Response:
    """Refuse new starts. Waiting runs still run."""
    call.caller.require_every_session()
    await call.term.drain.set(True, call.caller.name)
    return success("Draining", call.term.reads.drain_view())


@routes.add("DELETE", "/api/admin/drain", Role.ADMIN, gives=Success[DrainState])
async def end_drain(call: Call) -> Response:
    """Accept starts again."""
    call.caller.require_every_session()
    await call.term.drain.set(False, call.caller.name)
    return success("Not draining", call.term.reads.drain_view())


@routes.add("GET", "/api/control/audit", Role.VIEWER, gives=Success[list[AuditEntry]])
async def list_audit(call: Call, query: AuditQuery) -> Response:
    """Who changed what, newest first. A key that is limited to some sessions sees only their entries."""

    def wanted(entry: Mapping[str, Any]) -> bool:
        return (
            call.caller.sees(entry["sessionId"])
            and query.session_id in (None, entry["sessionId"])
            and query.actor in (None, entry["actor"])
            and (query.action is None or f"{entry['action']}.".startswith(f"{query.action}."))
        )

    return page("Audit", *await call.term.audit.page(query.limit, query.cursor, wanted))


@routes.add("GET", "/api/control/leader", Role.VIEWER, gives=Success[LeaderState])
async def get_leader(call: Call) -> Response:
    """Who leads, and who would take over."""
    leadership = call.leadership
    state = {"identity": leadership.identity, "epoch": call.term.epoch, "standby": await leadership.standby()}
    return success("Leader", state)


@routes.add("GET", "/api/whoami", Role.VIEWER, gives=Success[Identity])
async def whoami(call: Call) -> Response:
    """The name, role and sessions of the caller's key or token."""
    caller = call.caller
    sessions = None if caller.sessions is None else sorted(caller.sessions)
    return success("Caller", {"name": caller.name, "role": caller.role, "sessions": sessions})
