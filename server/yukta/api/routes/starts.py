"""Starting a run."""

from contextlib import suppress
from datetime import timedelta
from functools import partial
from typing import cast

from starlette.responses import Response

from yukta.api.answers import exact, success
from yukta.api.auth.access import Unauthenticated
from yukta.api.backlog import Backlog
from yukta.api.call import IDEMPOTENCY_KEY, Call, not_json, validated
from yukta.api.forwarding import follow
from yukta.api.routes.runs import WaitQuery, accepted_view, run_view
from yukta.api.routing import START_PATH, Routes
from yukta.contracts import payloads, wire
from yukta.contracts.errors import NotFound, Refused
from yukta.contracts.settings import Role
from yukta.contracts.wire import Success
from yukta.queries.views import View
from yukta.runtime.starts import Accepted, StartRequest
from yukta.sharing.resource import Resource
from yukta.store.interface import StoreUnavailable

routes = Routes("runs")

SMALL_BODY_BYTES = 2**14
large_starts = Backlog("starts", 64 * 2**20)
parsed_starts = Resource("parsed starts", 2)
"""Once parsed, a body takes many times its size."""
_NO_OPTIONS = wire.StartOptions()


@routes.add(
    "POST",
    START_PATH,
    Role.OPERATOR,
    takes=wire.StartRequest,
    gives=Success[wire.Run | wire.Accepted],
    status=202,
    errors=(404, 409, 422),
    headers=(IDEMPOTENCY_KEY,),
    frequent=True,
)
async def start_run(call: Call, query: WaitQuery) -> Response:
    """Answers once the run is stored. A repeated Idempotency-Key gets the first run, and Idempotency-Replayed."""
    processor = call.term.processor
    accepted, owner = await (_accept_large if len(call.body) > SMALL_BODY_BYTES else _accept_small)(call)
    if owner is None:
        return await answer_start(call, query, accepted)
    return await processor.run(owner, partial(answer_start, call, query, accepted))


async def _accept_small(call: Call) -> tuple[Accepted, str | None]:
    """Also gives the owner in whose turns it was accepted, or None if it was too little work for that."""
    term, request = call.term, _start_request(call, call.json())
    if not term.sessions.is_wide(request.session_id, request.workflow_id):
        return await term.starts.start(request), None
    return await term.processor.run(request.session_id, partial(term.starts.start, request)), request.session_id


async def _accept_large(call: Call) -> tuple[Accepted, str | None]:
    """Its session is not known until it has been parsed, so that much is charged to its key."""
    term = call.term
    with large_starts.holding(call):
        request = await call.in_turns(partial(_large_start_request, call))
        owner = request.session_id if request.session_id in term.sessions.stored else call.owner
        return await term.processor.run(owner, partial(term.starts.start, request)), owner


async def answer_start(call: Call, query: WaitQuery, accepted: Accepted) -> Response:
    data = accepted_view(accepted)
    if query.wait:
        call.body = b""  # Thousands of starts may wait for minutes, and must not keep their bodies.
        # The run is accepted whatever happens now, and an error would invite the client to start another.
        with suppress(Refused, StoreUnavailable, NotFound, Unauthenticated):
            data = await _wait_for_run(call, accepted.run_id, query.wait) or data
        data = data | {"skipped": True} if accepted.skipped else data
    return success("Run accepted", data, 202, {"Idempotency-Replayed": "true"} if accepted.replayed else None)


async def _wait_for_run(call: Call, run_id: str, wait: timedelta) -> View | None:
    try:
        return await run_view(call, await call.term.reads.find(run_id), wait)
    except Refused:
        view = await follow(call, run_id)
        return view and cast(View, exact(view))


async def _large_start_request(call: Call) -> StartRequest:
    async with parsed_starts.hold(call.owner):
        return _start_request(call, await call.json_in_steps())


def _start_request(call: Call, document: object) -> StartRequest:
    return start_request(call, validated(wire.StartRequest, document), call.idempotency_key())


def start_request(call: Call, body: wire.StartRequest, key: str | None) -> StartRequest:
    call.check_session(body.session_id)
    options = body.options or _NO_OPTIONS
    if options.priority is not None:
        call.caller.require(Role.ADMIN, "options.priority")
    try:
        payload = payloads.encode_stored(body.payload) if "payload" in body.model_fields_set else b"{}"
    except ValueError as error:
        raise not_json(error) from None
    start_at_ms = None if options.start_at is None else round(options.start_at.timestamp() * 1000)
    return StartRequest(
        body.session_id,
        body.workflow_id,
        payload,
        options.priority or 0,
        options.concurrency_key,
        key,
        options.trigger,
        start_at_ms,
        labels=options.labels or None,
        trace=call.trace(),
    )
