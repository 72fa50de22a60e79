"""Stopping and restarting many runs."""

from pydantic import Field
from starlette.responses import Response

from yukta.api.answers import success
from yukta.api.call import Call
from yukta.api.routes.paging import MAX_PAGE
from yukta.api.routes.run_filters import SearchQuery
from yukta.api.routes.runs import StopQuery, max_priority
from yukta.api.routing import Routes
from yukta.contracts.bulk import BulkOutcome
from yukta.contracts.errors import BadInput, Conflict, Refused, YuktaError
from yukta.contracts.settings import Role
from yukta.contracts.wire import Success
from yukta.runtime.bulk import MAX_RESTARTS, Asker, Page
from yukta.store.interface import RunFilter

routes = Routes("bulk")


class BulkQuery(SearchQuery):
    limit: int = Field(default=MAX_PAGE, ge=1, le=MAX_PAGE)
    cursor: str | None = Field(default=None, max_length=64, pattern="^[0-9a-f-]+$")
    """The cursor of a dry run, or the nextCursor of the page before. Only a dry run may leave it out."""
    dry_run: bool = False
    """Count, and change nothing."""


class BulkStopQuery(BulkQuery, StopQuery):
    pass


@routes.add("POST", "/api/executions/stop", Role.OPERATOR, gives=Success[BulkOutcome], stops_runs=True)
async def stop_runs(call: Call, query: BulkStopQuery) -> Response:
    """Stop a page of the unfinished runs that match. It is safe to repeat."""
    term = call.term
    async with term.reads.place(call.owner):
        page = await term.bulk.to_stop(_filter(call, query), query.limit)
    if not query.dry_run:
        await term.bulk.stop(page, query.mode, _asker(call, query))
    return _answer(page, query)


@routes.add("POST", "/api/executions/restart", Role.OPERATOR, gives=Success[BulkOutcome])
async def restart_runs(call: Call, query: BulkQuery) -> Response:
    """Restart up to 100 runs that match and have no restart yet. With no `status`, those that ended without success."""
    term, limit = call.term, query.limit if query.dry_run else min(query.limit, MAX_RESTARTS)
    async with term.reads.place(call.owner):
        page = await term.bulk.to_restart(_filter(call, query), limit)
    if not query.dry_run:
        await term.bulk.restart(page, max_priority(call), _asker(call, query))
    return _answer(page, query)


def _filter(call: Call, query: BulkQuery) -> RunFilter:
    if query.model_fields_set <= {"limit", "cursor", "dry_run", "mode"}:
        raise BadInput.at("query", "give at least one filter, such as sessionId, status or label")
    if query.cursor is None and not query.dry_run:
        raise BadInput.at("cursor", "count the runs first with dryRun=true, and pass the cursor of that answer")
    return query.filter_for(call)


def _asker(call: Call, query: BulkQuery) -> Asker:
    return Asker(call.caller.name, query.model_dump(mode="json", exclude_unset=True, exclude={"limit", "dry_run"}))


def _answer(page: Page, query: BulkQuery) -> Response:
    refused = [{"executionId": run, "reason": _reason(error), "message": str(error)} for run, error in page.refused]
    counts = {"matched": len(page.sessions), "skipped": page.skipped, "accepted": page.accepted}
    data = {**counts, "refused": refused, "cursor": page.cursor, "nextCursor": page.next_cursor}
    return success("Runs counted" if query.dry_run else "Runs handled", data)


def _reason(error: YuktaError) -> str:
    if isinstance(error, Refused):
        return error.reason
    return "conflict" if isinstance(error, Conflict) else "not_found"
