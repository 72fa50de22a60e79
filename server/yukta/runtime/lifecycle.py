"""Takes runs from acceptance to their end, and gives each slot that comes free to the next run."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from typing import Any, NoReturn

from yukta.admission.explanation import blockers_of
from yukta.contracts.blobs import MARK, ids_in
from yukta.contracts.durations import format_ms, millis
from yukta.contracts.errors import Refused, YuktaError
from yukta.contracts.settings import Settings
from yukta.contracts.statuses import Compensation, RefusalReason, Status, StopMode
from yukta.control.definitions import Definition, Definitions
from yukta.engine import spans
from yukta.engine.execution import Execution
from yukta.engine.host import Supervisor
from yukta.engine.journal import Journal
from yukta.run import events
from yukta.run.inheritance import UNDOING
from yukta.run.mailbox import EMPTY, Mailbox
from yukta.run.progress import Progress
from yukta.run.record import MAX_PARKINGS, STATUS_AFTER_STOP, Ending, Run
from yukta.runtime.children import ChildPlaces
from yukta.runtime.live import LiveRun
from yukta.runtime.mailboxes import Mailboxes
from yukta.runtime.parking import ParkedRuns
from yukta.runtime.preparation import Preparation, Prepared
from yukta.runtime.reminders import Reminders
from yukta.runtime.runs import Runs
from yukta.sharing.processor import ROUND_S
from yukta.workflow.plan import Plan

log = logging.getLogger(__name__)

RECOVERABLE_MS = 7 * 86_400_000
"""How long an ABORTED run waits to be recovered before it is undone, or may be deleted."""
UNDO_TOPIC = "undo"
_QUEUED_PAYLOAD_BYTES = 8 * 2**20
"""Payloads of waiting runs beyond this stay in the store alone."""
_MOST_NODES_AT_ONCE = 50
"""A larger run is set up in its session's turn."""
_SLICE = 200
"""Runs launched or expired before the event loop gets a turn, unless a round's time is up sooner."""


class Lifecycle:
    def __init__(
        self, runs: Runs, definitions: Definitions, settings: Settings, supervise: Callable[[LiveRun], Supervisor]
    ) -> None:
        self.runs = runs
        self.parked = ParkedRuns(runs, definitions)
        self.preparation = Preparation(runs, definitions)
        self.child_places = ChildPlaces(runs)
        self.reminders = Reminders(runs.host)
        self.mailboxes = Mailboxes(runs.host, self.reminders)
        self.launching = False
        """Off during recovery, and again when the server winds down."""
        self._host = runs.host
        self._scheduler = runs.scheduler
        self._supervise = supervise
        self._drain_timeout_ms = millis(settings.stop.drain_timeout)
        self._undo_timeout_ms = millis(settings.stop.undo_timeout)
        self._queued_payload_bytes = 0
        self._next_slice: asyncio.Handle | None = None
        self._expiry: asyncio.TimerHandle | None = None
        self._expiry_at_ms: int | None = None

    def accept(self, run: Run, definition: Definition, payload: bytes) -> LiveRun:
        """Start, queue or defer a new run. Raises Refused, and then has changed nothing."""
        if self._host.tracer is not None and run.parent_id is None:
            run.trace = self._host.tracer.begin(run.trace)
        live = self._accept(run, definition, payload)
        if MARK in payload:
            self._host.blobs.hold(run, ids_in(payload))
        return live

    def _accept(self, run: Run, definition: Definition, payload: bytes) -> LiveRun:
        live = LiveRun(run, definition)
        if run.parking is not None:
            self.parked.defer(live, payload)
            if run.on_conflict is not None:
                self.runs.key_lines.join(run)
            return live
        if run.on_conflict is not None and live.ticket is not None:
            live.ticket.set_aside = self.runs.key_lines.holds_back(run)
        try:
            starts = live.ticket is None or self._scheduler.offer(live.ticket, run.submitted_at_ms)
        except Refused:
            self.runs.arrivals.closed.append(live.arrival(run.submitted_at_ms, refused=True))
            raise
        if run.trace is not None and live.ticket is not None and not starts:
            limits = (blocker.bound.limit for blocker in blockers_of(self._scheduler, live.ticket, ()))
            run.trace = run.trace._replace(held_by=next(limits, "start_rule" if live.ticket.set_aside else "turn"))
        self.runs.track(live)
        live.commit = self._host.writer.save_run(run, payload)
        if run.on_conflict is not None:
            self.runs.key_lines.join(run)
        if starts:
            self._begin(live, run.submitted_at_ms, payload)
        else:
            if self._queued_payload_bytes + len(payload) <= _QUEUED_PAYLOAD_BYTES:
                self._queued_payload_bytes += len(payload)
                live.payload = payload
            self._watch_deadline()
            # It may have been queued behind waiters that cannot begin.
            if self._scheduler.short_everywhere or not self.runs.unread.all_read.is_set():
                self._advance_soon()
        return live

    async def wake_due_runs(self) -> NoReturn:
        while True:
            await self.parked.wake_next()
            self.advance()

    def advance(self) -> None:
        """Expire waiters that are overdue and launch those that fit. Call it after anything that may free a slot."""
        if not self.launching or not (self._scheduler.queued or self._scheduler.woken):
            return
        now_ms, clock = self._host.now_ms(), self._host.shares.processor.clock
        ends_s = clock() + ROUND_S
        for _ in range(_SLICE):
            if clock() > ends_s:
                break
            if (ticket := self._scheduler.next_expired(now_ms)) is not None:
                self._expire(self.runs.live[ticket.run_id])
            elif (ticket := self._scheduler.next_to_start(now_ms)) is not None:
                self._give_slot(self.runs.live[ticket.run_id], set_up_later=not self._scheduler.has_next())
            else:
                self._watch_deadline()
                return
        self._advance_soon()

    def _advance_soon(self) -> None:
        if self._next_slice is None:
            self._next_slice = asyncio.get_running_loop().call_soon(self._advance_again)

    def _advance_again(self) -> None:
        self._next_slice = None
        self.advance()

    def _watch_deadline(self) -> None:
        due_ms = self._scheduler.next_deadline_ms()
        if due_ms is not None and (self._expiry_at_ms is None or due_ms < self._expiry_at_ms):
            if self._expiry is not None:
                self._expiry.cancel()
            self._expiry_at_ms = due_ms
            delay_s = max(due_ms - self._host.now_ms(), 1) / 1000
            self._expiry = asyncio.get_running_loop().call_later(delay_s, self._deadline_passed)

    def _deadline_passed(self) -> None:
        self._expiry = self._expiry_at_ms = None
        self.advance()

    def _expire(self, live: LiveRun) -> None:
        timeout = format_ms(self._scheduler.queue_timeout_ms(live.run.session_id, live.run.workflow_id))
        self._host.metrics.count_refusal(RefusalReason.QUEUE_TIMEOUT, live.run.session_id)
        cause = "no server could run its workflow" if live.run.id in self.runs.unrunnable else "no slot became free"
        if (earlier := self.runs.key_lines.waits_for(live.run)) is not None:
            cause = f"run {earlier}, which has the same key, did not end"
        elif self.runs.key_lines.holds_back(live.run):
            cause = "a new leader did not find out which runs have the same key"
        self.parked.forget(live.run)
        self._record_end(live, Status.TIMED_OUT, f"{cause} within the queueTimeout of {timeout}")

    def _give_slot(self, live: LiveRun, set_up_later: bool = False) -> None:
        """The store shows that it has the slot only once it is known that this server can run it."""
        if live.run.parking is not None or not live.definition.loaded:
            self._prepare(live, self._load_waiter)
        elif not self.set_aside(live):
            self._begin(live, self._host.now_ms(), self._take_payload(live), set_up_later)

    async def _load_waiter(self, live: LiveRun) -> None:
        async with self.preparation.place(live):
            await self.preparation.load_definition(live)
            waking = live.run.parking is not None and live.run.workflow_id not in live.definition.problems
            family = [(each, await self.preparation.read(each, None)) for each in live.family() if waking]
        live.preparing = None
        if self.launching and not self.set_aside(live):
            self._wake(live, family) if waking else self._give_slot(live)
        self.advance()

    def set_aside(self, live: LiveRun) -> bool:
        """If this server cannot run its workflow, the run waits for one that can."""
        run, problem = live.run, live.definition.problems.get(live.run.workflow_id)
        if problem is not None and run.id not in self.runs.unrunnable:
            self.runs.unrunnable[run.id] = problem
            if live.ticket is not None and run.id not in self.runs.running:
                self._scheduler.set_aside(live.ticket, run.parking is not None)
            self.runs.changed(run.id)
        return problem is not None

    def _take_payload(self, live: LiveRun) -> bytes | None:
        payload, live.payload = live.payload, None
        self._queued_payload_bytes -= len(payload or b"")
        return payload

    def _begin(self, live: LiveRun, now_ms: int, payload: bytes | None, set_up_later: bool = False) -> None:
        """A run that is set up later, in the next turn, does not delay the commit that hands a slot over to it."""
        run, accepted = live.run, live.commit
        if live.ticket is not None:
            run.begin(now_ms, self._scheduler.timeout_ms(run.session_id, run.workflow_id))
            self._host.metrics.queue_wait.observe((now_ms - live.ticket.accepted_at_ms) / 1000)
            if run.trace is not None:
                spans.queued(self._host, run)
            if run.arrival is not None:
                self.parked.forget(run)
        elif run.parent_node_id == UNDOING:
            run.begin(now_ms, self._scheduler.timeout_ms(run.session_id, run.workflow_id) or self._undo_timeout_ms)
        else:
            run.begin(now_ms, 0)  # A child is bounded by its parent's timeout.
        self.runs.save(live)
        self.runs.running[run.id] = live
        plan = live.definition.plans.get(run.workflow_id)
        if plan is None or payload is None or run.inherits is not None or len(plan.nodes) > _MOST_NODES_AT_ONCE:
            self._prepare(live, self._read_and_execute, payload, accepted.wait)
        elif set_up_later:
            live.preparing = asyncio.get_running_loop().call_soon(self._execute_new, live, plan, payload)
        else:
            self._execute_new(live, plan, payload)

    def _execute_new(self, live: LiveRun, plan: Plan, payload: bytes) -> None:
        self._execute(live, Prepared(plan, payload, Journal(self._host, live.run, live.commit), Progress(plan)))

    def carry_on(self, live: LiveRun) -> None:
        """Resume a run that an earlier leader was running."""
        live.run.attempt += 1
        spans.within(self._host, live.run, "takeover", self._host.now_ms(), {"epoch": self._host.epoch})
        self.runs.running[live.run.id] = live
        self._prepare(live, self._read_and_execute, None, self.runs.save(live).wait)

    async def _read_and_execute(self, live: LiveRun, payload: bytes | None, stored: Callable[[], Any]) -> None:
        await stored()
        if live.run.inherits and (earlier := self.runs.live.get(live.run.inherits.run_id)):
            await self.runs.until_ended(earlier.run)
        async with self.preparation.place(live):
            await self.preparation.load_definition(live)
            if not self.set_aside(live):
                self._execute(live, await self.preparation.read(live, payload))

    def _wake(self, root: LiveRun, family: list[tuple[LiveRun, Prepared]]) -> None:
        now_ms, family = self._host.now_ms(), [each for each in family if not each[0].run.finished]
        self._host.metrics.timer_lateness.observe(max(0, now_ms - (root.run.wake_at_ms or now_ms)) / 1000)
        self.parked.forget(root.run)
        root.woken = root.woken and (root.woken[0], now_ms)
        for member, prepared in family:
            if (
                member.run.trace is not None
                and (parking := member.run.parking)
                and not member.run.parkings[MAX_PARKINGS - 1 :]
            ):
                spans.within(self._host, member.run, "parked", parking.since_ms, {})
            member.run.wake(now_ms)
            self.runs.running[member.run.id] = member
            prepared.journal.barrier = prepared.journal.latest = self.runs.save(member)
            self._execute(member, prepared)
        self.parked.park_refused(root.run.session_id)

    def _prepare(self, live: LiveRun, work: Callable[..., Coroutine[Any, Any, None]], *arguments: object) -> None:
        async def guarded() -> None:
            try:
                await work(live, *arguments)
            except YuktaError as error:
                self.fail(live, str(error))
            except Exception as error:
                log.exception("Run %s could not be prepared", live.run.id)
                self.fail(live, f"internal error: {error!r}")

        live.preparing = asyncio.get_running_loop().create_task(
            self._host.shares.processor.run(live.run.session_id, guarded)
        )

    def _execute(self, live: LiveRun, prepared: Prepared) -> None:
        if prepared.plan.calls and not live.run.undoes and live.definition.undoes(live.run.workflow_id):
            live.run.undoes = True
            prepared.journal.barrier = prepared.journal.latest = self.runs.save(live)
        live.execution, live.preparing = Execution(self._host, self._supervise(live), live.run, *prepared), None
        self._host.shares.processor.measure(live.run.session_id, live.execution.start)

    def stop(self, live: LiveRun, mode: StopMode) -> None:
        run = live.run
        if run.finished or self.runs.closed or (run.ending is not None and mode is not StopMode.KILL):
            return
        if (live.execution or run.undoes) and (
            run.stopping is None or run.stopping is StopMode.DRAIN is not mode or mode is StopMode.KILL
        ):
            run.stopping = mode
            self.runs.save(live)
        for child in list((live.children or {}).values()):
            self.stop(child, mode)
        if live.execution is None:
            self.end(live, Status.CANCELLED if run.status is Status.QUEUED else STATUS_AFTER_STOP[mode])
        elif mode is StopMode.DRAIN:
            live.execution.handle(events.Drain(self._drain_timeout_ms))
        else:
            live.execution.handle(events.Halt(Status.CANCELLED, unwind=mode is StopMode.CANCEL))

    def fail(self, live: LiveRun, cause: str, status: Status = Status.FAILURE) -> None:
        if live.execution is not None:
            live.execution.handle(events.Halt(status, cause, unwind=False))
        elif not live.run.finished:
            self.end(live, status, cause)

    def end(self, live: LiveRun, status: Status, error: str | None = None) -> None:
        run, was_parked = live.run, live.run.parking is not None
        may_undo = run.undoes and run.status is Status.RUNNING and not run.ending and run.stopping is not StopMode.KILL
        may_undo = may_undo and status is not Status.ABORTED
        for child in list(live.children.values()) if live.children else ():  # No child outlives its parent.
            self.stop(child, StopMode.CANCEL if may_undo and child.run.undoes else StopMode.KILL)
        if may_undo and (
            status is not Status.SUCCESS or live.children or live.definition.plan(run.workflow_id).finally_id
        ):
            self._begin_ending(live, Ending(status, error))
            return
        if live.ticket is not None:
            self.parked.forget(run)
            self._record_end(live, status, error)
            self._scheduler.leave(live.ticket, self._host.now_ms())
            if was_parked:
                self.parked.park_refused(run.session_id)
            self.advance()
            return
        self._record_end(live, status, error)
        parent = self.runs.live.get(run.parent_id or "")
        if parent is not None and parent.children and parent.children.pop(run.id, None):
            root = self.runs.root_of(parent)
            root.descendants -= 1
            self.child_places.review(root)
            if parent.run.parking is not None:
                self.parked.save(root, due=parent)

    def _begin_ending(self, live: LiveRun, ending: Ending) -> None:
        root = self.runs.root_of(live)
        waking = root.preparing if live.run.parking is not None and root.ticket in self._scheduler.holders else None
        self._leave_engine(live)
        live.run.begin_ending(ending, self._host.now_ms())
        self.mailboxes.change(live.run, EMPTY)
        if live.run.parking is not None:
            self.parked.save(root, due=live)
            if waking is not None:  # It has a slot already, but what has been read for it is no longer its plan.
                waking.cancel()
                self._prepare(root, self._load_waiter)
        else:
            self._prepare(live, self._read_and_execute, None, self.runs.save(live).wait)

    def _leave_engine(self, live: LiveRun) -> None:
        if live.execution is not None and live.run.ending is None:
            live.run.tasks = live.execution.state.tasks()
        if live.preparing is not None and live.preparing is not asyncio.current_task():
            live.preparing.cancel()
        live.execution = live.preparing = None
        self._host.permits.forget_run(live.run.id)
        if self._host.jobs is not None:
            self._host.jobs.end_run(live.run.id)

    def _record_end(self, live: LiveRun, status: Status, error: str | None) -> None:
        run, runs, now_ms = live.run, self.runs, self._host.now_ms()
        self._leave_engine(live)
        if run.ending is not None and status is not Status.ABORTED and run.started_at_ms is not None:
            run.compensation = run.compensation if status is Status.SUCCESS else Compensation.FAILED
            (status, error), run.ending, run.undoes = run.ending, None, False
            if run.compensation is not None:
                self._host.metrics.count_compensation(run.session_id, run.compensation)
        run.end(status, now_ms, error)
        if run.trace is not None:
            spans.ended(self._host, run)
        if run.mailbox is not EMPTY:
            self.mailboxes.change(run, Mailbox(run.mailbox.signals) if status is Status.ABORTED else EMPTY)
        if run.undoes and run.awaits_undoing and run.parent_id is None and run.stopping is not StopMode.KILL:
            self.reminders.add(now_ms + (RECOVERABLE_MS if status is Status.ABORTED else 0), UNDO_TOPIC, run.id)
        if live.ticket is not None and not live.ticket.parked:
            runs.arrivals.closed.append(live.arrival(now_ms))
        self._take_payload(live)
        for among in (runs.running, runs.unrunnable, runs.heirs):
            among.pop(run.id, None)
        if run.started_at_ms is not None:
            self._host.metrics.duration[status].observe(max(0, now_ms - run.started_at_ms) / 1000)
        runs.save(live).then(lambda: runs.let_go(live))
        if run.on_conflict is not None and (first := runs.live.get(runs.key_lines.leave(run) or "")):
            self.take_back(first)

    def take_back(self, live: LiveRun) -> None:
        """Its key line no longer holds it back."""
        ticket = live.ticket
        if ticket and ticket.waits and ticket.set_aside and ticket.run_id not in self.runs.unrunnable:
            self._scheduler.take_back(ticket)

    def close(self) -> None:
        self.launching = False
        if self._expiry is not None:
            self._expiry.cancel()
        self.runs.close()
