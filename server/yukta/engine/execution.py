"""Gives one run its events and the time, and carries out its effects. It decides nothing about the run."""

import asyncio
import logging
from collections.abc import Mapping
from functools import partial

from yukta.contracts.times import NEVER_MS
from yukta.engine.attempt import TURN_MS, TURN_STEPS, Attempt, Errand, JournalReplay
from yukta.engine.host import Host, Supervisor
from yukta.engine.journal import Journal
from yukta.engine.placement import PlacedAttempt
from yukta.run import events
from yukta.run.effects import Begin, Cancel, Continue, Count, Finish, Log, Replay, Signal
from yukta.run.facts import entry_of
from yukta.run.job import Job
from yukta.run.progress import RETRY, NodeProgress
from yukta.run.record import Run
from yukta.run.state import RunState
from yukta.workflow.plan import Plan, PlannedNode

log = logging.getLogger(__name__)

UNWIND_S = 2.0
"""How long cancelled nodes may take to clean up before the run ends without them."""
_LONGEST_SLEEP_MS = 60_000
"""The event loop does not see the wall clock step forward, so a long timer is looked at now and then."""


class Execution:
    _over = _looking = False
    _finish: Finish | None = None
    _timer: asyncio.Handle | None = None
    _timer_ms = NEVER_MS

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
        self.state = RunState(run, plan, progress, host.max_message_bytes, partial(_shortage, host))
        self.unwinding: set[asyncio.Task[None]] = set()
        """The run keeps its slot until these have gone, so that caps hold for what really runs."""
        self._may_idle = plan.may_idle
        self._errands: dict[Job, Errand] = {}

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

    def abandon(self) -> None:
        """Stop without a word. Whoever goes on finds the run as its journal has it."""
        self._over = True
        self._set_timer(NEVER_MS)
        while self._errands:
            self._cancel(self._errands.popitem()[1])

    def _carry_out(self, event: events.Event, free: Errand | None = None) -> Errand | None:
        """The next attempt of the node of a `free` errand is returned, to go on in that errand's task."""
        journal, now_ms, following = self.journal, self.host.now_ms(), None
        for effect in self.state.handle(event, now_ms):
            if isinstance(effect, tuple):
                journal.append(*entry_of(effect), now_ms)
            elif effect is Signal.CHANGED:
                self.supervisor.changed()
            elif type(effect) is Count:
                self._count(effect)
            elif type(effect) is Begin:
                planned = effect.job.planned
                errand = Attempt(self, effect) if planned.placed is None else PlacedAttempt(self, effect)
                if free is not None and following is None and planned is free.job.planned:
                    following = self._errands[effect.job] = errand
                    errand.task = free.task
                else:
                    self._launch(errand)
            else:
                self._carry_out_rare(effect)
        if self.state.shared.next_tick_ms < self._timer_ms:
            self._set_timer(self.state.shared.next_tick_ms)
        if self._may_idle and not self._looking:
            self._looking = True
            asyncio.get_running_loop().call_soon(self._look_for_idleness)
        return following

    def _carry_out_rare(self, effect: Signal | Finish | Continue | Cancel | Log | Replay | Count | Begin) -> None:
        match effect:
            case Signal.BARRIER:
                self.journal.raise_barrier()
            case Finish():
                self._finish = effect
            case Continue():
                self._errands[effect.job].go_on()
            case Cancel() if effect.job in self._errands:
                self._cancel(self._errands.pop(effect.job))
            case Log():
                self.journal.log(effect.node_id, effect.line, effect.level)
                self.supervisor.changed()
            case Replay():
                self._launch(JournalReplay(self, effect))

    def _count(self, count: Count) -> None:
        metrics = self.host.metrics
        if count.what == RETRY:
            metrics.node_retries[count.node_type,].inc()
        elif count.what == "drop":
            metrics.edge_dropped[count.node_type,].inc()
        else:
            metrics.node_executions[count.node_type, count.what].inc()

    def _launch(self, errand: Errand) -> None:
        self._errands[errand.job] = errand
        errand.task = asyncio.get_running_loop().create_task(self._work(errand))

    async def _work(self, errand: Errand | None) -> None:
        """A node's attempts follow each other in one task for a moment, so that a busy loop slows no stream."""
        steps, began_ms = 0, self.state.shared.now_ms
        while errand is not None and not errand.over:
            try:
                event = await errand.run()
            except Exception as error:
                log.exception("The engine failed in node %r of run %s", errand.job.planned.node_id, self.run.id)
                event = events.Broke(errand.job, f"internal error: {error!r}")
            if errand.over:
                return  # Whatever it made of its cancellation, its result no longer counts.
            errand.over, steps = True, steps + 1
            del self._errands[errand.job]
            if event is None or self._over:
                return
            has_time = steps < TURN_STEPS and self.state.shared.now_ms - began_ms <= TURN_MS
            errand = self._carry_out(event, errand if has_time and not errand.task.cancelling() else None)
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
        self.handle(events.Tick())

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


def _shortage(host: Host, planned: PlannedNode) -> str:
    return host.dispatcher.shortage(planned.placed.pool, planned.type) if planned.placed else ""
