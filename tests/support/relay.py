"""A TCP relay on loopback that can go silent, as a broken network does."""

import asyncio
from contextlib import asynccontextmanager, suppress
from urllib.parse import urlsplit

_CANCEL_REQUEST = bytes.fromhex("00000010 04d2162e")


class Relay:
    def __init__(self, target_url):
        self._target = urlsplit(target_url)
        self._tasks = set()
        self.requests = asyncio.Event()
        self.answers = asyncio.Event()
        self.url = None
        self.loses_cancels = False
        """As a balancer does that sends PostgreSQL's requests to cancel to the wrong pooler. It needs plain text."""
        self.mend()

    def cut(self):
        self.requests.clear()
        self.answers.clear()

    def mend(self):
        self.requests.set()
        self.answers.set()

    async def _serve(self, client_reader, client_writer):
        self._tasks.add(asyncio.current_task())
        with suppress(OSError, asyncio.CancelledError):
            reader, writer = await asyncio.open_connection(self._target.hostname, self._target.port)
            await asyncio.gather(
                self._pump(client_reader, writer, self.requests), self._pump(reader, client_writer, self.answers)
            )
        client_writer.close()

    async def _pump(self, reader, writer, passable):
        try:
            while data := await reader.read(65536):
                if self.loses_cancels and data.startswith(_CANCEL_REQUEST):
                    break
                await passable.wait()
                writer.write(data)
        finally:
            writer.close()


@asynccontextmanager
async def relay_to(url):
    """Its `url` is the given one with the relay's port."""
    relay = Relay(url)
    server = await asyncio.start_server(relay._serve, "127.0.0.1", 0)
    relay.url = url.replace(f":{urlsplit(url).port}", f":{server.sockets[0].getsockname()[1]}")
    try:
        yield relay
    finally:
        server.close()
        for task in relay._tasks:
            task.cancel()
        await asyncio.gather(*relay._tasks)
