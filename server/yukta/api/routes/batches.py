"""Many starts in one request. Each is checked, counted and admitted as if it had come alone."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from starlette.exceptions import HTTPException
from starlette.responses import Response

from yukta.api.answers import describe_failure, success
from yukta.api.call import IDEMPOTENCY_KEY, Call, is_paced, not_json, validated
from yukta.api.forwarding import forward, may_repeat
from yukta.api.routes.runs import accepted_view
from yukta.api.routes.starts import large_starts, parsed_starts, start_request
from yukta.api.routing import START_BATCH_PATH, Routes
from yukta.contracts import payloads, wire
from yukta.contracts.errors import BadInput, Refused, YuktaError
from yukta.contracts.settings import Role
from yukta.contracts.wire import Success
from yukta.queries.views import View
from yukta.runtime.starts import Answer, StartRequest

routes = Routes("runs")

_LONGEST_HOLD_S = 1
"""A client that gave up on the answer might start the accepted runs again."""


@routes.add(
    "POST",
    START_BATCH_PATH,
    Role.OPERATOR,
    takes=wire.StartBatch,
    gives=Success[list[wire.StartOutcome]],
    frequent=True,
)
async def start_batch(call: Call) -> Response:
    """Answers once the runs are stored, with an outcome for each start, in order. One that fails, fails alone."""
    term = call.term
    if call.header(IDEMPOTENCY_KEY) is not None:
        raise BadInput.at(IDEMPOTENCY_KEY, "a batch has no key of its own: give each start an idempotencyKey")
    with large_starts.holding(call):
        requests = await call.in_turns(partial(_requests, call))
        answers: list[Answer | Exception] = []
        for request in requests:
            try:
                if isinstance(request, Exception):
                    raise request
                owner = request.session_id if request.session_id in term.sessions.stored else call.owner
                answers.append(await term.processor.run(owner, partial(term.starts.decide, request)))
            except Exception as error:
                answers.append(error.with_traceback(None) if isinstance(error, YuktaError) else error)
        for place, (request, answer) in enumerate(zip(requests, answers, strict=True)):
            if isinstance(request, StartRequest) and isinstance(answer, Answer):
                try:
                    await term.starts.confirmed(request, answer)
                except Refused as refusal:
                    answers[place] = refusal
        outcomes = [_outcome(call, answer) for answer in answers]
        cut_short = [n for n, answer in enumerate(answers) if isinstance(answer, Refused) and may_repeat(call, answer)]
        if cut_short:
            await _pass_on(call, cut_short, outcomes)
    requests.clear()
    if refusals := [answer for answer in answers if isinstance(answer, Refused) and is_paced(answer)]:
        with suppress(TimeoutError):
            async with asyncio.timeout(_LONGEST_HOLD_S if len(refusals) < len(answers) else None):
                await call.pace(refusals)
    return success("Batch answered", outcomes)


async def _requests(call: Call) -> list[StartRequest | Exception]:
    requests: list[StartRequest | Exception] = []
    async with parsed_starts.hold(call.owner):
        for start in _starts_in(call):
            try:
                if requests and call.caller.throttle:  # The request itself has paid for the first.
                    call.caller.throttle.spend(time.monotonic())
                requests.append(_request(call, start))
            except YuktaError as error:
                requests.append(error.with_traceback(None))
            if call.term.processor.step_is_long():
                await asyncio.sleep(0)
    return requests


def _starts_in(call: Call) -> list[Any]:
    document = call.decoded()
    starts = document.get("starts")
    if isinstance(starts, list) and len(starts) > wire.MAX_BATCH:
        raise HTTPException(413, f"a batch may have {wire.MAX_BATCH} starts, and this one has {len(starts)}")
    # The starts are left out here, because each answers for its own faults.
    validated(wire.StartBatch, document | {"starts": []} if isinstance(starts, list) else document)
    return list(document["starts"])


def _request(call: Call, start: object) -> StartRequest:
    body = validated(wire.BatchStart, start)
    request = start_request(call, body, body.idempotency_key)
    try:
        payloads.check_nesting(start, b"{" + request.payload)
    except payloads.NotJson as error:
        raise not_json(error) from None
    return request


def _outcome(call: Call, answer: Answer | Exception) -> View:
    if isinstance(answer, Answer):
        return {"status": 202, "data": accepted_view(answer.accepted), "replayed": answer.accepted.replayed}
    view, headers = describe_failure(answer, call.path, call.request_id.decode())
    return view | {"retryAfter": int(headers["Retry-After"])} if "Retry-After" in headers else view


async def _pass_on(call: Call, places: list[int], outcomes: list[View]) -> None:
    """The starts that a handover has turned away go to the successor, as single ones do."""
    starts = _starts_in(call)
    try:
        reply = await forward(replace(call, body=payloads.encode({"starts": [starts[place] for place in places]})))
    except Refused:
        return  # The other outcomes stand, so the batch as a whole must not fail.
    if isinstance(reply, Response) and reply.status_code == 200:
        for place, outcome in zip(places, payloads.decode(bytes(reply.body))["data"], strict=True):
            outcomes[place] = outcome
