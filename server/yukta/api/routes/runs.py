"""Reading and steering runs."""

from dataclasses import replace
from datetime import timedelta
from typing import Annotated

from pydantic import AfterValidator, Field
from starlette.responses import Response

from yukta.api.answers import plain, success
from yukta.api.call import LONGEST_WAIT, Call
from yukta.api.routes.paging import MAX_PAGE, page
from yukta.api.routes.run_filters import ANY_CASE, SearchQuery
from yukta.api.routing import Routes
from yukta.contracts import wire
from yukta.contracts.base import MAX_INT32, Model
from yukta.contracts.durations import ZERO, Duration, format_duration
from yukta.contracts.errors import BadInput, Forbidden, NotFound
from yukta.contracts.settings import Role
from yukta.contracts.statuses import Status, StopMode
from yukta.contracts.wire import Success
from yukta.control.definitions import Definition
from yukta.queries.views import View
from yukta.run.record import Run
from yukta.runtime.starts import Accepted
from yukta.store.interface import RunFilter

routes = Routes("runs")


def _check_wait(wait: timedelta) -> timedelta:
    if wait > LONGEST_WAIT:
        raise ValueError(f"the longest wait is {format_duration(LONGEST_WAIT)}")
    return wait


class WaitQuery(Model):
    wait: Annotated[Duration, AfterValidator(_check_wait)] = ZERO
    """Hold the answer until the run ends or this time passes (at most 5m), then give the whole run."""


class RunQuery(WaitQuery):
    payload: bool = False
    """Also give what it was started with. That needs the role OPERATOR."""


class RestartQuery(Model):
    from_failure: bool = False
    """Keep what has succeeded, and go on with the inputs that failed their nodes or were never finished."""


class ResultsQuery(Model):
    after_cursor: int = Field(default=0, ge=0, le=2**53)
    """The nextCursor of the answer before."""
    limit: int = Field(default=MAX_PAGE, ge=1, le=MAX_PAGE)


class StopQuery(Model):
    mode: Annotated[StopMode, ANY_CASE] = StopMode.DRAIN
    """DRAIN lets work in flight finish and ends STOPPED. The others end CANCELLED."""


class PriorityQuery(Model):
    priority: wire.Priority


@routes.add("GET", "/api/executions/{execution_id}", Role.VIEWER, gives=Success[wire.Run], frequent=True)
async def get_run(call: Call, execution_id: str, query: RunQuery) -> Response:
    """The run, with a task for each of its nodes."""
    run = await find_run(call, execution_id)
    if not query.payload:
        return success("Run", await run_view(call, run, query.wait))
    call.caller.require(Role.OPERATOR, "a run's payload")
    view = await run_view(call, run, query.wait)
    await require_data(call, run)
    async with call.term.reads.place(call.owner):
        return success("Run", view | {"payload": await call.term.reads.payload(run)})


@routes.add("GET", "/api/executions", Role.VIEWER, gives=Success[list[wire.Run]])
async def search_runs(call: Call, query: SearchQuery) -> Response:
    """Newest first. A page may be shorter than `limit` and still have a next one."""
    return await _search(call, query.filter_for(call), query.limit)


@routes.add("GET", "/api/workflow/{session_id}/history", Role.VIEWER, gives=Success[list[wire.Run]])
async def session_history(call: Call, session_id: str, query: SearchQuery) -> Response:
    """The runs of one session, newest first."""
    call.term.sessions.get(session_id)
    if query.session_id not in (None, session_id):
        raise BadInput.at("sessionId", "it differs from the session in the path")
    return await _search(call, replace(query.filter_for(call), session_ids=[session_id]), query.limit)


@routes.add("GET", "/api/sessions/{session_id}/executions/{execution_id}/results", Role.VIEWER, gives=wire.Results)
async def get_results(call: Call, session_id: str, execution_id: str, query: ResultsQuery) -> Response:
    """What reached the run's terminals, and the end of each node and of the run. There is no envelope."""
    run = await find_session_run(call, session_id, execution_id)
    async with call.term.reads.place(call.owner):
        return plain(await call.term.reads.results(run, query.after_cursor, query.limit))


@routes.add("POST", "/api/executions/{execution_id}/stop", Role.OPERATOR, gives=Success[wire.Run], stops_runs=True)
async def stop_run(call: Call, execution_id: str, query: StopQuery) -> Response:
    """Stopping again, or stopping a finished run, is harmless."""
    term, run = call.term, await find_run(call, execution_id)
    run = await term.steering.stop(run, query.mode, call.caller.name)
    return success("Stop accepted", await term.reads.view(run))


@routes.add(
    "POST",
    "/api/workflow/{session_id}/{workflow_id}/stop",
    Role.OPERATOR,
    gives=Success[wire.StoppedRuns],
    stops_runs=True,
)
async def stop_workflow(call: Call, session_id: str, workflow_id: str, query: StopQuery) -> Response:
    """Stop every unfinished run of a workflow."""
    term = call.term
    stopped = await term.steering.stop_workflow(session_id, workflow_id, query.mode, call.caller.name)
    # Looked up only now, since runs of a workflow can outlive the definition that had it.
    if not stopped and workflow_id not in (await term.sessions.document(session_id))["workflows"]:
        raise NotFound(f"Session {session_id!r} has no workflow {workflow_id!r}")
    return success("Stop accepted", {"executionIds": stopped})


@routes.add("POST", "/api/executions/{execution_id}/priority", Role.OPERATOR, gives=Success[wire.Run])
async def set_priority(call: Call, execution_id: str, query: PriorityQuery) -> Response:
    """For a QUEUED run, which keeps its arrival time."""
    term, run = call.term, await find_run(call, execution_id)
    if query.priority > max(run.priority, highest := max_priority(call)):
        call.caller.require(Role.ADMIN, f"a priority above {highest} (yukta.execution.max-operator-priority)")
    await term.steering.set_priority(run, query.priority, call.caller.name)
    return success("Priority set", await term.reads.view(run, visible=call.visible))


@routes.add("POST", "/api/executions/{execution_id}/pause", Role.OPERATOR, gives=Success[wire.Run], errors=(409,))
async def pause_run(call: Call, execution_id: str) -> Response:
    """Nodes take no new message, and `timeout` stands still. No due time moves. It keeps its slot unless it parks."""
    term, run = call.term, await find_run(call, execution_id)
    run = await term.steering.set_paused(run, True, call.caller.name)
    return success("Run paused", await term.reads.view(run))


@routes.add(
    "POST",
    "/api/executions/{execution_id}/resume",
    Role.OPERATOR,
    gives=Success[wire.Run | wire.Accepted],
    errors=(409,),
)
async def resume_run(call: Call, execution_id: str) -> Response:
    """Resuming an ABORTED run recovers it, as a new run."""
    term, run = call.term, await find_run(call, execution_id)
    if run.status is Status.ABORTED:
        return await recover_run(call, execution_id)
    run = await term.steering.set_paused(run, False, call.caller.name)
    return success("Run resumed", await term.reads.view(run))


_NEW_RUN = {"gives": Success[wire.Accepted], "errors": (409,)}


@routes.add("POST", "/api/executions/{execution_id}/restart", Role.OPERATOR, **_NEW_RUN)
async def restart_run(call: Call, execution_id: str, query: RestartQuery) -> Response:
    """A new run with the same payload. If this one is unfinished, it is cancelled once the new one is accepted."""
    return await _restart(call, execution_id, None, query.from_failure)


@routes.add("POST", "/api/executions/{execution_id}/restart/{node_id}", Role.OPERATOR, **_NEW_RUN)
async def restart_run_from_node(call: Call, execution_id: str, node_id: str) -> Response:
    """As a restart, but what lies before the node is replayed from its record and not run again."""
    return await _restart(call, execution_id, node_id)


async def _restart(call: Call, run_id: str, node_id: str | None, from_failure: bool = False) -> Response:
    run = await find_run(call, run_id)
    accepted = await call.term.restarts.restart(run, node_id, call.caller.name, max_priority(call), from_failure)
    return success("Run restarted", accepted_view(accepted))


def max_priority(call: Call) -> int:
    bound = call.services.settings.execution.max_operator_priority
    return MAX_INT32 if bound is None or call.caller.role is Role.ADMIN else bound


@routes.add("POST", "/api/executions/{execution_id}/recover", Role.OPERATOR, **_NEW_RUN)
async def recover_run(call: Call, execution_id: str) -> Response:
    """Carry an ABORTED run on from its checkpoints, as a new run. It can be done once."""
    accepted = await call.term.restarts.recover(await find_run(call, execution_id), call.caller.name)
    return success("Run recovered", accepted_view(accepted))


def accepted_view(accepted: Accepted) -> View:
    view: View = {"executionId": accepted.run_id, "status": accepted.status}
    return view | {"skipped": True} if accepted.skipped else view


async def find_run(call: Call, run_id: str) -> Run:
    """A run that the caller may not see is answered exactly as one that does not exist."""
    try:
        run = await call.term.reads.find(run_id)
        if call.caller.sees(run.session_id):
            return run
    except NotFound:
        pass
    raise NotFound(f"There is no run {run_id[:64]!r}")


async def require_data(call: Call, run: Run) -> Definition:
    """Gives the run's definition, unless that or today's says that its data is not to be shown."""
    sessions = call.term.sessions
    own = await sessions.definitions.load(sessions.definitions.get(run.session_id, run.definition_version))
    session = sessions.stored.get(run.session_id)
    if not own.shows_data or (session and not (await sessions.definitions.load(session.definition)).shows_data):
        raise Forbidden(f"Session {run.session_id!r} shows no payloads or messages of this run: showData is false")
    return own


async def find_session_run(call: Call, session_id: str, run_id: str) -> Run:
    run = await find_run(call, run_id)
    if run.session_id != session_id:
        raise NotFound(f"Session {session_id!r} has no run {run_id!r}")
    return run


async def run_view(call: Call, run: Run, wait: timedelta) -> View:
    if not wait or run.finished:
        return await call.term.reads.view(run, visible=call.visible)
    view = await call.connection.while_connected(call.term.reads.view(run, wait.total_seconds(), call.visible))
    call.caller.require_unrevoked()
    return view


async def _search(call: Call, where: RunFilter, limit: int) -> Response:
    async with call.term.reads.place(call.owner):
        return page("Runs", *await call.term.reads.search(where, limit, call.visible))
