"""Housekeeping that falls due at a stored time. The clean-up carries it out, a page at a time."""

from collections.abc import Awaitable, Callable

from yukta.contracts.times import NEVER_MS
from yukta.engine.host import Host

_KIND = "reminder"
"""Documents with the key `TIME/TOPIC/NAME`."""
_PAGE = 200


class Reminders:
    def __init__(self, host: Host) -> None:
        self.handlers: dict[str, Callable[[str], Awaitable[object]]] = {}
        """By topic. Each is given a name, perhaps twice if the leader changes."""
        self._host = host
        self._next_ms = 0

    @property
    def due(self) -> bool:
        return self._next_ms <= self._host.now_ms()

    def add(self, due_ms: int, topic: str, name: str) -> None:
        self._host.writer.put_document(_KIND, f"{due_ms:015d}/{topic}/{name}", b"{}")
        self._next_ms = min(self._next_ms, due_ms)

    async def step(self) -> None:
        writer, self._next_ms, next_ms = self._host.writer, NEVER_MS, 0
        try:
            await writer.latest.wait()
            keys = await self._host.store.document_keys(_KIND, "0", "a", _PAGE)
            for key in keys:
                time, topic, name = key.split("/", 2)
                if int(time) > self._host.now_ms():
                    next_ms = int(time)
                    return
                if topic in self.handlers:  # After a rollback, a later release's are passed over.
                    await self.handlers[topic](name)
                writer.put_document(_KIND, key, None)
            next_ms = 0 if keys else NEVER_MS
        finally:
            self._next_ms = min(self._next_ms, next_ms)
