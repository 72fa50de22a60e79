"""A run's status and log, as server-sent events."""

import asyncio
import re
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from functools import partial

from pydantic import Field
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from yukta.api.answers import EVENT_STREAM, failure
from yukta.api.call import Call, disconnection, not_leader
from yukta.api.http.port_limits import STALLED_READER_S
from yukta.api.openapi import LAST_EVENT_ID
from yukta.api.routes.paging import PageQuery, page
from yukta.api.routes.runs import find_run, find_session_run
from yukta.api.routing import Routes
from yukta.contracts import wire
from yukta.contracts.errors import BadInput
from yukta.contracts.settings import Role
from yukta.contracts.wire import Success
from yukta.queries.streams import END, Event, Feed

routes = Routes("streams")

PING_S = 5

_LAST_WRITE_S = 0.2
_SEQUENCE = "^[0-9]{1,15}$"
_PING = b": ping\n\n"


class LogsQuery(PageQuery):
    """`limit` is for a JSON page; a stream has none."""

    cursor: str | None = Field(default=None, pattern=_SEQUENCE)
    """The sequence of the last line seen."""


@routes.add("GET", "/api/executions/{execution_id}/status/stream", Role.VIEWER, gives=None, headers=(LAST_EVENT_ID,))
async def stream_status(call: Call, execution_id: str) -> ASGIApp:
    """A `status` event with the whole run, at once and whenever it changes, and then `end`."""
    run, last_id = await find_run(call, execution_id), call.header(LAST_EVENT_ID)
    if last_id == END:
        return Response(status_code=204)
    return _EventStream(call, call.term.streams.statuses(run.id, last_id, call.visible))


@routes.add(
    "GET",
    "/api/sessions/{session_id}/executions/{execution_id}/logs",
    Role.VIEWER,
    gives=Success[list[wire.LogLine]],
    headers=(LAST_EVENT_ID,),
)
async def stream_logs(call: Call, session_id: str, execution_id: str, query: LogsQuery) -> ASGIApp:
    """A `log` event for each line, and then `end`. With `Accept: application/json`, a page of the lines so far."""
    run = await find_session_run(call, session_id, execution_id)
    accept = (call.header("Accept") or "").lower()
    if "application/json" in accept and EVENT_STREAM not in accept:
        async with call.term.reads.place(call.owner):
            lines, more = await call.term.reads.logs(run, int(query.cursor or 0), query.limit)
        return page("Log lines", lines, str(lines[-1]["sequence"]) if more else None)
    last_id = call.header(LAST_EVENT_ID) or query.cursor or "0"
    if last_id == END:
        return Response(status_code=204)
    if not re.fullmatch(_SEQUENCE, last_id):
        raise BadInput.at(LAST_EVENT_ID, "expected the id of an event of this stream")
    return _EventStream(call, call.term.streams.logs(run.id, int(last_id), call.owner))


class _EventStream:
    """Ends with its feed, its client, its key or its term, even while a reader that has stalled blocks a write."""

    def __init__(self, call: Call, feed: Feed) -> None:
        self._call = call
        self._feed = feed
        self._streams = call.term.streams
        self._processor = call.term.processor

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._streams.place(self._call.caller.name if self._call.services.settings.has_keys else None):
            await self._serve(receive, send)

    async def _serve(self, receive: Receive, send: Send) -> None:
        headers = [
            (b"content-type", f"{EVENT_STREAM}; charset=utf-8".encode()),
            (b"cache-control", b"no-store"),
            (b"x-accel-buffering", b"no"),  # Or nginx holds the events back.
        ]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        self._call.connection.send_only_as_read()
        relay = asyncio.create_task(self._processor.run(self._call.owner, partial(self._relay, send)))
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
            async with asyncio.timeout(_LAST_WRITE_S):
                await send(_body(self._interruption(not_leader()) if self._streams.closed.is_set() else b"", False))
        transport = self._call.connection.transport
        if not transport.is_closing() and transport.get_write_buffer_size():
            transport.abort()  # Closing would wait for the reader.
            await disconnection(receive)

    async def _relay(self, send: Send) -> bool:
        """False if the reader has stalled."""
        try:
            async with aclosing(self._chunks()) as chunks:
                async for chunk in chunks:
                    async with asyncio.timeout(STALLED_READER_S):
                        await send(_body(chunk, True))
            async with asyncio.timeout(STALLED_READER_S):
                await send(_body(b"", False))
        except TimeoutError:
            return False
        return True

    async def _chunks(self) -> AsyncGenerator[bytes, None]:
        yield _PING
        ping_due = time.monotonic() + PING_S
        try:
            async with aclosing(self._feed):
                async for events in self._feed:
                    self._call.caller.require_unrevoked()
                    if events or time.monotonic() >= ping_due:
                        yield b"".join(map(_encode, events)) or _PING
                        ping_due = time.monotonic() + PING_S
        except Exception as error:
            yield self._interruption(error)

    def _interruption(self, error: Exception) -> bytes:
        """The event has no id, so the reader resumes after the event before it."""
        response = failure(error, self._call.path, self._call.request_id.decode())
        return _encode(Event("interrupted", None, bytes(response.body)))


def _encode(event: Event) -> bytes:
    id_line = f"id: {event.id}\n" if event.id else ""
    return f"event: {event.name}\n{id_line}data: ".encode() + event.json + b"\n\n"


def _body(chunk: bytes, more: bool) -> Message:
    return {"type": "http.response.body", "body": chunk, "more_body": more}
