"""Signals, and the approvals that wait for them."""

from collections.abc import Collection
from datetime import timedelta
from typing import Annotated

from pydantic import AfterValidator
from starlette.responses import Response

from yukta.api.answers import success
from yukta.api.call import IDEMPOTENCY_KEY, Call, validated
from yukta.api.routes.paging import PageQuery, page
from yukta.api.routes.runs import find_run
from yukta.api.routing import Routes
from yukta.contracts import payloads, wire
from yukta.contracts.base import Id, Model
from yukta.contracts.durations import Duration, millis
from yukta.contracts.errors import BadInput, NotFound
from yukta.contracts.settings import Role
from yukta.contracts.signals import AnyCaseDecision, KeyedSignal, RunSignal, SignalSent
from yukta.contracts.statuses import Decision
from yukta.contracts.wire import Success
from yukta.queries.approvals import list_approvals
from yukta.runtime.signals import Sent, SignalRequest

routes = Routes("signals")

_LONGEST_KEEP_DAYS = 30
_SIGNAL = {"gives": Success[SignalSent], "status": 202, "errors": (409, 422), "headers": (IDEMPOTENCY_KEY,)}


def _check_keep(keep: timedelta) -> timedelta:
    if keep > timedelta(days=_LONGEST_KEEP_DAYS):
        raise ValueError(f"a signal is kept for at most {_LONGEST_KEEP_DAYS}d")
    return keep


class KeepQuery(Model):
    keep: Annotated[Duration, AfterValidator(_check_keep)] = timedelta(minutes=10)
    """If no run waits with the key, how long the signal is kept for the first that does (at most 30d)."""


class NodeSignalQuery(Model):
    name: Id | None = None
    """By default, the one that the node waits for."""
    decision: AnyCaseDecision = Decision.APPROVE
    data: str | None = None
    """Passed on as text."""


@routes.add("POST", "/api/executions/{execution_id}/signals/{name}", Role.OPERATOR, takes=RunSignal, **_SIGNAL)
async def signal_run(call: Call, execution_id: str, name: str) -> Response:
    """Releases the oldest message that waits for this signal, now or later. The body may be left out."""
    run, body = await find_run(call, execution_id), validated(RunSignal, call.json() if call.body.strip() else {})
    request = _request(call, name, body.decision, body.data, key=body.key, approval_id=body.approval_id)
    return _answer(await call.term.signals.to_run(run, request))


@routes.add("POST", "/api/executions/{execution_id}/nodes/{node_id}/signal", Role.OPERATOR, **_SIGNAL)
async def signal_node(call: Call, execution_id: str, node_id: str, query: NodeSignalQuery) -> Response:
    """The same for one node, with no body."""
    request = _request(call, query.name, query.decision, query.data, node_id=node_id)
    return _answer(await call.term.signals.to_run(await find_run(call, execution_id), request))


@routes.add("POST", "/api/sessions/{session_id}/signals/{name}", Role.OPERATOR, takes=KeyedSignal, **_SIGNAL)
async def signal_key(call: Call, session_id: str, name: str, query: KeepQuery) -> Response:
    """To every run of the session that waits for this signal with this key."""
    body = validated(KeyedSignal, call.json())
    if len(name) > 256 or not name.isprintable():
        raise NotFound(f"No node waits for a signal {name[:300]!r}")
    request = _request(call, name, body.decision, body.data, key=body.key)
    return _answer(await call.term.signals.to_key(session_id, request, millis(query.keep)))


@routes.add("GET", "/api/sessions/{session_id}/approvals", Role.VIEWER, gives=Success[list[wire.Approval]])
async def session_approvals(call: Call, session_id: str, query: PageQuery) -> Response:
    """The messages that wait for a signal, those of the newest run first."""
    call.term.sessions.get(session_id)
    return await _approvals(call, [session_id], query)


@routes.add("GET", "/api/approvals", Role.VIEWER, gives=Success[list[wire.Approval]])
async def all_approvals(call: Call, query: PageQuery) -> Response:
    """The same for every session that the caller may see."""
    return await _approvals(call, call.visible, query)


async def _approvals(call: Call, session_ids: Collection[str] | None, query: PageQuery) -> Response:
    try:
        after = bytes.fromhex(query.cursor or "").decode()
    except ValueError:
        after = "\0"
    if "\0" in after:
        raise BadInput.at("cursor", "it is not the X-Next-Cursor of an earlier page")
    host = call.term.runs.host
    async with call.term.reads.place(call.owner):
        views, last = await list_approvals(host.store, session_ids, after, query.limit, host.now_ms())
    return page("Approvals", views, last and last.encode().hex())


def _request(call: Call, name: str | None, decision: Decision, data: object, **address: str | None) -> SignalRequest:
    key = call.idempotency_key()
    return SignalRequest(name, call.caller.name, decision, payloads.encode(data), idempotency_key=key, **address)


def _answer(sent: Sent) -> Response:
    headers = {"Idempotency-Replayed": "true"} if sent.replayed else None
    return success("Signal stored", {"delivered": sent.delivered, "kept": sent.kept}, 202, headers)
