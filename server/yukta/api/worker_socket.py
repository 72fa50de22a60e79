"""The WebSocket that workers connect to. It takes their token, and no API key."""

from collections.abc import Callable, Mapping
from contextlib import suppress

from starlette.types import Receive, Scope, Send

from yukta.api.answers import failure
from yukta.api.auth.access import Unauthenticated, require_local_origin
from yukta.api.auth.keys import Keyring
from yukta.api.auth.refusal_log import RefusalLog
from yukta.api.call import not_leader
from yukta.contracts import frames
from yukta.contracts.errors import BadInput, Refused, YuktaError
from yukta.contracts.patterns import Patterns
from yukta.contracts.settings import Settings
from yukta.dispatch.connection import Connection
from yukta.dispatch.dispatcher import Dispatcher
from yukta.election.leadership import Leadership
from yukta.metrics import Metrics

_TOO_BIG = 1009


class WorkerSocket:
    def __init__(self, settings: Settings, keyring: Keyring | None, leadership: Leadership, metrics: Metrics) -> None:
        self._settings = settings
        self._leadership = leadership
        self._keyring = keyring
        self._refusals = RefusalLog(metrics)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        address = "at {}:{}".format(*scope["client"])
        await receive()
        try:
            dispatcher, pools, is_revoked = self._admit(dict(scope["headers"]), scope["client"][0])
        except YuktaError as error:
            if not isinstance(error, Refused):
                self._refusals.add(f"worker {address}", error)
            response = failure(error, scope["path"], "")
            response.headers[frames.REFUSAL_HEADER] = str(error)
            await response(scope, receive, send)
            return

        async def next_message() -> bytes:
            event = await receive()
            if is_revoked():
                raise ConnectionError  # The worker dials again with its new token, and keeps its work.
            if event["type"] == "websocket.receive":
                message: bytes = event.get("bytes") or event.get("text", "").encode()
                return message
            if event.get("code") == _TOO_BIG:
                raise frames.ProtocolError(f"oversized frame: {event.get('reason')}")
            raise ConnectionError

        async def send_message(message: bytes) -> None:
            try:
                await send({"type": "websocket.send", "bytes": message})
            except (OSError, RuntimeError) as error:  # uvicorn raises the latter once it has closed the socket itself.
                raise ConnectionError from error

        await send({"type": "websocket.accept"})
        await Connection(dispatcher, address, self._settings.limits.max_message, pools).serve(
            next_message, send_message
        )
        with suppress(OSError, RuntimeError):
            await send({"type": "websocket.close"})

    def _admit(self, headers: Mapping[bytes, bytes], address: str) -> tuple[Dispatcher, Patterns, Callable[[], bool]]:
        if not self._settings.has_keys:
            require_local_origin(headers)
        if self._keyring is None:
            raise Unauthenticated("this port takes no workers")
        pools, is_revoked = self._keyring.identify_worker(headers.get(b"authorization"), address)
        protocol = headers.get(frames.PROTOCOL_HEADER.lower().encode(), b"")[:20].decode("latin-1")
        if protocol != frames.PROTOCOL:
            cause = f"the server speaks protocol version {frames.PROTOCOL} and the worker {protocol!a}"
            raise BadInput.at("", f"{cause}: run the same release on both")
        if (term := self._leadership.term) is None:
            raise not_leader()
        return term.dispatcher, pools, is_revoked
