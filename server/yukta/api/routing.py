"""Declares routes. One declaration gives a route its role, its checks and its OpenAPI description."""

import inspect
import re
from collections.abc import Callable, Container, Coroutine, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, TypeVar, get_origin
from urllib.parse import parse_qsl

from pydantic import BaseModel
from starlette.types import ASGIApp

from yukta.api.call import Call, is_paced, validated
from yukta.api.forwarding import forward, may_repeat
from yukta.contracts.errors import BadInput, Problem, Refused
from yukta.contracts.settings import Role

API_PREFIX = "/api/"
START_PATH = "/api/workflow/start"
START_BATCH_PATH = "/api/workflow/start-batch"
MAX_QUERY_FIELDS = 100

Handler = Callable[..., Coroutine[Any, Any, ASGIApp]]
HandlerT = TypeVar("HandlerT", bound=Handler)


@dataclass(frozen=True)
class Route:
    """Its handler takes the `Call`, the path's parameters by name and, if it has one, a model named `query`."""

    handler: Handler
    method: str
    path: str
    role: Role | None
    """The least role that may call it. None needs no key."""
    gives: Any
    """The model of its answer; `str` for plain text."""
    takes: type[BaseModel] | None = None
    """The model of its body."""
    status: int = 200
    errors: tuple[int, ...] = ()
    """Its status codes beyond those that any route may give."""
    headers: tuple[str, ...] = ()
    """The request headers that it reads."""
    frequent: bool = False
    """It is called so often that it is matched first, and its parsed queries are cached."""
    stops_runs: bool = False
    """A key that is at its request rate has a further allowance for it."""
    is_hook: bool = False
    """It takes any body and further query parameters, and finds out itself who is calling."""
    moves_bytes: bool = False
    """Its body or its answer is a blob, which is too large to hold or to pass on to a successor."""

    @cached_property
    def query_model(self) -> type[BaseModel] | None:
        parameter = inspect.signature(self.handler).parameters.get("query")
        return parameter.annotation if parameter else None

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", self.path))

    @cached_property
    def _takes_turns(self) -> bool:
        """A start is its session's work. Probes, stops and an admin's changes are the way out of an overload."""
        is_urgent = self.role in (None, Role.ADMIN) or self.stops_runs or not self.path.startswith(API_PREFIX)
        return not is_urgent and self.path not in (START_PATH, START_BATCH_PATH)

    async def serve(self, call: Call, parameters: Mapping[str, str]) -> ASGIApp:
        try:
            if self._takes_turns:
                return await call.in_turns(lambda: self._handle(call, parameters))
            return await self._handle(call, parameters)
        except Refused as refusal:
            if (
                (self.is_hook or call.path.startswith(API_PREFIX))
                and not self.moves_bytes
                and may_repeat(call, refusal)
            ):
                return await forward(call)
            if is_paced(refusal):
                refusal.__traceback__ = None  # Its frames have the payload.
                await call.pace([refusal])
            raise

    def _handle(self, call: Call, parameters: Mapping[str, str]) -> Coroutine[Any, Any, ASGIApp]:
        if self.is_hook:
            own = b"&".join(field for field in call.query_string.split(b"&") if field.startswith(b"wait="))
            return self.handler(call, query=self._query(own), **parameters)
        if self.role:
            call.caller.require(self.role)
        if "session_id" in parameters:
            call.check_session(parameters["session_id"])
        if call.body and not self.takes and call.body.strip() not in (b"{}", b"null"):
            raise BadInput.at("body", "this route takes no body; its options go in the query")
        query = self._query(call.query_string if self.role or self.moves_bytes else b"")
        return self.handler(call, **parameters) if query is None else self.handler(call, query=query, **parameters)

    @cached_property
    def _repeatable(self) -> set[str]:
        fields = self.query_model.model_fields if self.query_model else {}
        return {field.alias or name for name, field in fields.items() if get_origin(field.annotation) is tuple}

    @cached_property
    def _query(self) -> Callable[[bytes], BaseModel | None]:
        return lru_cache(maxsize=16)(self._parse_query) if self.frequent else self._parse_query

    def _parse_query(self, query_string: bytes) -> BaseModel | None:
        fields = _query_fields(query_string, self._repeatable)
        if self.query_model:
            return validated(self.query_model, fields)
        if fields:
            raise BadInput([Problem(name[:300], "unknown field") for name in fields])
        return None


def _query_fields(query_string: bytes, repeatable: Container[str]) -> dict[str, Any]:
    try:
        pairs = parse_qsl(query_string.decode(), True, errors="strict", max_num_fields=MAX_QUERY_FIELDS)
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


class Routes(list[Route]):
    def __init__(self, topic: str, described: bool = True) -> None:
        """Routes that are not `described` stay out of the OpenAPI document."""
        self.topic = topic
        self.described = described

    def add(self, method: str, path: str, role: Role | None, **traits: Any) -> Callable[[HandlerT], HandlerT]:
        """`traits` are the other fields of `Route`."""

        def register(handler: HandlerT) -> HandlerT:
            self.append(Route(handler, method, path, role, **traits))
            return handler

        return register
