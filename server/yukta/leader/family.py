"""Child runs, which sub-workflow nodes start on their parent's slot."""

from __future__ import annotations

import asyncio
from functools import partial
from typing import TYPE_CHECKING

from yukta.contracts import payloads
from yukta.contracts.errors import NotFound
from yukta.contracts.statuses import Status, StopMode
from yukta.engine.journal import Kind, read_all
from yukta.leader.live import LiveRun
from yukta.nodes.protocol import MAX_CHILD_DEPTH, ChildOutcome, NodeError
from yukta.store.retry import patiently
from yukta.workflow.run import Run

if TYPE_CHECKING:
    from yukta.leader.runs import Runs


class Family:
    def __init__(self, runs: Runs) -> None:
        self._runs = runs

    def join(self, parent: LiveRun, child: LiveRun) -> None:
        parent.children = parent.children or {}
        parent.children[child.run.id] = child

    def part(self, ended: LiveRun) -> None:
        """No child outlives its parent."""
        for child in list((ended.children or {}).values()):
            self._runs.stop(child, StopMode.KILL)
        parent = self._runs.live.get(ended.run.parent_id or "")
        if parent is not None and parent.children:
            parent.children.pop(ended.run.id, None)

    async def start_child(
        self, parent: LiveRun, workflow_id: str, payload: bytes, origin: str, earlier_id: str | None
    ) -> str:
        if parent.run.depth >= MAX_CHILD_DEPTH:
            raise NodeError(f"sub-workflows may be nested at most {MAX_CHILD_DEPTH} deep")
        earlier = await self._find(earlier_id) if earlier_id else None
        if earlier is not None and earlier.status in (Status.RUNNING, Status.SUCCESS):
            return earlier.id
        now_ms = self._runs.host.now_ms()
        run = Run(
            self._runs.ids.next(now_ms),
            parent.run.session_id,
            workflow_id,
            parent.run.definition_version,
            now_ms,
            priority=parent.run.priority,
            control_state=parent.run.control_state if parent.run.paused else None,
            parent_id=parent.run.id,
            root_id=parent.run.root_id or parent.run.id,
            depth=parent.run.depth + 1,
            origin=origin,
        )
        if earlier is not None and earlier.status is Status.ABORTED:
            run.restart_of, run.attempt = earlier.id, earlier.attempt + 1
            run.inherits = earlier.bequeath(None)
        self.join(parent, self._runs.accept(run, parent.definition, payload))
        return run.id

    async def outcome(self, child_id: str) -> ChildOutcome:
        if (live := self._runs.live.get(child_id)) is not None:
            try:
                await live.until_ended()
            except asyncio.CancelledError:
                self._runs.stop(live, StopMode.CANCEL)
                await live.until_ended()  # The parent's slot covers the child until it has gone.
                raise
        run = live.run if live else await self._find(child_id)
        if run is None:
            raise NodeError(f"the child run {child_id} is no longer stored")
        return ChildOutcome(run.id, run.status, run.error, await self._results(run))

    async def _find(self, run_id: str) -> Run | None:
        try:
            return await patiently(partial(self._runs.find, run_id))
        except NotFound:
            return None

    async def _results(self, run: Run) -> list[object]:
        results, size_bytes, limit = [], 0, self._runs.host.max_message_bytes
        if run.status is Status.SUCCESS:
            async for entry in read_all(self._runs.host.store, run.id, Kind.RESULT):
                results.append(entry["payload"])
                size_bytes += len(payloads.encode_stored(entry["payload"])) + 1
                if size_bytes > limit:
                    raise NodeError(f"the results of child run {run.id} pass yukta.limits.max-message ({limit} bytes)")
        return results
