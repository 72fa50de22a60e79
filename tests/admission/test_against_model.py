"""Random histories, on which the scheduler must decide exactly as the naive model does."""

import random
from collections import Counter
from operator import itemgetter

import pytest

from tests.support.naive_scheduler import NaiveScheduler, Run
from tests.support.seeds import seeds
from yukta.admission import line, standings
from yukta.admission.explanation import blockers_of, explain
from yukta.admission.scheduler import Scheduler
from yukta.admission.ticket import Ticket
from yukta.contracts.errors import Refused
from yukta.contracts.limits import Limits
from yukta.queries.explain import Explainer
from yukta.queries.views import usage_view

SESSIONS, WORKFLOWS, KEYS = "abcd", "xyz", [None, None, "", "k", "l"]
PRIORITIES = [[0], [0, 0, 0, 5], range(-3, 4), range(0, 60, 3), [-(2**31), -1, 0, 1, 2**31 - 1]]


def random_limits(rng):
    def some(chance, **choices):
        return {name: rng.choice(values) for name, values in choices.items() if rng.random() < chance}

    small, durations = [0, 1, 2, 3], ["0", "700ms", "5s", "2m"]
    return Limits.model_validate(
        some(0.7, maxConcurrent=[0, 1, 3, 8], priorityAging=["0", "1ms", "100ms", "1s", "10s"])
        | some(0.3, maxConcurrentPerSession=small, maxConcurrentPerWorkflow=small, timeout=durations)
        | some(0.3, maxParkedPerSession=[0, 1, 4])
        | some(0.15, maxStartsPerMinute=[1, 3, 8], onLimit=["REJECT"], queueTimeout=durations)
        | some(0.15, queueCapacity=[2, 20], queueCapacityPerSession=[1, 8], queueCapacityPerWorkflow=[1, 4])
        | {
            "sessions": [
                {"sessionId": session}
                | some(0.4, maxConcurrent=small, queueCapacity=[0, 2, 9], weight=[1, 2, 3], hold=[True, False])
                | some(0.3, maxParked=small)
                for session in SESSIONS
                if rng.random() < 0.5
            ],
            "workflows": [
                {"sessionId": session, "workflowId": workflow}
                | some(0.7, maxConcurrentPerKey=[0, 1, 1, 2])
                | some(0.25, maxConcurrent=small, maxStartsPerMinute=[0, 2], queueCapacity=[0, 3], hold=[True, False])
                | some(0.25, queueTimeout=durations, timeout=durations)
                for session in SESSIONS
                for workflow in WORKFLOWS
                if rng.random() < 0.5
            ],
        }
    )


class History:
    """Does each step to both, and compares the answers."""

    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.sessions, self.workflows = SESSIONS[: rng.choice([1, 2, 4])], WORKFLOWS[: rng.choice([1, 3])]
        self.priorities = rng.choice(PRIORITIES)
        self.model = NaiveScheduler(random_limits(rng))
        self.real = Scheduler(self.model.limits)
        self.tickets = {}
        self.now = 1_700_000_000_000
        self.seen = Counter()

    def ticket(self, run):
        fields = run.id, run.session, run.workflow, run.priority, run.accepted, run.key
        self.tickets[run.id] = Ticket(*fields, arrival=int(run.id), parked=run in self.model.parked)
        return self.tickets[run.id]

    def offer(self):
        session, workflow, priority = map(self.rng.choice, (self.sessions, self.workflows, self.priorities))
        run = Run(f"{len(self.tickets):06}", session, workflow, priority, self.now, self.rng.choice(KEYS))
        try:
            outcome = "started" if self.real.offer(self.ticket(run), self.now) else "queued", None
        except Refused as refusal:
            assert refusal.retry_after_s >= 1
            outcome = refusal.reason.value, refusal.retry_after_s if refusal.reason == "rate_limit" else None
        assert outcome == self.model.offer(run, self.now)
        assert self.real.timeout_ms(session, workflow) == self.model.timeout(run)
        assert self.real.queue_timeout_ms(session, workflow) == self.model.queue_timeout(run)
        self.seen[outcome[0]] += 1

    def pull(self):
        for _ in range(self.rng.choice([1, 100])):
            woken = list(self.model.woken)
            ticket, run = self.real.next_to_start(self.now), self.model.start_next(self.now)
            assert ticket is (run and self.tickets[run.id])
            if not run:
                return
            self.seen["pulled woken" if run in woken else "pulled"] += 1

    def expire(self):
        due = [run_id for deadline, run_id in self.model.deadlines() if deadline <= self.now]
        assert [ticket.run_id for ticket in iter(lambda: self.real.next_expired(self.now), None)] == due
        self.model.waiting = [run for run in self.model.waiting if run.id not in due]
        self.seen["expired"] += len(due)

    def release(self):
        if runs := self.model.running:
            self.real.release(self.tickets[runs.pop(self.rng.randrange(len(runs))).id], self.now)

    def withdraw(self):
        if runs := self.model.waiting:
            self.real.withdraw(self.tickets[runs.pop(self.rng.randrange(len(runs))).id])

    def park(self):
        if runs := self.model.running:
            run = self.rng.choice(runs)
            may_park = self.model.may_park(run)
            assert self.real.may_park(run.session) == may_park
            self.seen["parked" if may_park else "kept its slot"] += 1
            if may_park:
                self.real.park(self.tickets[run.id], self.now)
                runs.remove(run)
                self.model.parked.append(run)
                self.ticket(run)  # The leader forgets a parked run, and makes its ticket again.

    def wake(self):
        if runs := [run for run in self.model.parked if run not in self.model.woken]:
            run = self.rng.choice(runs)
            self.real.enqueue(self.ticket(run))
            self.model.woken.append(run)

    def send_back(self):
        if runs := self.model.woken:
            self.real.withdraw(self.tickets[runs.pop(self.rng.randrange(len(runs))).id])

    def leave(self):
        if runs := self.model.running + self.model.waiting + self.model.parked:
            run = self.rng.choice(runs)
            self.real.leave(self.tickets[run.id], self.now)
            self.model.leave(run)

    def reprioritize(self):
        if runs := self.model.waiting + self.model.woken:
            run = self.rng.choice(runs)
            run.priority = self.rng.choice(self.priorities)
            self.real.reprioritize(self.tickets[run.id], run.priority, self.now)

    def wait(self):
        self.now += self.rng.choice([1, 1, 50, 100, 100, 700, 1000] * 5 + [20_000, 59_999, 60_000, 130_000])

    def change_limits(self):
        self.model.limits = random_limits(self.rng)
        self.real.set_limits(self.model.limits, self.now)

    def take_over(self):
        self.real = real = Scheduler(self.model.limits)
        self.model.woken.clear()
        for run in self.model.parked:
            self.ticket(run)
            real.restore_parked(run.session, run.workflow, 1)
            if run.key is not None:
                real.restore_parked_key(run.session, run.workflow, run.key)
        parts = [
            lambda: [real.enqueue(self.ticket(run)) for run in self.model.waiting],
            lambda: [real.restore_running(self.ticket(run)) for run in self.model.running],
            lambda: [
                real.restore_start(run.session, run.workflow, run.accepted)
                for run in self.rng.sample(self.model.accepted, len(self.model.accepted))
            ],
        ]
        for restore in self.rng.sample(parts, len(parts)):
            restore()

    def compare(self):
        real, model = self.real, self.model
        assert real.next_deadline_ms() == next((deadline for deadline, _ in model.deadlines()), None)
        assert real.oldest_waiting_since_ms() == min((run.accepted for run in model.waiting), default=None)
        rows = Explainer(real, lambda: self.now, {}).usage(None, ("", ""), 1000)
        counts = itemgetter("running", "queued", "parked", "cap", "held")
        usage = {(row["sessionId"], row["workflowId"]): counts(row) for row in map(usage_view, rows)}
        assert usage == model.usage()
        order, steps = real.standings(self.now)
        list(steps)
        waiters = model.in_order(self.now)
        queued = [run for run in waiters if run in model.waiting]
        for position, (run, (_, ticket)) in enumerate(zip(queued, order.after(None), strict=True), 1):
            why = explain(real, order, ticket, None, self.now)
            assert (ticket.run_id, why.position, not why.blockers) == (run.id, position, model.fits(run))
            workflow, entry = real.place_of(ticket)
            ahead = order.ahead(order.place_of(entry, workflow.session), run.session)
            assert ahead == model.same_session(waiters, run).index(run)
        assert [ticket.run_id for _, ticket in order.after(None, SESSIONS)] == [run.id for run in queued]
        for run in model.woken:
            assert (not list(blockers_of(real, self.tickets[run.id], None))) == model.fits(run)

    def play(self, length):
        steps = {
            self.offer: 36,
            self.pull: 18,
            self.release: 12,
            self.park: 8,
            self.wake: 7,
            self.send_back: 1,
            self.leave: 3,
            self.wait: 14,
            self.reprioritize: 5,
            self.expire: 3,
            self.withdraw: 3,
            self.change_limits: 2,
            self.take_over: 0.5,
            self.compare: 5,
        }
        for step in self.rng.choices(list(steps), list(steps.values()), k=length):
            step()
            real, model = self.real, self.model
            counts = [len(runs) for runs in (model.running, model.waiting, model.parked, model.woken)]
            assert [real.running, real.queued, real.parked, real.woken] == counts
        while self.model.running or self.model.waiting or self.model.parked:
            self.leave()
        self.compare()


@pytest.mark.parametrize("first_seed", seeds(60, 120, 30))
def test_decides_as_the_naive_model_does(first_seed, monkeypatch):
    monkeypatch.setattr(line, "_NODE_SIZE", 4)  # Queues that the model can afford then make deep trees.
    monkeypatch.setattr(standings, "_STEP", 3)
    seen = Counter()
    for seed in range(first_seed, first_seed + 30):
        print("seed", seed)
        history = History(seed)
        history.play(600)
        seen += history.seen
    refusals = {"rate_limit", "limit", "workflow_queue_full", "session_queue_full", "queue_full"}
    assert set(seen) == {"started", "queued", "pulled", "expired", "parked", "kept its slot", "pulled woken"} | refusals
