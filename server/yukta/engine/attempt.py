"""One message at one node: its attempts, their timeouts, and what happens when they all fail."""

from __future__ import annotations

import asyncio
import logging
import random
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from yukta.contracts.durations import format_ms
from yukta.engine.journal import printable
from yukta.engine.message import Message
from yukta.nodes.protocol import ERROR_PORT, ChildOutcome, NodeError, Output
from yukta.workflow import ids
from yukta.workflow.options import OnError, Retry

if TYPE_CHECKING:
    from yukta.engine.node import NodeRun

log = logging.getLogger(__name__)

MAX_ERROR_CHARS = 2000
_FLOOD_LINES = 100_000
_BLOCKED_POLL_S = 0.1


class Job:
    """One input, through all of its attempts."""

    __slots__ = ("inputs", "message", "node", "sent")

    def __init__(self, node: NodeRun, message: Message, inputs: Sequence[Message]) -> None:
        self.node = node
        self.message = message
        self.inputs = inputs
        """What the message was made of: itself, or the members of a batch."""
        self.sent = node.progress.sent_for.pop(message.key, 0) if node.progress else 0
        """Outputs so far, which a later attempt skips."""

    async def outputs(self) -> Sequence[Output]:
        """What is still to be sent. Raises NodeError if the node has to fail."""
        node, execution = self.node, self.node.execution
        if node.progress and self.message.key in node.progress.held:
            return node.progress.held.pop(self.message.key)
        retry = node.planned.options.retry
        number = 1
        while True:
            if node.planned.processor.side_effects:
                await execution.journal.barrier.wait()
            try:
                return await Attempt(self, number).run()
            except NodeError as error:
                cause = printable(str(error), MAX_ERROR_CHARS)
            if retry is None or number >= retry.max_attempts:
                return self._give_up(cause if number == 1 else f"{cause} (after {number} attempts)")
            node.log(f"Attempt {number} of {retry.max_attempts} failed: {cause}", "WARN")
            await execution.rest(_backoff_ms(retry, number))
            if execution.draining:
                raise NodeError(cause)
            number += 1
            node.count("retries")
            execution.host.metrics.node_retries[node.planned.type,].inc()

    def _give_up(self, cause: str) -> Sequence[Output]:
        node = self.node
        on_error = node.planned.options.on_error
        if on_error is OnError.FAIL:
            raise NodeError(cause)
        node.count("failed")
        node.notes["lastError"] = cause
        node.log(f"A message failed: {cause}", "ERROR")
        if on_error is OnError.CONTINUE:
            return ()
        return (Output(self.message.json, ERROR_PORT, {"error": cause, "failedNodeId": node.planned.node_id}),)


def _backoff_ms(retry: Retry, failures: int) -> float:
    return min(retry.backoff_ms << min(failures - 1, 32), retry.max_backoff_ms) * random.uniform(0.5, 1)


class Attempt:
    """The engine's side of `yukta.nodes.protocol.Attempt`."""

    __slots__ = ("_blocked_s", "_blocked_since", "_dropped_lines", "_emitted", "_job", "_node", "_over", "number")

    def __init__(self, job: Job, number: int) -> None:
        self.number = number
        self._job = job
        self._node = job.node
        self._over = False
        self._emitted = 0
        self._dropped_lines = 0
        self._blocked_s = 0.0
        self._blocked_since: float | None = None

    @property
    def message_id(self) -> str:
        run = self._node.execution.run
        return ids.message_id(run.origin or run.id, self._job.message.key)

    @property
    def metadata(self) -> dict[str, Any]:
        run, message = self._node.execution.run, self._job.message
        return {
            **(message.metadata or {}),
            "executionId": run.id,
            "sessionId": run.session_id,
            "workflowId": run.workflow_id,
            "nodeId": self._node.planned.node_id,
            "sourceNodeId": message.source,
            "sourcePort": message.port,
        }

    @property
    def epoch(self) -> int:
        return self._node.execution.host.epoch

    @property
    def start_json(self) -> bytes:
        return self._node.execution.payload

    def log(self, line: str, level: str = "INFO") -> None:
        if not self._over and self._node.log(line, level):
            return
        self._dropped_lines += 1
        if self._dropped_lines >= _FLOOD_LINES:
            flood = f"the node flooded its log: it wrote {_FLOOD_LINES} more lines after the log was full"
            if not self._over:
                self._node.fail(flood)
            raise NodeError(flood)  # A loop that never awaits cannot be cancelled.

    async def emit(self, output: Output) -> None:
        if self._over or self._node.done:
            raise asyncio.CancelledError  # It ignored its cancellation.
        self._check_size(output)
        self._emitted += 1
        if self._emitted <= self._job.sent:
            await self._node.take_turns()
            return
        loop = asyncio.get_running_loop()
        since = self._blocked_since = loop.time()
        await self._node.send_early(self._job, output)
        self._blocked_s += loop.time() - since
        self._blocked_since = None

    async def run_child(self, workflow_id: str, payload: bytes) -> ChildOutcome:
        node, key = self._node, self._job.message.key
        supervisor = node.execution.supervisor
        earlier_id = node.progress.children.pop(key, None) if node.progress else None
        origin = f"{self.message_id}/{node.planned.node_id}"
        child_id = await supervisor.start_child(workflow_id, payload, origin, earlier_id)
        node.execution.journal.child(node.planned.node_id, key, child_id)
        return await supervisor.child_outcome(child_id)

    async def run(self) -> Sequence[Output]:
        node = self._node
        node.attempts_in_flight += 1
        try:
            if node.planned.attempt_timeout_ms:
                outputs = await self._process_in_time(node.planned.attempt_timeout_ms)
            else:
                outputs = await node.planned.processor.process(self._job.message.json, self)
        except NodeError:
            raise
        except asyncio.CancelledError:
            # The engine cancels a node that goes on only where it has several jobs, and one of them has failed.
            if node.done or node.planned.processor.concurrency > 1:
                raise
            if task := asyncio.current_task():
                task.uncancel()
            raise NodeError("the node cancelled its own task") from None
        except Exception as error:
            log.exception("A %s node raised an unexpected error", node.planned.type)
            raise NodeError(f"{type(error).__name__}: {error}") from error
        finally:
            self._over = True
            node.attempts_in_flight -= 1
            if node.done:
                raise asyncio.CancelledError  # Whatever it made of its cancellation, its result no longer counts.
        for output in outputs:
            self._check_size(output)
        return outputs[self._job.sent - self._emitted :] if self._job.sent > self._emitted else outputs

    async def _process_in_time(self, timeout_ms: int) -> Sequence[Output]:
        """In a task of its own, so that a node which ignores cancellation still times out.

        Time spent waiting for slower nodes behind this one is not its fault, and does not count.
        """
        loop = asyncio.get_running_loop()
        due = loop.time() + timeout_ms / 1000
        task = loop.create_task(self._node.planned.processor.process(self._job.message.json, self))
        try:
            while not task.done():
                left_s = due + self._blocked_s - (self._blocked_since or loop.time())
                if self._blocked_since is not None:
                    left_s = max(left_s, _BLOCKED_POLL_S)
                elif left_s <= 0:
                    raise NodeError(f"timed out: one message took longer than {format_ms(timeout_ms)}")
                await asyncio.wait([task], timeout=left_s)
            return task.result()
        finally:
            self._node.execution.cancel_task(task)

    def _check_size(self, output: Output) -> None:
        limit = self._node.execution.host.max_message_bytes
        if len(output.json) > limit:
            raise NodeError(f"the node's output is {len(output.json)} bytes; yukta.limits.max-message allows {limit}")
