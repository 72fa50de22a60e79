"""Remembers the answers to requests that may be repeated, where no run of their own holds their Idempotency-Key."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any

import orjson

from yukta.engine.host import Host
from yukta.eventloop.locks import Locks
from yukta.runtime.reminders import Reminders
from yukta.store.commit import Commit

_KIND = "receipt"


def digest(*parts: str | None) -> str:
    """A short name for texts of any length."""
    return blake2b(orjson.dumps(parts), digest_size=16).hexdigest()


@dataclass(slots=True)
class Receipt:
    name: str
    value: Any
    """JSON, or None if there has been no such request."""


class Receipts:
    def __init__(self, host: Host, reminders: Reminders) -> None:
        self._host = host
        self._reminders = reminders
        self._locks: Locks[str] = Locks()
        self._uncommitted: dict[str, Commit] = {}
        reminders.handlers[_KIND] = self._delete

    @asynccontextmanager
    async def holding(self, names: Sequence[str]) -> AsyncIterator[Receipt]:
        """Others with the same names wait. A value that is found is committed."""
        name = digest(*names)
        async with self._locks.holding(name):
            if name in self._uncommitted:
                await self._host.writer.confirm(self._uncommitted[name])
            body = await self._host.store.document(_KIND, name)
            yield Receipt(name, body and orjson.loads(body))

    def write(self, receipt: Receipt, value: object, keep_ms: int) -> None:
        """With no await since the change that it stands for, so that both are committed together."""
        if receipt.value is None:
            self._reminders.add(self._host.now_ms() + keep_ms, _KIND, receipt.name)
        name, receipt.value = receipt.name, value
        commit = self._uncommitted[name] = self._host.writer.put_document(_KIND, name, orjson.dumps(value))

        def forget() -> None:
            if self._uncommitted.get(name) is commit:
                del self._uncommitted[name]

        commit.then(forget)

    async def _delete(self, name: str) -> None:
        self._host.writer.put_document(_KIND, name, None)
