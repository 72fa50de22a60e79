"""One request on its connection: what ASGI cannot say, or says only at the price of a task, a timer or a write."""

import asyncio
from collections.abc import Awaitable
from typing import TypeVar

from starlette.exceptions import HTTPException
from starlette.responses import Response
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, RequestResponseCycle

EXCHANGE = "exchange"
"""Its key in the scope's `state`."""

_Result = TypeVar("_Result")


class Exchange:
    __slots__ = ("_cycle", "_lost", "_waiter", "transport")

    def __init__(self, cycle: RequestResponseCycle) -> None:
        self.transport = cycle.transport
        self._cycle = cycle
        self._lost = False
        self._waiter: asyncio.Task[object] | None = None

    def whole_body(self) -> bytes | None:
        """None while some of it has yet to arrive."""
        cycle = self._cycle
        if cycle.more_body:
            return None
        cycle.flow.resume_reading()
        body, cycle.body = bytes(cycle.body), bytearray()
        return body

    async def while_connected(self, work: Awaitable[_Result]) -> _Result:
        """Cancels the work when the client disconnects."""
        task = self._waiter = asyncio.current_task()
        if self._lost:
            self.lose()
        try:
            return await work
        except asyncio.CancelledError:
            if self._lost and task is not None and not task.uncancel():
                raise HTTPException(408, "the client has disconnected") from None
            raise
        finally:
            self._waiter = None

    def lose(self) -> None:
        self._lost = True
        if not self._cycle.response_complete:  # uvicorn tells only the newest request of a pipeline.
            self._cycle.disconnected = True
            self._cycle.message_event.set()
        if self._waiter is not None:
            self._waiter.cancel()

    def may_interject(self) -> bool:
        """Whether the request is over, or is still arriving and so has had no effect."""
        cycle = self._cycle
        return cycle.response_complete or (cycle.more_body and not cycle.response_started)

    def answer_at_once(self, response: Response, request_id: bytes) -> bool:
        """Head and body in one write. False, with nothing written, for all but the plain case."""
        cycle = self._cycle
        if self._lost or cycle.flow.write_paused or cycle.more_body or cycle.scope["method"] == "HEAD":
            return False
        if not cycle.keep_alive or b"connection" in dict(response.raw_headers):
            return False
        head = b"".join([b"%b: %b\r\n" % header for header in (*cycle.default_headers, *response.raw_headers)])
        status_line = STATUS_LINE[response.status_code]
        self.transport.write(b"%b%bx-request-id: %b\r\n\r\n" % (status_line, head, request_id) + response.body)
        cycle.response_started = cycle.response_complete = True
        cycle.on_response()
        return True
