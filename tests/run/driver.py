"""Drives the pure state of one run, with no event loop: a stand-in for the engine, the nodes and the clock."""

from collections import Counter
from heapq import heappop, heappush
from itertools import count
from zlib import crc32

import orjson

from yukta.contracts.times import NEVER_MS
from yukta.run import effects, events
from yukta.run.facts import Kind, entry_of, fact_of
from yukta.run.progress import Progress
from yukta.run.record import Run
from yukta.run.state import RunState
from yukta.workflow.protocol import NodeError, Output

BEGINS_MS = 1_800_000_000_000


def number_for(*things):
    return crc32(repr(things).encode())


class Driver:
    """What a node does depends only on its input and the number of the attempt, as `nodes[node_id]` describes."""

    def __init__(self, plan, nodes, journal=(), now_ms=BEGINS_MS, parks=False):
        self.journal = list(journal)
        self.now_ms = now_ms
        self.outcome = None
        self.failed_calls = Counter()
        self.parkings = 0
        self._plan, self._nodes, self._parks = plan, nodes, parks
        self._numbers = count()
        self._load()

    def _load(self):
        run, progress = Run("run", "shop", "work", 1, BEGINS_MS), Progress(self._plan)
        run.begin(BEGINS_MS, 0)
        for entry in self.journal:
            progress.fold(entry)
        self._agenda, self._errands = [], {}
        self.state = RunState(run, self._plan, progress, 2**20, lambda job: {})
        self._handle(events.Start(b'"s"'))

    def finish(self):
        while self.outcome is None:
            next_ms = min(self._agenda[0][0] if self._agenda else NEVER_MS, self.state.shared.next_tick_ms)
            assert next_ms != NEVER_MS, "the run is stuck"
            idle = self._parks and next_ms > self.now_ms and self.state.idle(self.now_ms)
            if idle and idle.releases and not idle.children:
                assert self.now_ms < idle.due_ms < NEVER_MS
                self.now_ms, self.parkings = idle.due_ms, self.parkings + 1
                self._load()
                continue
            self.now_ms = max(self.now_ms, next_ms)
            if self._agenda and self._agenda[0][0] <= self.now_ms:
                self._step(*heappop(self._agenda)[2:])
            else:
                self._handle(events.Tick())
        return self

    def entries(self, kind):
        return [entry for entry in self.journal if entry["kind"] == kind]

    def _handle(self, event):
        for effect in self.state.handle(event, self.now_ms):
            match effect:
                case tuple():
                    self.journal.append(orjson.loads(orjson.dumps(entry_of(effect))) | {"at": self.now_ms})
                case effects.Begin(job):
                    self._errands[job] = self._attempt(job, effect.child_id)
                    self._plan_step(job)
                case effects.Replay(job, first, end):
                    self._errands[job] = self._replay(job, first, end)
                    self._plan_step(job)
                case effects.Continue(job):
                    self._plan_step(job)
                case effects.Need.MORE:
                    self.state.shared.next_tick_ms = self.now_ms
                case effects.Cancel(job):
                    del self._errands[job]
                case effects.Finish(status, error):
                    self.outcome = status, error

    def _plan_step(self, job, after_ms=0):
        heappush(self._agenda, (self.now_ms + after_ms, next(self._numbers), job, self._errands[job]))

    def _step(self, job, errand):
        """An errand yields events, and the milliseconds that pass between them."""
        step = next(errand, None) if self._errands.get(job) is errand else None
        if isinstance(step, int):
            self._plan_step(job, step)
        elif step is not None:
            self._handle(step)
            continued = any(each[2:] == (job, errand) for each in self._agenda)
            if self._errands.get(job) is errand and job.phase != "suspended" and not continued:
                self._plan_step(job)

    def _replay(self, job, first, end):
        steps = [fact_of(entry) for entry in self.entries(Kind.STEP) if entry["node"] == job.planned.node_id]
        sent = [message for step in steps for message in step.sent]
        for place in range(first, end):
            yield events.Replayed(job, sent[place]._replace(place=place))

    def _attempt(self, job, child_id):
        node_id, json = job.planned.node_id, job.message.json
        node, luck = self._nodes[node_id], number_for(node_id, json)
        if job.planned.waiter is not None:
            yield events.Scheduled(job, self.now_ms + 1 + luck % 9973)
            return
        if job.planned.attempt_timeout_ms:
            yield events.Began(job)
        if job.planned.processor.calls:
            child_id = child_id or str(self.now_ms + 1 + luck % 9973)  # A child goes on by itself, and ends at its id.
            yield events.Called(job, child_id)
            yield max(0, int(child_id) - self.now_ms)
        yield luck % (node.longest_ms + 1)
        outputs = [Output(orjson.dumps(f"{orjson.loads(json)}/{node_id}.{copy}")) for copy in range(node.copies)]
        fails = job.number <= (luck // 7 % 5 if luck % 7 < node.troubled_in_seven else 0)
        for position, output in enumerate(outputs[: 1 if fails else None] if node.streams else ()):
            yield events.Emitted(job, position, output)
        if fails:
            self.failed_calls[node_id, job.message.key] += 1
            yield events.Failed(job, NodeError("as planned"))
        else:
            yield events.Succeeded(job, () if node.streams else outputs)
