"""A run's status and log, as server-sent events."""

import asyncio
import re
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress

from pydantic import Field
from starlette.responses import Response
from starlette.types import Message, Receive, Scope, Send

from yukta.api.answers import EVENT_STREAM, failure
from yukta.api.call import Call, disconnection, not_leader
from yukta.api.http.exchange import EXCHANGE
from yukta.api.openapi import LAST_EVENT_ID
from yukta.api.routes.paging import PageQuery, page
from yukta.api.routes.runs import find_run
from yukta.api.routing import Routes
from yukta.contracts import wire
from yukta.contracts.errors import BadInput, NotFound
from yukta.contracts.settings import Role
from yukta.contracts.wire import Success
from yukta.queries.streams import END, Event, Feed, TooManyStreams

routes = Routes("streams")

PING_S = 5
STALLED_READER_S = 60

_FAREWELL_S = 0.2
_SEQUENCE = "^[0-9]{1,15}$"
_PING = b": ping\n\n"


class LogsQuery(PageQuery):
    """`limit` is for a JSON page; a stream has none."""

    cursor: str | None = Field(default=None, pattern=_SEQUENCE)
    """The sequence of the last line seen."""


@routes.add("GET", "/api/executions/{execution_id}/status/stream", Role.VIEWER, gives=None, headers=(LAST_EVENT_ID,))
async def stream_status(call: Call, execution_id: str) -> Response:
    """A `status` event with the whole run, at once and whenever it changes, and then `end`."""
    run, last_id = await find_run(call, execution_id), call.header(LAST_EVENT_ID)
    if last_id == END:
        return Response(status_code=204)
    return _EventStream(call, call.term.streams.statuses(run.id, last_id, call.caller.sessions))


@routes.add(
    "GET",
    "/api/sessions/{session_id}/executions/{execution_id}/logs",
    Role.VIEWER,
    gives=Success[list[wire.LogLine]],
    headers=(LAST_EVENT_ID,),
)
async def stream_logs(call: Call, session_id: str, execution_id: str, query: LogsQuery) -> Response:
    """A `log` event for each line, and then `end`. With `Accept: application/json`, a page of the lines so far."""
    run = await find_run(call, execution_id)
    if run.session_id != session_id:
        raise NotFound(f"Session {session_id!r} has no run {execution_id!r}")
    accept = (call.header("Accept") or "").lower()
    if "application/json" in accept and EVENT_STREAM not in accept:
        lines, more = await call.term.reads.logs(run, int(query.cursor or 0), query.limit)
        return page("Log lines", lines, str(lines[-1]["sequence"]) if more else None)
    last_id = call.header(LAST_EVENT_ID) or query.cursor or "0"
    if last_id == END:
        return Response(status_code=204)
    if not re.fullmatch(_SEQUENCE, last_id):
        raise BadInput.at(LAST_EVENT_ID, "expected the id of an event of this stream")
    return _EventStream(call, call.term.streams.logs(run.id, int(last_id)))


class _EventStream(Response):
    """Ends with its feed, its client, its key or its term, even while a reader that has stalled blocks a write."""

    def __init__(self, call: Call, feed: Feed) -> None:
        self.background = None
        self._feed = feed
        self._streams = call.term.streams
        self._caller = call.caller
        self._key_name = call.caller.name if call.services.settings.has_keys else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            with self._streams.place(self._key_name):
                await self._serve(scope, receive, send)
        except TooManyStreams as refusal:
            await _failure(refusal, scope)(scope, receive, send)

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = [
            (b"content-type", f"{EVENT_STREAM}; charset=utf-8".encode()),
            (b"cache-control", b"no-store"),
            (b"x-accel-buffering", b"no"),  # Or nginx holds the events back.
        ]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        relay = asyncio.create_task(self._relay(scope, send))
        tasks = [relay, asyncio.create_task(disconnection(receive)), asyncio.create_task(self._streams.closed.wait())]
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
        if not relay.cancelled() and relay.result():
            return
        with suppress(TimeoutError):
            async with asyncio.timeout(_FAREWELL_S):
                await send(_body(_interruption(not_leader(), scope) if self._streams.closed.is_set() else b"", False))
        transport = scope["state"][EXCHANGE].transport
        if not transport.is_closing() and transport.get_write_buffer_size():
            transport.abort()  # Closing would wait for the reader.
            await disconnection(receive)

    async def _relay(self, scope: Scope, send: Send) -> bool:
        """False if the reader has stalled."""
        try:
            async with aclosing(self._chunks(scope)) as chunks:
                async for chunk in chunks:
                    async with asyncio.timeout(STALLED_READER_S):
                        await send(_body(chunk, True))
            async with asyncio.timeout(STALLED_READER_S):
                await send(_body(b"", False))
        except TimeoutError:
            return False
        return True

    async def _chunks(self, scope: Scope) -> AsyncGenerator[bytes, None]:
        yield _PING
        ping_due = time.monotonic() + PING_S
        try:
            async with aclosing(self._feed):
                async for events in self._feed:
                    self._caller.require_unrevoked()
                    if events or time.monotonic() >= ping_due:
                        yield b"".join(map(_encode, events)) or _PING
                        ping_due = time.monotonic() + PING_S
        except Exception as error:
            yield _interruption(error, scope)


def _failure(error: Exception, scope: Scope) -> Response:
    return failure(error, scope["path"], scope["state"]["request_id"])


def _interruption(error: Exception, scope: Scope) -> bytes:
    """It has no id, so the reader resumes after the event before it."""
    return _encode(Event("interrupted", None, bytes(_failure(error, scope).body)))


def _encode(event: Event) -> bytes:
    id_line = f"id: {event.id}\n" if event.id else ""
    return f"event: {event.name}\n{id_line}data: ".encode() + event.json + b"\n\n"


def _body(chunk: bytes, more: bool) -> Message:
    return {"type": "http.response.body", "body": chunk, "more_body": more}
