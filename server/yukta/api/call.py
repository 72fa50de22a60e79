"""One request as a route sees it, and the checks that turn its parts into models."""

import asyncio
from collections.abc import Awaitable, Container, Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar
from urllib.parse import parse_qsl

from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException
from starlette.types import Receive

from yukta.api.access import Caller
from yukta.contracts import payloads
from yukta.contracts.errors import BadInput, NotFound, Refused
from yukta.contracts.problems import problems_of
from yukta.contracts.statuses import RefusalReason
from yukta.leader.leadership import Leadership
from yukta.leader.runtime import Runtime
from yukta.leader.term import Term

MAX_QUERY_FIELDS = 100
LONGEST_WAIT = timedelta(minutes=5)

ModelT = TypeVar("ModelT", bound=BaseModel)
ResultT = TypeVar("ResultT")


def not_leader() -> Refused:
    return Refused(RefusalReason.NOT_LEADER, "this server is not the leader; try again, or try another server")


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
    runtime: Runtime
    caller: Caller
    method: str
    path: str
    headers: Mapping[bytes, bytes]
    query_string: bytes
    body: bytes
    receive: Receive
    arrived_at: float
    """By the event loop's clock."""

    @property
    def term(self) -> Term:
        if (term := self.leadership.term) is None:
            raise not_leader()
        return term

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

    def query_fields(self, repeatable: Container[str]) -> dict[str, Any]:
        try:
            pairs = parse_qsl(self.query_string.decode(), True, errors="strict", max_num_fields=MAX_QUERY_FIELDS)
        except ValueError:
            raise BadInput.at("query", f"expected at most {MAX_QUERY_FIELDS} parameters, in UTF-8") from None
        fields: dict[str, Any] = {}
        for name, value in pairs:
            if name in repeatable:
                fields.setdefault(name, []).append(value)
            elif name in fields:
                raise BadInput.at(name[:300], "it is given twice")
            else:
                fields[name] = value
        return fields

    def json(self) -> dict[str, Any]:
        """The body, whatever its Content-Type says. It holds nothing that could not be written back as JSON."""
        try:
            document = payloads.decode(self.body.removeprefix(b"\xef\xbb\xbf"))
            payloads.encode(document)
        except payloads.NotJson as error:
            cause = f"it is nested deeper than {payloads.MAX_NESTING} levels" if "recursion" in str(error) else error
            raise BadInput.at("body", f"expected JSON: {cause}") from None
        if not isinstance(document, dict):
            raise BadInput.at("body", "expected a JSON object")
        return document

    async def while_connected(self, work: Awaitable[ResultT]) -> ResultT:
        """Cancels the work when the client disconnects."""

        async def expire_on_disconnect(patience: asyncio.Timeout) -> None:
            await disconnection(self.receive)
            patience.reschedule(0)

        try:
            async with asyncio.timeout(None) as patience:
                watcher = asyncio.create_task(expire_on_disconnect(patience))
                try:
                    return await work
                finally:
                    watcher.cancel()
        except TimeoutError:
            if patience.expired():
                raise HTTPException(408, "the client has disconnected") from None
            raise
