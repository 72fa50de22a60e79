"""Steering runs that have been accepted. Each call returns once its change is committed."""

import asyncio
from contextlib import suppress
from itertools import islice

from yukta.contracts.errors import BadInput, Conflict, NotFound, Refused
from yukta.contracts.statuses import Status, StopMode
from yukta.control.audit import Audit
from yukta.run.events import Tick
from yukta.run.record import Run
from yukta.runtime.lifecycle import Lifecycle
from yukta.runtime.restarts import Restarts
from yukta.store.interface import RunFilter, StoreUnavailable
from yukta.store.records import from_row

_SLICE = 500
_CANCEL_WAIT_S = 3.0


class Steering:
    """A run comes from `Runs.find`, and is returned as it now is."""

    def __init__(self, lifecycle: Lifecycle, restarts: Restarts, audit: Audit) -> None:
        self._restarts = restarts
        self._lifecycle = lifecycle
        self._runs = lifecycle.runs
        self._writer = lifecycle.runs.host.writer
        self._audit = audit
        self._hastening: set[asyncio.Task[None]] = set()

    async def stop(self, run: Run, mode: StopMode, actor: str) -> Run:
        """Harmless for a run that has ended. Unless it drains or undoes, the run has ended when this returns."""
        if run.awaits_undoing and mode is not StopMode.KILL:
            await self._restarts.undo(run.id)
            await self._writer.confirm(
                self._audit.record(actor, "run.stop", run.session_id, {"executionId": run.id, "mode": mode})
            )
            return await self._runs.find(run.id)
        if (live := await self._lifecycle.parked.load(run)) is None:
            return await self._runs.find(run.id)
        self._writer.require_available()
        if not live.run.finished and live.run.stopping is not mode:
            self._record(actor, "run.stop", run, mode=mode)
        self._lifecycle.stop(live, mode)
        if mode is not StopMode.DRAIN:
            await self._runs.until_ended(live.run, _CANCEL_WAIT_S)
        await self._writer.confirm(live.commit, run.id)
        return live.run

    async def stop_workflow(self, session_id: str, workflow_id: str, mode: StopMode, actor: str) -> list[str]:
        await self._runs.unread.all_read.wait()
        self._runs.require_open()
        self._writer.require_available()
        in_memory = [
            live.run
            for live in self._runs.live.values()
            if live.run.workflow_id == workflow_id and live.run.session_id == session_id and not live.run.finished
        ]
        stopped: dict[str, None] = {}
        # Waiters go first: otherwise the slots that are freed would start them.
        pending = iter(sorted(in_memory, key=lambda run: run.id in self._runs.running))
        while some := list(islice(pending, _SLICE)):
            stopped |= await self.stop_all(some, mode)
        where = RunFilter([session_id], workflow_id, parked=True)
        while rows := await self._runs.host.store.runs(where, _SLICE):
            stopped |= await self.stop_all(list(map(from_row, rows)), mode)
            where = RunFilter([session_id], workflow_id, parked=True, before_id=rows[-1].id)
        if stopped:
            detail = {"workflowId": workflow_id, "mode": mode, "runs": len(stopped)}
            self._audit.record(actor, "workflow.stop", session_id, detail)
        await self._writer.confirm(self._writer.latest)
        return sorted(stopped)

    async def stop_all(self, runs: list[Run], mode: StopMode) -> dict[str, None]:
        """Runs of one session, in its turns. It neither audits nor waits for the last commit."""
        processor, writes = self._runs.host.shares.processor, self._runs.host.shares.writes

        async def stop() -> None:
            for run in runs:
                if (live := await self._lifecycle.parked.load(run)) is not None:
                    self._lifecycle.stop(live, mode)
                if not writes.has_room(run.session_id):
                    await self._writer.confirm(self._writer.latest)
                elif processor.step_is_long():
                    await asyncio.sleep(0)

        await processor.run(runs[0].session_id, stop)
        return dict.fromkeys(run.id for run in runs)

    async def set_priority(self, run: Run, priority: int, actor: str) -> Run:
        live = await self._lifecycle.parked.load(run) if run.status is Status.QUEUED else None
        run = live.run if live else await self._runs.find(run.id)
        if live is None or live.ticket is None or run.status is not Status.QUEUED:
            raise BadInput.at("priority", f"only a QUEUED run's priority can change, and this one is {run.status}")
        self._writer.require_available()
        if priority != run.priority:
            self._record(actor, "run.priority", run, before=run.priority, after=priority)
            run.priority = priority
            if live.ticket.waits:
                self._runs.scheduler.reprioritize(live.ticket, priority, self._runs.host.now_ms())
            self._lifecycle.parked.save(live) if run.deferred else self._runs.save(live)
        await self._writer.confirm(live.commit, run.id)
        return run

    async def set_paused(self, run: Run, paused: bool, actor: str) -> Run:
        """It keeps its slot, if it has one. A queued run keeps its place, and begins paused."""
        live = await self._lifecycle.parked.load(run)
        run = live.run if live else await self._runs.find(run.id)
        if live is None or run.finished or run.stopping or run.ending:
            state = f"has ended {run.status}" if run.finished else "is stopping"
            raise Conflict(f"The run {state}, so it cannot be {'paused' if paused else 'resumed'}")
        self._writer.require_available()
        if run.paused != paused:
            self._record(actor, "run.pause" if paused else "run.resume", run)
        for member in live.family():
            if member.run.paused != paused and not (member.run.stopping or member.run.ending or member.run.finished):
                (member.run.pause if paused else member.run.resume)(self._runs.host.now_ms())
                self._runs.save(member)
                if member.execution is not None:
                    member.execution.handle(Tick())
        if run.parking is not None:
            self._lifecycle.parked.save(self._runs.root_of(live))
        await self._writer.confirm(self._writer.latest, run.id)
        return run

    def hasten(self, root_id: str) -> None:
        """Make a parked run due now. If that fails, it still wakes at its time."""

        async def make_due() -> None:
            with suppress(Refused, NotFound, StoreUnavailable):
                await self._writer.latest.wait()
                root = await self._lifecycle.parked.load(await self._runs.find(root_id))
                if root is not None and root.run.parking is not None:
                    self._lifecycle.parked.save(root, due=root)

        task = asyncio.get_running_loop().create_task(make_due())
        self._hastening.add(task)
        task.add_done_callback(self._hastening.discard)

    def _record(self, actor: str, action: str, run: Run, **detail: object) -> None:
        self._audit.record(actor, action, run.session_id, {"executionId": run.id, **detail})
