"""What every request passes before its route, as plain ASGI: origin, key, leadership, request rate and size."""

import asyncio
import itertools
import re
import secrets
import time
from collections.abc import Mapping, Sequence

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from yukta.api.answers import failure
from yukta.api.auth.access import STRANGER, Caller, Keyring, LoopbackGuard, Unauthenticated, WrongKey
from yukta.api.auth.refusal_log import RefusalLog
from yukta.api.auth.request_rate import Throttled
from yukta.api.auth.wrong_keys import TooManyWrongKeys
from yukta.api.call import Call, not_leader
from yukta.api.forwarding import forward
from yukta.api.http.bodies import Bodies
from yukta.api.http.exchange import EXCHANGE, Exchange
from yukta.api.http.turnstile import Turnstile
from yukta.api.routing import API_PREFIX, Route
from yukta.api.worker_socket import WorkerSocket
from yukta.contracts.errors import BadInput
from yukta.contracts.settings import Settings
from yukta.contracts.statuses import RefusalReason
from yukta.control.services import Services
from yukta.election.leadership import Leadership

START_PATH = "/api/workflow/start"
OPENAPI_PATH = "/openapi.json"

_REQUEST_ID = re.compile(rb"[\w.:/+=-]{1,128}")
_CONTROL_CHARACTER = re.compile("[\x00-\x1f\x7f]")


class Gate:
    def __init__(
        self,
        app: ASGIApp,
        routes: Sequence[Route],
        settings: Settings,
        keyring: Keyring | None,
        leadership: Leadership,
        services: Services,
    ) -> None:
        """With no keyring nobody is asked for a key, as on the metrics port."""
        self._app = app
        self._lean_routes = [route for route in routes if route.lean]
        self._public_paths = [
            re.compile(re.escape(OPENAPI_PATH)),
            *(route.pattern for route in routes if route.role is None),
        ]
        self._bodies = Bodies(settings.limits.max_body)
        self._keyring = keyring
        self._loopback_guard = None if settings.has_keys else LoopbackGuard()
        self._leadership = leadership
        self._services = services
        self._worker_socket = WorkerSocket(settings, leadership, services.metrics)
        self._refusals = RefusalLog(services.metrics)
        self._turnstile = Turnstile()
        self._request_numbers = itertools.count(secrets.randbits(62))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket":
            await self._worker_socket(scope, receive, send)
            return
        if not self._turnstile.try_enter():
            await self._turnstile.wait()
        path: str = scope["path"]
        headers = dict(scope["headers"])
        request_id = headers.get(b"x-request-id")
        if request_id is None or not _REQUEST_ID.fullmatch(request_id):
            request_id = b"%016x" % next(self._request_numbers)
        exchange: Exchange = scope["state"][EXCHANGE]
        answer_has_begun = False

        async def send_with_id(message: Message) -> None:
            nonlocal answer_has_begun
            if not answer_has_begun:
                answer_has_begun = True
                message["headers"].append((b"x-request-id", request_id))
            await send(message)

        try:
            caller = self._admit(scope["method"], path, headers, scope["client"])
            body = self._bodies.arrived(exchange)
            if body is None:
                body = await self._bodies.read(headers, receive)
            leadership, now = self._leadership, asyncio.get_running_loop().time()
            request = (scope["method"], path, headers, scope["query_string"], body, exchange, now)
            call = Call(leadership, self._services, caller, *request)
            if leadership.handover is not None and path.startswith(API_PREFIX):
                await (await forward(call))(scope, receive, send_with_id)
                return
            for route in self._lean_routes:
                if route.method == scope["method"] and (match := route.pattern.fullmatch(path)):
                    response = await route.serve(call, match.groupdict())
                    if not exchange.answer_at_once(response, request_id):
                        await response(scope, receive, send_with_id)
                    return
            scope["state"] |= {"call": call, "request_id": request_id.decode()}
            await self._app(scope, receive, send_with_id)
        except Exception as error:
            if answer_has_begun:
                raise
            response = failure(error, path, request_id.decode())
            if not exchange.answer_at_once(response, request_id):
                await response(scope, receive, send_with_id)
        finally:
            scope["state"].clear()  # The exchange points back to the scope, and only a full collection would free them.

    def _admit(self, method: str, path: str, headers: Mapping[bytes, bytes], client: tuple[str, int] | None) -> Caller:
        if self._loopback_guard:
            self._loopback_guard.check(headers)
        if self._keyring is None:
            return STRANGER
        address = client[0] if client else "an unknown address"  # It hung up before it could be asked.
        try:
            caller = self._keyring.identify(headers, address)
        except (Unauthenticated, TooManyWrongKeys) as error:
            if isinstance(error, WrongKey | TooManyWrongKeys):
                self._refusals.add(f"a key from {address}", error)
            if any(public.fullmatch(path) for public in self._public_paths):
                return STRANGER
            raise
        if path.startswith(API_PREFIX) and self._leadership.handover is None:
            if self._leadership.term is None:
                if method == "POST" and path == START_PATH:
                    self._services.metrics.rejected[RefusalReason.NOT_LEADER].inc()
                raise not_leader()
            if caller.throttle:
                try:
                    caller.throttle.spend(time.monotonic())
                except Throttled:
                    self._services.metrics.throttled.inc()
                    raise
        if _CONTROL_CHARACTER.search(path):
            raise BadInput.at("path", "it contains a control character")
        return caller
