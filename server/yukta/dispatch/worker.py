"""One worker process, as the leader sees it. It outlives its connections."""

import asyncio
from collections.abc import Sequence

from yukta.contracts import frames
from yukta.dispatch.work import Work
from yukta.eventloop.outbox import Outbox


class Worker:
    def __init__(self, hello: frames.Hello, now_ms: int) -> None:
        self.id = hello.id
        self.name = hello.name
        self.pool = hello.pool
        self.types = frozenset(hello.types)
        self._reads_start = frozenset(hello.reads_start)
        self.capacity = hello.capacity
        self.joined_at_ms = now_ms
        self.leaving = False
        self.busy = 0
        self.work: dict[str, Work] = {}
        """All that it has not been told to forget."""
        self.brought: frozenset[str] = frozenset()
        """What it held when it last connected, and so may report on once more."""
        self.outbox: Outbox | None = None
        """None while it is not connected."""
        self.heard_at = 0.0
        self.expiry: asyncio.TimerHandle | None = None

    @property
    def free_slots(self) -> int:
        return 0 if self.leaving or self.outbox is None else max(0, self.capacity - self.busy)

    def send(self, header: frames.FromLeader, bodies: Sequence[bytes] = ()) -> None:
        """What cannot be sent now is made up for when it reconnects."""
        if type(header) is frames.Order and not (header.reads_start or header.type in self._reads_start):
            bodies = (*bodies[:-1], b"")
        if self.outbox is not None:
            self.outbox.put(frames.encode(header, bodies))

    def take(self, work: Work) -> None:
        self.work[work.id] = work
        self.busy += 1
        work.assign(self)

    def forget(self, work: Work) -> None:
        if self.work.get(work.id) is work:
            del self.work[work.id]
            self.send(frames.Forget(work.id))
