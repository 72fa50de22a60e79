"""The ASGI application. It checks a request's origin, key, rate and size, finds its route, and sends the answer."""

import asyncio
import itertools
import re
import secrets
import time
from collections.abc import Awaitable, Mapping, Sequence
from contextlib import suppress
from functools import partial

from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from yukta.api.answers import failure
from yukta.api.auth.access import STRANGER, Caller, Unauthenticated, WrongKey, require_local_origin
from yukta.api.auth.keys import Keyring
from yukta.api.auth.refusal_log import RefusalLog
from yukta.api.auth.request_rate import Throttle, Throttled
from yukta.api.auth.wrong_keys import TooManyWrongKeys
from yukta.api.call import Call, not_leader
from yukta.api.forwarding import forward
from yukta.api.http.bodies import read_body, too_large
from yukta.api.http.connection import CONNECTION, Connection
from yukta.api.http.pacing import RequestPacer
from yukta.api.routing import API_PREFIX, START_BATCH_PATH, START_PATH, Route
from yukta.api.worker_socket import WorkerSocket
from yukta.contracts.errors import BadInput, Forbidden, NotFound, YuktaError
from yukta.contracts.hooks import HOOKS_PREFIX
from yukta.contracts.settings import Settings
from yukta.contracts.statuses import RefusalReason
from yukta.control.services import Services
from yukta.election.leadership import Leadership

_REQUEST_ID = re.compile(rb"[\w.:/+=-]{1,128}")
_CONTROL_CHARACTER = re.compile("[\x00-\x1f\x7f]")

_Verdict = Caller | YuktaError | None


class RequestHandler:
    def __init__(
        self,
        routes: Sequence[Route],
        settings: Settings,
        keyring: Keyring | None,
        leadership: Leadership,
        services: Services,
    ) -> None:
        """With no keyring nobody is asked for a key, as on the metrics port."""
        self._routes = sorted(routes, key=lambda route: not route.frequent)
        self._has_api = any(route.path.startswith(API_PREFIX) for route in routes)
        self._has_only_hooks = all(route.is_hook for route in routes)
        self._moving_bytes = [route for route in routes if route.moves_bytes]
        self._max_body_bytes = settings.limits.max_body
        self._keyring = keyring
        self._issuers = keyring.issuers if keyring else None
        self._has_keys = settings.has_keys
        self._leadership = leadership
        self._services = services
        self._worker_socket = WorkerSocket(settings, keyring, leadership, services.metrics)
        self._refusals = RefusalLog(services.metrics)
        self._pacer = RequestPacer()
        self._request_numbers = itertools.count(secrets.randbits(62))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket":
            await self._worker_socket(scope, receive, send)
            return
        if not self._pacer.try_begin():
            await self._pacer.wait()
        method, path = scope["method"], scope["path"]
        headers = dict(scope["headers"])
        request_id = headers.get(b"x-request-id")
        if request_id is None or not _REQUEST_ID.fullmatch(request_id):
            request_id = b"%016x" % next(self._request_numbers)
        # Left in the scope, the connection would be in a reference cycle, which only a full collection frees.
        connection: Connection = scope["state"].pop(CONNECTION)
        answer_has_begun = False

        async def send_with_id(message: Message) -> None:
            nonlocal answer_has_begun
            if not answer_has_begun:
                answer_has_begun = True
                message["headers"].append((b"x-request-id", request_id))
            await send(message)

        try:
            is_hook = self._has_only_hooks or path.startswith(HOOKS_PREFIX)
            verdict = await self._keyring.vouched_for(headers) if self._issuers and self._keyring else None
            caller = STRANGER if is_hook else self._admit(method, path, headers, scope["client"], verdict)
            moves_bytes = "/blobs" in path and any(route.pattern.fullmatch(path) for route in self._moving_bytes)
            body = b"" if moves_bytes else connection.whole_body()
            if body is None:
                body = await read_body(headers, receive, self._max_body_bytes)
            elif len(body) > self._max_body_bytes:
                raise too_large(self._max_body_bytes)
            request = (method, path, headers, scope["query_string"], body, request_id, connection)
            call = Call(self._leadership, self._services, caller, *request, asyncio.get_running_loop().time())
            call.issuers = self._issuers
            if is_hook:
                call.identify = partial(self._identify_sender, headers, scope["client"], verdict)
            elif moves_bytes:
                call.receive = receive
            del body, request  # A route that waits for long lets go of the call's body.
            answer = await self._route(call)
            if not (isinstance(answer, Response) and connection.answer_at_once(answer, request_id)):
                await answer(scope, receive, send_with_id)
        except Exception as error:
            if answer_has_begun:
                raise
            response = failure(error, path, request_id.decode())
            if not connection.answer_at_once(response, request_id):
                await response(scope, receive, send_with_id)

    def _route(self, call: Call) -> Awaitable[ASGIApp]:
        # The successor is reached on its API port. Any other port passes on only what its own routes have matched.
        if self._leadership.handover is not None and self._has_api and call.path.startswith(API_PREFIX):
            if call.receive is not None:
                raise not_leader()
            return forward(call)
        for route in self._routes:
            if route.method == call.method and (match := route.pattern.fullmatch(call.path)):
                return route.serve(call, match.groupdict())
        if allowed := ", ".join(route.method for route in self._routes if route.pattern.fullmatch(call.path)):
            raise HTTPException(405, f"{call.path} takes {allowed}, not {call.method}", {"Allow": allowed})
        raise NotFound(f"there is no route {call.path}")

    def _admit(
        self, method: str, path: str, headers: Mapping[bytes, bytes], client: tuple[str, int] | None, verdict: _Verdict
    ) -> Caller:
        if not self._has_keys:
            require_local_origin(headers)
        if self._keyring is None:
            return STRANGER
        try:
            caller = self._identify(self._keyring, headers, client, verdict)
        except (Unauthenticated, Forbidden, TooManyWrongKeys):
            if any(route.role is None and route.pattern.fullmatch(path) for route in self._routes):
                return STRANGER
            raise
        if path.startswith(API_PREFIX) and self._leadership.handover is None:
            if self._leadership.term is None:
                if method == "POST" and path in (START_PATH, START_BATCH_PATH):
                    self._services.metrics.rejected[RefusalReason.NOT_LEADER].inc()
                raise not_leader()
            if caller.throttle:
                try:
                    caller.throttle.spend(time.monotonic())
                except Throttled as error:
                    if not (method == "POST" and self._lets_stop(caller.throttle, path)):
                        self._refusals.add_throttled(caller.name, error)
                        raise
        if _CONTROL_CHARACTER.search(path):
            raise BadInput.at("path", "it contains a control character")
        return caller

    def _identify(
        self, keyring: Keyring, headers: Mapping[bytes, bytes], client: tuple[str, int] | None, verdict: _Verdict
    ) -> Caller:
        address = client[0] if client else "an unknown address"  # The client has already disconnected.
        if isinstance(verdict, Caller):
            return verdict
        if verdict is not None:
            self._refusals.add(f"a token from {address}", verdict)
            raise verdict
        try:
            return keyring.identify(headers, address)
        except (WrongKey, TooManyWrongKeys) as error:
            self._refusals.add(f"a key from {address}", error)
            raise

    def _identify_sender(
        self, headers: Mapping[bytes, bytes], client: tuple[str, int] | None, verdict: _Verdict
    ) -> Caller:
        assert self._keyring is not None
        if not self._has_keys:
            require_local_origin(headers)
        caller = self._identify(self._keyring, headers, client, verdict)
        if caller.throttle:
            try:
                caller.throttle.spend(time.monotonic())
            except Throttled as error:
                self._refusals.add_throttled(caller.name, error)
                raise
        return caller

    def _lets_stop(self, throttle: Throttle, path: str) -> bool:
        """A client that has run wild must still be able to end what it started."""
        if any(route.stops_runs and route.pattern.fullmatch(path) for route in self._routes):
            with suppress(Throttled):
                throttle.for_stops.spend(time.monotonic())
                return True
        return False
