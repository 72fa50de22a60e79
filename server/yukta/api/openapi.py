"""The OpenAPI document. FastAPI describes the answers, and this adds the input, which routes check themselves."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel
from starlette.responses import JSONResponse, PlainTextResponse

from yukta.api.answers import EVENT_STREAM
from yukta.api.routing import Route, Routes
from yukta.contracts.blobs import BINARY
from yukta.contracts.wire import Failure

LAST_EVENT_ID = "Last-Event-ID"
"""A route that reads this header is an event stream."""

_MEANING = {
    400: "Bad input; `errors` names each problem",
    401: "The key or signature is missing or wrong",
    403: "The key's role is too low, or the Host or Origin is foreign",
    404: "It does not exist, or this key may not see it",
    408: "The body took too long to arrive",
    409: "The current state does not allow it",
    410: "This is another process",
    412: "If-Match names another revision",
    413: "The body is larger than yukta.limits.max-body, or than a blob may be",
    416: "Range lies beyond the end",
    422: "The idempotency key was used with another payload",
    429: "Refused for now; see `reason` and Retry-After",
    503: "This server is not the leader, its database is not answering, or it has no room; see Retry-After",
    507: "The disk of the blobs' folder is full",
}
_EVENT = {
    "description": "Each event of the stream.",
    "type": "object",
    "required": ["event", "data"],
    "properties": {
        "event": {"type": "string"},
        "id": {"type": "string"},
        "data": {"type": "string", "contentMediaType": "application/json"},
    },
}
_SECURITY = {
    "bearer": {"type": "http", "scheme": "bearer"},
    "apiKey": {"type": "apiKey", "in": "header", "name": "X-API-Key"},
}


def describe(topics: Sequence[Routes]) -> dict[str, Any]:
    api = FastAPI(title="Yukta", version=version("yukta"))
    routes = [(topic.topic, route) for topic in topics for route in topic]
    for tag, route in routes:
        api.add_api_route(
            route.path,
            lambda: None,
            methods=[route.method],
            name=route.handler.__name__,
            description=route.handler.__doc__,
            tags=[tag],
            status_code=route.status,
            response_class=PlainTextResponse if route.gives is str else JSONResponse,
            response_model=route.gives,
            responses=_failures_of(route),
        )
    document = api.openapi()
    schemas: dict[str, Any] = {}
    for _, route in routes:
        operation = document["paths"][route.path][route.method.lower()]
        operation |= _input_of(route, schemas)
        if route.gives is str:
            _describe_failures_as_json(operation["responses"])
        if route.is_hook:
            operation["requestBody"] = {"content": {"application/json": {"schema": {}}}}
            operation["responses"]["204"] = {"description": "The hook's condition is false: there is no run"}
            operation["responses"]["200"] = {"description": "The answer to Slack's `url_verification`"}
        if route.moves_bytes:
            _describe_bytes(route, operation)
        if LAST_EVENT_ID in route.headers:
            _describe_stream(route, operation["responses"])
    document["components"] = {"schemas": schemas | document["components"]["schemas"], "securitySchemes": _SECURITY}
    return document


def _input_of(route: Route, schemas: dict[str, Any]) -> dict[str, Any]:
    """The models that it refers to are put in `schemas`."""
    text = {"type": "string", "minLength": 1}
    parameters = [
        *({"name": name, "in": "path", "required": True, "schema": text} for name in route.pattern.groupindex),
        *({"name": name, "in": "header", "schema": text} for name in route.headers),
    ]
    if route.query_model:
        query = _schema_of(route.query_model, schemas)
        for name, schema in query["properties"].items():
            required = name in query.get("required", ())
            parameters.append({"name": name, "in": "query", "required": required, "schema": _not_null(schema)})
    operation: dict[str, Any] = {"parameters": parameters}
    if route.takes:
        schemas[route.takes.__name__] = _schema_of(route.takes, schemas)
        body = {"$ref": f"#/components/schemas/{route.takes.__name__}"}
        operation["requestBody"] = {"content": {"application/json": {"schema": body}}}
    if route.role:
        operation |= {"security": [{name: []} for name in _SECURITY], "x-role": route.role}
    return operation


def _schema_of(model: type[BaseModel], schemas: dict[str, Any]) -> dict[str, Any]:
    schema = model.model_json_schema(ref_template="#/components/schemas/{model}")
    schemas |= schema.pop("$defs", {})
    return schema


def _describe_failures_as_json(responses: dict[str, Any]) -> None:
    """FastAPI gives them the media type of the route's success."""
    for code, response in responses.items():
        if int(code) >= 400:
            response["content"] = {"application/json": response["content"]["text/plain"]}


def _describe_stream(route: Route, responses: dict[str, Any]) -> None:
    as_json = responses["200"]["content"] if route.gives else {}
    responses["200"]["content"] = {EVENT_STREAM: {"schema": _EVENT}} | as_json
    responses["204"] = {"description": f"{LAST_EVENT_ID} is `end`: nothing follows"}


def _describe_bytes(route: Route, operation: dict[str, Any]) -> None:
    content: dict[str, object] = {"*/*": {}}  # With no schema, since the bytes may be of any type.
    if route.method == "POST":
        operation["requestBody"] = {"content": {BINARY: {"schema": {"type": "string", "format": "binary"}}}}
    else:
        operation["responses"]["200"]["content"] = content
        operation["responses"]["206"] = {"description": "The bytes that Range names", "content": content}


def _not_null(schema: dict[str, Any]) -> dict[str, Any]:
    """A query parameter can be left out, but it cannot be null."""
    schema = {name: value for name, value in schema.items() if value is not None}
    if "anyOf" in schema:
        schema["anyOf"] = [choice for choice in schema["anyOf"] if choice != {"type": "null"}]
    return schema


def _failures_of(route: Route) -> dict[int | str, dict[str, Any]]:
    # A probe that fails still reports its health.
    if route.role is None and route.gives is not str and not route.is_hook and not route.takes:
        return {code: {"model": route.gives} for code in route.errors}
    codes = {400, 503, *route.errors}
    if route.role:
        codes |= {401, 403, 429}
    if route.takes:
        codes |= {408, 413}
    if route.pattern.groupindex:
        codes.add(404)
    return {code: {"model": Failure, "description": _MEANING[code]} for code in sorted(codes)}
