"""The leader as one running run sees it: who hears of its changes, and who starts its children."""

import asyncio
from functools import partial

from yukta.contracts import payloads
from yukta.contracts.errors import NotFound
from yukta.contracts.statuses import Status, StopMode
from yukta.engine.journal import read_all
from yukta.run.facts import Kind
from yukta.run.record import Run
from yukta.runtime.lifecycle import Lifecycle
from yukta.runtime.live import LiveRun
from yukta.runtime.suspects import Suspects
from yukta.sharing.resource import Waiting
from yukta.store.retry import retry_until_available
from yukta.workflow.protocol import MAX_CHILD_DEPTH, ChildOutcome, NodeError


class RunSupervisor:
    _admitted: asyncio.Event | None = None

    def __init__(self, lifecycle: Lifecycle, suspects: Suspects, live: LiveRun) -> None:
        self._lifecycle = lifecycle
        self._runs = lifecycle.runs
        self._suspects = suspects
        self._live = live

    def changed(self) -> None:
        self._runs.changed(self._live.run.id)

    def may_be_idle(self) -> None:
        if self._lifecycle.parked.park(self._runs.root_of(self._live)):
            self._lifecycle.advance()

    def ended(self, status: Status, error: str | None) -> None:
        self._lifecycle.end(self._live, status, error)

    async def clear_suspicion(self, node_id: str) -> None:
        self._admitted = self._admitted or self._suspects.admit(self._live, node_id)
        await self._admitted.wait()

    async def start_child(
        self, workflow_id: str, payload: bytes, origin: str, earlier_id: str | None, waiting: Waiting
    ) -> str:
        parent = self._live.run
        if parent.depth >= MAX_CHILD_DEPTH:
            raise NodeError(f"sub-workflows may be nested at most {MAX_CHILD_DEPTH} deep")
        earlier = await self._find(earlier_id) if earlier_id else None
        # A child that failed or was stopped while its parent was parked has not been interrupted: its end counts.
        if earlier is not None and (earlier.status in (Status.RUNNING, Status.SUCCESS) or self._live.woken):
            return earlier.id
        await self._lifecycle.child_places.wait(self._live, workflow_id, waiting)
        now_ms = self._runs.host.now_ms()
        run = Run(
            self._runs.ids.next(now_ms),
            parent.session_id,
            workflow_id,
            parent.definition_version,
            now_ms,
            priority=parent.priority,
            control_state=parent.control_state if parent.paused else None,
            parent_id=parent.id,
            root_id=parent.root_id or parent.id,
            depth=parent.depth + 1,
            origin=origin,
        )
        if earlier is not None and earlier.status is Status.ABORTED:
            run.restart_of, run.attempt = earlier.id, earlier.attempt + 1
            run.inherits = earlier.inheritance(None)
        self._lifecycle.accept(run, self._live.definition, payload)
        return run.id

    async def child_outcome(self, child_id: str) -> ChildOutcome:
        if (child := self._runs.live.get(child_id)) is not None:
            try:
                await self._runs.until_ended(child.run)
            except asyncio.CancelledError:
                if self._live.run.parking is None:
                    self._lifecycle.stop(child, StopMode.CANCEL)
                    await self._runs.until_ended(child.run)  # The parent's slot covers the child until it has gone.
                raise
        run = child.run if child else await self._find(child_id)
        if run is None:
            raise NodeError(f"the child run {child_id} is no longer stored")
        return ChildOutcome(run.id, run.status, run.error, await self._results(run))

    async def _find(self, run_id: str) -> Run | None:
        try:
            return await retry_until_available(partial(self._runs.find, run_id))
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
