"""What other limits would do: the real scheduler, fed recorded arrivals on a virtual clock.

There may be a great many arrivals, so all work is done by generators that yield after each small step.
"""

from array import array
from collections import Counter
from collections.abc import Collection, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from heapq import heappop, heappush, merge, nlargest
from itertools import cycle
from typing import TypeVar

from yukta.admission.arrivals import Arrival
from yukta.admission.scheduler import Scheduler
from yukta.admission.ticket import Ticket
from yukta.contracts.errors import Refused
from yukta.contracts.limits import Limits
from yukta.contracts.statuses import RefusalReason

MAX_SESSIONS = 100
MAX_IDS = 20
UNKNOWN_DURATION_MS = 1000
_SORTED_AT_ONCE = 4096
_NEVER_MS = 2**62

_Result = TypeVar("_Result")
Steps = Generator[None, None, _Result]


@dataclass(slots=True)
class Tally:
    """What became of the starts of one session, or of all."""

    refusals: Counter[RefusalReason] = field(default_factory=Counter)
    waits_ms: "array[int]" = field(default_factory=lambda: array("q"))
    """One for each run that started."""
    p50_ms: int | None = None
    p95_ms: int | None = None
    timed_out: int = 0
    never_started: int = 0
    running: int = 0
    peak_running: int = 0


@dataclass(slots=True)
class Outcome:
    overall: Tally
    sessions: dict[str, Tally]

    def tallies(self, session_id: str) -> tuple[Tally, ...]:
        own = self.sessions.get(session_id)
        return (self.overall,) if own is None else (self.overall, own)


@dataclass(slots=True)
class Sample:
    count: int = 0
    run_ids: list[str] = field(default_factory=list)

    def add(self, run_id: str) -> None:
        self.count += 1
        if self.count <= MAX_IDS:
            self.run_ids.append(run_id)


@dataclass(slots=True)
class Forecast:
    starting_now: Sample
    expiring_now: Sample
    arrivals: int
    assumed_durations: int
    sessions: int
    current: Outcome
    proposed: Outcome


class Preview:
    """Fill `arrivals`, oldest first, and run `forecast`. However that ends, run `discard`."""

    def __init__(self, since_ms: int, now_ms: int) -> None:
        self.arrivals: list[Arrival] = []
        self._since_ms = since_ms
        self._now_ms = now_ms
        self._durations_ms = array("q")
        self._stage: _Stage | None = None

    def forecast(self, current: Limits, proposed: Limits) -> Steps[Forecast]:
        assumed = yield from self._settle_durations()
        arrived, by_session = 0, Counter[str]()
        for arrival in self.arrivals:
            if self._matters(arrival):
                arrived += arrival.at_ms >= self._since_ms
                by_session[arrival.session_id] += 1
            yield
        excepted = {entry.session_id for entry in current.sessions + proposed.sessions}
        excepted |= {entry.session_id for entry in current.workflows + proposed.workflows}
        shown = nlargest(MAX_SESSIONS, by_session, key=lambda name: (name in excepted, by_session[name]))
        yield
        starting, expiring = yield from self._at_once(proposed)
        before = yield from self._replay(current, shown)
        after = yield from self._replay(proposed, shown)
        return Forecast(starting, expiring, arrived, assumed, len(by_session), before, after)

    def discard(self) -> Steps[None]:
        """Freeing it all in one go would be a long step."""
        yield from self._clear_stage()
        while self.arrivals:
            del self.arrivals[-100:]
            yield

    def _matters(self, arrival: Arrival) -> bool:
        return arrival.ended_at_ms is None or arrival.ended_at_ms >= self._since_ms

    def _settle_durations(self) -> Steps[int]:
        """Time running, without pauses. Where it is unknown, those that are known are lent in turn."""
        finished, so_far = _Lender(), _Lender()
        for arrival in self.arrivals:
            if arrival.started_at_ms is not None:
                (so_far if arrival.ended_at_ms is None else finished).add(arrival, self._observed_ms(arrival))
            yield
        assumed = 0
        for arrival in self.arrivals:
            duration_ms = self._observed_ms(arrival)
            if self._matters(arrival) and (arrival.started_at_ms is None or arrival.ended_at_ms is None):
                assumed += 1
                lent = finished.of_workflow(arrival) or so_far.of_workflow(arrival) or finished.any() or so_far.any()
                duration_ms = max(duration_ms, next(lent) if lent else UNKNOWN_DURATION_MS)
            self._durations_ms.append(duration_ms)
            yield
        return assumed

    def _observed_ms(self, arrival: Arrival) -> int:
        if arrival.started_at_ms is None:
            return 0
        until_ms = self._now_ms if arrival.ended_at_ms is None else arrival.ended_at_ms
        return max(0, until_ms - arrival.started_at_ms - arrival.paused_ms)

    def _at_once(self, limits: Limits) -> Steps[tuple[Sample, Sample]]:
        stage = self._stage = _Stage(limits, self._now_ms, ())
        for arrival in self.arrivals:
            if arrival.ended_at_ms is None:
                stage.restore(arrival, 0, arrival.started_at_ms)
            yield
        starting, expiring = Sample(), Sample()
        while ticket := stage.scheduler.next_expired(self._now_ms):
            expiring.add(ticket.run_id)
            del stage.waiting[ticket]
            yield
        while ticket := stage.scheduler.next_to_start(self._now_ms):
            starting.add(ticket.run_id)
            del stage.waiting[ticket]
            stage.running.add(ticket)
            yield
        yield from self._clear_stage()
        return starting, expiring

    def _replay(self, limits: Limits, shown: Collection[str]) -> Steps[Outcome]:
        """As if the limits had been set when the window opened. It goes on until nothing more can start."""
        stage = self._stage = _Stage(limits, self._since_ms, shown)
        for arrival, duration_ms in zip(self.arrivals, self._durations_ms, strict=True):
            if arrival.at_ms >= self._since_ms:
                yield from stage.run_until(arrival.at_ms)
                stage.offer(arrival, duration_ms)
            elif not arrival.refused:
                stage.scheduler.restore_start(arrival.session_id, arrival.workflow_id, arrival.at_ms)
                if self._matters(arrival):
                    began_ms = arrival.started_at_ms
                    was_running = began_ms is not None and began_ms < self._since_ms
                    stage.restore(arrival, duration_ms, began_ms if was_running else None)
            yield
        yield from stage.run_until(_NEVER_MS)
        for ticket in stage.waiting:
            for tally in stage.outcome.tallies(ticket.session_id):
                tally.never_started += 1
            yield
        yield from self._clear_stage()
        for tally in (stage.outcome.overall, *stage.outcome.sessions.values()):
            yield from _find_percentiles(tally)
        return stage.outcome

    def _clear_stage(self) -> Steps[None]:
        if self._stage is not None:
            yield from self._stage.clear()
            self._stage = None


class _Lender:
    def __init__(self) -> None:
        self._all: list[int] = []
        self._by_workflow: dict[tuple[str, str], array[int]] = {}
        self._turns: dict[tuple[str, str] | None, Iterator[int]] = {}

    def add(self, arrival: Arrival, duration_ms: int) -> None:
        self._all.append(duration_ms)
        self._by_workflow.setdefault((arrival.session_id, arrival.workflow_id), array("q")).append(duration_ms)

    def of_workflow(self, arrival: Arrival) -> Iterator[int] | None:
        name = (arrival.session_id, arrival.workflow_id)
        return self._turn(name, self._by_workflow.get(name, ()))

    def any(self) -> Iterator[int] | None:
        return self._turn(None, self._all)

    def _turn(self, name: tuple[str, str] | None, durations_ms: Sequence[int]) -> Iterator[int] | None:
        if durations_ms and name not in self._turns:
            self._turns[name] = cycle(durations_ms)
        return self._turns.get(name)


class _Stage:
    """A scheduler with a clock of its own, driven as the leader drives the real one."""

    def __init__(self, limits: Limits, now_ms: int, shown: Iterable[str]) -> None:
        self.scheduler = Scheduler(limits)
        self.outcome = Outcome(Tally(), {session_id: Tally() for session_id in shown})
        self.waiting: dict[Ticket, tuple[int, int]] = {}
        """How long each will run, and be paused."""
        self.running: set[Ticket] = set()
        self._now_ms = now_ms
        self._exits: list[tuple[int, bool, str, Ticket]] = []
        """A heap: when, whether it is a waiter that was cancelled, and the run."""

    def restore(self, arrival: Arrival, duration_ms: int, started_at_ms: int | None) -> None:
        ticket = _ticket(arrival)
        if started_at_ms is None:
            self.scheduler.restore_waiting(ticket)
            self._wait(ticket, arrival, duration_ms)
        else:
            self.scheduler.restore_running(ticket)
            self._occupy(ticket, started_at_ms + duration_ms + arrival.paused_ms)

    def offer(self, arrival: Arrival, duration_ms: int) -> None:
        ticket = _ticket(arrival)
        try:
            starts = self.scheduler.offer(ticket, self._now_ms)
        except Refused as refusal:
            self._refuse(ticket, refusal.reason)
            return
        if starts:
            self._begin(ticket, duration_ms, arrival.paused_ms)
        else:
            self._wait(ticket, arrival, duration_ms)

    def run_until(self, until_ms: int) -> Steps[None]:
        scheduler = self.scheduler
        while True:
            while scheduler.queued and (ticket := scheduler.next_expired(self._now_ms)):
                del self.waiting[ticket]
                self._refuse(ticket, RefusalReason.QUEUE_TIMEOUT)
                yield
            while ticket := scheduler.next_to_start(self._now_ms):
                self._begin(ticket, *self.waiting.pop(ticket))
                yield
            exit_ms = self._exits[0][0] if self._exits else _NEVER_MS
            next_ms = min(exit_ms, scheduler.next_deadline_ms() or _NEVER_MS)
            self._now_ms = max(self._now_ms, min(next_ms, until_ms))
            if next_ms > until_ms or next_ms == _NEVER_MS:
                return
            if next_ms == exit_ms:
                self._exit()
            yield

    def clear(self) -> Steps[None]:
        """A scheduler that still holds tickets is full of cycles, which only a long collection would free."""
        while self._exits:
            del self._exits[-100:]
            yield
        while self.waiting:
            self.scheduler.withdraw(self.waiting.popitem()[0])
            yield
        while self.running:
            self.scheduler.release(self.running.pop(), self._now_ms)
            yield

    def _wait(self, ticket: Ticket, arrival: Arrival, duration_ms: int) -> None:
        self.waiting[ticket] = (duration_ms, arrival.paused_ms)
        if arrival.cancelled and arrival.started_at_ms is None and arrival.ended_at_ms is not None:
            heappush(self._exits, (arrival.ended_at_ms, True, ticket.run_id, ticket))

    def _begin(self, ticket: Ticket, duration_ms: int, paused_ms: int) -> None:
        timeout_ms = self.scheduler.timeout_ms(ticket.session_id, ticket.workflow_id) or _NEVER_MS
        for tally in self.outcome.tallies(ticket.session_id):
            tally.waits_ms.append(self._now_ms - ticket.accepted_at_ms)
            tally.timed_out += duration_ms >= timeout_ms
        self._occupy(ticket, self._now_ms + min(duration_ms, timeout_ms) + paused_ms)

    def _occupy(self, ticket: Ticket, until_ms: int) -> None:
        self.running.add(ticket)
        heappush(self._exits, (until_ms, False, ticket.run_id, ticket))
        for tally in self.outcome.tallies(ticket.session_id):
            tally.running += 1
            tally.peak_running = max(tally.peak_running, tally.running)

    def _exit(self) -> None:
        _, cancelled, _, ticket = heappop(self._exits)
        if not cancelled:
            self.running.remove(ticket)
            self.scheduler.release(ticket, self._now_ms)
            for tally in self.outcome.tallies(ticket.session_id):
                tally.running -= 1
        elif self.waiting.pop(ticket, None):
            self.scheduler.withdraw(ticket)

    def _refuse(self, ticket: Ticket, reason: RefusalReason) -> None:
        for tally in self.outcome.tallies(ticket.session_id):
            tally.refusals[reason] += 1


def _ticket(arrival: Arrival) -> Ticket:
    at_ms, run_id, session_id, workflow_id, priority, concurrency_key = arrival[:6]
    return Ticket(run_id, session_id, workflow_id, priority, at_ms, concurrency_key)


def _find_percentiles(tally: Tally) -> Steps[None]:
    """By nearest rank."""
    waits_ms, parts = tally.waits_ms, []
    for start in range(0, len(waits_ms), _SORTED_AT_ONCE):
        parts.append(array("q", sorted(waits_ms[start : start + _SORTED_AT_ONCE])))
        yield
    for rank, wait_ms in enumerate(merge(*parts), 1):
        if tally.p50_ms is None and rank * 2 >= len(waits_ms):
            tally.p50_ms = wait_ms
        if rank * 100 >= len(waits_ms) * 95:
            tally.p95_ms = wait_ms
            return
        yield
