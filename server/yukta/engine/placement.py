"""Attempts that run on a remote worker. Retries, timeouts, pauses and stops stay with the engine."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING

from yukta.contracts import frames, payloads
from yukta.dispatch.work import Outcome, Work
from yukta.engine.attempt import Attempt
from yukta.engine.plan import Placed
from yukta.nodes.protocol import NodeError, Output
from yukta.workflow.ids import message_key

if TYPE_CHECKING:
    from yukta.engine.job import Job

MAX_REASSIGNMENTS = 3


class _Interrupted(NodeError):
    """The worker was lost or has handed the work back, which is not the node's failure."""


async def run_placed(job: Job, number: int, placed: Placed) -> Sequence[Output]:
    node, dispatcher = job.node, job.node.execution.host.dispatcher
    losses = 0
    while True:
        attempt = _PlacedAttempt(job, number, placed)
        work = await attempt.find_worker()
        try:
            return await attempt.run()
        except _Interrupted as interruption:
            losses += work.outcome is Outcome.LOST
            if losses > MAX_REASSIGNMENTS:
                raise NodeError(f"{interruption}; that makes {losses} workers lost on this message") from None
            node.count("reassigned")
            node.log(f"Looking for another worker: {interruption}", "WARN")
        finally:
            dispatcher.release(placed.pool, work)


class _PlacedAttempt(Attempt):
    __slots__ = ("_dispatcher", "_placed", "_work")

    _work: Work

    def __init__(self, job: Job, number: int, placed: Placed) -> None:
        super().__init__(job, number)
        self._placed = placed
        self._dispatcher = job.node.execution.host.dispatcher

    async def find_worker(self) -> Work:
        """Until it has one, the attempt has not begun: its timeout is not running, and a pause or drain holds it."""
        node, execution = self._node, self._node.execution
        key = f"{execution.run.id}/{message_key(node.planned.node_id, self._job.message.key, 0)}"
        resumed, work = execution.run.attempt > 1, None
        while work is None:
            await execution.unheld()
            node.give_way_to_drain()
            streamed = self._job.streamed
            work = self._dispatcher.claim(key, streamed.length if streamed else 0) if resumed else None
            if work is None and resumed and self._dispatcher.expects_workers(self._placed.pool):
                await self._wait(self._dispatcher.next_return())
            elif work is None:
                work = await self._submit(key)
        self._work = work
        work.log_to(self.log)
        node.found_worker(work.worker.name if work.worker else "")
        return work

    async def _submit(self, key: str) -> Work | None:
        """None if the run is steered before a worker is free."""
        job, placed, run = self._job, self._placed, self._node.execution.run
        order = frames.Order(key, run.id, self._node.planned.type, self.message_id, self.number, self.epoch, 0)
        start_json = self.start_json if placed.reads_start else b"null"
        bodies = (placed.options_json, job.message.json, payloads.encode_stored(self.metadata), start_json)
        work = self._dispatcher.submit(placed.pool, order, bodies)
        if work.worker is None:
            try:
                await self._wait(work.change())
            except asyncio.CancelledError:
                self._dispatcher.release(placed.pool, work)
                raise
        if work.worker is None:
            self._dispatcher.release(placed.pool, work)
            return None
        return work

    async def _wait(self, change: asyncio.Future[None]) -> None:
        self._node.awaiting_worker += 1
        self._node.execution.supervisor.changed()
        try:
            await self._node.execution.until_steered(change)
        finally:
            self._node.awaiting_worker -= 1

    async def _process(self) -> Sequence[Output]:
        work = self._work
        try:
            while work.emitted or not work.outcome:
                if not work.emitted:
                    await work.change()
                    continue
                place, output = work.emitted.popleft()
                self._emitted = place  # Work from an earlier term goes on in its middle.
                await self.emit(output)
                self._dispatcher.acknowledge(work, place + 1)
        except asyncio.CancelledError:
            self._dispatcher.cancel(work)
            while not work.outcome:  # The run keeps its slot while the node cleans up, as for a local one.
                await work.change()
            raise
        name = work.worker.name if work.worker else ""
        if work.outcome is not Outcome.DONE:
            raise _Interrupted(f"worker {name} {'was lost' if work.outcome is Outcome.LOST else 'handed it back'}")
        if work.dropped_lines:
            self._node.execution.host.metrics.dropped_log_lines.inc(work.dropped_lines)
        if work.error is not None:
            raise work.error
        return work.results
