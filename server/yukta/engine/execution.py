"""Gives one run its events and the time, and carries out its effects. It decides nothing about the run."""

import asyncio
import logging
from collections.abc import Mapping
from functools import partial

from yukta.contracts.times import NEVER_MS
from yukta.engine import spans
from yukta.engine.attempt import Attempt, Judgement
from yukta.engine.containers import ContainerAttempt
from yukta.engine.errand import Errand, JournalReplay
from yukta.engine.host import Host, Supervisor
from yukta.engine.journal import Journal
from yukta.engine.placement import PlacedAttempt
from yukta.run import events
from yukta.run.effects import BARRIER, Begin, Cancel, Continue, Count, Finish, Judge, Log, Need, Replay, Waited
from yukta.run.facts import entry_of
from yukta.run.job import Job
from yukta.run.progress import RETRY, NodeProgress
from yukta.run.record import Run, Task
from yukta.run.state import RunState
from yukta.workflow.plan import Plan

log = logging.getLogger(__name__)

UNWIND_S = 2.0
"""How long cancelled nodes may take to clean up before the run ends without them."""
_UNCOUNTED_BYTES = 1024
"""Smaller changes of what a run holds are not worth telling its session's account."""
_LONGEST_SLEEP_MS = 60_000
"""The event loop does not see the wall clock step forward, so a long timer is looked at now and then."""


class Execution:
    def __init__(
        self,
        host: Host,
        supervisor: Supervisor,
        run: Run,
        plan: Plan,
        payload: bytes,
        journal: Journal,
        progress: Mapping[str, NodeProgress],
    ) -> None:
        self.host = host
        self.supervisor = supervisor
        self.run = run
        self.payload = payload
        self.journal = journal
        self.narrowed_starts: dict[int, bytes] = {}
        self._errands: dict[Job, Errand] = {}
        self.state = RunState(run, plan, progress, host.max_message_bytes, partial(_shortage, host, self._errands))
        self.unwinding: set[asyncio.Task[None]] = set()
        """The run keeps its slot until these have gone, so that caps hold for what really runs."""
        self._may_idle, self._has_buffers = plan.may_idle, plan.has_buffers
        self._over = self._looking = self._has_mail = False
        self._finish: Finish | None = None
        self._timer: asyncio.Handle | None = None
        self._timer_ms, self._counted_bytes = NEVER_MS, 0
        self._next_step: asyncio.Task[None] | None = None
        self._next_event: events.Tick | events.Proceed | None = None

    def start(self) -> None:
        """A run neither ends nor parks in the call that starts it."""
        self._carry_out(events.Start(self.payload))
        if self._finish is not None:
            asyncio.get_running_loop().call_soon(self._end_when_unwound)

    def handle(self, event: events.Event) -> None:
        if not self._over:
            self._carry_out(event)
            if self._finish is not None:
                self._end_when_unwound()

    def park(self) -> None:
        for errand in self._errands.values():
            errand.park()
        self.abandon()

    def grants_changed(self) -> None:
        """An order that has yet to reach a worker has the old ones."""
        for job in [job for job in self._errands if job.planned.placed and job.phase == "placing" and job.awaits]:
            if job in self._errands:
                self._cancel(self._errands.pop(job))
                self.handle(events.Interrupted(job, "the grants have changed", lost=False))

    def abandon(self) -> None:
        """Stop without a word. Whoever goes on finds the run as its journal has it."""
        self._over = True
        self._set_timer(NEVER_MS)
        self.state.close()
        while self._errands:
            self._cancel(self._errands.popitem()[1])
        if self._next_step is not None:
            self._next_step.cancel()
        self._count_memory(0)
        self.host.memory_gate.review(self, gone=True)

    def _carry_out(self, event: events.Event, free: Errand | None = None) -> Errand | None:
        """If there is a `free` errand, one new attempt is returned, to go on in that errand's task."""
        journal, now_ms, following, shared = self.journal, self.host.now_ms(), None, self.state.shared
        if self._has_buffers:
            shared.room_bytes = self.host.shares.memory.room(self.run.session_id)
        entries, needs_commit = [], False
        for effect in self.state.handle(event, now_ms):
            if isinstance(effect, tuple):
                entries.append(entry_of(effect))
                if type(effect) is Task:
                    self.host.metrics.node_ends[effect.type, effect.status] += 1
            elif effect is BARRIER:
                needs_commit = True
            elif type(effect) is Begin:
                planned = effect.job.planned
                self.host.shares.accounts.attempts[self.run.session_id] += 1
                kind = ContainerAttempt if planned.processor.in_a_pod and self.host.jobs else Attempt
                errand = kind(self, effect) if planned.placed is None else PlacedAttempt(self, effect)
                if free is not None and following is None:
                    following = self._errands[effect.job] = errand
                    errand.task = free.task
                else:
                    self._launch(errand)
            else:
                self._carry_out_rare(effect)
        if entries:
            journal.append(entries, now_ms)
        if self._has_mail:
            self._has_mail = False
            if self.supervisor.store_mailbox(self.state.mailbox()):
                self._later(events.Tick())
        if needs_commit:
            journal.barrier = journal.latest
        if shared.changed:
            shared.changed = False
            self.supervisor.changed()
        if abs(shared.held_bytes - self._counted_bytes) > _UNCOUNTED_BYTES:
            self._count_memory(shared.held_bytes)
        if self.host.memory_gate.held_back or self.host.memory_gate.chosen:
            self.host.memory_gate.review(self)
        if shared.next_tick_ms < self._timer_ms:
            self._set_timer(shared.next_tick_ms)
        if self._may_idle and not self._looking:
            self._looking = True
            asyncio.get_running_loop().call_soon(self._look_for_idleness)
        return following

    def _carry_out_rare(
        self, effect: Need | Finish | Continue | Cancel | Log | Replay | Count | Begin | Judge | Waited
    ) -> None:
        match effect:
            case Count():
                counts = self.host.metrics.node_retries if effect.what == RETRY else self.host.metrics.edge_dropped
                counts[effect.node_type,].inc()
            case Need.MORE:
                self._later(events.Proceed())
            case Need.MAIL:
                self._has_mail = True
            case Finish():
                self._finish = effect
            case Continue():
                self._errands[effect.job].go_on()
            case Cancel() if effect.job in self._errands:
                self._errands[effect.job].withdraw(effect.timed_out)
                self._errands[effect.job].end_span("timed out" if effect.timed_out else "cancelled")
                self._cancel(self._errands.pop(effect.job))
            case Log():
                self.journal.log(effect.node_id, effect.line, effect.level)
                self.supervisor.changed()
            case Waited():
                spans.waited(self.host, self.run, effect.planned, effect.limit, effect.since_ms)
            case Judge():
                self._launch(Judgement(self, effect))
            case Replay():
                self._launch(JournalReplay(self, effect))

    def _count_memory(self, held_bytes: int) -> None:
        if change := held_bytes - self._counted_bytes:
            self._counted_bytes = held_bytes
            self.host.shares.memory.grow(self.run.session_id, change)

    def _launch(self, errand: Errand) -> None:
        self._errands[errand.job] = errand
        work = self.host.shares.processor.run(self.run.session_id, partial(self._work, errand))
        errand.task = asyncio.get_running_loop().create_task(work)

    def _later(self, event: events.Tick | events.Proceed) -> None:
        """In its session's turn, and when the store has caught up. A tick also lets the run proceed."""
        if self._next_step is None or isinstance(event, events.Tick):
            self._next_event = event
        if self._next_step is None:
            work = self.host.shares.processor.run(self.run.session_id, self._take_next_step)
            self._next_step = asyncio.get_running_loop().create_task(work)

    async def _take_next_step(self) -> None:
        if self.state.shared.to_advance and not self.host.shares.writes.has_room(self.run.session_id):
            await self.host.shares.writes.wait_for_room(self.run.session_id)
        self._next_step = None
        self.handle(self._next_event or events.Proceed())

    async def _work(self, errand: Errand | None) -> None:
        """Attempts follow each other in one task, since making one costs as much as a quick attempt."""
        processor = self.host.shares.processor
        while errand is not None and not errand.over:
            try:
                event = await (errand.run() if self.run.trace is None else errand.run_in_a_span())
            except Exception as error:
                log.exception("The engine failed in node %r of run %s", errand.job.planned.node_id, self.run.id)
                event = events.Broke(errand.job, f"internal error: {error!r}")
            finally:
                if errand.held_bytes:
                    self.host.shares.memory.add(self.run.session_id, -errand.held_bytes)
            if errand.over:
                return  # Whatever it made of its cancellation, its result no longer counts.
            errand.over = True
            del self._errands[errand.job]
            if event is None or self._over:
                return
            goes_on = not processor.step_is_long() and not errand.task.cancelling()
            errand = self._carry_out(event, errand if goes_on else None)
            if self._finish is not None:
                self._end_when_unwound()

    def _cancel(self, errand: Errand) -> None:
        errand.cancel()
        self.unwinding.add(errand.task)
        errand.task.add_done_callback(self._unwound)

    def _unwound(self, task: asyncio.Task[None]) -> None:
        self.unwinding.discard(task)
        if not task.cancelled():
            task.exception()  # Nobody is left to care; reading it keeps asyncio from logging it.
        if self._finish is not None:
            self._end_when_unwound()
        elif self._may_idle:
            self._look_for_idleness()

    def _look_for_idleness(self) -> None:
        self._looking = False
        if not self._over:
            self.supervisor.may_be_idle()

    def _set_timer(self, due_ms: int) -> None:
        if self._timer is not None:
            self._timer.cancel()
        self._timer, self._timer_ms = None, due_ms
        if due_ms != NEVER_MS:
            delay_ms = min(max(due_ms - self.host.now_ms(), 0), _LONGEST_SLEEP_MS)
            self._timer = asyncio.get_running_loop().call_later(delay_ms / 1000, self._tick)

    def _tick(self) -> None:
        self._timer, self._timer_ms = None, NEVER_MS
        self._later(events.Tick())

    def _end_when_unwound(self) -> None:
        if self._finish is None or not (self.unwinding and self._finish.unwind):
            self._end()
        elif self._timer_ms and not self._over:
            self._set_timer(NEVER_MS)
            self._timer, self._timer_ms = asyncio.get_running_loop().call_later(UNWIND_S, self._end), 0

    def _end(self) -> None:
        if not self._over and self._finish is not None:
            self.abandon()
            self.supervisor.ended(self._finish.status, self._finish.error)


def _shortage(host: Host, errands: Mapping[Job, Errand], job: Job) -> dict[str, object]:
    planned, permit = job.planned, errands[job].permit if job in errands else None
    if job.awaits == "worker" and planned.placed is not None:
        return {"waiting": host.dispatcher.shortage(planned.placed.pool, planned.type)}
    demands = permit.demands if permit else ()
    blockers = host.permits.blockers(demands, ())
    message = "; ".join(str(blocker.bound) for blocker in blockers) or "it has its permit, and is about to begin"
    return {"waiting": message, "waitingThrottles": [demand._asdict() for demand in demands]}
