"""What other limits would do: the real scheduler, fed recorded arrivals on a virtual clock.

There may be a great many arrivals, so all work is done by generators that yield after each small step.
"""

from array import array
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from heapq import merge, nlargest
from itertools import cycle

from yukta.admission.arrivals import Arrival
from yukta.admission.replay import Outcome, Replay, Steps, Tally
from yukta.contracts.limits import Limits
from yukta.contracts.times import NEVER_MS

MAX_SESSIONS = 100
MAX_IDS = 20
UNKNOWN_DURATION_MS = 1000
_SORTED_AT_ONCE = 4096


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

    def __init__(self, since_ms: int, now_ms: int, teams: Mapping[str, str] = {}) -> None:
        self._teams = dict(teams)
        self.arrivals: list[Arrival] = []
        self.parked_keys: dict[tuple[str, str, str], int] = {}
        """By session, workflow and key, the parked runs that hold a key which a queued run wants."""
        self._since_ms = since_ms
        self._now_ms = now_ms
        self._durations_ms = array("q")
        self._current: Replay | None = None

    def forecast(self, current: Limits, proposed: Limits) -> Steps[Forecast]:
        assumed = yield from self._settle_durations()
        arrived, by_session = 0, Counter[str]()
        for arrival in self.arrivals:
            if self._matters(arrival):
                arrived += arrival.at_ms >= self._since_ms and not arrival.woken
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
        yield from self._clear_current()
        while self.arrivals:
            del self.arrivals[-100:]
            yield

    def _matters(self, arrival: Arrival) -> bool:
        return arrival.ended_at_ms is None or arrival.ended_at_ms >= self._since_ms

    def _settle_durations(self) -> Steps[int]:
        """Time running, without pauses. Where it is unknown, the known ones stand in for it in turn."""
        finished, so_far = _KnownDurations(), _KnownDurations()
        for arrival in self.arrivals:
            if arrival.started_at_ms is not None:
                (so_far if arrival.ended_at_ms is None else finished).add(arrival, self._observed_ms(arrival))
            yield
        assumed = 0
        for arrival in self.arrivals:
            duration_ms = self._observed_ms(arrival)
            if self._matters(arrival) and (arrival.started_at_ms is None or arrival.ended_at_ms is None):
                assumed += 1
                known = finished.of_workflow(arrival) or so_far.of_workflow(arrival) or finished.any() or so_far.any()
                duration_ms = max(duration_ms, next(known) if known else UNKNOWN_DURATION_MS)
            self._durations_ms.append(duration_ms)
            yield
        return assumed

    def _observed_ms(self, arrival: Arrival) -> int:
        if arrival.started_at_ms is None:
            return 0
        until_ms = self._now_ms if arrival.ended_at_ms is None else arrival.ended_at_ms
        return max(0, until_ms - arrival.started_at_ms - arrival.paused_ms)

    def _at_once(self, limits: Limits) -> Steps[tuple[Sample, Sample]]:
        replay = self._current = Replay(limits, self._now_ms, (), self._teams)
        for (session_id, workflow_id, key), number in self.parked_keys.items():
            replay.scheduler.restore_parked(session_id, workflow_id, number)
            replay.scheduler.restore_parked_key(session_id, workflow_id, key, number)
            yield
        for arrival in self.arrivals:
            if arrival.ended_at_ms is None:
                replay.restore(arrival, 0, arrival.started_at_ms)
            yield
        starting, expiring = Sample(), Sample()
        while ticket := replay.scheduler.next_expired(self._now_ms):
            expiring.add(ticket.run_id)
            del replay.waiting[ticket]
            yield
        while ticket := replay.scheduler.next_to_start(self._now_ms):
            starting.add(ticket.run_id)
            del replay.waiting[ticket]
            replay.running.add(ticket)
            yield
        yield from self._clear_current()
        return starting, expiring

    def _replay(self, limits: Limits, shown: Collection[str]) -> Steps[Outcome]:
        """As if the limits had been set when the window opened. It goes on until nothing more can start."""
        replay = self._current = Replay(limits, self._since_ms, shown, self._teams)
        for arrival, duration_ms in zip(self.arrivals, self._durations_ms, strict=True):
            if arrival.at_ms >= self._since_ms:
                yield from replay.run_until(arrival.at_ms)
                replay.offer(arrival, duration_ms)
            elif not arrival.refused:
                if not arrival.woken:
                    replay.scheduler.restore_start(arrival.session_id, arrival.workflow_id, arrival.at_ms)
                if self._matters(arrival):
                    began_ms = arrival.started_at_ms
                    was_running = began_ms is not None and began_ms < self._since_ms
                    replay.restore(arrival, duration_ms, began_ms if was_running else None)
            yield
        yield from replay.run_until(NEVER_MS)
        for ticket in replay.waiting:
            for tally in replay.outcome.tallies(ticket.session_id):
                tally.never_started += not ticket.parked
            yield
        yield from self._clear_current()
        for tally in (replay.outcome.overall, *replay.outcome.sessions.values()):
            yield from _find_percentiles(tally)
        return replay.outcome

    def _clear_current(self) -> Steps[None]:
        if self._current is not None:
            yield from self._current.clear()
            self._current = None


class _KnownDurations:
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
