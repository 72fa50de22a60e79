"""Where a term's runs are: in memory, or else in the store. A run leaves memory only once the store has all of it."""

import asyncio
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from yukta.admission.arrivals import RecentArrivals
from yukta.admission.scheduler import Scheduler
from yukta.contracts.errors import NotFound, Refused
from yukta.contracts.statuses import RefusalReason
from yukta.control.definitions import Definitions
from yukta.engine.host import Host
from yukta.eventloop.waiters import wake
from yukta.run.record import Run
from yukta.runtime.earlier_starts import EarlierStarts
from yukta.runtime.key_lines import KeyLines
from yukta.runtime.live import LiveRun
from yukta.runtime.unread import UnreadQueue
from yukta.store.commit import Commit
from yukta.store.records import from_row
from yukta.store.retry import retry_until_available
from yukta.workflow.ids import RunIds, is_run_id

_MOST_CACHED_TASKS = 50
"""The cache counts runs, so a large one is left to the store."""


class Runs:
    def __init__(self, host: Host, scheduler: Scheduler, definitions: Definitions, cached_finished: int) -> None:
        self.host = host
        self.scheduler = scheduler
        self.arrivals = RecentArrivals(host.now_ms())
        self.ids = RunIds()
        self.key_lines = KeyLines(host)
        self.live: dict[str, LiveRun] = {}
        """All unfinished runs but the unread, and the parked unless they are due or being steered."""
        self.unread = UnreadQueue(host.store, scheduler, self._enqueue_stored)
        self.earlier_starts = EarlierStarts(host, scheduler)
        self.running: dict[str, LiveRun] = {}
        """Children too."""
        self.heirs: dict[str, Run] = {}
        """Those that have yet to copy an earlier run's progress."""
        self.kept: list[str] = []
        """Runs that a restart is being made from, which the clean-up must leave."""
        self.unrunnable: dict[str, str] = {}
        """Why this server cannot run them, by run id. They wait for a server that can."""
        self.suspects_waiting: set[str] = set()
        self.closed = False
        self._definitions = definitions
        self._cache_size = cached_finished
        self._finished: OrderedDict[str, Run] = OrderedDict()
        self._readers: dict[int, set[str]] = {}
        self._end_waiters: dict[str, list[asyncio.Future[None]]] = {}
        self._watchers: dict[str, list[asyncio.Event]] = {}

    def require_open(self) -> None:
        if self.closed:
            raise Refused(RefusalReason.NOT_LEADER, "This server is no longer the leader")

    def root_of(self, live: LiveRun) -> LiveRun:
        return self.live.get(live.run.root_id or "", live)

    async def find(self, run_id: str) -> Run:
        """As it is in memory, which may be ahead of the store. A parked run is a copy, and will not change."""
        self.require_open()
        while (run := self._in_memory(run_id)) is None:
            with self.departures() as departed:
                row = await self.host.store.run(run_id) if is_run_id(run_id) else None
            self.require_open()
            if row is None:
                raise NotFound(f"There is no run {run_id[:64]!r}")
            if run_id not in departed:
                if (run := self._in_memory(run_id)) is None:
                    self.unread.take(run := from_row(row))
                return run
        return run

    async def find_stored(self, run_id: str) -> Run | None:
        """For a run's own work, which waits for a store that is away."""
        try:
            return await retry_until_available(partial(self.find, run_id))
        except NotFound:
            return None

    def _in_memory(self, run_id: str) -> Run | None:
        live = self.live.get(run_id)
        return live.run if live else self._finished.get(run_id)

    @contextmanager
    def departures(self) -> Iterator[set[str]]:
        """The parked runs that come into memory and leave it again during a read, which may then have an old row."""
        departed: set[str] = set()
        self._readers[id(departed)] = departed
        try:
            yield departed
        finally:
            del self._readers[id(departed)]

    @contextmanager
    def keeping(self, run_id: str) -> Iterator[None]:
        self.kept.append(run_id)
        try:
            yield
        finally:
            self.kept.remove(run_id)

    def track(self, live: LiveRun) -> None:
        run = live.run
        self.live[run.id] = live
        if run.inherits is not None:
            self.heirs[run.id] = run
        if run.parent_id is not None and (parent := self.live.get(run.parent_id)) is not None:
            parent.children = parent.children or {}
            parent.children[run.id] = live
            self.root_of(live).descendants += 1

    def enqueue(self, live: LiveRun) -> None:
        """A queued run that was accepted earlier joins the scheduler's queue."""
        assert live.ticket is not None
        live.ticket.set_aside = self.key_lines.holds_back(live.run)
        self.scheduler.enqueue(live.ticket)

    def _enqueue_stored(self, run: Run) -> bool:
        if run.id in self.live:
            return False
        self.track(live := LiveRun(run, self._definitions.get(run.session_id, run.definition_version)))
        if live.ticket is not None:
            self.enqueue(live)
        return True

    def save(self, live: LiveRun) -> Commit:
        self.unread.note_change(live.run.id)
        live.commit = self.host.writer.save_run(live.run)
        self.changed(live.run.id)
        return live.commit

    def let_go(self, live: LiveRun) -> None:
        """It has ended or is parked, and that is committed."""
        run = live.run
        self.live.pop(run.id, None)
        if run.parking is not None or live.woken is not None or run.arrival is not None:
            for departed in self._readers.values():
                departed.add(run.id)
        if run.finished:
            if len(run.tasks or ()) <= _MOST_CACHED_TASKS:
                self._finished[run.id] = run
            if len(self._finished) > self._cache_size:
                self._finished.popitem(last=False)
            wake(self._end_waiters.get(run.id, [])[:])
            self.changed(run.id)

    def forget(self, run_id: str) -> None:
        self._finished.pop(run_id, None)

    def changed(self, run_id: str) -> None:
        for watcher in self._watchers.get(run_id, ()):
            watcher.set()

    @contextmanager
    def watching(self, run_id: str) -> Iterator[asyncio.Event]:
        """The event is set whenever the run changes, wherever it is."""
        self._watchers.setdefault(run_id, []).append(watcher := asyncio.Event())
        try:
            yield watcher
        finally:
            self._watchers[run_id].remove(watcher)
            if not self._watchers[run_id]:
                del self._watchers[run_id]

    async def until_ended(self, run: Run, timeout_s: float | None = None) -> None:
        """Until its end is committed. Returns early at the timeout, or when the term ends."""
        if self.closed or (run.finished and run.id not in self.live):
            return
        loop = asyncio.get_running_loop()
        waiters = self._end_waiters.setdefault(run.id, [])
        waiters.append(waiter := loop.create_future())
        timer = None if timeout_s is None else loop.call_later(timeout_s, wake, [waiter])
        try:
            await waiter
        finally:
            if timer is not None:
                timer.cancel()
            waiters.remove(waiter)
            if not waiters:
                del self._end_waiters[run.id]

    def close(self) -> None:
        """The term is over. Nothing is written: the next leader finds every run as it was last committed."""
        self.closed = True
        for reading in (self.unread, self.earlier_starts, self.key_lines):
            reading.all_read.set()
        given_slots = filter(None, (self.live.get(ticket.run_id) for ticket in self.scheduler.holders))
        for live in dict.fromkeys([*self.running.values(), *given_slots]):
            if live.execution is not None:
                live.execution.abandon()
            if live.preparing is not None:
                live.preparing.cancel()
        for waiters in self._end_waiters.values():
            wake(waiters[:])
        for run_id in self._watchers:
            self.changed(run_id)
        self.live, self.running = {}, {}
