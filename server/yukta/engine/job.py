"""One message at one node: its attempts, and what happens when they all fail."""

from __future__ import annotations

import random
from collections.abc import Sequence
from typing import TYPE_CHECKING

from yukta.engine.attempt import Attempt
from yukta.engine.message import Message
from yukta.engine.placement import run_placed
from yukta.nodes.limits import MAX_ERROR_CHARS, printable
from yukta.nodes.protocol import ERROR_PORT, NodeError, Output
from yukta.workflow.options import OnError, Retry

if TYPE_CHECKING:
    from yukta.engine.node import NodeRun


class Job:
    """One input, through all of its attempts."""

    __slots__ = ("inputs", "message", "node", "sent", "streamed")

    def __init__(self, node: NodeRun, message: Message, inputs: Sequence[Message]) -> None:
        self.node = node
        self.message = message
        self.inputs = inputs
        """What the message was made of: itself, or the members of a batch."""
        self.streamed = node.progress.streamed.pop(message.key, None) if node.progress else None
        self.sent = self.streamed.total if self.streamed else 0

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
                if (placed := node.planned.placed) is not None:
                    return await run_placed(self, number, placed)
                return await Attempt(self, number).run()
            except NodeError as error:
                cause = printable(str(error), MAX_ERROR_CHARS)
                retry_after_ms, metadata = error.retry_after_ms, error.metadata
            if retry is None or number >= retry.max_attempts:
                return self._give_up(cause if number == 1 else f"{cause} (after {number} attempts)", metadata)
            node.log(f"Attempt {number} of {retry.max_attempts} failed: {cause}", "WARN")
            await execution.rest(max(_backoff_ms(retry, number), retry_after_ms))
            if execution.draining:
                raise NodeError(cause)
            number += 1
            node.count("retries")
            execution.host.metrics.node_retries[node.planned.type,].inc()

    def _give_up(self, cause: str, metadata: dict[str, int | str]) -> Sequence[Output]:
        node = self.node
        node.notes.update(metadata)
        on_error = node.planned.options.on_error
        if on_error is OnError.FAIL:
            raise NodeError(cause)
        node.count("failed")
        node.notes["lastError"] = cause
        node.log(f"A message failed: {cause}", "ERROR")
        if on_error is OnError.CONTINUE:
            return ()
        metadata = {**metadata, "error": cause, "failedNodeId": node.planned.node_id}
        return (Output(self.message.json, ERROR_PORT, metadata),)


def _backoff_ms(retry: Retry, failures: int) -> float:
    return min(retry.backoff_ms << min(failures - 1, 32), retry.max_backoff_ms) * random.uniform(0.5, 1)
