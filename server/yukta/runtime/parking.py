"""Moves runs that only wait out of memory, and brings them back. A run and its children go and come together."""

import asyncio
from functools import partial

from yukta.contracts.times import NEVER_MS
from yukta.control.definitions import Definitions
from yukta.run.parking import Idle, shortest_parking_ms
from yukta.run.record import Arrival, Parking, Run
from yukta.runtime.live import LiveRun, ticket_of
from yukta.runtime.runs import Runs
from yukta.runtime.timers import Scope, Timers
from yukta.store.commit import Commit
from yukta.store.interface import PARKING_VERSION
from yukta.store.records import from_row
from yukta.store.retry import retry_until_available

LAST_ARRIVAL = "state", "last-arrival"
"""The document from which a new leader knows which places in the queue deferred starts have taken."""


class ParkedRuns:
    """`root` is a run with no parent. After a method that frees a slot or adds a waiter, the caller must advance."""

    def __init__(self, runs: Runs, definitions: Definitions) -> None:
        self.timers = Timers(runs.host)
        self._runs = runs
        self._host = runs.host
        self._scheduler = runs.scheduler
        self._definitions = definitions
        self._woken: dict[str, LiveRun] = {}
        """From when they are read as due until they run."""
        self._refused: dict[str, dict[str, LiveRun]] = {}
        """By session, those that wait on their slot because of maxParkedPerSession."""

    def park(self, root: LiveRun) -> bool:
        """If all of its family only waits, for long enough, and its session has room."""
        now_ms, session_id = self._host.now_ms(), root.run.session_id
        if root.ticket is None or not (idles := worth_parking(root, now_ms)):
            return False
        if not self._scheduler.may_park(session_id):
            self._refused.setdefault(session_id, {})[root.run.id] = root
            return False
        self._host.writer.require_reader(PARKING_VERSION)
        self._runs.arrivals.closed.append(root.arrival(now_ms))
        for member, idle in idles.items():
            assert member.execution is not None
            # A paused run may have work that it was not allowed to begin, so it is due as soon as it is resumed.
            member.run.park(
                Parking(now_ms, now_ms if member.run.paused else idle.due_ms, ()), member.execution.state.tasks()
            )
            member.execution.park()
            member.execution = None
            del self._runs.running[member.run.id]
            for planned in () if member.run.paused else idle.placed:
                assert planned.placed is not None
                share = self._host.shares.accounts.weights.share(session_id)
                self._host.dispatcher.park(planned.placed.pool, share, planned.type, root.run.id)
        self._scheduler.park(root.ticket, now_ms)
        self._stop_refusing(root.run)
        self.save(root)
        return True

    def add(self, run: Run) -> None:
        """A run with no parent that is parked from the outset."""
        live = LiveRun(run, self._definitions.get(run.session_id, run.definition_version))
        assert live.ticket is not None
        self._runs.track(live)
        self._scheduler.add_parked(live.ticket)
        self.save(live)

    def defer(self, live: LiveRun, payload: bytes) -> None:
        """A new run that is not yet due. Raises Refused, and then has changed nothing."""
        assert live.ticket is not None
        self._scheduler.offer_parked(live.ticket, live.run.submitted_at_ms)
        self._runs.track(live)
        self._host.writer.save_run(live.run, payload)
        self._host.writer.require_reader(PARKING_VERSION)
        self.save(live)

    def park_refused(self, session_id: str | None = None) -> None:
        """For when a session has room again. None is every session."""
        for name in list(self._refused) if session_id is None else [session_id]:
            while name in self._refused and self._scheduler.may_park(name):
                root = next(iter(self._refused[name].values()))
                self._stop_refusing(root.run)
                self.park(root)

    def _stop_refusing(self, run: Run) -> None:
        if (refused := self._refused.get(run.session_id)) and refused.pop(run.id, None) and not refused:
            del self._refused[run.session_id]

    def save(self, root: LiveRun, due: LiveRun | None = None) -> None:
        """After any change to a parked family. A member that is given as `due` has something to do at once."""
        now_ms, wake_at_ms = self._host.now_ms(), NEVER_MS
        for member in root.family():
            run = member.run
            assert run.parking is not None
            due_ms = min(run.parking.due_ms, now_ms) if member is due else run.parking.due_ms
            run.parking, run.wake_at_ms = Parking(run.parking.since_ms, due_ms, list(member.children or ())), NEVER_MS
            wake_at_ms = wake_at_ms if run.paused else min(wake_at_ms, due_ms)
        root.run.wake_at_ms = wake_at_ms
        for member in root.family():
            self._runs.save(member)
        if wake_at_ms == NEVER_MS:
            self._send_back(root)
        root.commit.then(partial(self._let_go, root, root.commit))

    def _let_go(self, root: LiveRun, commit: Commit) -> None:
        run = root.run
        untouched = root.commit is commit and self._runs.live.get(run.id) is root
        if untouched and run.wake_at_ms is not None and run.id not in self._woken:
            for member in root.family():
                self._runs.let_go(member)
            self.timers.note(_scope(run), run.wake_at_ms)

    async def load(self, run: Run) -> LiveRun | None:
        """A run from `find`, in memory; None if it has ended. Change it before the next await, or it may leave."""
        root_id = run.root_id or run.id
        while not run.finished and run.id not in self._runs.live and root_id not in self._runs.live:
            with self._runs.departures() as departed:
                root = await self._runs.find(root_id)
                if root.parking is None or await self._adopt(root, departed):
                    break
        return self._runs.live.get(run.id)

    async def _adopt(self, root: Run, departed: set[str]) -> LiveRun | None:
        family = [root]
        for member in family:
            for child_id in member.parking.children if member.parking else ():
                if row := await retry_until_available(partial(self._host.store.run, child_id)):
                    family.append(from_row(row))
        self._runs.require_open()
        if root.id in departed or root.id in self._runs.live:
            return None
        for run in family:
            live = LiveRun(run, self._definitions.get(run.session_id, run.definition_version))
            live.woken = (self._host.now_ms(), None)
            self._runs.track(live)
        live = self._runs.live[root.id]
        asyncio.get_running_loop().call_soon(self._let_go, live, live.commit)
        return live

    async def wake_next(self) -> None:
        """Waits until some runs are due, and puts them in the line for a slot."""
        scope = await self.timers.next_due()
        with self._runs.departures() as departed:
            for row in await self.timers.read(scope):
                root = await self._adopt(from_row(row), departed)
                if root is None or root.ticket is None or self.timers.held:
                    continue
                if root.run.deferred:
                    self._queue_deferred(root)
                    if root.ticket.set_aside or root.ticket.concurrency_key is not None:
                        continue  # It may wait for a parked run, which it must not keep from waking.
                else:
                    self._scheduler.enqueue(root.ticket)
                self._woken[row.id] = root
                self.timers.count_woken(scope, 1)

    def _queue_deferred(self, live: LiveRun) -> None:
        """From here on it is like a run that has just been accepted."""
        now_ms, parked = self._host.now_ms(), live.ticket
        assert parked is not None
        self._host.metrics.timer_lateness.observe(max(0, now_ms - (live.run.wake_at_ms or now_ms)) / 1000)
        live.run.come_due(Arrival(now_ms, arrival_id := self._runs.ids.next(now_ms)))
        self._host.writer.put_document(*LAST_ARRIVAL, arrival_id.encode())
        live.ticket, live.woken = ticket_of(live.run), None
        self._runs.enqueue(live)
        self._scheduler.leave(parked, now_ms)
        self._runs.save(live)
        self.park_refused(live.run.session_id)

    def hold(self, held: bool) -> None:
        """While it is held, nothing wakes."""
        self.timers.hold(held)
        for root in list(self._woken.values()) if held else ():
            self._send_back(root)
            root.commit.then(partial(self._let_go, root, root.commit))

    def _send_back(self, root: LiveRun) -> None:
        if root.ticket is not None and root.ticket.waits and root.ticket.parked:
            self._scheduler.withdraw(root.ticket)
            self._runs.unrunnable.pop(root.run.id, None)
            self._forget_woken(root.run)

    def forget(self, run: Run) -> None:
        """A root runs again, or has ended."""
        self._stop_refusing(run)
        self._forget_woken(run)
        if run.parked_ms or run.parking is not None:
            self._host.dispatcher.forget_parked(run.id)

    def _forget_woken(self, run: Run) -> None:
        if self._woken.pop(run.id, None) is not None:
            self.timers.count_woken(_scope(run), -1)


def worth_parking(root: LiveRun, now_ms: int) -> dict[LiveRun, Idle]:
    """What each of its family waits for. Empty unless they all only wait, and for long enough."""
    idles = {}
    for member in root.family():
        execution = member.execution
        idle = None if execution is None or execution.unwinding else execution.state.idle(now_ms)
        if idle is None or set(idle.children) != (member.children or {}).keys():
            return {}
        idles[member] = idle
    if not any(idle.releases for idle in idles.values()):
        return {}
    entries = sum(member.execution.journal.sequence for member in idles if member.execution)
    worth_from_ms = now_ms + shortest_parking_ms(entries)
    is_due_soon = any(idle.due_ms < worth_from_ms and not member.run.paused for member, idle in idles.items())
    return {} if is_due_soon else idles


def _scope(run: Run) -> Scope:
    return run.session_id, run.workflow_id
