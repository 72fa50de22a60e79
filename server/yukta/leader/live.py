"""A run that has not yet ended in the store."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING

from yukta.admission.ticket import Ticket
from yukta.contracts.statuses import Status
from yukta.engine.execution import Execution
from yukta.leader.definitions import Definition
from yukta.nodes.protocol import ChildOutcome
from yukta.store.commit import Commit
from yukta.waiters import wake
from yukta.workflow.run import Run

if TYPE_CHECKING:
    from yukta.leader.runs import Runs

_COMMITTED = Commit(done=True)


class LiveRun:
    """There may be a million of these, so what a queued run does not need is None."""

    __slots__ = (
        "_end_waiters",
        "_runs",
        "_watchers",
        "changes",
        "children",
        "commit",
        "definition",
        "execution",
        "payload",
        "preparing",
        "run",
        "ticket",
    )

    def __init__(self, runs: Runs, run: Run, definition: Definition) -> None:
        self.run = run
        self.definition = definition
        self.changes = 0
        """Tells a stream whether it missed a change while it was not waiting."""
        self.commit = _COMMITTED
        """Covers the record as it is now."""
        self.ticket: Ticket | None = None
        """Its place in the queue, or its slot. A child has none: it uses its parent's."""
        self.payload: bytes | None = None
        self.preparing: asyncio.Task[None] | None = None
        self.execution: Execution | None = None
        self.children: dict[str, LiveRun] | None = None
        self._runs = runs
        self._watchers: list[asyncio.Future[None]] | None = None
        self._end_waiters: list[asyncio.Future[None]] | None = None
        if run.parent_id is None:
            self.ticket = Ticket(
                run.id, run.session_id, run.workflow_id, run.priority, run.submitted_at_ms, run.concurrency_key
            )

    def changed(self) -> None:
        self.changes += 1
        if self._watchers:
            wake(self._watchers)

    def ended(self, status: Status, error: str | None) -> None:
        self._runs.end(self, status, error)

    async def start_child(self, workflow_id: str, payload: bytes, origin: str, earlier_id: str | None) -> str:
        return await self._runs.family.start_child(self, workflow_id, payload, origin, earlier_id)

    async def child_outcome(self, child_id: str) -> ChildOutcome:
        return await self._runs.family.outcome(child_id)

    def dismiss_waiters(self) -> None:
        """Its end is committed, or the term is over."""
        self.changed()
        if self._end_waiters:
            wake(self._end_waiters)

    async def next_change(self, timeout_s: float) -> None:
        self._watchers = self._watchers or []
        await _wait_in(self._watchers, timeout_s)

    async def until_ended(self, timeout_s: float | None = None) -> None:
        """Returns early at the timeout, or when the term ends."""
        if self.run.id in self._runs.live:
            self._end_waiters = self._end_waiters or []
            await _wait_in(self._end_waiters, timeout_s)


async def _wait_in(waiters: list[asyncio.Future[None]], timeout_s: float | None) -> None:
    loop = asyncio.get_running_loop()
    waiter = loop.create_future()
    waiters.append(waiter)
    timer = None if timeout_s is None else loop.call_later(timeout_s, wake, [waiter])
    try:
        await waiter
    finally:
        if timer is not None:
            timer.cancel()
        if waiter in waiters:
            waiters.remove(waiter)
