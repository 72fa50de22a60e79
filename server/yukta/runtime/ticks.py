"""Starts the runs of schedules. A schedule moves past a tick in the commit that holds the tick's run."""

import asyncio
import logging
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from yukta.contracts.durations import millis
from yukta.contracts.errors import BadInput, Conflict, NotFound, Refused, YuktaError
from yukta.contracts.schedules import TickOutcome
from yukta.contracts.settings import Settings
from yukta.contracts.statuses import OnConflict, RefusalReason
from yukta.contracts.times import format_time
from yukta.control.audit import Audit
from yukta.control.schedule import Schedule
from yukta.control.schedules import triggers_of
from yukta.control.sessions import Sessions
from yukta.eventloop.locks import Locks
from yukta.runtime.lifecycle import Lifecycle
from yukta.runtime.starts import StartRequest, Starts
from yukta.store.interface import StoreUnavailable
from yukta.workflow.limits import printable
from yukta.workflow.plan import StartRule

log = logging.getLogger(__name__)

MAX_BACKFILL = 1000
_LATE_MS = 60_000
"""With the lease, how late a tick may be before it counts as missed."""
_AT_ONCE = 64
"""For each session. Ticks that start together share a commit."""
_RETRY_MS = 1000
_PASSING = {RefusalReason.NOT_LEADER, RefusalReason.STORE_UNAVAILABLE, RefusalReason.SHUTDOWN, RefusalReason.DRAINING}
"""The server takes no run at all, so the tick waits for one that does."""


@dataclass(slots=True)
class _Line:
    waiting: deque[Schedule] = field(default_factory=deque)
    tasks: int = 0


class Ticks:
    def __init__(
        self, lifecycle: Lifecycle, sessions: Sessions, starts: Starts, audit: Audit, settings: Settings
    ) -> None:
        self._host = lifecycle.runs.host
        self._timers = lifecycle.parked.timers
        self._sessions = sessions
        self._schedules = sessions.schedules
        self._starts = starts
        self._audit = audit
        self._late_ms = _LATE_MS + millis(settings.ha.lease)
        self._lines: dict[str, _Line] = {}
        self._in_line: set[Schedule] = set()
        self._locks: Locks[Schedule] = Locks()
        self._tasks = asyncio.TaskGroup()
        self._schedules.on_due_time = self._set_alarm

    async def run(self) -> None:
        """It must have begun before the timers do."""
        self._host.metrics.schedules.set_function(lambda: self._schedules.count)
        self._host.metrics.schedules_paused.set_function(lambda: self._schedules.paused)
        async with self._tasks:
            await asyncio.Event().wait()

    async def backfill(
        self, schedules: Sequence[Schedule], from_ms: int, before_ms: int, actor: str
    ) -> tuple[int, int]:
        """How many ticks it has started, and how many had a run already. It stops at the first refusal."""
        ticks, started = await self._past_ticks(schedules, from_ms, before_ms), 0
        writer, first = self._host.writer, schedules[0]
        writer.require_available()
        detail = {"workflowId": first.workflow_id, "from": format_time(from_ms), "to": format_time(before_ms)}
        self._audit.record(actor, "schedule.backfill", first.session_id, detail)
        for tick_ms, schedule in ticks:
            try:
                started += await self._start(schedule, tick_ms, backfill=True)
            except Refused as refusal:
                progress = f"The backfill has started {started} and stopped at {format_time(tick_ms)}; repeat it"
                raise Refused(refusal.reason, f"{progress} to go on. {refusal}", refusal.retry_after_s) from None
        await writer.confirm(writer.latest)
        return started, len(ticks) - started

    async def _past_ticks(
        self, schedules: Sequence[Schedule], from_ms: int, before_ms: int
    ) -> list[tuple[int, Schedule]]:
        ticks: list[tuple[int, Schedule]] = []
        for schedule in schedules:
            for tick_ms in schedule.timetable.between(from_ms, min(before_ms, self._host.now_ms() + 1)):
                if len(ticks) == MAX_BACKFILL:
                    raise BadInput.at("to", f"the range has more than {MAX_BACKFILL} ticks: send it in parts")
                ticks.append((tick_ms, schedule))
                if self._host.shares.processor.step_is_long():
                    await asyncio.sleep(0)
        return sorted(ticks, key=lambda tick: tick[0])

    def _set_alarm(self, schedule: Schedule, due_ms: int) -> None:
        self._timers.set_alarm((schedule.session_id, schedule.name), due_ms, partial(self._ring, schedule))

    def _ring(self, schedule: Schedule) -> None:
        if schedule in self._in_line or self._starts.shutting_down:
            return
        session_id = schedule.session_id
        self._in_line.add(schedule)
        line = self._lines.setdefault(session_id, _Line())
        line.waiting.append(schedule)
        if line.tasks < _AT_ONCE:
            line.tasks += 1
            self._tasks.create_task(self._host.shares.processor.run(session_id, partial(self._serve, session_id, line)))

    async def _serve(self, session_id: str, line: _Line) -> None:
        while line.waiting:
            schedule, earliest_ms = line.waiting.popleft(), 0
            try:
                await self._catch_up(schedule)
            except (Refused, StoreUnavailable):
                earliest_ms = self._host.now_ms() + _RETRY_MS
            self._in_line.remove(schedule)
            if self._schedules.exists(schedule):
                self._set_alarm(schedule, max(schedule.due_ms, earliest_ms))
            await asyncio.sleep(0)
        line.tasks -= 1
        if not line.tasks:
            del self._lines[session_id]

    async def _catch_up(self, schedule: Schedule) -> None:
        self._host.writer.require_available()
        now_ms = self._host.now_ms()
        if schedule.paused or not self._schedules.exists(schedule):
            return
        if self._sessions.get(schedule.session_id).retiring:
            missed = schedule.pass_over(now_ms - schedule.delay_ms + 1, "retiring")
        else:
            missed = schedule.drop_missed(now_ms - schedule.delay_ms - self._late_ms)
        if missed:
            self._host.metrics.count_tick(schedule.session_id, TickOutcome.MISSED)
            self._schedules.save(schedule)
        while schedule.due_ms <= now_ms and self._schedules.exists(schedule):
            tick_ms = schedule.next_ms
            try:
                await self._start(schedule, tick_ms, backfill=False)
            except YuktaError as error:
                if isinstance(error, Refused) and error.reason in _PASSING:
                    raise
                self._record_refusal(schedule, tick_ms, error)
            if schedule.next_ms == tick_ms:  # A backfill has run it.
                schedule.next_ms = schedule.timetable.after(tick_ms)
                self._schedules.save(schedule)
            await asyncio.sleep(0)

    async def _start(self, schedule: Schedule, tick_ms: int, backfill: bool) -> bool:
        """False if the tick has had its run."""
        async with self._locks.holding(schedule):
            if schedule.has_run(tick_ms):
                return False
            if tick_ms < schedule.known_from_ms:
                known = format_time(schedule.known_from_ms)
                raise Conflict(f"It is no longer known which ticks before {known} have had a run")
            definition = await self._sessions.startable(schedule.session_id)
            plan = definition.plan(schedule.workflow_id)
            trigger = triggers_of([plan]).get(schedule.name)
            if trigger is None or not self._schedules.exists(schedule):
                raise NotFound(f"The schedule {schedule.name!r} has been removed")
            rule = plan.start
            if trigger.options.overlap is not OnConflict.ALLOW:
                rule = StartRule(trigger.options.overlap)
            if backfill and rule is not None:  # Its ticks come together, and would skip or replace each other.
                allows = rule.on_conflict is OnConflict.ALLOW
                rule = StartRule(OnConflict.ALLOW if allows else OnConflict.QUEUE, rule.key)
            if rule is not None and self._starts.lacks_lines(rule):  # If it waited, it would miss a pause or a change.
                raise StoreUnavailable("the key lines are still being read")

            def accepted(run_id: str) -> None:
                if not backfill:
                    late_ms = self._host.now_ms() - tick_ms - schedule.delay_ms
                    self._host.metrics.tick_lateness.observe(max(late_ms, 0) / 1000)
                self._record(schedule, tick_ms, TickOutcome.STARTED, executionId=run_id, backfill=backfill)

            request = StartRequest(
                schedule.session_id, schedule.workflow_id, trigger.payload(tick_ms), trigger=schedule.node_id
            )
            if trigger.options.overlap is not OnConflict.ALLOW:
                request.concurrency_key = f"schedule:{schedule.node_id}"[:256]
            request.rule, request.on_accepted = rule, accepted
            answer = await self._starts.start(request)
            if answer.skipped:
                self._record(schedule, tick_ms, TickOutcome.SKIPPED, executionId=answer.run_id, backfill=backfill)
            return not answer.skipped

    def _record_refusal(self, schedule: Schedule, tick_ms: int, error: YuktaError) -> None:
        if self._schedules.exists(schedule):
            reason, message = error.reason if isinstance(error, Refused) else "unrunnable", printable(str(error), 300)
            if not schedule.last or schedule.last[0]["outcome"] != TickOutcome.REFUSED:
                log.warning("A tick of %r in session %r is refused: %s", schedule.name, schedule.session_id, message)
            self._record(schedule, tick_ms, TickOutcome.REFUSED, reason=reason, message=message)

    def _record(self, schedule: Schedule, tick_ms: int, outcome: TickOutcome, **details: object) -> None:
        schedule.record(tick_ms, outcome, **details)
        self._schedules.save(schedule)
        self._host.metrics.count_tick(schedule.session_id, outcome)
