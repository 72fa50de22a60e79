"""Judges by what the database committed, what nodes ran and what clients were told. It asks no server."""

import asyncio
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

STEPS = ("first", "second")
_STAGES = {None: 0, "QUEUED": 1, "RUNNING": 2}
_ENDED = 3


class Order(NamedTuple):
    """What a client wants started."""

    key: str
    session_id: str
    workflow_id: str
    priority: int


@dataclass
class _Run:
    order: Order
    arrival: int
    """The commit that first held it."""
    status: str | None = None
    ended_in: int | None = None
    began: list = field(default_factory=list)
    """Step and epoch."""
    completed: set = field(default_factory=set)


class Record:
    def __init__(self, setup):
        self.trace = []
        self.counts = Counter()
        self.violations = []
        self.orders = {}
        self.closed = False
        self._setup = setup
        self._epoch, self._writer = 0, None
        self._batches = set()
        self._runs = {}
        self._run_ids = {}
        self._told = {}
        self._in_a_node = defaultdict(list)

    def note(self, text):
        if not self.closed:
            self.trace.append(f"{asyncio.get_running_loop().time():9.4f}  {text}")

    def count(self, what, detail):
        if not self.closed:
            self.counts[what] += 1
            self.note(f"[{what}] {detail}")

    def require(self, holds, promise, detail):
        if not holds and not self.closed:
            self.violations.append((promise, detail))
            self.note(f"BROKEN: {promise}: {detail}")

    def epoch_taken(self, server, epoch):
        self.count("takeovers" if self._epoch else "first terms", f"{server.name} takes epoch {epoch}")
        self._epoch, self._writer = epoch, server
        self._launched_sessions = set()

    def committed(self, server, epoch, number, batch):
        changes = " ".join(f"{row.idempotency_key}={row.status}" for row, _ in batch.runs)
        self.note(f"{server.name} commits batch {epoch}.{number} {changes}")
        rightful = (epoch, server) == (self._epoch, self._writer)
        self.require(rightful, "one writer an epoch", f"{server.name} of epoch {epoch} wrote in epoch {self._epoch}")
        self.require((epoch, number) not in self._batches, "committed once", f"batch {epoch}.{number}")
        self._batches.add((epoch, number))
        launched = [self._runs[row.id] for row, _ in batch.runs if self._change(row, epoch)]
        self._check_caps([run.order for run in self._runs.values() if run.status == "RUNNING"], "stored as RUNNING")
        self._launched_sessions.update(run.order.session_id for run in launched)
        for run in launched:
            self._check_order(run)

    def _change(self, row, epoch):
        """True if the run has just taken a slot."""
        key = row.idempotency_key
        self.require(self._run_ids.setdefault(key, row.id) == row.id, "started once", f"{key} has two runs")
        run = self._runs.setdefault(row.id, _Run(self.orders[key], len(self._batches)))
        before, after = _STAGES.get(run.status, _ENDED), _STAGES.get(row.status, _ENDED)
        forward = before < after or run.status == row.status
        self.require(forward, "status moves forward", f"{key} went from {run.status} to {row.status}")
        run.status = str(row.status)
        if after == _ENDED and run.ended_in is None:
            run.ended_in = epoch
        return before < after == _STAGES["RUNNING"]

    def _check_caps(self, orders, how):
        for cap, scopes in (
            (self._setup.cap, ["the server" for _ in orders]),
            (self._setup.session_cap, [order.session_id for order in orders]),
            (self._setup.workflow_cap, [f"{order.session_id}/{order.workflow_id}" for order in orders]),
        ):
            for scope, used in Counter(scopes).items():
                self.require(not cap or used <= cap, "caps hold", f"{scope} has {used} runs {how}, over {cap}")

    def _check_order(self, launched):
        """Against the waiters that the same caps apply to, so that each of them would have fitted too."""
        mine = launched.order
        for waiter in self._runs.values():
            theirs = waiter.order
            if waiter.status != "QUEUED" or waiter.arrival == len(self._batches):
                continue  # One that came with this very batch may have come after the decision.
            same_session = theirs.session_id == mine.session_id
            if self._setup.workflow_cap and (not same_session or theirs.workflow_id != mine.workflow_id):
                continue
            if self._setup.session_cap and not same_session:
                continue
            if theirs.session_id not in self._launched_sessions:
                continue  # It may have its slot already, and stays QUEUED until this leader has compiled its session.
            earlier = same_session and theirs.priority == mine.priority and waiter.arrival < launched.arrival
            overtaken = earlier or theirs.priority > mine.priority
            self.require(not overtaken, "order kept", f"{mine} started before {theirs}")

    def step_began(self, run_id, step, epoch):
        run = self._runs.get(run_id)
        if run is None or run.status == "QUEUED":
            self.require(False, "committed before it runs", f"{step} of {run_id}")
            return
        what = f"{step} of {run.order.key} in epoch {epoch}"
        self.note(f"node begins {what}")
        self.require(run.ended_in is None or epoch < run.ended_in, "started once", f"{what}, after the run's end")
        for other_step, other_epoch in run.began:
            if other_step == step:
                self.count("steps resumed", what)
                self.require(self._setup.auto_resume and epoch != other_epoch, "started once", f"{what}, again")
            elif STEPS.index(other_step) > STEPS.index(step):
                self.require(epoch < other_epoch, "started once", f"{what}, though it was recorded as done")
        run.began.append((step, epoch))
        self._in_a_node[epoch].append(run.order)
        self._check_caps(self._in_a_node[epoch], f"in a node in epoch {epoch}")

    def step_left(self, run_id, step, epoch, completed):
        if (run := self._runs.get(run_id)) and (step, epoch) in run.began:
            self._in_a_node[epoch].remove(run.order)
            if completed:
                run.completed.add(step)

    def told(self, order, accepted):
        self.count("replayed starts" if accepted.replayed else "accepted starts", f"{order.key} is {accepted.run_id}")
        stored = self._run_ids.get(order.key)
        self.require(stored == accepted.run_id, "no run lost", f"{order.key} was accepted, and the store has {stored}")
        self._told[order.key] = accepted.run_id

    def unsettled(self):
        unanswered = [f"{key} is unanswered" for key in self.orders if key not in self._told]
        return unanswered + [f"{run.order.key} is {run.status}" for run in self._runs.values() if run.ended_in is None]

    def check_endings(self):
        for run in self._runs.values():
            if run.status == "ABORTED" and not self._setup.auto_resume:
                self.count("aborted runs", run.order.key)
            else:
                done = run.status == "SUCCESS" and run.completed == set(STEPS)
                self.require(done, "no run lost", f"{run.order.key} is {run.status} after {sorted(run.completed)}")
