"""Steering runs that have been accepted. Each call returns once its change is committed."""

import asyncio
from itertools import islice

from yukta.contracts.errors import BadInput, Conflict
from yukta.contracts.statuses import Status, StopMode
from yukta.leader.audit import Audit
from yukta.leader.live import LiveRun
from yukta.leader.runs import Runs
from yukta.workflow.run import Run

_SLICE = 500
_CANCEL_WAIT_S = 3.0


class Controls:
    """A run comes from `Reads.find`."""

    def __init__(self, runs: Runs, audit: Audit) -> None:
        self._runs = runs
        self._writer = runs.host.writer
        self._audit = audit

    async def stop(self, run: Run, mode: StopMode, actor: str) -> None:
        """Harmless for a run that has ended. Unless it drains, the run has ended when this returns."""
        live = self._runs.live.get(run.id)
        if live is None:
            return
        self._writer.require_available()
        if not run.finished and run.stopping is not mode:
            self._record(actor, "run.stop", run, mode=mode)
        self._runs.stop(live, mode)
        if mode is not StopMode.DRAIN:
            await live.until_ended(_CANCEL_WAIT_S)
        await self._writer.confirm(live.commit, run.id)

    async def stop_workflow(self, session_id: str, workflow_id: str, mode: StopMode, actor: str) -> list[str]:
        self._writer.require_available()
        stopping = [
            live
            for live in self._runs.live.values()
            if live.run.workflow_id == workflow_id and live.run.session_id == session_id and not live.run.finished
        ]
        if stopping:
            detail = {"workflowId": workflow_id, "mode": mode, "runs": len(stopping)}
            self._audit.record(actor, "workflow.stop", session_id, detail)
        # Waiters go first: otherwise the slots that are freed would start them.
        pending = iter(sorted(stopping, key=lambda live: live.run.status is not Status.QUEUED))
        while some := list(islice(pending, _SLICE)):
            for live in some:
                self._runs.stop(live, mode)
            await asyncio.sleep(0)
        await self._writer.confirm(self._writer.latest)
        return [live.run.id for live in stopping]

    async def set_priority(self, run: Run, priority: int, actor: str) -> None:
        live = self._runs.live.get(run.id)
        if live is None or live.ticket is None or run.status is not Status.QUEUED:
            raise BadInput.at("priority", f"only a QUEUED run's priority can change, and this one is {run.status}")
        self._writer.require_available()
        if priority != run.priority:
            self._record(actor, "run.priority", run, before=run.priority, after=priority)
            run.priority = priority
            if live.ticket.waits:
                self._runs.scheduler.reprioritize(live.ticket, priority, self._runs.host.now_ms())
            self._runs.save(live)
        await self._writer.confirm(live.commit, run.id)

    async def pause(self, run: Run, actor: str) -> None:
        """It keeps its slot. A queued run keeps its place, and begins paused."""
        await self._set_paused(run, True, actor)

    async def resume(self, run: Run, actor: str) -> None:
        await self._set_paused(run, False, actor)

    async def _set_paused(self, run: Run, paused: bool, actor: str) -> None:
        live = self._runs.live.get(run.id)
        if live is None or run.finished or run.stopping:
            state = f"has ended {run.status}" if run.finished else "is stopping"
            raise Conflict(f"The run {state}, so it cannot be {'paused' if paused else 'resumed'}")
        self._writer.require_available()
        if run.paused != paused:
            self._record(actor, "run.pause" if paused else "run.resume", run)
        self._steer(live, paused)
        await self._writer.confirm(self._writer.latest, run.id)

    def _steer(self, live: LiveRun, paused: bool) -> None:
        if live.run.paused != paused and not live.run.stopping:
            (live.run.pause if paused else live.run.resume)(self._runs.host.now_ms())
            self._runs.save(live)
            if live.execution is not None:
                (live.execution.pause if paused else live.execution.resume)()
        for child in (live.children or {}).values():
            self._steer(child, paused)

    def _record(self, actor: str, action: str, run: Run, **detail: object) -> None:
        self._audit.record(actor, action, run.session_id, {"executionId": run.id, **detail})
