"""One connection of a worker, from its hello to its end."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Container
from contextlib import suppress
from functools import cache

from yukta.contracts import frames
from yukta.contracts.frames import ProtocolError
from yukta.dispatch.dispatcher import Dispatcher
from yukta.dispatch.worker import Worker
from yukta.eventloop.outbox import Outbox

log = logging.getLogger(__name__)

HELLO_TIMEOUT_S = 10
_LAST_SEND_TIMEOUT_S = 1


@cache
def _decoder() -> frames.Decoder[frames.FromWorker]:
    return frames.Decoder(frames.FromWorker)


class Connection:
    def __init__(self, dispatcher: Dispatcher, address: str, max_message_bytes: int, pools: Container[str]) -> None:
        """`pools` are those that its token opens."""
        self._pools = pools
        self._dispatcher = dispatcher
        self._address = address
        self._outbox = Outbox()
        self._welcome = frames.Welcome(dispatcher.lease_s, max_message_bytes, hears_waits=True)
        self._worker: Worker | None = None

    async def serve(self, receive: Callable[[], Awaitable[bytes]], send: Callable[[bytes], Awaitable[None]]) -> None:
        """Until either side ends it. `receive` and `send` raise ConnectionError then; `receive` also ProtocolError."""
        reading = asyncio.create_task(self._read(receive))
        sending = asyncio.create_task(self._send(send))
        try:
            await self._outbox.closed.wait()
            await asyncio.wait([sending], timeout=_LAST_SEND_TIMEOUT_S)  # A worker that has frozen reads nothing more.
        finally:
            reading.cancel()
            sending.cancel()

    async def _send(self, send: Callable[[bytes], Awaitable[None]]) -> None:
        with suppress(ConnectionError):  # The reader hears of it too, after the frames that came before.
            await self._outbox.deliver(send)

    async def _read(self, receive: Callable[[], Awaitable[bytes]]) -> None:
        try:
            async with asyncio.timeout(HELLO_TIMEOUT_S):
                message = await receive()
            while not self._dispatcher.closed and (self._worker is None or self._worker.outbox is self._outbox):
                self._hear(message)
                message = await receive()
        except (ProtocolError, TimeoutError) as error:
            cause = str(error) or f"no hello within {HELLO_TIMEOUT_S}s"
            log.warning("Refused worker %s: %s", self._worker.name if self._worker else self._address, cause)
            self._outbox.put(frames.encode(frames.Refusal(cause)))
        except ConnectionError:
            pass
        finally:
            self._outbox.close()
            if self._worker is not None:
                self._dispatcher.disconnected(self._worker, self._outbox)

    def _hear(self, message: bytes) -> None:
        for frame, bodies in _decoder().frames(message):
            if self._worker is not None:
                self._dispatcher.hear(self._worker, frame, bodies)
            elif isinstance(frame, frames.Hello):
                # A worker that comes back is known by its id, which the API shows.
                for pool in (frame.pool, self._dispatcher.workers.get(frame.id, frame).pool):
                    if pool not in self._pools:
                        raise ProtocolError(f"its token does not open the pool {pool!r}")
                self._outbox.put(frames.encode(self._welcome))
                self._worker = self._dispatcher.join(frame, self._outbox)
            else:
                raise ProtocolError("the first frame must be a hello")
        if self._worker is not None:
            self._worker.heard_at = asyncio.get_running_loop().time()
