"""New runs made from earlier ones. They are starts like any other: admitted, queued or refused."""

import asyncio
from contextlib import suppress

from yukta.contracts.base import MAX_INT32
from yukta.contracts.errors import Conflict, NotFound, Refused
from yukta.contracts.statuses import OnConflict, Status, StopMode
from yukta.control.audit import Audit
from yukta.control.definitions import Definition
from yukta.control.sessions import Sessions
from yukta.run.inheritance import nodes_to_rerun
from yukta.run.record import Run
from yukta.runtime.lifecycle import UNDO_TOPIC, Lifecycle
from yukta.runtime.live import LiveRun
from yukta.runtime.starts import Accepted, Starts


class Restarts:
    def __init__(self, lifecycle: Lifecycle, sessions: Sessions, starts: Starts, audit: Audit) -> None:
        self._lifecycle = lifecycle
        self._runs = lifecycle.runs
        self._sessions = sessions
        self._starts = starts
        self._audit = audit
        self._recovering = asyncio.Lock()
        lifecycle.reminders.handlers[UNDO_TOPIC] = self.undo

    async def restart(
        self,
        earlier: Run,
        node_id: str | None,
        actor: str | None,
        max_priority: int = MAX_INT32,
        from_failure: bool = False,
    ) -> Accepted:
        """On today's definition, so that a user can mend a node and go on from it. With no actor, no audit."""
        if from_failure and earlier.status not in (Status.FAILURE, Status.TIMED_OUT):
            raise Conflict(
                f"Only a run that has failed or timed out can go on from there, and this is {earlier.status}"
            )
        with self._starts.counting_refusals(earlier.session_id), self._runs.keeping(earlier.id):
            payload = await self._payload(earlier)
            full = await self._starts.prepare(earlier.session_id, earlier.workflow_id)
            ran_on = await self._definition_of(earlier)
            definition = await self._sessions.startable_with(earlier.session_id, earlier.workflow_id, payload)
            unfinished = await self._lifecycle.parked.load(earlier)
            if (earlier := unfinished.run if unfinished else earlier).undoes and (unfinished or earlier.awaits_undoing):
                raise Conflict("This run has steps to undo first: stop it, and restart it once it has ended")
            priority = min(earlier.priority, max_priority)
            run = self._starts.new_run(definition, earlier.workflow_id, priority, earlier.concurrency_key)
            plan = definition.plan(run.workflow_id)
            if earlier.trigger and any(node.node_id == earlier.trigger.node_id for node in plan.entrances):
                run.trigger = earlier.trigger
            if node_id is not None or from_failure:
                if node_id is not None and all(node.node_id != node_id for node in plan.nodes):
                    raise NotFound(f"Workflow {run.workflow_id!r} has no node {node_id!r}")
                rerun = nodes_to_rerun(
                    ran_on.plans.get(run.workflow_id, plan), plan, node_id or "", earlier.status is not Status.SUCCESS
                )
                run.inherits = earlier.inheritance(rerun)
            live = self._admit(run, earlier, definition, payload, full, actor, "run.restart")
            if unfinished is not None:
                self._lifecycle.stop(unfinished, StopMode.CANCEL)
            return await self._starts.confirm(live)

    async def recover(self, aborted: Run, actor: str) -> Accepted:
        """On the definition that it ran on, with the same message ids."""
        with self._starts.counting_refusals(aborted.session_id), self._runs.keeping(aborted.id):
            _require_recoverable(aborted)
            payload = await self._payload(aborted)
            definition = await self._definition_of(aborted)
            full = await self._starts.prepare(aborted.session_id, aborted.workflow_id)
            async with self._recovering:
                # Another request may have recovered it, and the store shows that only once it is committed.
                await self._runs.host.writer.confirm(self._runs.host.writer.latest)
                aborted = await self._runs.find(aborted.id)
                _require_recoverable(aborted)
                self._sessions.get(aborted.session_id)
                run = self._starts.new_run(definition, aborted.workflow_id, aborted.priority, aborted.concurrency_key)
                run.origin = aborted.origin or aborted.id
                run.carry_on_from(aborted)
                live = self._admit(run, aborted, definition, payload, full, actor, "run.recover")
                self._runs.host.writer.reopen(aborted)
                aborted.recovered_as = run.id
                self._runs.host.writer.save_run(aborted)
            return await self._starts.confirm(live)

    async def undo(self, run_id: str) -> None:
        """Give up on recovering a run, if it awaits that. It is RUNNING again while it is undone."""
        writer = self._runs.host.writer
        with self._runs.keeping(run_id), suppress(NotFound):
            async with self._recovering:
                await writer.confirm(writer.latest)
                run = await self._runs.find(run_id)
                if run.awaits_undoing and run.parent_id is None:
                    writer.reopen(run)
                    self._runs.forget(run_id)
                    run.reopen(self._runs.host.now_ms())
                    self._lifecycle.parked.add(run)

    def _admit(
        self,
        run: Run,
        earlier: Run,
        definition: Definition,
        payload: bytes,
        full: Refused | None,
        actor: str | None,
        action: str,
    ) -> LiveRun:
        run.restart_of, run.labels = earlier.id, earlier.labels
        # Whoever asks for this run wants it to run, so it waits its turn and neither skips nor replaces.
        run.on_conflict = earlier.on_conflict if earlier.on_conflict in (None, OnConflict.ALLOW) else OnConflict.QUEUE
        live = self._starts.admit(run, definition, payload, full)
        if actor is not None:
            self._audit.record(actor, action, run.session_id, {"executionId": earlier.id, "newExecutionId": run.id})
        return live

    async def _payload(self, run: Run) -> bytes:
        writer = self._runs.host.writer
        await writer.confirm(writer.latest)  # It may hold the run's first record, or its deletion.
        payload = await self._runs.host.store.payload(run.id)
        if payload is None:
            raise NotFound(f"Run {run.id} is no longer stored")
        return payload

    async def _definition_of(self, run: Run) -> Definition:
        definitions = self._sessions.definitions
        return await definitions.load(definitions.get(run.session_id, run.definition_version))


def _require_recoverable(run: Run) -> None:
    if run.status is not Status.ABORTED:
        raise Conflict(f"Only an ABORTED run can be recovered, and this one is {run.status}")
    if run.compensation is not None:
        raise Conflict("This run has been undone, so it cannot be carried on: restart it")
    if run.recovered_as is not None:
        raise Conflict(f"This run has already been recovered, as {run.recovered_as}")
    if run.parent_id is not None:
        raise Conflict(f"This is a child run: recover {run.root_id}, which carries it on")
