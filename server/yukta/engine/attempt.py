"""One try at one message, on this server: calls the node, and tells the run what it does."""

import asyncio
import logging
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import orjson

from yukta.contracts import payloads
from yukta.contracts.blobs import Blob, BlobAccess
from yukta.contracts.grants import Access
from yukta.contracts.times import format_time
from yukta.engine.errand import Errand, Owner
from yukta.engine.permits import AttemptPermit
from yukta.eventloop.latest import Latest
from yukta.nodes.grants import ungranted
from yukta.run import events
from yukta.run.carrying import path_of
from yukta.run.effects import Begin, Judge
from yukta.workflow import ids
from yukta.workflow.fields import set_into, target_of
from yukta.workflow.limits import FLOOD_LINES, FLOODED, MAX_ERROR_CHARS, check_size, printable
from yukta.workflow.names import narrowed_json, object_json
from yukta.workflow.plan import PlannedNode
from yukta.workflow.protocol import ChildOutcome, Demands, NodeError, Output

log = logging.getLogger(__name__)

_LARGEST_KEPT_START_BYTES = 16 * 1024

AT_WORK: ContextVar[PlannedNode | None] = ContextVar("node at work", default=None)
"""The last that this task has made an attempt of."""


class Attempt(Errand):
    """The engine's side of `yukta.workflow.protocol.Attempt`."""

    _dropped_lines = 0
    _message_id = ""
    _progress: Latest | None = None
    _made: set[str] | None = None
    _target: dict[str, Any] | None = None
    """Its input, for `engine.into`."""

    def __init__(self, owner: Owner, order: Begin) -> None:
        Errand.__init__(self, owner, order.job)
        self.number, self.progress_json, self._emitted = order.job.number, order.progress, order.first
        self._order = order

    @property
    def message_id(self) -> str:
        run = self._owner.run
        self._message_id = self._message_id or ids.message_id(run.origin or run.id, self.job.call_key)
        return self._message_id

    @property
    def metadata(self) -> dict[str, Any]:
        run, message = self._owner.run, self.job.message
        return {
            "messageId": self.message_id,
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
        """A large payload is not read again for each message of a fan-out."""
        owner, planned = self._owner, self.job.planned
        if planned.processor.is_users_code:
            return owner.payload
        if (json := owner.narrowed_starts.get(planned.index)) is None:
            json = narrowed_json(owner.payload, planned.reach.start)
            if len(json) <= _LARGEST_KEPT_START_BYTES < len(owner.payload):
                owner.narrowed_starts[planned.index] = json
        return json

    @property
    def nodes_json(self) -> bytes:
        return object_json(path_of(self.job.inputs, self.job.planned.reach.nodes))

    @property
    def run_json(self) -> bytes:
        run = self._owner.run
        began = format_time(run.started_at_ms or run.submitted_at_ms)
        return orjson.dumps(
            {"id": run.id, "sessionId": run.session_id, "workflowId": run.workflow_id, "startTime": began}
        )

    @property
    def blobs(self) -> BlobAccess:
        return self._owner.host.blobs.access(self.session_id, self._owner.run.id)

    @property
    def access(self) -> Access:
        return self._owner.host.grants.access(self.session_id)

    def made(self, blob: Blob, may_be_known: bool = False) -> None:
        self._made = self._made or set()
        if blob["$blob"] not in self._made:
            self._made.add(blob["$blob"])
            self._owner.host.blobs.register(self.session_id, blob, may_be_known=may_be_known)

    def keep_progress(self, json: bytes) -> None:
        self._progress = self._progress or Latest(self._tell_progress)
        self._progress.put(json)

    def _tell_progress(self, json: bytes) -> None:
        if not self.over:
            self._owner.handle(events.Progressed(self.job, json))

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
        if self.job.planned.concurrency > 1:
            raise NodeError("a node with engine.concurrency must return its output, and cannot stream")
        self._emitted += 1
        await self._send(events.Emitted(self.job, self._emitted - 1, self._checked(output)))

    async def run_child(self, workflow_id: str, payload: bytes, earlier_id: str | None = None) -> ChildOutcome:
        supervisor, origin = self._owner.supervisor, f"{self.message_id}/{self.job.planned.node_id}"
        child_id = await supervisor.start_child(
            workflow_id, payload, origin, self.child_id or earlier_id, self.waiting, self.trace
        )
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
            if planned.needs and owner.host.grants.written:
                self._require_grants()
            if planned.options.into is not None:
                self._target = target_of(self.job.message.json)
            event = await (self._process() if planned.demands is None else self._process_throttled(planned.demands))
            if self._made and isinstance(event, events.Succeeded) and not self.over:
                owner.journal.hold(self._made)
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
        finally:
            if self._progress is not None:
                self._progress.flush()

    async def run_in_a_span(self) -> events.JobEvent:
        """An error's text may quote a payload, so the span has only its kind."""
        self._span_since_ms = self._owner.host.now_ms()
        event = await self.run()
        if isinstance(event, events.Interrupted | events.PushedBack):
            self.end_span(type(event).__name__, is_last=False)
        elif not isinstance(event, events.Judged):
            self.end_span(event.error.kind if isinstance(event, events.Failed) else None)
        return event

    def _require_grants(self) -> None:
        for problem in ungranted(self.job.planned, self.access):
            raise NodeError(problem.message, permanent=True)

    def _checked(self, output: Output) -> Output:
        if self._target is not None and (field := self.job.planned.options.into) is not None:
            output = output._replace(json=set_into(self._target, field, output.json))
        return check_size(output, self._owner.host.max_message_bytes)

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
            with self._traced_wait("throttle"):
                await permit.decided
            self._require_grants()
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
        return events.Succeeded(job, [*map(self._checked, outputs)])


class Judgement(Attempt):
    """Asks `retry.when`, which sees what the attempt saw, and `error`."""

    def __init__(self, owner: Owner, order: Judge) -> None:
        super().__init__(owner, Begin(order.job))
        error = self._error = order.error
        status, body = (
            error.metadata.get("httpStatus", error.metadata.get("exitCode", 0)),
            error.metadata.get("httpBody", ""),
        )
        # An expression cannot read the NUL character.
        texts = {"message": printable(str(error), MAX_ERROR_CHARS), "type": error.kind, "body": str(body)}
        self.error_json = payloads.encode(
            {name: text.replace("\0", "") for name, text in texts.items()} | {"status": status}
        )

    async def run(self) -> events.JobEvent:
        when, error = self.job.planned.retry_when, self._error
        assert when is not None
        try:
            return events.Judged(self.job, error, await when.holds(self.job.message.json, self))
        except NodeError as fault:
            return events.Judged(self.job, NodeError(f"{error}; not retried: {fault}", metadata=error.metadata), False)
