"""The real scheduler on a virtual clock, and a tally of what it decides."""

from array import array
from collections import Counter
from collections.abc import Generator, Iterable, Mapping
from dataclasses import dataclass, field
from heapq import heappop, heappush
from itertools import count
from typing import TypeVar

from yukta.admission.arrivals import Arrival
from yukta.admission.scheduler import Scheduler
from yukta.admission.ticket import Ticket
from yukta.contracts.errors import Refused
from yukta.contracts.limits import Limits
from yukta.contracts.statuses import RefusalReason
from yukta.contracts.times import NEVER_MS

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


class Replay:
    """It drives its scheduler as the leader does."""

    def __init__(self, limits: Limits, now_ms: int, shown: Iterable[str], teams: Mapping[str, str]) -> None:
        self.scheduler = Scheduler(limits, teams)
        self.outcome = Outcome(Tally(), {session_id: Tally() for session_id in shown})
        self.waiting: dict[Ticket, tuple[int, int]] = {}
        """How long each will run, and be paused."""
        self.running: set[Ticket] = set()
        self._now_ms = now_ms
        self._woken = count(-NEVER_MS)
        """Arrivals ahead of every start's, since begun work goes first."""
        self._exits: list[tuple[int, bool, str, Ticket]] = []
        """A heap: when, whether it is a waiter that was cancelled, and the run."""

    def restore(self, arrival: Arrival, duration_ms: int, started_at_ms: int | None) -> None:
        ticket = _ticket(arrival)
        if started_at_ms is None:
            if arrival.woken:
                ticket.parked, ticket.concurrency_key, ticket.arrival = True, None, next(self._woken)
                self.scheduler.restore_parked(ticket.session_id, ticket.workflow_id, 1)
            self.scheduler.enqueue(ticket)
            self._wait(ticket, arrival, duration_ms)
        else:
            self.scheduler.restore_running(ticket)
            self._occupy(ticket, started_at_ms + duration_ms + arrival.paused_ms)

    def offer(self, arrival: Arrival, duration_ms: int) -> None:
        if arrival.woken:
            self.restore(arrival, duration_ms, None)
            return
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
            exit_ms = self._exits[0][0] if self._exits else NEVER_MS
            next_ms = min(exit_ms, scheduler.next_deadline_ms() or NEVER_MS)
            self._now_ms = max(self._now_ms, min(next_ms, until_ms))
            if next_ms > until_ms or next_ms == NEVER_MS:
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
            self.scheduler.leave(self.waiting.popitem()[0], self._now_ms)
            yield
        while self.running:
            self.scheduler.release(self.running.pop(), self._now_ms)
            yield

    def _wait(self, ticket: Ticket, arrival: Arrival, duration_ms: int) -> None:
        self.waiting[ticket] = (duration_ms, arrival.paused_ms)
        if arrival.cancelled and arrival.started_at_ms is None and arrival.ended_at_ms is not None:
            heappush(self._exits, (arrival.ended_at_ms, True, ticket.run_id, ticket))

    def _begin(self, ticket: Ticket, duration_ms: int, paused_ms: int) -> None:
        timeout_ms = self.scheduler.timeout_ms(ticket.session_id, ticket.workflow_id) or NEVER_MS
        for tally in self.outcome.tallies(ticket.session_id):
            if (ticket.arrival or 0) >= 0:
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
            self.scheduler.leave(ticket, self._now_ms)

    def _refuse(self, ticket: Ticket, reason: RefusalReason) -> None:
        for tally in self.outcome.tallies(ticket.session_id):
            tally.refusals[reason] += 1


def _ticket(arrival: Arrival) -> Ticket:
    at_ms, run_id, session_id, workflow_id, priority, concurrency_key = arrival[:6]
    return Ticket(run_id, session_id, workflow_id, priority, at_ms, concurrency_key)
