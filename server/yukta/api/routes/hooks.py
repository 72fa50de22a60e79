"""Webhooks: their deliveries, which the hooks port serves alone, and their list."""

from contextlib import nullcontext, suppress
from functools import partial

from starlette.exceptions import HTTPException
from starlette.responses import Response

from yukta.api.answers import plain, success
from yukta.api.auth.access import Caller, Unauthenticated
from yukta.api.auth.wrong_keys import TooManyWrongKeys
from yukta.api.backlog import Backlog
from yukta.api.call import IDEMPOTENCY_KEY, Call, not_json
from yukta.api.forwarding import forward
from yukta.api.routes.runs import WaitQuery
from yukta.api.routes.starts import SMALL_BODY_BYTES, answer_start
from yukta.api.routing import Routes
from yukta.contracts import payloads, wire
from yukta.contracts.blobs import BINARY
from yukta.contracts.errors import BadInput, Conflict, Forbidden, KeyReused, NotFound
from yukta.contracts.hooks import HOOKS_PREFIX, Delivered, DeliveryOutcome, Hook, Scheme, route_of
from yukta.contracts.patterns import Patterns
from yukta.contracts.settings import Role
from yukta.contracts.wire import Success
from yukta.metrics import OTHER
from yukta.nodes.builtin.signatures import BadSignature
from yukta.runtime.hooks import Target, target_of
from yukta.runtime.starts import Accepted
from yukta.workflow.protocol import NodeError

routes = Routes("hooks")
deliveries = Routes("hooks")

_large_deliveries = Backlog("deliveries", 64 * 2**20)


@routes.add("GET", "/api/sessions/{session_id}/hooks", Role.VIEWER, gives=Success[list[Hook]])
async def list_hooks(call: Call, session_id: str) -> Response:
    """Each WEBHOOK_TRIGGER of the session, with its URL."""
    sessions, settings = call.term.sessions, call.services.settings
    definition = await sessions.definitions.load(sessions.get(session_id).definition)
    own_url = f"{'https' if settings.server.tls.cert_file else 'http'}://{call.header('Host') or 'localhost'}"
    views = []
    for path, (workflow_id, node_id) in definition.hooks.items():
        scheme = problem = None
        try:
            trigger = target_of(definition, path).trigger
            if trigger.verifier:
                scheme = trigger.verifier.scheme
                trigger.key(call.services.grants.access(session_id))
        except (Conflict, NodeError) as error:
            problem = str(error)
        url = (settings.hooks.public_url or own_url).rstrip("/") + route_of(session_id, path)
        place = {"workflowId": workflow_id, "nodeId": node_id, "path": path}
        views.append(place | {"url": url, "scheme": scheme, "problem": problem})
    return success("Hooks", views)


@deliveries.add(
    "POST",
    HOOKS_PREFIX + "{session_id}/{path}",
    None,
    gives=Success[wire.Run | Delivered],
    status=202,
    errors=(401, 403, 408, 413, 422, 429),
    headers=(IDEMPOTENCY_KEY,),
    is_hook=True,
)
async def deliver(call: Call, session_id: str, path: str, query: WaitQuery) -> Response:
    """Starts the workflow of a WEBHOOK_TRIGGER. It needs a signature or, with no `secret`, an OPERATOR key."""
    if call.leadership.handover is not None:
        return await forward(call)
    term, outcome = call.term, DeliveryOutcome.REFUSED
    try:
        target = await _find(call, session_id, path)
        with _large_deliveries.holding(call) if len(call.body) > SMALL_BODY_BYTES else nullcontext():
            result = await term.processor.run(session_id, partial(_accept, call, target))
        if isinstance(result, Response):
            outcome = DeliveryOutcome.IGNORED
            return result
        outcome = DeliveryOutcome.REPLAYED if result.replayed else DeliveryOutcome.ACCEPTED
    except NotFound:
        outcome = DeliveryOutcome.UNKNOWN
        raise NotFound(f"There is no hook {call.path[:600]!r}") from None
    except (Unauthenticated, TooManyWrongKeys, Forbidden):
        outcome = DeliveryOutcome.UNAUTHORIZED
        raise
    except (BadInput, KeyReused):
        outcome = DeliveryOutcome.INVALID
        raise
    finally:
        call.services.metrics.count_delivery(session_id if session_id in term.sessions.stored else OTHER, outcome)
    if target.trigger.verifier:
        call.headers = {}  # A wait may be passed on to the next leader, which would take a token for a wrong key.
    if not query.wait:
        return await answer_start(call, query, result)
    return await term.processor.run(session_id, partial(answer_start, call, query, result))


async def _find(call: Call, session_id: str, path: str) -> Target:
    """Also finds out who is calling. A stranger uses none of the session's turns."""
    try:
        target = target_of(await call.term.sessions.startable(session_id), path)
        key = target.trigger.key(call.services.grants.access(session_id)) if target.trigger.verifier else b""
    except (Conflict, NodeError):
        cause = "this hook cannot take deliveries now; `yukta session hooks` says why"
        raise HTTPException(503, cause, {"Retry-After": "30"}) from None
    if target.trigger.verifier is None:
        assert call.identify is not None
        call.caller = call.identify()
        call.check_session(session_id)
        call.caller.require(Role.OPERATOR)
        return target
    try:
        target.trigger.verifier.verify(key, call.headers, call.body, call.services.now_ms() / 1000)
    except BadSignature as error:
        raise Unauthenticated(str(error)) from None
    call.caller = Caller(f"hooks of {session_id}", Role.OPERATOR, Patterns([session_id]))
    return target


async def _accept(call: Call, target: Target) -> Accepted | Response:
    payload = await _payload(call, target)
    if isinstance(payload, Response):
        return payload
    header = target.trigger.options.idempotency_header
    delivery_id = call.header(header) if header else None
    key = None if delivery_id else call.idempotency_key()
    return await call.term.hooks.deliver(target, payload, delivery_id, key, call.trace()) or Response(status_code=204)


async def _payload(call: Call, target: Target) -> bytes | Response:
    value = target.trigger.payload(call.headers, call.query_string, call.body)
    if target.trigger.options.scheme is Scheme.SLACK:
        # Slack takes a URL for events only if it sends this back.
        with suppress(TypeError, KeyError):
            if value["body"]["type"] == "url_verification":
                return plain({"challenge": str(value["body"]["challenge"])})
    if "bodyEncoding" in value and call.term.runs.host.blobs.url is not None:
        del value["bodyEncoding"]
        value["body"] = await call.term.uploads.upload(
            target.session_id, call.body, call.header("Content-Type") or BINARY
        )
    try:
        payload = payloads.encode(value)
    except payloads.NotJson as error:
        raise not_json(error) from None
    if len(payload) > (limit := call.services.settings.limits.max_message):
        raise BadInput.at("body", f"as a payload it is larger than {limit} bytes (yukta.limits.max-message)")
    return payload
