"""What waits, and who uses what."""

from pydantic import Field
from starlette.responses import Response

from yukta.api.call import Call
from yukta.api.routes.paging import PageQuery, page
from yukta.api.routing import Routes
from yukta.contracts.base import Id
from yukta.contracts.errors import BadInput
from yukta.contracts.queue import KeyUsage, QueuedRun, Throttle, Usage, UsageOrder
from yukta.contracts.settings import Role
from yukta.contracts.wire import Success
from yukta.queries.throttles import throttle_view, usable_throttles
from yukta.queries.usage import Uses

routes = Routes("queue")


class SessionQuery(PageQuery):
    session_id: Id | None = None


class UsageQuery(SessionQuery):
    idle: bool = False
    """Also list the sessions that have no unfinished run, but have used CPU or the store."""
    sort: UsageOrder | None = None
    """List only the `limit` sessions that use most of this, idle ones too, and no workflows."""


class QueueQuery(SessionQuery):
    cursor: str | None = Field(default=None, max_length=128, pattern="^[0-9a-f]+-[0-9a-f-]+$")
    """The X-Next-Cursor of the page before."""


@routes.add("GET", "/api/scheduler/queue", Role.VIEWER, gives=Success[list[QueuedRun]])
async def list_queue(call: Call, query: QueueQuery) -> Response:
    """The waiting runs in today's order, each with why it waits."""
    term, after = call.term, None
    if query.cursor:
        standing, _, run_id = query.cursor.partition("-")
        after = int(standing, 16), run_id
    views, last = await term.reads.explainer.queue(_sessions(call, query), call.visible, after, query.limit)
    await term.reads.all_committed()
    return page("Queue", views, f"{last[0]:x}-{last[1]}" if last else None)


@routes.add("GET", "/api/scheduler/usage", Role.VIEWER, gives=Success[list[Usage]])
async def list_usage(call: Call, query: UsageQuery) -> Response:
    """Each session that has an unfinished run, with all that it uses, followed by those of its workflows."""
    uses, sessions = Uses(call.term.runs), _sessions(call, query)
    if query.sort is not None:
        if query.cursor:
            raise BadInput.at("cursor", "a list with `sort` has only one page: raise `limit` instead")
        return page("Usage", list(map(uses.view, uses.heaviest(sessions, query.sort, query.limit))), None)
    after = _names_in(query.cursor or "-")
    rows = call.term.reads.explainer.usage(sessions, after, query.limit + 1)
    if query.idle:
        rows += uses.idle(sessions, after[0], query.limit + 1)
        rows = sorted(rows, key=lambda row: row.session_id)[: query.limit + 1]
    next_cursor = None
    if len(rows) > query.limit:
        del rows[-1]
        next_cursor = "-".join(name.encode().hex() for name in (rows[-1].session_id, rows[-1].workflow_id or ""))
    return page("Usage", list(map(uses.view, rows)), next_cursor)


@routes.add("GET", "/api/scheduler/usage/keys", Role.VIEWER, gives=Success[list[KeyUsage]])
async def list_key_usage(call: Call) -> Response:
    """What each API key's reads use, the heaviest first. It is empty for a key that is limited to some sessions."""
    uses = Uses(call.term.runs)
    return page("Usage", uses.key_views() if call.caller.sessions is None else [], None)


@routes.add("GET", "/api/scheduler/throttles", Role.VIEWER, gives=Success[list[Throttle]])
async def list_throttles(call: Call) -> Response:
    """What is in flight and what waits at each throttle that the key's sessions may use, by name."""
    names = usable_throttles(call.term.runs.scheduler.limits, call.visible)
    return page("Throttles", [throttle_view(call.term.permits, name) for name in names], None)


def _sessions(call: Call, query: SessionQuery) -> frozenset[str] | None:
    if query.session_id is None:
        return call.visible
    return frozenset({query.session_id} if call.caller.sees(query.session_id) else ())


def _names_in(cursor: str) -> tuple[str, str]:
    try:
        session_id, workflow_id = (bytes.fromhex(part).decode() for part in cursor.split("-"))
    except ValueError:
        raise BadInput.at("cursor", "expected the X-Next-Cursor of the page before") from None
    return session_id, workflow_id
