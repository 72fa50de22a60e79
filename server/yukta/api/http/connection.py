"""A client's connection, as routes and the port's limits see it. It serves one request at a time."""

import asyncio
import socket
from abc import ABC, abstractmethod
from collections.abc import Awaitable
from contextlib import suppress
from typing import TypeVar

from starlette.exceptions import HTTPException
from starlette.responses import Response

CONNECTION = "connection"
"""The connection's key in the `state` of a request's ASGI scope."""

_UNSENT_IN_KERNEL_BYTES = 2**16
_TCP_NOTSENT_LOWAT = getattr(socket, "TCP_NOTSENT_LOWAT", 25)
"""A Python that was built for old Linux kernels too, as conda's is, lacks the name."""

_Result = TypeVar("_Result")


class Connection(ABC):
    socket: asyncio.Transport
    transport: asyncio.Transport
    """Under TLS it lies on top of the socket, and is None until the handshake is over."""
    requests_begun = 0
    _lost = False
    _waiter: asyncio.Task[object] | None = None

    @abstractmethod
    def is_answered(self) -> bool:
        """No request is under way."""

    @abstractmethod
    def owes_head(self) -> bool:
        """The client is new, in its handshake, part of the way through a head, or sending a body that was refused."""

    @abstractmethod
    def unserved_bytes(self) -> int:
        """The memory of the requests that are unfinished, or wait behind another."""

    @abstractmethod
    def drop(self, status: int, message: str) -> None:
        """Closes the connection at once, with this answer if the client can still be given one."""

    @abstractmethod
    def whole_body(self) -> bytes | None:
        """The request's body, or None while some of it has yet to arrive. Unlike ASGI's `receive`, it never waits."""

    @abstractmethod
    def body_is_passed_on(self) -> None:
        """What has been received of the body so far is no longer in memory."""

    @abstractmethod
    def answer_at_once(self, response: Response, request_id: bytes) -> bool:
        """Sends head and body in one write, where ASGI takes two. False leaves an unusual case to ASGI."""

    def unsent_bytes(self) -> int:
        return sum(layer.get_write_buffer_size() for layer in {self.socket, self.transport} if layer is not None)

    def send_only_as_read(self) -> None:
        """Left alone, the kernel takes megabytes for a client that reads nothing, and all of it has to be made."""
        if not self.socket.is_closing():
            with suppress(OSError):
                raw = self.socket.get_extra_info("socket")
                raw.setsockopt(socket.IPPROTO_TCP, _TCP_NOTSENT_LOWAT, _UNSENT_IN_KERNEL_BYTES)

    async def while_connected(self, work: Awaitable[_Result]) -> _Result:
        """Cancels the work when the client disconnects. With ASGI that would take a second task for each request."""
        task = self._waiter = asyncio.current_task()
        if self._lost:
            self._lose_client()
        try:
            return await work
        except asyncio.CancelledError:
            if self._lost and task is not None and not task.uncancel():
                raise HTTPException(408, "the client has disconnected") from None
            raise
        finally:
            self._waiter = None

    def _lose_client(self) -> None:
        self._lost = True
        if self._waiter is not None:
            self._waiter.cancel()
