"""One try at one message, under its timeout."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Coroutine, Sequence
from typing import TYPE_CHECKING, Any

from yukta.contracts.durations import format_ms
from yukta.nodes.limits import FLOOD_LINES, FLOODED, check_size
from yukta.nodes.protocol import ChildOutcome, NodeError, Output
from yukta.workflow import ids

if TYPE_CHECKING:
    from yukta.engine.job import Job

log = logging.getLogger(__name__)

_BLOCKED_POLL_S = 0.1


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
        if self._dropped_lines >= FLOOD_LINES:
            if not self._over:
                self._node.fail(FLOODED)
            raise NodeError(FLOODED)  # A loop that never awaits cannot be cancelled.

    async def emit(self, output: Output) -> None:
        if self._over or self._node.done:
            raise asyncio.CancelledError  # It ignored its cancellation.
        check_size(output, self._node.execution.host.max_message_bytes)
        self._emitted += 1
        loop = asyncio.get_running_loop()
        since = self._blocked_since = loop.time()
        await self._node.send_early(self._job, output, self._emitted - 1)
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
                outputs = await self._process()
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
            check_size(output, node.execution.host.max_message_bytes)
        return outputs

    def _process(self) -> Coroutine[Any, Any, Sequence[Output]]:
        return self._node.planned.processor.process(self._job.message.json, self)

    async def _process_in_time(self, timeout_ms: int) -> Sequence[Output]:
        """In a task of its own, so that a node which ignores cancellation still times out.

        Time spent waiting for slower nodes behind this one is not its fault, and does not count.
        """
        loop = asyncio.get_running_loop()
        due = loop.time() + timeout_ms / 1000
        task = loop.create_task(self._process())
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
