"""Schedules: seeing them, pausing them, and running their past ticks."""

import asyncio
from collections.abc import Iterable

from starlette.responses import Response

from yukta.api.answers import success
from yukta.api.call import Call, validated
from yukta.api.routes.paging import PageQuery, page, page_of_names
from yukta.api.routing import Routes
from yukta.contracts import schedules as wire
from yukta.contracts.base import Id, Model
from yukta.contracts.errors import BadInput
from yukta.contracts.settings import Role
from yukta.contracts.wire import Success
from yukta.control.schedule import Schedule
from yukta.control.schedules import MAX_PER_SESSION
from yukta.queries.schedules import schedule_view
from yukta.queries.views import View

routes = Routes("schedules")

_WORKFLOW = "/api/schedules/{session_id}/{workflow_id}"
_SCHEDULES = Success[list[wire.Schedule]]


class SchedulesQuery(PageQuery):
    session_id: Id | None = None


class TriggerQuery(Model):
    node_id: Id | None = None
    """One SCHEDULE_TRIGGER. By default, all that the workflow has."""


@routes.add("GET", "/api/schedules", Role.VIEWER, gives=_SCHEDULES)
async def list_schedules(call: Call, query: SchedulesQuery) -> Response:
    """Those of the sessions that the caller may see, by session, workflow and node."""
    by_session = call.term.sessions.schedules.by_session
    places: dict[str, Schedule] = {}
    wanted = by_session if query.session_id is None else by_session.keys() & {query.session_id}
    for prefix in sorted(f"{session_id}/" for session_id in wanted if call.caller.sees(session_id)):
        if prefix.encode().hex() >= (query.cursor or "")[: 2 * len(prefix.encode())]:
            # A name is cut so that its cursor fits in a query, and the key keeps it apart from others.
            schedules = by_session[prefix[:-1]].values()
            places |= {f"{prefix}{each.name[:200]} {each.key}": each for each in schedules}
            # Only the cursor's own session can have any that are before it.
            if len(places) > query.limit + MAX_PER_SESSION:
                break
    names, cursor = page_of_names(sorted(places), query)
    return page("Schedules", await _views(call, [places[name] for name in names]), cursor)


@routes.add("POST", f"{_WORKFLOW}/pause", Role.OPERATOR, gives=_SCHEDULES, stops_runs=True)
async def pause_schedule(call: Call, session_id: str, workflow_id: str, query: TriggerQuery) -> Response:
    """No tick starts a run until it is resumed, even if the session is applied again."""
    schedules = call.term.sessions.schedules
    paused = await schedules.set_paused(session_id, workflow_id, query.node_id, True, call.caller.name)
    return success("Schedule paused", await _views(call, paused))


@routes.add("POST", f"{_WORKFLOW}/resume", Role.OPERATOR, gives=_SCHEDULES)
async def resume_schedule(call: Call, session_id: str, workflow_id: str, query: TriggerQuery) -> Response:
    """It goes on with its next tick. Those of the pause are not caught up."""
    schedules = call.term.sessions.schedules
    resumed = await schedules.set_paused(session_id, workflow_id, query.node_id, False, call.caller.name)
    return success("Schedule resumed", await _views(call, resumed))


@routes.add(
    "POST",
    f"{_WORKFLOW}/backfill",
    Role.OPERATOR,
    takes=wire.BackfillRange,
    gives=Success[wire.Backfilled],
    errors=(409,),
)
async def backfill_schedule(call: Call, session_id: str, workflow_id: str, query: TriggerQuery) -> Response:
    """Starts a run for each past tick in the range that has had none. After a refusal, send it again to go on."""
    body = validated(wire.BackfillRange, call.json())
    if body.to <= body.from_:
        raise BadInput.at("to", "it must be later than `from`")
    schedules = call.term.sessions.schedules.of_workflow(session_id, workflow_id, query.node_id)
    from_ms, before_ms = round(body.from_.timestamp() * 1000), round(body.to.timestamp() * 1000)
    started, earlier = await call.term.ticks.backfill(schedules, from_ms, before_ms, call.caller.name)
    return success("Backfill started", {"started": started, "alreadyStarted": earlier})


async def _views(call: Call, schedules: Iterable[Schedule]) -> list[View]:
    views, processor = [], call.term.processor
    for schedule in schedules:
        views.append(schedule_view(schedule))
        if processor.step_is_long():
            await asyncio.sleep(0)
    return views
