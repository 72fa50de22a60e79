"""The admission rule as plain lists that are counted and sorted afresh for every question."""

from dataclasses import dataclass
from datetime import timedelta
from fractions import Fraction
from math import ceil


@dataclass(eq=False)
class Run:
    id: str
    session: str
    workflow: str
    priority: int
    accepted: int
    key: str | None


def _ms(duration):
    return duration // timedelta(milliseconds=1)


def _reached(runs, limit):
    return limit != 0 and len(runs) >= limit


class NaiveScheduler:
    def __init__(self, limits):
        self.limits = limits
        self.running = []
        self.waiting = []
        self.parked = []
        self.woken = []
        """These are in `parked` too."""
        self.accepted = []

    def of_session(self, session, field, default):
        own = [getattr(e, field) for e in self.limits.sessions if e.session_id == session]
        return own[0] if own and own[0] is not None else default

    def of_workflow(self, run, field, default):
        name = (run.session, run.workflow)
        own = [getattr(e, field) for e in self.limits.workflows if (e.session_id, e.workflow_id) == name]
        return own[0] if own and own[0] is not None else default

    @staticmethod
    def same_session(runs, run):
        return [other for other in runs if other.session == run.session]

    @staticmethod
    def same_workflow(runs, run):
        return [other for other in runs if (other.session, other.workflow) == (run.session, run.workflow)]

    def fits(self, run):
        limits = self.limits
        session, workflow = self.same_session(self.running, run), self.same_workflow(self.running, run)
        needs_key = run.key is not None and run not in self.parked
        key = [other for other in self.same_workflow(self.running + self.parked, run) if other.key == run.key]
        return not (
            _reached(self.running, limits.max_concurrent)
            or _reached(session, self.of_session(run.session, "max_concurrent", limits.max_concurrent_per_session))
            or _reached(workflow, self.of_workflow(run, "max_concurrent", limits.max_concurrent_per_workflow))
            or (needs_key and _reached(key, self.of_workflow(run, "max_concurrent_per_key", 0)))
            or self.of_session(run.session, "hold", False)
            or self.of_workflow(run, "hold", False)
        )

    def offer(self, run, now):
        """What happened, and for a rate limit the seconds until a retry succeeds."""
        limits = self.limits
        rate = self.of_workflow(run, "max_starts_per_minute", limits.max_starts_per_minute)
        recent = [other.accepted for other in self.same_workflow(self.accepted, run) if now - other.accepted < 60_000]
        if _reached(recent, rate):
            free_at = min(t + 60_000 for t in recent if not _reached([u for u in recent if u > t], rate))
            return "rate_limit", ceil((free_at - now) / 1000)
        if self.fits(run) and not any(map(self.fits, self.waiting + self.woken)):
            self.accepted.append(run)
            self.running.append(run)
            return "started", None
        if not self.fits(run) and limits.on_limit == "REJECT":
            return "limit", None
        capacity = self.of_workflow(run, "queue_capacity", limits.queue_capacity_per_workflow)
        if _reached(self.same_workflow(self.waiting, run), capacity):
            return "workflow_queue_full", None
        capacity = self.of_session(run.session, "queue_capacity", limits.queue_capacity_per_session)
        if _reached(self.same_session(self.waiting, run), capacity):
            return "session_queue_full", None
        if _reached(self.waiting, limits.queue_capacity):
            return "queue_full", None
        self.accepted.append(run)
        self.waiting.append(run)
        return "queued", None

    def in_order(self, now):
        period = _ms(self.limits.priority_aging)
        highest = max((run.priority for run in self.waiting + self.woken), default=0)

        def place(run):
            ticks = now // period - run.accepted // period if period else 0
            weight = self.of_session(run.session, "weight", 1)
            share = Fraction(len(self.same_session(self.running, run)), weight)
            return -min(run.priority + ticks, highest), share, run.id

        return sorted(self.waiting + self.woken, key=place)

    def start_next(self, now):
        run = next(filter(self.fits, self.in_order(now)), None)
        if run:
            self.leave(run)
            self.running.append(run)
        return run

    def leave(self, run):
        for runs in (self.running, self.waiting, self.parked, self.woken):
            if run in runs:
                runs.remove(run)

    def may_park(self, run):
        bound = self.of_session(run.session, "max_parked", self.limits.max_parked_per_session)
        return not _reached(self.same_session(self.parked, run), bound)

    def queue_timeout(self, run):
        return _ms(self.of_workflow(run, "queue_timeout", self.limits.queue_timeout))

    def timeout(self, run):
        return _ms(self.of_workflow(run, "timeout", self.limits.timeout))

    def deadlines(self):
        timed = filter(self.queue_timeout, self.waiting)
        return sorted((run.accepted + self.queue_timeout(run), run.id) for run in timed)

    def usage(self):
        rows = {}
        for run in self.running + self.waiting + self.parked:
            held = self.of_session(run.session, "hold", False)
            cap = self.of_session(run.session, "max_concurrent", self.limits.max_concurrent_per_session)
            counts = [len(self.same_session(runs, run)) for runs in (self.running, self.waiting, self.parked)]
            rows[run.session, None] = (*counts, 0 if held else cap, held)
            held = self.of_workflow(run, "hold", False)
            cap = self.of_workflow(run, "max_concurrent", self.limits.max_concurrent_per_workflow)
            counts = [len(self.same_workflow(runs, run)) for runs in (self.running, self.waiting, self.parked)]
            rows[run.session, run.workflow] = (*counts, 0 if held else cap, held)
        return rows
