"""One request as a route sees it, and the checks that turn its parts into models."""

import asyncio
from collections.abc import Callable, Coroutine, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from starlette.types import Receive

from yukta.api.answers import SERVER_IS_AWAY
from yukta.api.auth.access import Caller
from yukta.api.auth.issuers import Issuers
from yukta.api.http.connection import Connection
from yukta.contracts import payloads
from yukta.contracts.errors import BadInput, Forbidden, NotFound, Refused
from yukta.contracts.patterns import Patterns
from yukta.contracts.problems import problems_of
from yukta.contracts.statuses import RefusalReason
from yukta.contracts.traces import TRACEPARENT, Trace, trace_in
from yukta.contracts.wire import check_key
from yukta.control.services import Services
from yukta.election.leadership import Leadership
from yukta.sharing.turns import key_owner
from yukta.term import Term

IDEMPOTENCY_KEY = "Idempotency-Key"
LONGEST_WAIT = timedelta(minutes=5)

_MOST_VISIBLE = 30_000
"""A query names each."""
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"

ModelT = TypeVar("ModelT", bound=BaseModel)
_Result = TypeVar("_Result")


def not_leader() -> Refused:
    return Refused(RefusalReason.NOT_LEADER, "this server is not the leader; try again, or try another server")


def is_paced(refusal: Refused) -> bool:
    """A client of a server that is away must hear that at once, and try another."""
    return refusal.session_id is not None and refusal.reason not in SERVER_IS_AWAY


async def disconnection(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


def validated(model: type[ModelT], value: object) -> ModelT:
    try:
        return model.model_validate(value)
    except ValidationError as error:
        raise BadInput(problems_of(error)) from None


@dataclass(slots=True)
class Call:
    leadership: Leadership
    services: Services
    caller: Caller
    method: str
    path: str
    headers: Mapping[bytes, bytes]
    query_string: bytes
    body: bytes
    request_id: bytes
    connection: Connection
    arrived_at: float
    """By the event loop's clock."""
    identify: Callable[[], Caller] | None = None
    """Checks the API key of a webhook's delivery, which only its hook knows whether to ask for."""
    receive: Receive | None = None
    """Set for a route that moves bytes, which reads its own body."""
    issuers: Issuers | None = None

    @property
    def visible(self) -> frozenset[str] | None:
        """The caller's sessions by their names. None is all."""
        patterns, term = self.caller.sessions, self.leadership.term
        if patterns is None or patterns.are_exact or term is None:
            return patterns
        if len(names := term.sessions.matching(patterns)) > _MOST_VISIBLE:
            raise Forbidden(f"the key's patterns match more than {_MOST_VISIBLE} sessions: use narrower ones")
        return names

    @property
    def pools(self) -> Patterns:
        return self.services.grants.pools_of(self.caller.sessions)

    def trace(self) -> Trace | None:
        if self.services.tracer is None:
            return None
        return trace_in(self.headers.get(TRACEPARENT.encode(), b"").decode("latin-1"))

    @property
    def term(self) -> Term:
        if (term := self.leadership.term) is None:
            raise not_leader()
        return term

    @property
    def owner(self) -> str:
        return key_owner(self.caller.name)

    async def in_turns(self, work: Callable[[], Coroutine[Any, Any, _Result]]) -> _Result:
        """Each step is charged to the caller's key, and waits for its turn."""
        return await self.term.processor.run(self.owner, work)

    async def pace(self, refusals: Sequence[Refused]) -> None:
        """Holds the answer back during a flood. In a batch, a refusal costs about half."""
        self.body = b""
        if (term := self.leadership.term) is not None:
            await term.refusals.wait(refusals[0].session_id or "", (len(refusals) + 1) // 2)

    def check_session(self, session_id: str) -> None:
        """To a key that is limited to some sessions, the others do not exist."""
        if not self.caller.sees(session_id):
            raise NotFound(f"There is no session {session_id!r}")

    def header(self, name: str) -> str | None:
        value = self.headers.get(name.lower().encode())
        try:
            return None if value is None else value.decode()
        except UnicodeDecodeError:
            raise BadInput.at(name, "the header is not UTF-8 text") from None

    def idempotency_key(self) -> str | None:
        try:
            return None if (key := self.header(IDEMPOTENCY_KEY)) is None else check_key(key)
        except ValueError as error:
            raise BadInput.at(IDEMPOTENCY_KEY, str(error)) from None

    def json(self) -> dict[str, Any]:
        """The body, whatever its Content-Type says. It holds nothing that could not be written back as JSON."""
        try:
            return _as_object(payloads.decode_checked(self.body.removeprefix(_BYTE_ORDER_MARK)))
        except payloads.NotJson as error:
            raise not_json(error) from None

    async def json_in_steps(self) -> dict[str, Any]:
        """Unlike `json`, it leaves a number such as 1e999 to be found when the value is encoded."""
        document = self.decoded()
        await asyncio.sleep(0)
        try:
            payloads.check_nesting(document, self.body)
        except payloads.NotJson as error:
            raise not_json(error) from None
        await asyncio.sleep(0)
        return document

    def decoded(self) -> dict[str, Any]:
        """The body, with neither its nesting nor its numbers checked."""
        try:
            return _as_object(payloads.decode(self.body.removeprefix(_BYTE_ORDER_MARK)))
        except payloads.NotJson as error:
            raise not_json(error) from None


def not_json(error: ValueError) -> BadInput:
    cause = f"it is nested deeper than {payloads.MAX_NESTING} levels" if "recursion" in str(error) else error
    return BadInput.at("body", f"expected JSON: {cause}")


def _as_object(document: object) -> dict[str, Any]:
    if not isinstance(document, dict):
        raise BadInput.at("body", "expected a JSON object")
    return document
