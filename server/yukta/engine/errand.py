"""What the engine does for a job in a task, and the simplest case: reading a node's outputs again."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractContextManager, aclosing, contextmanager
from typing import Protocol

from yukta.contracts.traces import Trace
from yukta.engine import spans
from yukta.engine.host import Host, Supervisor
from yukta.engine.journal import Journal, read_all
from yukta.engine.permits import AttemptPermit
from yukta.run import events
from yukta.run.effects import Replay
from yukta.run.facts import Kind, Step, carried_by, fact_of
from yukta.run.job import Job
from yukta.run.progress import THROTTLE
from yukta.run.record import Run
from yukta.run.state import RunState
from yukta.tracing import Attributes
from yukta.workflow.ids import time_of
from yukta.workflow.names import Carried


class Owner(Protocol):
    host: Host
    supervisor: Supervisor
    run: Run
    payload: bytes
    journal: Journal
    state: RunState
    narrowed_starts: dict[int, bytes]

    def handle(self, event: events.Event) -> None: ...


class Errand(ABC):
    """Something that the engine does for a job, in a task."""

    task: asyncio.Task[None]
    permit: AttemptPermit | None = None
    _span_since_ms: int | None = None

    def __init__(self, owner: Owner, job: Job) -> None:
        self.job = job
        self.over = False
        """It has ended or been cancelled, so whatever it still does no longer counts."""
        self.held_bytes = 0
        """Beside its message."""
        self._owner = owner
        self._room: asyncio.Future[None] | None = None

    @abstractmethod
    async def run(self) -> events.JobEvent | None:
        """Returns how it ended, if the run does not know that already."""

    async def run_in_a_span(self) -> events.JobEvent | None:
        """For a run that is traced."""
        return await self.run()

    def end_span(self, error: str | None, is_last: bool = True) -> None:
        """One that is not the last of its attempt leaves the attempt's id to the next."""
        since_ms, self._span_since_ms, job = self._span_since_ms, None, self.job
        if since_ms is not None and (trace := self.trace) is not None and trace.sampled:
            since_ms = min(since_ms, time_of(job.child_id)) if job.child_id else since_ms
            attributes: Attributes = {
                "node.id": job.planned.node_id,
                "node.type": job.planned.type,
                "attempt": job.number,
            }
            own_id = trace.parent if is_last else None
            spans.within(self._owner.host, self._owner.run, job.planned.node_id, since_ms, attributes, error, own_id)

    @property
    def trace(self) -> Trace | None:
        return self._owner.run.trace and spans.of_attempt(self._owner.run, self.job)

    def _trace_wait(self, limit: str, since_ms: int | None) -> None:
        run = self._owner.run
        if run.trace is not None and since_ms is not None and self.job.is_traced(run.depth):
            spans.waited(self._owner.host, run, self.job.planned, limit, since_ms)

    @contextmanager
    def _traced_wait(self, limit: str) -> Iterator[None]:
        since_ms = self._owner.host.now_ms()
        try:
            yield
        finally:
            self._trace_wait(limit, since_ms)

    def cancel(self) -> None:
        self.over = True
        self.task.cancel()

    def park(self) -> None:
        """Its run is about to leave memory, but keeps its place at its throttles."""
        if self.permit is not None and self._owner.host.permits.park(self.permit):
            self.permit = None

    def withdraw(self, timed_out: bool) -> None:
        """The run no longer wants it. It is also cancelled when its run is parked, or its leader goes."""
        if timed_out and self.permit is not None:
            self._owner.host.permits.report(self.permit, overloaded=True)

    def go_on(self) -> None:
        if self._room is not None and not self._room.done():
            self._room.set_result(None)

    @contextmanager
    def waiting(self, lack: tuple[str, str]) -> Iterator[None]:
        if not self.over:
            self._owner.handle(events.Lacks(self.job, lack))
        try:
            with self._traced_wait(lack[0]):
                yield
        finally:
            if not self.over:
                self._owner.handle(events.Lacks(self.job, None))

    async def _wait_for_shares(self, on_wait: Callable[[], object] | None = None) -> None:
        """For the store to catch up, and for memory."""

        def waiting(lack: tuple[str, str]) -> AbstractContextManager[None]:
            if on_wait is not None:
                on_wait()
            return self.waiting(lack)

        host, session_id = self._owner.host, self._owner.run.session_id
        if host.shares.writes.room(session_id) <= 0:
            await host.shares.writes.wait_for_room(session_id)
        if host.shares.memory.room(session_id) <= 0:
            await self._without_permit(host.memory_gate.wait(self._owner, self.job, waiting))

    async def _without_permit(self, room: Awaitable[None]) -> None:
        """Those who could make room may need the same throttle."""
        permits, permit = self._owner.host.permits, self.permit
        if permit is None or not permit.granted:
            await room
            return
        permits.give_back(permit)
        await room
        permit.is_new_call = False
        if not permits.ask(permit) and permit.decided is not None:
            with self.waiting((THROTTLE, f"it waits to go on under throttle {permit.demands[0].name!r}")):
                await permit.decided
        permits.begin(permit)

    async def _send(self, event: events.Emitted | events.Replayed) -> None:
        """It waits for room behind the node and for its shares, and lets others run."""
        owner = self._owner
        owner.handle(event)
        if self.job.phase == "suspended" and not self.over:
            self._room = asyncio.get_running_loop().create_future()
            await self._without_permit(self._room)
        if not self.over and owner.host.shares.is_tight():
            await self._wait_for_shares()
        if self.over or owner.host.shares.processor.step_is_long():
            await asyncio.sleep(0)
        if self.over:
            raise asyncio.CancelledError


class JournalReplay(Errand):
    def __init__(self, owner: Owner, order: Replay) -> None:
        super().__init__(owner, order.job)
        self._order = order

    async def run(self) -> events.JobEvent | None:
        place, node_id = 0, self.job.planned.node_id
        carried: Carried = {}
        await self._wait_for_shares()
        async with aclosing(read_all(self._owner.host.store, self._owner.run.id, Kind.STEP)) as entries:
            async for entry in entries:
                if entry["node"] != node_id or not entry["sent"]:
                    continue
                carried = carried_by(entry, carried)
                if place + len(entry["sent"]) > self._order.first and isinstance(step := fact_of(entry), Step):
                    for number, message in enumerate(step.sent, place):
                        if number >= self._order.first:
                            await self._send(events.Replayed(self.job, message._replace(place=number, carried=carried)))
                place += len(entry["sent"])
                if place >= self._order.end:
                    return None
        return events.Broke(self.job, "its recorded outputs are no longer stored")
