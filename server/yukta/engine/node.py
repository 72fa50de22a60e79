"""One node of one run: takes messages, records what it makes of them, and sends that on."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Mapping, Sequence
from contextlib import aclosing
from typing import TYPE_CHECKING, Any

from yukta.contracts.durations import format_ms
from yukta.contracts.statuses import UNFINISHED, Status
from yukta.engine import intake
from yukta.engine.clock import Timer
from yukta.engine.inbox import CAPACITY, Inbox
from yukta.engine.job import Job
from yukta.engine.message import Message
from yukta.engine.plan import PlannedNode
from yukta.engine.progress import NodeProgress, recorded_outputs
from yukta.engine.streamed import Streamed, digest_of
from yukta.nodes.protocol import DEFAULT_PORT, NodeError, Output, Role
from yukta.workflow.ids import message_key
from yukta.workflow.run import Task

if TYPE_CHECKING:
    from yukta.engine.execution import Execution

log = logging.getLogger(__name__)

_TURN_S = 0.002


class NodeRun:
    """Its task begins with its first input, so a node that is never reached costs none."""

    def __init__(self, execution: Execution, planned: PlannedNode, progress: NodeProgress | None) -> None:
        self.execution = execution
        self.planned = planned
        self.progress = progress
        self.inbox = Inbox(len(planned.parents), planned.options.edge_buffer)
        self.status = Status.PENDING
        self.done = False
        """It will send nothing more. A node that ended before a crash has its status first, and replays until this."""
        self.notes: dict[str, Any] = {}
        self.failed_parents = 0
        self.attempts_in_flight = 0
        self.awaiting_worker = 0
        self._task: asyncio.Task[None] | None = None
        self._deadline: Timer | None = None
        self._started_at_ms: int | None = None
        self._end: Task | None = None
        self._ended_earlier = False
        self._received = 0
        self._processed = 0
        self._sent = 0
        self._steps = 0
        self._turn_began = 0.0
        if progress is not None and planned.recorded:
            self._started_at_ms, self._processed, self._sent = progress.began_at_ms, progress.processed, progress.sent
            self._received = self._processed
            if progress.end is not None:
                self._end, self.status, self._ended_earlier = progress.end, progress.end.status, True
                self.inbox.close()

    def snapshot(self, ended_at_ms: int | None = None) -> Task:
        if self._end is not None and (self.status is Status.SUCCESS or self._ended_earlier):
            return self._end
        metadata = {"processed": self._processed, "emitted": self._sent, **self.notes}
        # What it had begun or not yet taken when it ended, and what its parents have sent it since.
        if self.done and (discarded := self._received - self._processed - self.notes.get("dropped", 0)):
            metadata["discarded"] = discarded
        if self.awaiting_worker and not self.done and (placed := self.planned.placed):
            metadata["waiting"] = self.execution.host.dispatcher.shortage(placed.pool, self.planned.type)
        ended_at_ms = self._end.ended_at_ms if self._end else ended_at_ms
        return Task(self.planned.node_id, self.planned.type, self.status, self._started_at_ms, ended_at_ms, metadata)

    @property
    def has_sent(self) -> bool:
        return self._sent > 0

    def count(self, name: str) -> None:
        self.notes[name] = self.notes.get(name, 0) + 1

    def log(self, line: str, level: str) -> bool:
        kept = not self.done and self.execution.journal.log(self.planned.node_id, line, level)
        if kept:
            self.execution.supervisor.changed()
        return kept

    def receive(self, message: Message) -> None:
        if self.progress is not None and self.progress.has_taken(message):
            return
        self._received += 1
        if self.inbox.closed:
            return
        if self.works_in_passing and self.planned.recorded and self.progress is None:
            self.mark_running()
            self._processed += 1
            self.execution.journal.result(self.planned.node_id, message, message.json)
            return
        if not self.inbox.put(message):
            self.count("dropped")
            self.execution.host.metrics.edge_dropped[self.planned.type,].inc()
        self.start()

    @property
    def works_in_passing(self) -> bool:
        return self.planned.taskless and self._task is None and not self.execution.held

    def trigger(self, payload: bytes) -> None:
        nodes, links = self.execution.nodes, self.planned.links
        # A run never ends in the call that starts it: some node of it always has a task.
        starts_a_task = not any(nodes[link.child].planned.taskless for link in links)
        if not (self.works_in_passing and starts_a_task and len(payload) <= self.execution.host.max_message_bytes):
            self.receive(Message("", payload, DEFAULT_PORT, None, "", 0))
            return
        self.mark_running()
        self._received = self._processed = self._sent = 1
        node_id = self.planned.node_id
        message = Message(message_key(node_id, "", 0), payload, DEFAULT_PORT, None, node_id, 0)
        for link in links:
            if link.carries(DEFAULT_PORT):
                nodes[link.child].receive(message)
        self.end(Status.SUCCESS)

    def start(self) -> None:
        if self._task is None and not self.done:
            self._task = asyncio.get_running_loop().create_task(self._work())

    def mark_running(self) -> None:
        if self.status is Status.PENDING:
            self.status = Status.RUNNING if self.planned.placed is None else Status.QUEUED
            self._started_at_ms = self._started_at_ms or self.execution.host.now_ms()
            if deadline_ms := self.planned.options.deadline_ms:
                self._deadline = self.execution.clock.after(deadline_ms, self._miss_deadline)
            self.execution.supervisor.changed()

    def _miss_deadline(self) -> None:
        cause = f"the node did not end within its deadline of {format_ms(self.planned.options.deadline_ms)}"
        shortage = self.snapshot().metadata.get("waiting")
        self.fail(f"{cause}: {shortage}" if shortage else cause, Status.TIMED_OUT)

    def found_worker(self, name: str) -> None:
        self.notes["worker"] = name
        if self.status is Status.QUEUED:
            self.status = Status.RUNNING
        self.execution.supervisor.changed()

    def give_way_to_drain(self) -> None:
        """For work that has not begun."""
        if self.execution.draining and not self.planned.processor.instant:
            raise NodeError("the run was stopped before a worker took this message")

    def fail(self, cause: str, status: Status = Status.FAILURE) -> None:
        if not self.done:
            self.notes["error"] = cause
            self.log(cause, "ERROR")
            self.end(Status.STOPPED if self.execution.draining else status)

    def end(self, status: Status) -> None:
        if not self.done:
            self.settle(status)
            self.execution.node_ended(self)

    def settle(self, status: Status) -> None:
        """Stop the node and record its end, leaving the consequences to the execution."""
        self.abandon()
        if self._end is not None:
            return
        host = self.execution.host
        self.status = status
        self._end = self.snapshot(host.now_ms())
        host.metrics.node_executions[self.planned.type, status].inc()
        if self.progress is None or self.progress.end is None or self.progress.end.status is not status:
            self.execution.journal.node_end(self._end)

    def abandon(self) -> None:
        self.done = True
        self.inbox.close()
        if self._deadline is not None:
            self.execution.clock.cancel(self._deadline)
        if self._task is not None:
            self.execution.cancel_task(self._task)

    async def _work(self) -> None:
        failure = None
        try:
            if self._sent:
                await self._send_recorded()
            if self.status in UNFINISHED:
                await intake.consume(self)
        except NodeError as error:
            failure = str(error)
        except Exception as error:
            log.exception("The engine failed in node %r of run %s", self.planned.node_id, self.execution.run.id)
            failure = f"internal error: {error!r}"
        self._task = None
        if failure is not None:
            self.fail(failure)
        else:
            self.end(self.execution.status_at_end_of_input)

    def record(self, job: Job, outputs: Sequence[Output]) -> Sequence[Message]:
        """The job is done. Returns the messages to send."""
        planned, journal = self.planned, self.execution.journal
        self._processed += len(job.inputs)
        if planned.processor.role is Role.TERMINAL:
            for output in outputs:
                journal.result(planned.node_id, job.message, output.json)
            return ()
        messages = [self._message(job, output, planned.processor.batching is not None) for output in outputs]
        if planned.recorded:
            journal.step(planned.node_id, job.inputs, messages)
            if planned.processor.side_effects or planned.processor.batching:
                journal.raise_barrier()
        return messages

    async def send_early(self, job: Job, output: Output, position: int) -> None:
        """Send an output of a job that goes on, unless an earlier attempt has sent it."""
        planned, journal = self.planned, self.execution.journal
        streamed = job.streamed = job.streamed or Streamed()
        digest = None
        if position < streamed.length or planned.options.retry or planned.placed:
            digest = digest_of(output.port, output.json, _metadata(job, output))
            if streamed.repeats(position, digest):
                await self.take_turns()
                return
        streamed.add(position, digest)
        message = self._message(job, output, True)
        if planned.recorded:
            journal.step(planned.node_id, (), (message,), workingOn=job.message.key, position=position)
            if planned.processor.side_effects:
                journal.raise_barrier()
        await self.send(message)
        await self.take_turns()
        if self.execution.draining:
            self.end(Status.STOPPED)
            raise asyncio.CancelledError

    async def send(self, message: Message) -> None:
        """To every child on that port, at the pace of the slowest."""
        nodes = self.execution.nodes
        full = []
        for link in self.planned.links:
            if link.carries(message.port):
                child = nodes[link.child]
                child.receive(message)
                if child.inbox.full:
                    full.append(child.inbox)
        for inbox in full:
            if inbox.full:
                await inbox.room()

    async def take_turns(self) -> None:
        """A node that never has to wait must still let others run, and must not outrun the store."""
        if self.execution.host.writer.congested:
            await self.execution.journal.latest.wait()
        self._steps += 1
        if self._steps == 1:
            return  # Most nodes take one message, and should not pay for the clock.
        loop = asyncio.get_running_loop()
        if self._steps % CAPACITY == 0 or loop.time() - self._turn_began > _TURN_S:
            await asyncio.sleep(0)
            self._turn_began = loop.time()

    def _message(self, job: Job, output: Output, may_differ: bool) -> Message:
        """If it `may_differ` when the node runs again, a child must not take it for one that it has finished."""
        metadata, node_id, cause = _metadata(job, output), self.planned.node_id, job.message.key
        if may_differ and not self.planned.recorded and self.execution.names_by_content:
            cause = f"{cause}/{digest_of(output.port, output.json, metadata)}"
        key = message_key(node_id, cause, job.sent)
        job.sent += 1
        self._sent += 1
        return Message(key, output.json, output.port, metadata, node_id, self._sent - 1)

    async def _send_recorded(self) -> None:
        """Give the children what this node had sent before the run was interrupted, and they had not finished."""
        execution, node_id = self.execution, self.planned.node_id
        children = (execution.nodes[link.child] for link in self.planned.links)
        wanted = (
            child.progress.taken_below.get(node_id, 0) if child.progress else 0
            for child in children
            if not child.inbox.closed
        )
        first = min(wanted, default=self._sent)
        if first < self._sent:
            store = execution.host.store
            async with aclosing(recorded_outputs(store, execution.run.id, node_id, first, self._sent)) as messages:
                async for message in messages:
                    await self.send(message)
                    await self.take_turns()


def _metadata(job: Job, output: Output) -> Mapping[str, Any] | None:
    inherited = job.message.metadata
    return {**inherited, **output.metadata} if inherited and output.metadata else output.metadata or inherited
