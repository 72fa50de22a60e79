"""One term of leadership. All that belongs to it is made here, and thrown away when it ends."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from yukta.admission.scheduler import Scheduler
from yukta.contracts.errors import Refused, first_cause
from yukta.contracts.limits import Limits
from yukta.control.audit import Audit
from yukta.control.drain import Drain
from yukta.control.limits import LiveLimits
from yukta.control.managed import ManagedSessions
from yukta.control.services import Services
from yukta.control.session_files import SessionFiles
from yukta.control.sessions import Sessions
from yukta.dispatch.dispatcher import Dispatcher
from yukta.dispatch.views import show_workers
from yukta.engine.attempt import AT_WORK
from yukta.engine.blobs import BlobRecords
from yukta.engine.host import Host
from yukta.engine.memory import MemoryGate
from yukta.engine.permits import Permits
from yukta.queries.explain import show_usage
from yukta.queries.preview import Previews
from yukta.queries.reads import Reads
from yukta.queries.streams import Streams
from yukta.queries.throttles import show_throttles
from yukta.run.events import HandOver
from yukta.runtime.blob_sweep import BlobSweep
from yukta.runtime.bulk import Bulk
from yukta.runtime.hooks import Hooks
from yukta.runtime.job_sweep import keep_jobs
from yukta.runtime.lifecycle import Lifecycle
from yukta.runtime.live import LiveRun
from yukta.runtime.memory import MemoryWatch
from yukta.runtime.receipts import Receipts
from yukta.runtime.recovery import finish_recovery, record_clean_end, recover_runs
from yukta.runtime.restarts import Restarts
from yukta.runtime.retention import Cleaner
from yukta.runtime.runs import Runs
from yukta.runtime.signals import Signals
from yukta.runtime.starts import Starts
from yukta.runtime.steering import Steering
from yukta.runtime.storage_limit import StorageLimit
from yukta.runtime.stored_bytes import StoredBytes
from yukta.runtime.supervisor import RunSupervisor
from yukta.runtime.suspects import Suspects
from yukta.runtime.ticks import Ticks
from yukta.runtime.uploads import Uploads
from yukta.sharing.refusals import RefusalPacer
from yukta.sharing.shares import Shares
from yukta.store.interface import LocalStore, SizeChange, Store
from yukta.store.retry import retry_until_available
from yukta.store.writer import Writer

_WIND_DOWN_POLL_S = 0.01


class Term:
    """The API calls `starts`, `reads`, `streams`, `steering`, `signals`, `restarts` and those of `control`."""

    def __init__(self, services: Services, store: Store, epoch: int, took_over: bool) -> None:
        settings, now_ms, weights = services.settings, services.now_ms, services.environment.accounts.weights
        scheduler = Scheduler(Limits(), weights.teams)
        self.epoch = epoch
        self._services = services
        self._took_over = took_over
        container_bytes = services.container.limit_bytes if services.container else None
        shares = Shares(services.environment.accounts, container_bytes, services.stopwatch)
        self.processor = shares.processor
        self.refusals = RefusalPacer()
        shares.processor.on_hogging = self._name_hog
        self._writer = Writer(store, epoch, now_ms, self, shares.writes)
        lease_s = settings.workers.lease.total_seconds()
        self.dispatcher = Dispatcher(
            self._writer, epoch, now_ms, lease_s, lambda run: run in self.runs.running, weights
        )
        parts = services.metrics, settings.limits.max_message, self.dispatcher, shares, MemoryGate(shares.memory)
        self.permits = Permits(self._writer, now_ms, services.metrics, weights.teams)
        beside_the_store = str(store.folder.resolve() / "blobs") if isinstance(store, LocalStore) else None
        blobs = BlobRecords(store, self._writer, settings.blobs.url or beside_the_store, settings.blobs.max_size)
        jobs = None
        if settings.containers.offer is not None:
            from yukta.containers.jobs import Jobs  # Only such a server pays for importing the Kubernetes client.

            jobs = Jobs(settings.containers.offer, self._writer, shares.accounts)
        host = Host(
            store, self._writer, epoch, now_ms, *parts, self.permits, blobs, jobs, services.grants, services.tracer
        )

        self.stored = StoredBytes(host)
        self._storage_limit = StorageLimit(self.stored, weights)
        self.audit = Audit(host)
        self.sessions = Sessions(services, host, self.audit, scheduler.sessions.__contains__)
        self.session_files = SessionFiles(services.sessions_dir, self.sessions)
        self.managed = ManagedSessions(host, self.sessions, scheduler, self.audit, settings.operator.key_file)
        self.runs: Runs = Runs(host, scheduler, self.sessions.definitions, settings.results.max_executions)
        self.lifecycle = Lifecycle(self.runs, self.sessions.definitions, settings, self._supervise)
        self.blob_sweep = BlobSweep(host, self.lifecycle.reminders, self.stored)
        blobs.session_bound = self._storage_limit.limit
        self.receipts = Receipts(host, self.lifecycle.reminders)
        self._suspects = Suspects(self.lifecycle, settings.restart.max_resumes)
        self._memory_watch = MemoryWatch(self.runs, services.container, self.lifecycle.advance)
        self.limits = LiveLimits(
            host, scheduler, self.sessions, self.audit, settings.execution.limits(), self._limits_changed
        )
        self.sessions.on_change = self.limits.sessions_changed
        self.drain = Drain(host, self.audit, self.lifecycle.parked.hold)
        self.starts = Starts(self.lifecycle, self.sessions, self.drain, self._storage_limit, self.receipts, settings)
        self.restarts = Restarts(self.lifecycle, self.sessions, self.starts, self.audit)
        self.steering = Steering(self.lifecycle, self.restarts, self.audit)
        self.bulk = Bulk(self.runs, self.steering, self.restarts, self.audit)
        self.signals = Signals(self.lifecycle, self.sessions, self.receipts, self.audit, settings)
        self.ticks = Ticks(self.lifecycle, self.sessions, self.starts, self.audit, settings)
        self.cleaner = Cleaner(self.lifecycle, self.sessions, self._storage_limit, self.blob_sweep, settings)
        self.uploads = Uploads(self.runs, self.sessions, self.starts, self.blob_sweep, services.environment)
        self.hooks = Hooks(host, self.starts, self.receipts)
        self.previews = Previews(self.runs)
        self.reads = Reads(self.runs, self.sessions.definitions, self.drain)
        self.streams = Streams(self.runs, self.reads)
        self.dispatcher.on_free_worker = self.permits.on_parked_granted = self.steering.hasten
        if jobs is not None:
            jobs.on_ended, jobs.on_gone = self.steering.hasten, self.permits.job_has_gone

    @property
    def stalled(self) -> bool:
        return self._writer.stalled

    async def run(self, on_ready: Callable[[], object]) -> None:
        """Recover, call `on_ready`, and serve until cancelled. Raises Fenced when another server has taken over."""
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._writer.run())
                await self._recover()
                tasks.create_task(finish_recovery(self.lifecycle, self.starts.replacing))
                tasks.create_task(self.starts.seen_keys.run())
                tasks.create_task(self.ticks.run())
                tasks.create_task(self.starts.replacing.run())
                tasks.create_task(self.lifecycle.wake_due_runs())
                tasks.create_task(self.session_files.watch())
                tasks.create_task(self.managed.run())
                tasks.create_task(self.cleaner.run())
                tasks.create_task(self.stored.run(self.sessions.stored))
                tasks.create_task(self.blob_sweep.run())
                tasks.create_task(keep_jobs(self.runs))
                tasks.create_task(self.dispatcher.watch())
                tasks.create_task(self.permits.watch_inherited(self.dispatcher))
                if self._services.container is not None:
                    tasks.create_task(self._memory_watch.watch_container(self._services.container))
                on_ready()
        except ExceptionGroup as failures:
            raise first_cause(failures) from None
        finally:
            self.permits.close()
            self.lifecycle.close()
            self.limits.close()
            self.dispatcher.close()
            self.streams.closed.set()
            self._services.metrics.show_no_usage()
            self._services.metrics.blob_bytes.set(0)

    async def _recover(self) -> None:
        await retry_until_available(self.audit.load)
        await retry_until_available(self.sessions.load)
        self.managed.load()
        await retry_until_available(self.runs.host.blobs.load)
        self.stored.unknown.update(self.sessions.stored)
        await retry_until_available(self.limits.load)
        await retry_until_available(lambda: self.drain.load(self._took_over))
        await retry_until_available(lambda: self.dispatcher.load(self.runs.host.store))
        await retry_until_available(lambda: self.permits.load(self.runs.host.store))
        if self.runs.host.jobs is not None:
            await retry_until_available(partial(self.runs.host.jobs.load, self.runs.host.store))
        auto_resume = self._services.settings.restart.auto_resume
        await recover_runs(self.lifecycle, self.sessions.definitions, auto_resume)
        self.starts.replacing.cancel_found()
        await self.session_files.synchronize()
        show_usage(self.runs)
        self._services.metrics.bad_session_files.set_function(lambda: len(self.session_files.problems))
        show_throttles(self.permits, self._services.metrics)
        show_workers(self.dispatcher, self._services.metrics)
        self.lifecycle.launching = True
        self.lifecycle.advance()

    async def wind_down(self, grace_s: float, successor: bool) -> None:
        """Take no new runs, give running work its grace, and commit. Queued and parked runs stay as they are."""
        self.starts.shutting_down, self.starts.has_successor = True, successor
        self.lifecycle.launching = False
        await asyncio.sleep(0)  # A run that has just been handed a slot is set up, so that it can be held.
        # A successor that resumes runs needs only the side effects under way to finish, not the whole runs.
        hand_over = successor and self._services.settings.restart.auto_resume
        with suppress(TimeoutError):
            async with asyncio.timeout(grace_s):
                while not self.stalled and (self._hold_runs() if hand_over else self.runs.running):
                    await asyncio.sleep(_WIND_DOWN_POLL_S)
        record_clean_end(self.runs.host)
        with suppress(Refused):
            await self._writer.confirm(self._writer.latest)

    def _hold_runs(self) -> bool:
        """True while a side effect is still under way."""
        executions = [live.execution for live in self.runs.running.values() if live.execution is not None]
        for execution in executions:
            execution.handle(HandOver())
        return any(execution.state.side_effects_in_flight for execution in executions)

    def _name_hog(self, session_id: str, seconds: float) -> None:
        if (planned := AT_WORK.get()) is not None and planned.processor.is_users_code:
            self._services.metrics.name_hog(planned.type, session_id, f"held the event loop for {seconds:.2f} s")

    def _supervise(self, live: LiveRun) -> RunSupervisor:
        return RunSupervisor(self.lifecycle, self._suspects, live)

    def grants_changed(self) -> None:
        self.session_files.grants_changed()
        for execution in [live.execution for live in self.runs.running.values() if live.execution is not None]:
            execution.grants_changed()

    def _limits_changed(self) -> None:
        limits = self.runs.scheduler.limits
        self.runs.host.shares.set_limits(limits)
        self.permits.set_limits(limits)
        self._memory_watch.limits_changed()
        self._storage_limit.set_limits(limits)
        self.lifecycle.child_places.review()
        self.lifecycle.parked.park_refused()
        self.lifecycle.advance()

    def committed(self, duration_s: float, sizes: list[SizeChange]) -> None:
        self.stored.record(sizes)
        self._services.metrics.commit_latency.observe(duration_s)

    def rejected(self, run_id: str, cause: str) -> None:
        self._services.metrics.dropped_state.inc()
        if (live := self.runs.live.get(run_id)) is not None:
            self.lifecycle.fail(live, f"the database refused the run's record: {cause}")
