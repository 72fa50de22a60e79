"""One term of leadership. All that belongs to it is made here, and thrown away when it ends."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from yukta.contracts.errors import Refused
from yukta.dispatch.dispatcher import Dispatcher
from yukta.dispatch.views import show_workers
from yukta.engine.host import Host
from yukta.leader.audit import Audit
from yukta.leader.controls import Controls
from yukta.leader.drain import Drain
from yukta.leader.explain import show_sessions
from yukta.leader.limits import LiveLimits
from yukta.leader.preview import Previews
from yukta.leader.reads import Reads
from yukta.leader.recovery import recover_runs
from yukta.leader.restarts import Restarts
from yukta.leader.retention import Cleaner
from yukta.leader.runs import Runs
from yukta.leader.runtime import Runtime
from yukta.leader.session_files import SessionFiles
from yukta.leader.sessions import Sessions
from yukta.leader.starts import Starts
from yukta.leader.streams import Streams
from yukta.store.interface import Store
from yukta.store.retry import patiently
from yukta.store.writer import Writer

_WIND_DOWN_POLL_S = 0.01


class Term:
    """The API calls `starts`, `reads`, `streams`, `controls`, `restarts`, `sessions`, `limits` and `drain`."""

    def __init__(self, runtime: Runtime, store: Store, epoch: int, took_over: bool) -> None:
        settings = runtime.settings
        self.epoch = epoch
        self._runtime = runtime
        self._took_over = took_over
        self._writer = Writer(store, epoch, runtime.now_ms, self)
        lease_s = settings.workers.lease.total_seconds()
        self.dispatcher = Dispatcher(self._writer, epoch, runtime.now_ms, lease_s, lambda run: run in self.runs.running)
        host = Host(
            store, self._writer, epoch, runtime.now_ms, runtime.metrics, settings.limits.max_message, self.dispatcher
        )

        self.audit = Audit(host)
        self.sessions = Sessions(runtime, host, self.audit, lambda session_id: self.runs.is_busy(session_id))
        self.session_files = SessionFiles(runtime.sessions_dir, self.sessions)
        self.runs: Runs = Runs(host, settings, self.sessions.definitions)
        self.limits = LiveLimits(self.runs, self.audit, settings.execution.limits())
        self.previews = Previews(self.runs)
        self.drain = Drain(self.runs, self.audit)
        self.starts = Starts(self.runs, self.sessions, self.drain, settings)
        self.controls = Controls(self.runs, self.audit)
        self.restarts = Restarts(self.runs, self.sessions, self.starts, self.audit)
        self.cleaner = Cleaner(self.runs, self.sessions, settings)
        self.reads = Reads(self.runs, self.sessions.definitions)
        self.streams = Streams(self.runs, self.reads)

    @property
    def stalled(self) -> bool:
        return self._writer.stalled

    async def run(self, on_ready: Callable[[], object]) -> None:
        """Recover, call `on_ready`, and serve until cancelled. Raises Fenced when another server has taken over."""
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._writer.run())
                await self._recover()
                tasks.create_task(self.runs.preparation.find_unrunnable(self.runs.by_definition()))
                tasks.create_task(self.session_files.watch())
                tasks.create_task(self.cleaner.run())
                tasks.create_task(self.dispatcher.watch())
                on_ready()
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None
        finally:
            self.runs.close()
            self.limits.close()
            self.dispatcher.close()
            self.streams.closed.set()
            self._runtime.metrics.show_no_usage()

    async def _recover(self) -> None:
        await patiently(self.audit.load)
        await patiently(self.sessions.load)
        await patiently(self.limits.load)
        await patiently(lambda: self.drain.load(self._took_over))
        await patiently(lambda: self.dispatcher.load(self.runs.host.store))
        await recover_runs(self.runs, self.sessions.definitions, self._runtime.settings.restart.auto_resume)
        await self.session_files.synchronize()
        scheduler = self.runs.scheduler
        self._runtime.metrics.show_usage(lambda: scheduler.running, lambda: scheduler.queued, self._oldest_wait_s)
        self._runtime.metrics.unrunnable.set_function(lambda: len(self.runs.unrunnable))
        show_sessions(scheduler, self._runtime.metrics)
        show_workers(self.dispatcher, self._runtime.metrics)
        self.runs.launching = True
        self.runs.advance()

    async def wind_down(self, grace_s: float, successor: bool) -> None:
        """Take no new runs, give running work its grace, and commit. Queued runs stay queued."""
        self.starts.shutting_down, self.starts.has_successor = True, successor
        self.runs.launching = False
        # A successor that resumes runs needs only the side effects under way to finish, not the whole runs.
        hand_over = successor and self._runtime.settings.restart.auto_resume
        with suppress(TimeoutError):
            async with asyncio.timeout(grace_s):
                while not self.stalled and (self._hold_runs() if hand_over else self.runs.running):
                    await asyncio.sleep(_WIND_DOWN_POLL_S)
        with suppress(Refused):
            await self._writer.confirm(self._writer.latest)

    def _hold_runs(self) -> bool:
        """True while a side effect is still under way."""
        executions = [live.execution for live in self.runs.running.values() if live.execution is not None]
        for execution in executions:
            execution.pause()
        return any(execution.side_effects_in_flight for execution in executions)

    def _oldest_wait_s(self) -> float:
        since_ms = self.runs.scheduler.oldest_waiting_since_ms()
        return 0 if since_ms is None else max(0, self._runtime.now_ms() - since_ms) / 1000

    def committed(self, duration_s: float) -> None:
        self._runtime.metrics.commit_latency.observe(duration_s)

    def rejected(self, run_id: str, cause: str) -> None:
        self._runtime.metrics.dropped_state.inc()
        if (live := self.runs.live.get(run_id)) is not None:
            self.runs.fail(live, f"the database refused the run's record: {cause}")
