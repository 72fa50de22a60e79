"""What went through a run: its nodes' messages, and its timeline."""

from starlette.responses import Response

from yukta.api.call import Call
from yukta.api.routes.paging import PageQuery, page
from yukta.api.routes.runs import find_run, require_data
from yukta.api.routing import Routes
from yukta.contracts.errors import BadInput, NotFound
from yukta.contracts.messages import Message, Span
from yukta.contracts.settings import Role
from yukta.contracts.wire import Success
from yukta.queries.messages import Cursor, MessagePage
from yukta.queries.timeline import attempt_spans, run_spans

routes = Routes("messages")


class MessagesQuery(PageQuery):
    failed: bool = False
    """Only the inputs that have failed for good."""


@routes.add(
    "GET",
    "/api/executions/{execution_id}/nodes/{node_id}/messages",
    Role.OPERATOR,
    gives=Success[list[Message]],
    errors=(409,),
)
async def get_messages(call: Call, execution_id: str, node_id: str, query: MessagesQuery) -> Response:
    """A node's inputs, oldest first, with their attempts and outputs. A short or empty page may have a next one."""
    reads, run = call.term.reads, await find_run(call, execution_id)
    plan = (await require_data(call, run)).plan(run.workflow_id)
    node = next((each for each in plan.nodes if each.node_id == node_id), None)
    if node is None:
        raise NotFound(f"Run {run.id} has no node {node_id[:256]!r}")
    messages = MessagePage(reads.store, run, plan, node, Cursor.parse(query.cursor), query.limit, query.failed)
    await reads.log_committed(run)
    async with reads.place(call.owner):
        views, cursor = await messages.read()
        return page("Messages", views, cursor and str(cursor))


@routes.add("GET", "/api/executions/{execution_id}/timeline", Role.VIEWER, gives=Success[list[Span]])
async def get_timeline(call: Call, execution_id: str, query: PageQuery) -> Response:
    """The first page begins with when the run was queued, running and parked. `limit` counts the attempts after it."""
    reads, run = call.term.reads, await find_run(call, execution_id)
    if query.cursor and (len(query.cursor) > 13 or "-" in query.cursor):
        raise BadInput.at("cursor", "it is not the X-Next-Cursor of a page of a timeline")
    spans = [] if query.cursor else run_spans(run)
    await reads.log_committed(run)
    async with reads.place(call.owner):
        attempts, after = await attempt_spans(reads.store, run, int(query.cursor or "0", 16), query.limit)
        return page("Timeline", spans + attempts, None if after is None else f"{after:x}")
