"""The three ways in which a node takes its input: one at a time, several at once, or in batches."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Sequence
from typing import TYPE_CHECKING

from yukta.engine.job import Job
from yukta.engine.message import Message
from yukta.nodes.protocol import DEFAULT_PORT, Batching, NodeError, Output

if TYPE_CHECKING:
    from yukta.engine.node import NodeRun


def consume(node: NodeRun) -> Awaitable[None]:
    """Until the input ends. Raises NodeError."""
    processor = node.planned.processor
    if processor.batching is not None:
        return _in_batches(node, processor.batching)
    if processor.concurrency > 1:
        return _several_at_once(node, processor.concurrency)
    return _one_at_a_time(node)


async def _has_next(node: NodeRun, due: asyncio.Event | None = None) -> bool:
    """Wait until a message may be taken. False when there will be none, or when `due` is set."""
    execution, inbox = node.execution, node.inbox
    while True:
        if execution.held:
            await execution.unheld()
            continue
        if execution.draining and not node.planned.processor.instant:
            return False
        node.mark_running()
        if due is not None and due.is_set():
            return False
        if inbox.messages:
            return True
        if not inbox.open_inputs:
            return False
        await inbox.news()


async def _finish(job: Job, outputs: Sequence[Output]) -> None:
    for message in job.node.record(job, outputs):
        await job.node.send(message)
    await job.node.take_turns()


async def _one_at_a_time(node: NodeRun) -> None:
    while await _has_next(node):
        message = node.inbox.take()
        job = Job(node, message, (message,))
        await _finish(job, await job.outputs())


async def _several_at_once(node: NodeRun, concurrency: int) -> None:
    """Outputs keep the order of the inputs: a job that is early keeps its place until the one before is sent."""
    places = asyncio.Semaphore(concurrency)

    async def work(job: Job, turn: asyncio.Event, next_turn: asyncio.Event) -> None:
        outputs = await job.outputs()
        if not turn.is_set():
            if node.planned.recorded and node.planned.processor.side_effects:
                node.execution.journal.held(node.planned.node_id, job.message.key, outputs)
            await turn.wait()
        await _finish(job, outputs)
        next_turn.set()
        places.release()

    turn = asyncio.Event()
    turn.set()
    try:
        async with asyncio.TaskGroup() as jobs:
            while await places.acquire() and await _has_next(node):
                message, next_turn = node.inbox.take(), asyncio.Event()
                jobs.create_task(work(Job(node, message, (message,)), turn, next_turn))
                turn = next_turn
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None


async def _in_batches(node: NodeRun, batching: Batching) -> None:
    while await _has_next(node):
        members = await _gather(node, batching)
        json = b"[%b]" % b",".join(member.json for member in members)
        # The batch is named after its first member, which is in no other batch.
        job = Job(node, Message(members[0].key, json, DEFAULT_PORT, None, members[0].source, 0), members)
        await _finish(job, await job.outputs())
    if batching.emit_empty and not node.has_sent and not node.execution.draining:
        job = Job(node, Message("", b"[]", DEFAULT_PORT, None, "", 0), ())
        await _finish(job, await job.outputs())


async def _gather(node: NodeRun, batching: Batching) -> list[Message]:
    due = asyncio.Event()

    def time_is_up() -> None:
        due.set()
        node.inbox.wake_reader()

    clock, limit = node.execution.clock, node.execution.host.max_message_bytes
    timer = clock.after(batching.timeout_ms, time_is_up) if batching.timeout_ms else None
    members = [node.inbox.take()]
    size_bytes = len(members[0].json)
    try:
        while len(members) != batching.size and await _has_next(node, due):
            members.append(node.inbox.take())
            size_bytes += len(members[-1].json) + 1
            if size_bytes > limit:
                raise NodeError(
                    f"a batch passed yukta.limits.max-message ({limit} bytes) at {len(members)} items: lower its size"
                )
    finally:
        if timer is not None:
            clock.cancel(timer)
    return members
