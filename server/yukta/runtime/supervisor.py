"""The leader as one running run sees it: who hears of its changes, and who starts its children."""

import asyncio

from yukta.contracts import payloads
from yukta.contracts.errors import BadInput
from yukta.contracts.statuses import Status, StopMode
from yukta.contracts.traces import Trace
from yukta.engine.journal import read_all
from yukta.run.facts import Kind
from yukta.run.inheritance import UNDOING
from yukta.run.mailbox import Mailbox
from yukta.run.record import Ending, Run
from yukta.runtime.lifecycle import Lifecycle
from yukta.runtime.live import LiveRun
from yukta.runtime.suspects import Suspects
from yukta.sharing.resource import Waiting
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

    def store_mailbox(self, mailbox: Mailbox) -> bool:
        run, mailboxes = self._live.run, self._lifecycle.mailboxes
        kept = mailboxes.take_kept(run, mailbox)
        if (mailbox := mailbox._replace(signals=[*mailbox.signals, *kept])) != run.mailbox:
            mailboxes.change(run, mailbox)
            self._runs.save(self._live)
        return bool(kept)

    def ended(self, status: Status, error: str | None) -> None:
        self._lifecycle.end(self._live, status, error)

    async def clear_suspicion(self, node_id: str) -> None:
        self._admitted = self._admitted or self._suspects.admit(self._live, node_id)
        await self._admitted.wait()

    async def start_child(
        self,
        workflow_id: str,
        payload: bytes,
        origin: str,
        earlier_id: str | None,
        waiting: Waiting,
        trace: Trace | None,
    ) -> str:
        parent = self._live.run
        if parent.depth >= MAX_CHILD_DEPTH:
            raise NodeError(f"sub-workflows may be nested at most {MAX_CHILD_DEPTH} deep")
        earlier = await self._runs.find_stored(earlier_id) if earlier_id else None
        # A child that failed or was stopped while its parent was parked has not been interrupted: its end counts.
        counts = earlier is not None and earlier.status is not Status.ABORTED and (self._live.woken or parent.ending)
        if earlier is not None and (earlier.status in (Status.RUNNING, Status.SUCCESS) or counts):
            return earlier.id
        if parent.ending is None:  # Undoing must not be held up by the shape of what it is given.
            await self._check_input(workflow_id, payload)
        await self._lifecycle.child_places.wait(self._live, workflow_id, waiting)
        now_ms = self._runs.host.now_ms()
        run = Run(
            self._runs.ids.next(now_ms),
            parent.session_id,
            workflow_id,
            parent.definition_version,
            now_ms,
            priority=parent.priority,
            labels=parent.labels,
            control_state=parent.control_state if parent.paused else None,
            parent_id=parent.id,
            root_id=parent.root_id or parent.id,
            depth=parent.depth + 1,
            origin=origin,
            trace=trace,
        )
        if earlier is not None and earlier.status is Status.ABORTED:
            run.restart_of = earlier.id
            run.carry_on_from(earlier)
            if parent.ending is not None and earlier.parent_node_id != UNDOING:
                run.ending = run.ending or Ending(Status.CANCELLED, None)
        self._lifecycle.accept(run, self._live.definition, payload)
        return run.id

    async def _check_input(self, workflow_id: str, payload: bytes) -> None:
        plan = self._live.definition.plans.get(workflow_id)
        if plan is not None and plan.input is not None:
            try:
                await plan.input.check(payload, self._live.run.session_id, workflow_id)
            except BadInput as error:
                cause = f"the payload does not fit the input of {workflow_id!r}: {error}"
                raise NodeError(cause, kind="ValidationError", permanent=True) from None

    async def child_outcome(self, child_id: str) -> ChildOutcome:
        if (child := self._runs.live.get(child_id)) is not None:
            try:
                await self._runs.until_ended(child.run)
            except asyncio.CancelledError:
                if self._live.run.parking is None:
                    self._lifecycle.stop(child, StopMode.CANCEL)
                    await self._runs.until_ended(child.run)  # The parent's slot covers the child until it has gone.
                raise
        run = child.run if child else await self._runs.find_stored(child_id)
        if run is None:
            raise NodeError(f"the child run {child_id} is no longer stored")
        return ChildOutcome(run.id, run.status, run.error, await self._results(run))

    async def _results(self, run: Run) -> list[object]:
        results, size_bytes, limit = [], 0, self._runs.host.max_message_bytes
        if run.status is Status.SUCCESS:
            async for entry in read_all(self._runs.host.store, run.id, Kind.RESULT):
                results.append(entry["payload"])
                size_bytes += len(payloads.encode_stored(entry["payload"])) + 1
                if size_bytes > limit:
                    raise NodeError(f"the results of child run {run.id} pass yukta.limits.max-message ({limit} bytes)")
        return results
