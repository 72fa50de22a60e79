"""One request as a route sees it, and the checks that turn its parts into models."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from starlette.types import Receive

from yukta.api.auth.access import Caller
from yukta.api.http.connection import Connection
from yukta.contracts import payloads
from yukta.contracts.errors import BadInput, NotFound, Refused
from yukta.contracts.problems import problems_of
from yukta.contracts.statuses import RefusalReason
from yukta.control.services import Services
from yukta.election.leadership import Leadership
from yukta.term import Term

LONGEST_WAIT = timedelta(minutes=5)

ModelT = TypeVar("ModelT", bound=BaseModel)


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

    def json(self) -> dict[str, Any]:
        """The body, whatever its Content-Type says. It holds nothing that could not be written back as JSON."""
        try:
            document = payloads.decode_checked(self.body.removeprefix(b"\xef\xbb\xbf"))
        except payloads.NotJson as error:
            cause = f"it is nested deeper than {payloads.MAX_NESTING} levels" if "recursion" in str(error) else error
            raise BadInput.at("body", f"expected JSON: {cause}") from None
        if not isinstance(document, dict):
            raise BadInput.at("body", "expected a JSON object")
        return document
