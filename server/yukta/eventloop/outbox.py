"""Frames on their way out of a worker or a leader. Those that gather during one send share the next."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable

_BATCH_BYTES = 2**18


class Outbox:
    """It needs no bound of its own: each side sends a bounded number of frames for each slot."""

    def __init__(self) -> None:
        self._frames: deque[bytes] = deque()
        self._filled = asyncio.Event()
        self.closed = asyncio.Event()

    def __bool__(self) -> bool:
        return bool(self._frames)

    def put(self, frame: bytes) -> None:
        self._frames.append(frame)
        self._filled.set()

    def close(self) -> None:
        """`deliver` returns once it has sent what is here."""
        self.closed.set()
        self._filled.set()

    async def deliver(self, send: Callable[[bytes], Awaitable[None]]) -> None:
        frames = self._frames
        while frames or not self.closed.is_set():
            if not frames:
                self._filled.clear()
                await self._filled.wait()
                continue
            batch = [frames.popleft()]
            size_bytes = len(batch[0])
            while frames and (size_bytes := size_bytes + len(frames[0])) <= _BATCH_BYTES:
                batch.append(frames.popleft())
            await send(b"\n".join(batch))
