"""One try at one message, on this server: calls the node, and tells the run what it does."""

import asyncio
import logging
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractContextManager, aclosing, contextmanager
from contextvars import ContextVar
from typing import Any, Protocol

from yukta.engine.host import Host, Supervisor
from yukta.engine.journal import Journal, read_all
from yukta.engine.permits import AttemptPermit
from yukta.run import events
from yukta.run.effects import Begin, Replay
from yukta.run.facts import Kind, Step, fact_of
from yukta.run.job import Job
from yukta.run.progress import THROTTLE
from yukta.run.record import Run
from yukta.run.state import RunState
from yukta.workflow import ids
from yukta.workflow.limits import FLOOD_LINES, FLOODED, check_size
from yukta.workflow.plan import PlannedNode
from yukta.workflow.protocol import ChildOutcome, Demands, NodeError, Output

log = logging.getLogger(__name__)

AT_WORK: ContextVar[PlannedNode | None] = ContextVar("node at work", default=None)
"""The last that this task has made an attempt of."""


class Owner(Protocol):
    host: Host
    supervisor: Supervisor
    run: Run
    payload: bytes
    journal: Journal
    state: RunState

    def handle(self, event: events.Event) -> None: ...


class Errand(ABC):
    """Something that the engine does for a job, in a task."""

    task: asyncio.Task[None]
    permit: AttemptPermit | None = None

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

    def cancel(self) -> None:
        self.over = True
        self.task.cancel()

    def park(self) -> None:
        """Its run is about to leave memory, but keeps its place at its throttles."""
        if self.permit is not None and self._owner.host.permits.park(self.permit):
            self.permit = None

    def time_out(self) -> None:
        if self.permit is not None:
            self._owner.host.permits.report(self.permit, overloaded=True)

    def go_on(self) -> None:
        if self._room is not None and not self._room.done():
            self._room.set_result(None)

    @contextmanager
    def waiting(self, lack: tuple[str, str]) -> Iterator[None]:
        if not self.over:
            self._owner.handle(events.Lacks(self.job, lack))
        try:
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
        await self._wait_for_shares()
        async with aclosing(read_all(self._owner.host.store, self._owner.run.id, Kind.STEP)) as entries:
            async for entry in entries:
                if entry["node"] != node_id:
                    continue
                if place + len(entry["sent"]) > self._order.first and isinstance(step := fact_of(entry), Step):
                    for number, message in enumerate(step.sent, place):
                        if number >= self._order.first:
                            await self._send(events.Replayed(self.job, message._replace(place=number)))
                place += len(entry["sent"])
                if place >= self._order.end:
                    return None
        return events.Broke(self.job, "its recorded outputs are no longer stored")


class Attempt(Errand):
    """The engine's side of `yukta.workflow.protocol.Attempt`."""

    _emitted = _dropped_lines = 0

    def __init__(self, owner: Owner, order: Begin) -> None:
        Errand.__init__(self, owner, order.job)
        self.number = order.job.number
        self._order = order

    @property
    def message_id(self) -> str:
        run = self._owner.run
        return ids.message_id(run.origin or run.id, self.job.call_key)

    @property
    def metadata(self) -> dict[str, Any]:
        run, message = self._owner.run, self.job.message
        return {
            **(message.metadata or {}),
            "executionId": run.id,
            "sessionId": run.session_id,
            "workflowId": run.workflow_id,
            "nodeId": self.job.planned.node_id,
            "sourceNodeId": message.source,
            "sourcePort": message.port,
        }

    @property
    def epoch(self) -> int:
        return self._owner.host.epoch

    @property
    def start_json(self) -> bytes:
        return self._owner.payload

    @property
    def session_id(self) -> str:
        return self._owner.run.session_id

    @property
    def throttled(self) -> bool:
        return (
            self._order.may_be_pushed_back and self.permit is not None and self._owner.host.permits.limits(self.permit)
        )

    async def hold(self, size_bytes: int, on_wait: Callable[[], object] | None = None) -> None:
        if not self.over:
            await self._wait_for_shares(on_wait)
            self.held_bytes += size_bytes
            self._owner.host.shares.memory.grow(self.session_id, size_bytes)

    def log(self, line: str, level: str = "INFO") -> None:
        if not self.over and self._owner.journal.log(self.job.planned.node_id, line, level):
            self._owner.supervisor.changed()
            return
        self._dropped_lines += 1
        if self._dropped_lines >= FLOOD_LINES:
            if not self.over:
                self._owner.handle(events.Broke(self.job, FLOODED))
            raise NodeError(FLOODED)  # A loop that never awaits cannot be cancelled.

    async def emit(self, output: Output) -> None:
        if self.over:
            raise asyncio.CancelledError  # It ignored its cancellation.
        if self.job.planned.until is not None:
            raise NodeError("a node with engine.repeat must return its output, and cannot stream")
        self._emitted += 1
        await self._send(events.Emitted(self.job, self._emitted - 1, check_size(output, self._max_bytes)))

    async def run_child(self, workflow_id: str, payload: bytes, earlier_id: str | None = None) -> ChildOutcome:
        supervisor, origin = self._owner.supervisor, f"{self.message_id}/{self.job.planned.node_id}"
        child_id = await supervisor.start_child(workflow_id, payload, origin, self.child_id or earlier_id, self.waiting)
        return await self.wait_for_child(child_id)

    async def wait_for_child(self, child_id: str) -> ChildOutcome:
        self._owner.handle(events.Called(self.job, child_id))
        return await self._owner.supervisor.child_outcome(child_id)

    @property
    def child_id(self) -> str | None:
        """The child that it was waiting for when its run was interrupted or parked."""
        return self._order.child_id

    async def run(self) -> events.JobEvent:
        owner, planned = self._owner, self.job.planned
        if planned.processor.side_effects and not owner.journal.barrier.done:
            await owner.journal.barrier.wait()
        if owner.host.shares.is_tight():
            await self._wait_for_shares()
        AT_WORK.set(planned)
        try:
            event = await (self._process() if planned.demands is None else self._process_throttled(planned.demands))
            if planned.until is None or not isinstance(event, events.Succeeded):
                return event
            is_over = await planned.until.holds(event.outputs[-1].json if event.outputs else b"null", self)
            return event if is_over else events.Repeats(self.job, event.outputs)
        except NodeError as error:
            return events.Failed(self.job, error)
        except asyncio.CancelledError:
            if self.over:
                raise
            self.task.uncancel()
            return events.Failed(self.job, NodeError("the node cancelled its own task"))
        except Exception as error:
            log.exception("A %s node raised an unexpected error", planned.type)
            return events.Failed(self.job, NodeError(f"{type(error).__name__}: {error}"))

    @property
    def _max_bytes(self) -> int:
        return self._owner.host.max_message_bytes

    @property
    def _job_key(self) -> str:
        """Names the message at its node, in every term."""
        return f"{self._owner.run.id}/{ids.message_key(self.job.planned.node_id, self.job.call_key, 0)}"

    async def _process_throttled(self, demands: Demands) -> events.JobEvent:
        permits, job = self._owner.host.permits, self.job
        asked = await demands.of(job.message.json, self)
        permit = self.permit = permits.permit_for(self._owner.run, self._job_key, asked, job.place)
        try:
            event = await self._process()
        except NodeError as error:
            if error.overload is not None:
                permits.report(permit, overloaded=True)
            if error.overload == "pushed_back":
                permits.push_back(permit, error.retry_after_ms)
                if self.throttled:
                    return events.PushedBack(job, error, permit.arrival)
            raise
        else:
            if isinstance(event, events.Succeeded) and not self.over:
                permits.report(permit, overloaded=False)
            return event
        finally:
            if self.permit is not None:
                permits.release(permit)

    async def _wait_for_permit(self, permit: AttemptPermit) -> None:
        if not self._owner.host.permits.ask(permit) and permit.decided is not None:
            self._owner.handle(events.Awaits(self.job, "throttle"))
            await permit.decided
        if permit.refusal is not None:
            raise NodeError(permit.refusal)

    async def _will_call(self) -> None:
        if self.job.planned.options.compensate is not None:
            self._owner.handle(events.WillCall(self.job))
            await self._owner.journal.barrier.wait()

    async def _process(self) -> events.JobEvent:
        owner, job, planned = self._owner, self.job, self.job.planned
        if owner.run.suspicion is not None and not (planned.is_trigger or planned.processor.calls):
            await owner.supervisor.clear_suspicion(planned.node_id)
        while (permit := self.permit) is not None:
            await self._wait_for_permit(permit)
            await self._will_call()
            if permit.stored is not None:
                await permit.stored.wait()
            if owner.host.permits.begin(permit):
                break
        if planned.options.compensate is not None:
            await self._will_call()
        if planned.attempt_timeout_ms or permit is not None:
            owner.handle(events.Began(job))
        if planned.waiter is not None:
            return events.Scheduled(job, await planned.waiter.due_ms(job.message.json, self, owner.host.now_ms()))
        if planned.listener is not None:
            return events.Asked(job, *await planned.listener.ask(job.message.json, self))
        outputs = await planned.processor.process(job.message.json, self)
        for output in outputs:
            check_size(output, owner.host.max_message_bytes)
        return events.Succeeded(job, outputs)
