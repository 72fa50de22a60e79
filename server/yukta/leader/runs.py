"""The life of a run: accepted, queued, launched, ended. Slots are taken and released here and nowhere else."""

import asyncio
import logging
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from yukta.admission.arrivals import RecentArrivals
from yukta.admission.scheduler import Scheduler
from yukta.contracts.durations import format_ms
from yukta.contracts.errors import NotFound, Refused, YuktaError
from yukta.contracts.limits import Limits
from yukta.contracts.settings import Settings
from yukta.contracts.statuses import RefusalReason, Status, StopMode
from yukta.engine.execution import UNWIND_S, Execution
from yukta.engine.host import Host
from yukta.engine.journal import Journal
from yukta.leader.definitions import Definition, Definitions
from yukta.leader.family import Family
from yukta.leader.live import LiveRun
from yukta.leader.preparation import Preparation
from yukta.store.commit import Commit
from yukta.store.records import from_row
from yukta.workflow.ids import RunIds, is_run_id
from yukta.workflow.run import STATUS_AFTER_STOP, Run

log = logging.getLogger(__name__)

_QUEUED_PAYLOAD_BYTES = 8 * 2**20
"""Payloads of waiting runs beyond this stay in the store alone."""
_SLICE = 200
"""Runs launched or expired before the event loop gets a turn."""


class Runs:
    def __init__(self, host: Host, settings: Settings, definitions: Definitions) -> None:
        self.host = host
        self.scheduler = Scheduler(Limits())
        self.arrivals = RecentArrivals(host.now_ms())
        self.ids = RunIds()
        self.family = Family(self)
        self.live: dict[str, LiveRun] = {}
        self.running: dict[str, LiveRun] = {}
        """Children too."""
        self.launching = False
        """Off during recovery, and again when the server winds down."""
        self.closed = False
        self.kept: list[str] = []
        """Runs that a restart is being made from, which the clean-up must leave."""
        self.unrunnable: dict[str, str] = {}
        """Why this server cannot run them, by run id. They wait for a server that can."""
        self.preparation = Preparation(self, definitions)
        self._drain_timeout_s = settings.stop.drain_timeout.total_seconds()
        self._cache_size = settings.results.max_executions
        self._finished: OrderedDict[str, Run] = OrderedDict()
        self._unfinished_by_session: Counter[str] = Counter()
        self._queued_payload_bytes = 0
        self._next_slice: asyncio.Handle | None = None
        self._expiry: asyncio.TimerHandle | None = None
        self._expiry_at_ms: int | None = None

    def is_busy(self, session_id: str) -> bool:
        return session_id in self._unfinished_by_session

    def by_definition(self) -> dict[Definition, list[LiveRun]]:
        runs = defaultdict(list)
        for live in self.live.values():
            runs[live.definition].append(live)
        return runs

    async def find(self, run_id: str) -> Run:
        """As it is in memory, which may be ahead of the store."""
        self.require_open()
        if (run := self._in_memory(run_id)) is not None:
            return run
        row = await self.host.store.run(run_id) if is_run_id(run_id) else None
        self.require_open()
        if row is None:
            raise NotFound(f"There is no run {run_id[:64]!r}")
        return self._in_memory(run_id) or from_row(row)

    def _in_memory(self, run_id: str) -> Run | None:
        live = self.live.get(run_id)
        return live.run if live else self._finished.get(run_id)

    @contextmanager
    def keeping(self, run_id: str) -> Iterator[None]:
        self.kept.append(run_id)
        try:
            yield
        finally:
            self.kept.remove(run_id)

    def forget(self, run_id: str) -> None:
        self._finished.pop(run_id, None)

    def require_open(self) -> None:
        if self.closed:
            raise Refused(RefusalReason.NOT_LEADER, "This server is no longer the leader")

    def accept(self, run: Run, definition: Definition, payload: bytes) -> LiveRun:
        """Start or queue a new run. Raises Refused, and then has changed nothing."""
        live = LiveRun(self, run, definition)
        try:
            starts = live.ticket is None or self.scheduler.offer(live.ticket, run.submitted_at_ms)
        except Refused:
            self._record_arrival(run, run.submitted_at_ms, refused=True)
            raise
        self.track(live)
        live.commit = self.host.writer.save_run(run, payload)
        if starts:
            self._begin(live, run.submitted_at_ms, payload)
        else:
            if self._queued_payload_bytes + len(payload) <= _QUEUED_PAYLOAD_BYTES:
                self._queued_payload_bytes += len(payload)
                live.payload = payload
            self._watch_deadline()
        return live

    def track(self, live: LiveRun) -> None:
        self.live[live.run.id] = live
        self._unfinished_by_session[live.run.session_id] += 1

    def save(self, live: LiveRun) -> Commit:
        live.commit = self.host.writer.save_run(live.run)
        live.changed()
        return live.commit

    def advance(self) -> None:
        """Expire waiters that are overdue and launch those that fit. Call it after anything that may free a slot."""
        if not self.launching or not self.scheduler.queued:
            return
        now_ms = self.host.now_ms()
        for _ in range(_SLICE):
            if (ticket := self.scheduler.next_expired(now_ms)) is not None:
                self._expire(self.live[ticket.run_id])
            elif (ticket := self.scheduler.next_to_start(now_ms)) is not None:
                self.begin_waiter(self.live[ticket.run_id])
            else:
                self._watch_deadline()
                return
        if self._next_slice is None:
            self._next_slice = asyncio.get_running_loop().call_soon(self._advance_again)

    def begin_waiter(self, live: LiveRun) -> None:
        if not live.definition.loaded:
            self.preparation.load_definition(live)
        elif self.launching and not self.set_aside(live):
            self._begin(live, self.host.now_ms(), self._take_payload(live))

    def set_aside(self, live: LiveRun) -> bool:
        """If this server cannot run its workflow, the run waits for one that can."""
        problem = live.definition.problems.get(live.run.workflow_id)
        if problem is not None and live.run.id not in self.unrunnable:
            self.unrunnable[live.run.id] = problem
            if live.ticket is not None and live.run.status is Status.QUEUED:
                self.scheduler.set_aside(live.ticket)
            live.changed()
        return problem is not None

    def _advance_again(self) -> None:
        self._next_slice = None
        self.advance()

    def _watch_deadline(self) -> None:
        due_ms = self.scheduler.next_deadline_ms()
        if due_ms is not None and (self._expiry_at_ms is None or due_ms < self._expiry_at_ms):
            if self._expiry is not None:
                self._expiry.cancel()
            self._expiry_at_ms = due_ms
            delay_s = max(due_ms - self.host.now_ms(), 1) / 1000
            self._expiry = asyncio.get_running_loop().call_later(delay_s, self._deadline_passed)

    def _deadline_passed(self) -> None:
        self._expiry = self._expiry_at_ms = None
        self.advance()

    def _expire(self, live: LiveRun) -> None:
        timeout = format_ms(self.scheduler.queue_timeout_ms(live.run.session_id, live.run.workflow_id))
        self.host.metrics.count_refusal(RefusalReason.QUEUE_TIMEOUT, live.run.session_id)
        cause = "no server could run its workflow" if live.run.id in self.unrunnable else "no slot became free"
        self._finish(live, Status.TIMED_OUT, f"{cause} within the queueTimeout of {timeout}")

    def _take_payload(self, live: LiveRun) -> bytes | None:
        payload, live.payload = live.payload, None
        self._queued_payload_bytes -= len(payload or b"")
        return payload

    def _begin(self, live: LiveRun, now_ms: int, payload: bytes | None) -> None:
        run = live.run
        if live.ticket is None:
            run.begin(now_ms, 0)  # A child is bounded by its parent's timeout.
        else:
            run.begin(now_ms, self.scheduler.timeout_ms(run.session_id, run.workflow_id))
            self.host.metrics.queue_wait.observe((now_ms - run.submitted_at_ms) / 1000)
        accepted = live.commit
        self.save(live)
        self.running[run.id] = live
        plan = live.definition.plans.get(run.workflow_id)
        if plan is None or payload is None or run.inherits is not None:
            self.preparation.start(live, payload, accepted)
        else:
            self.execute(live, Execution(self.host, live, run, plan, payload, Journal(self.host, run.id, live.commit)))

    def carry_on(self, live: LiveRun) -> None:
        """Resume a run that an earlier leader was running."""
        live.run.attempt += 1
        self.running[live.run.id] = live
        self.preparation.start(live, None, self.save(live))

    def execute(self, live: LiveRun, execution: Execution) -> None:
        live.execution, live.preparing = execution, None
        execution.start()

    def stop(self, live: LiveRun, mode: StopMode) -> None:
        run = live.run
        if run.finished or self.closed:
            return
        if live.execution is None:
            self.end(live, Status.CANCELLED if run.status is Status.QUEUED else STATUS_AFTER_STOP[mode])
            return
        if run.stopping is None or (run.stopping is StopMode.DRAIN and mode is not StopMode.DRAIN):
            run.stopping = mode
            self.save(live)
        for child in list((live.children or {}).values()):
            self.stop(child, mode)
        if mode is StopMode.DRAIN:
            live.execution.drain(self._drain_timeout_s)
        else:
            live.execution.cancel(Status.CANCELLED, unwind_s=UNWIND_S if mode is StopMode.CANCEL else 0)

    def fail(self, live: LiveRun, cause: YuktaError | str) -> None:
        if live.execution is not None:
            live.execution.cancel(Status.FAILURE, str(cause), unwind_s=0)
        elif not live.run.finished:
            self.end(live, Status.FAILURE, str(cause))

    def end(self, live: LiveRun, status: Status, error: str | None = None) -> None:
        self._finish(live, status, error)
        if live.ticket is not None and live.ticket.waits:
            self.scheduler.withdraw(live.ticket)
        elif live.ticket is not None:
            self.scheduler.release(live.ticket, self.host.now_ms())
        self.advance()

    def _finish(self, live: LiveRun, status: Status, error: str | None) -> None:
        run, now_ms = live.run, self.host.now_ms()
        run.end(status, now_ms, error)
        if live.ticket is not None:
            self._record_arrival(run, now_ms, refused=False)
        if live.execution is not None:
            run.tasks = live.execution.tasks()
        if live.preparing is not None and live.preparing is not asyncio.current_task():
            live.preparing.cancel()
        live.execution = live.preparing = None
        self._take_payload(live)
        self.running.pop(run.id, None)
        self.unrunnable.pop(run.id, None)
        self._unfinished_by_session[run.session_id] -= 1
        if not self._unfinished_by_session[run.session_id]:
            del self._unfinished_by_session[run.session_id]
        if live.children or run.parent_id:
            self.family.part(live)
        if run.started_at_ms is not None:
            self.host.metrics.duration[status].observe(max(0, now_ms - run.started_at_ms) / 1000)
        self.save(live).then(lambda: self._retire(live))

    def _record_arrival(self, run: Run, now_ms: int, refused: bool) -> None:
        self.arrivals.closed.append(
            (
                run.submitted_at_ms,
                run.id,
                run.session_id,
                run.workflow_id,
                run.priority,
                run.concurrency_key,
                run.started_at_ms,
                now_ms,
                run.paused_ms + now_ms - (run.paused_at_ms or now_ms),
                refused,
                run.status is Status.CANCELLED,
            )
        )

    def _retire(self, live: LiveRun) -> None:
        self.live.pop(live.run.id, None)
        self._finished[live.run.id] = live.run
        if len(self._finished) > self._cache_size:
            self._finished.popitem(last=False)
        live.dismiss_waiters()

    def close(self) -> None:
        """The term is over. Nothing is written: the next leader finds every run as it was last committed."""
        self.closed, self.launching = True, False
        if self._expiry is not None:
            self._expiry.cancel()
        for live in self.running.values():
            if live.execution is not None:
                live.execution.abandon()
        for live in self.live.values():
            if live.preparing is not None:
                live.preparing.cancel()
            live.dismiss_waiters()
        self.live, self.running = {}, {}
