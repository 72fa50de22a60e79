"""What waits, and what holds the slots."""

from pydantic import Field
from starlette.responses import Response

from yukta.api.call import Call
from yukta.api.routes.paging import PageQuery, page
from yukta.api.routing import Routes
from yukta.contracts.base import Id
from yukta.contracts.errors import BadInput
from yukta.contracts.queue import QueuedRun, Usage
from yukta.contracts.settings import Role
from yukta.contracts.wire import Success
from yukta.queries.views import usage_view

routes = Routes("queue")


class UsageQuery(PageQuery):
    session_id: Id | None = None


class QueueQuery(UsageQuery):
    cursor: str | None = Field(default=None, max_length=128, pattern="^[0-9a-f]+-[0-9a-f-]+$")
    """The X-Next-Cursor of the page before."""


@routes.add("GET", "/api/scheduler/queue", Role.VIEWER, gives=Success[list[QueuedRun]])
async def list_queue(call: Call, query: QueueQuery) -> Response:
    """The waiting runs in today's order, each with why it waits."""
    term, after = call.term, None
    if query.cursor:
        standing, _, run_id = query.cursor.partition("-")
        after = int(standing, 16), run_id
    views, last = await term.reads.explainer.queue(_sessions(call, query), call.caller.sessions, after, query.limit)
    await term.reads.all_committed()
    return page("Queue", views, f"{last[0]:x}-{last[1]}" if last else None)


@routes.add("GET", "/api/scheduler/usage", Role.VIEWER, gives=Success[list[Usage]])
async def list_usage(call: Call, query: UsageQuery) -> Response:
    """Each session that has a run running or queued, followed by those of its workflows that have one."""
    rows = call.term.reads.explainer.usage(_sessions(call, query), _names_in(query.cursor or "-"), query.limit + 1)
    next_cursor = None
    if len(rows) > query.limit:
        del rows[-1]
        next_cursor = "-".join(name.encode().hex() for name in (rows[-1].session_id, rows[-1].workflow_id or ""))
    return page("Usage", [usage_view(row) for row in rows], next_cursor)


def _sessions(call: Call, query: UsageQuery) -> frozenset[str] | None:
    if query.session_id is None:
        return call.caller.sessions
    return frozenset({query.session_id} if call.caller.sees(query.session_id) else ())


def _names_in(cursor: str) -> tuple[str, str]:
    try:
        session_id, workflow_id = (bytes.fromhex(part).decode() for part in cursor.split("-"))
    except ValueError:
        raise BadInput.at("cursor", "expected the X-Next-Cursor of the page before") from None
    return session_id, workflow_id
