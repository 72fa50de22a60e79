"""Judges by what the database committed, what nodes ran and what clients were told. It asks no server."""

import asyncio
import json
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from yukta.run.facts import Kind

STEPS = ("first", "second")
MAX_CRASHES = 3
PAUSE_S = 0.8
_STAGES = {None: 0, "QUEUED": 1, "RUNNING": 2}
_ENDED = 3


class Order(NamedTuple):
    """What a client wants started."""

    key: str
    session_id: str
    workflow_id: str
    priority: int
    failures: int
    """Of its second step, which then succeeds."""


@dataclass
class _Run:
    order: Order
    arrival: int
    """The commit that first held it."""
    status: str | None = None
    parked: bool = False
    ended_in: int | None = None
    due_ms: int | None = None
    """When its sleep ends."""
    slept: bool = False
    crashes_blamed: bool = False
    began: list = field(default_factory=list)
    """The step's number and its attempt, and the epoch."""
    completed: set = field(default_factory=set)


class Record:
    def __init__(self, setup):
        self.trace = []
        self.counts = Counter()
        self.violations = []
        self.orders = {}
        self.closed = False
        self.scenes = {}
        """By session, those who judge it in this record's place."""
        self._scene_of = {}
        self._setup = setup
        self._epoch, self._writer = 0, None
        self._batches = set()
        self._runs = {}
        self._run_ids = {}
        self._told = {}
        self._in_a_node = defaultdict(list)
        self._calls_in_flight = Counter()
        self._calls = []
        self._paused_until = {}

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
        self._found_parked = self._parked()

    def _parked(self):
        return Counter(run.order.session_id for run in self._runs.values() if run.parked)

    def committed(self, server, epoch, number, batch):
        changes = " ".join(f"{row.idempotency_key}={row.status}" for row, _ in batch.runs)
        self.note(f"{server.name} commits batch {epoch}.{number} {changes}")
        rightful = (epoch, server) == (self._epoch, self._writer)
        self.require(rightful, "one writer an epoch", f"{server.name} of epoch {epoch} wrote in epoch {self._epoch}")
        self.require((epoch, number) not in self._batches, "committed once", f"batch {epoch}.{number}")
        self._batches.add((epoch, number))
        batch = self._without_scenes(batch)
        launched = [self._runs[row.id] for row, _ in batch.runs if self._change(row, epoch)]
        holders = [run.order for run in self._runs.values() if run.status == "RUNNING" and not run.parked]
        self._check_caps(holders, "stored as holding a slot")
        self._found_parked &= self._parked()
        for session_id, parked in self._parked().items() if self._setup.max_parked else ():
            # A run that wakes has its slot, and is stored as parked until its journal has been read.
            # A new leader finds such runs parked, and the session stays over its bound until enough have woken.
            most = max(self._setup.max_parked, self._found_parked[session_id]) + self._setup.cap - len(holders)
            self.require(parked <= most, "caps hold", f"{session_id} has {parked} parked")
        for row in batch.journal:
            for entry in json.loads(row.entries):
                if entry["node"] == "nap":
                    self._check_sleep(self._runs[row.run_id], entry)
        self._launched_sessions.update(run.order.session_id for run in launched)
        for run in launched:
            self._check_order(run)

    def _without_scenes(self, batch):
        self._scene_of |= {
            row.id: self.scenes[row.session_id] for row, _ in batch.runs if row.session_id in self.scenes
        }
        for row, payload in batch.runs:
            if payload is not None and hasattr(scene := self._scene_of.get(row.id), "accepted"):
                scene.accepted(row, payload)
        for scene in self.scenes.values():
            rows = [row for row in batch.journal if self._scene_of.get(row.run_id) is scene]
            journal = [(row.run_id, entry) for row in rows for entry in json.loads(row.entries)]
            scene.committed([row for row, _ in batch.runs if self._scene_of.get(row.id) is scene], journal)
        runs = [run for run in batch.runs if run[0].id not in self._scene_of]
        return replace(batch, runs=runs, journal=[row for row in batch.journal if row.run_id not in self._scene_of])

    def _change(self, row, epoch):
        """True if the run has just taken a slot."""
        key = row.idempotency_key
        self.require(self._run_ids.setdefault(key, row.id) == row.id, "started once", f"{key} has two runs")
        run = self._runs.setdefault(row.id, _Run(self.orders[key], len(self._batches)))
        before, after = _STAGES.get(run.status, _ENDED), _STAGES.get(row.status, _ENDED)
        forward = before < after or run.status == row.status
        self.require(forward, "status moves forward", f"{key} went from {run.status} to {row.status}")
        parked = row.wake_at_ms is not None
        self.require(not (run.parked and after == _ENDED), "no run lost", f"{key} ended {row.status} while parked")
        if parked != run.parked:
            self.count("parkings" if parked else "wakings", key)
        run.status, run.parked, run.crashes_blamed = str(row.status), parked, b"max-resumes" in row.detail
        if after == _ENDED and run.ended_in is None:
            run.ended_in = epoch
        return before < after == _STAGES["RUNNING"]

    def _check_sleep(self, run, entry):
        what = f"{run.order.key} is due at {run.due_ms}, and has {entry}"
        if entry["kind"] == Kind.WAIT:
            self.require(run.due_ms is None, "timers are kept", what)
            run.due_ms = entry["due"]
        elif entry["kind"] == Kind.STEP:
            self.require(not run.slept and entry["at"] >= run.due_ms, "timers are kept", what)
            run.slept = True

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

    def call_is_pushed_back(self, epoch, is_pushed_back):
        """The second step calls through a throttle. A deposed leader may still be at work, unknown to the next."""
        now_s, setup = asyncio.get_running_loop().time(), self._setup
        in_flight = self._calls_in_flight[epoch] + 1
        self.require(in_flight <= (setup.calls_at_once or in_flight), "throttles hold", f"{in_flight} calls at once")
        if epoch == self._epoch and not self.counts["clock step"]:
            self._calls = [*(at_s for at_s in self._calls if at_s > now_s - 1), now_s]
            most = setup.calls_a_second or len(self._calls)
            self.require(len(self._calls) <= most, "windows hold", f"calls began at {self._calls}")
            self.require(now_s >= self._paused_until.get(epoch, 0), "pauses hold", f"a call began at {now_s}")
        if is_pushed_back:
            self.count("push-backs", f"in epoch {epoch}")
            self._paused_until[epoch] = now_s + PAUSE_S - 0.001
        return is_pushed_back

    def step_began(self, run_id, step, epoch):
        run = self._runs.get(run_id)
        if run is None or run.status == "QUEUED" or (run.parked and epoch == self._epoch):
            self.require(False, "committed before it runs", f"{step} of {run_id}")
            return
        what = f"{step} of {run.order.key} in epoch {epoch}"
        if step[1] > 1:
            self.count("retries", what)
        self.note(f"node begins {what}")
        self.require(run.ended_in is None or epoch < run.ended_in, "started once", f"{what}, after the run's end")
        for other_step, other_epoch in run.began:
            if other_step == step:
                self.count("steps resumed", what)
                self.require(self._setup.auto_resume and epoch != other_epoch, "started once", f"{what}, again")
            elif other_step > step:
                self.require(epoch < other_epoch, "started once", f"{what}, though it was recorded as done")
        run.began.append((step, epoch))
        self._in_a_node[epoch].append(run.order)
        self._calls_in_flight[epoch] += step[0]
        self._check_caps(self._in_a_node[epoch], f"in a node in epoch {epoch}")

    def step_left(self, run_id, step, epoch, completed):
        if (run := self._runs.get(run_id)) and (step, epoch) in run.began:
            self._in_a_node[epoch].remove(run.order)
            self._calls_in_flight[epoch] -= step[0]
            if completed:
                run.completed.add(step)

    def told(self, order, accepted):
        self.count("replayed starts" if accepted.replayed else "accepted starts", f"{order.key} is {accepted.run_id}")
        stored = self._run_ids.get(order.key)
        self.require(stored == accepted.run_id, "no run lost", f"{order.key} was accepted, and the store has {stored}")
        self._told[order.key] = accepted.run_id

    def unsettled(self):
        unanswered = [f"{key} is unanswered" for key in self.orders if key not in self._told]
        unanswered += [what for scene in self.scenes.values() for what in scene.unsettled()]
        return unanswered + [f"{run.order.key} is {run.status}" for run in self._runs.values() if run.ended_in is None]

    def check_endings(self):
        for scene in self.scenes.values():
            scene.check_endings()
        for run in self._runs.values():
            if run.status == "ABORTED" and not self._setup.auto_resume:
                self.count("aborted runs", run.order.key)
            elif run.crashes_blamed:
                self.require(self.counts["takeovers"] >= MAX_CRASHES, "no run lost", f"{run.order.key} is blamed")
            else:
                attempts = {(0, 1), *((1, 1 + failures) for failures in range(run.order.failures + 1))}
                done = run.status == "SUCCESS" and run.completed == attempts and run.slept == (run.due_ms is not None)
                self.require(done, "no run lost", f"{run.order.key} is {run.status} after {sorted(run.completed)}")
