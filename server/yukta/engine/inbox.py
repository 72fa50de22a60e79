"""The bounded stream in front of a node."""

import asyncio
from collections import deque

from yukta.engine.message import Message
from yukta.waiters import wake
from yukta.workflow.options import EdgeBuffer, Overflow

CAPACITY = 32


class Inbox:
    """One reader, and a writer for each parent. A writer puts first and then waits, so nothing can overtake."""

    __slots__ = ("_buffer", "_reader", "_writers", "closed", "messages", "open_inputs")

    def __init__(self, inputs: int, buffer: EdgeBuffer | None) -> None:
        self.messages: deque[Message] = deque()
        self.open_inputs = inputs
        self.closed = False
        self._buffer = buffer
        self._reader: asyncio.Future[None] | None = None
        self._writers: list[asyncio.Future[None]] = []

    @property
    def full(self) -> bool:
        return len(self.messages) >= CAPACITY and self._buffer is None

    def put(self, message: Message) -> bool:
        """False if a message was dropped: this one, or the oldest."""
        if self._buffer is not None and len(self.messages) >= self._buffer.size:
            if self._buffer.overflow is Overflow.DROP_OLDEST:
                self.messages.popleft()
                self.messages.append(message)
            return False
        self.messages.append(message)
        self.wake_reader()
        return True

    def take(self) -> Message:
        # Waking the writers at half, not at every message, lets each side work in runs.
        if self._writers and len(self.messages) <= CAPACITY // 2:
            wake(self._writers)
        return self.messages.popleft()

    def end_input(self) -> None:
        self.open_inputs -= 1
        self.wake_reader()

    def close(self) -> None:
        """The reader has gone."""
        self.closed = True
        self.messages.clear()
        if self._writers:
            wake(self._writers)

    def room(self) -> asyncio.Future[None]:
        waiter = asyncio.get_running_loop().create_future()
        self._writers.append(waiter)
        return waiter

    def news(self) -> asyncio.Future[None]:
        self._reader = asyncio.get_running_loop().create_future()
        return self._reader

    def wake_reader(self) -> None:
        if self._reader is not None and not self._reader.done():
            self._reader.set_result(None)
