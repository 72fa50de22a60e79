"""Gives attempts the permits that the throttles grant, and stores what the next leader must know of them.

What a window counts is committed before the attempt begins, and so is an attempt that goes to a worker, which outlives
its leader. A parked run keeps its places in the lines, and a permit that it is granted waits a moment for it to wake.
"""

import asyncio
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import orjson

from yukta.admission.explanation import Blocker
from yukta.admission.throttles.explanation import throttle_blockers
from yukta.admission.throttles.permit import Permit
from yukta.admission.throttles.throttles import Throttles
from yukta.contracts.limits import Demand, Limits
from yukta.contracts.times import NEVER_MS
from yukta.dispatch.dispatcher import Dispatcher
from yukta.metrics import Metrics
from yukta.run.record import Run
from yukta.store.commit import Commit
from yukta.store.interface import Store
from yukta.store.writer import Writer

_GATES, _ON_WORKERS = "throttle", "permit"
"""Kinds of documents. The keys are `NAME/KEY`, and the id of a worker's work or a Job's name."""
JOBS = "/jobs"
"""Stands for the pool of work that is a Kubernetes Job."""
_MOST_DOCUMENTS = 1_000_000
_MOST_PARKED = 100_000
"""Past this, a run that parks gives up its places, and asks again when it next looks."""
_WAKING_S = 1.0
_POLL_S = 0.05
_SLICE = 200
_LONGEST_SLEEP_MS = 1000


@dataclass(slots=True, eq=False)
class AttemptPermit(Permit):
    job_key: str = ""
    """Names its message at its node."""
    decided: asyncio.Future[None] | None = field(default=None, init=False)
    stored: Commit | None = field(default=None, init=False)
    """The attempt may begin once this is done."""
    waits_in_line: bool = field(default=False, init=False)
    work_id: str | None = field(default=None, init=False)


class Permits:
    def __init__(self, writer: Writer, now_ms: Callable[[], int], metrics: Metrics, teams: Mapping[str, str]) -> None:
        self.throttles = Throttles(teams)
        self.on_parked_granted: Callable[[str], None] = lambda root_id: None
        self._writer = writer
        self._metrics = metrics
        self._wall_ms = now_ms
        self._latest_ms = self._ahead_ms = 0
        self._parked: dict[str, dict[str, AttemptPermit]] = {}
        """By run and job."""
        self._parked_count = 0
        self._inherited: dict[AttemptPermit, str] = {}
        """Of the last leader's attempts on workers, each with its pool."""
        self.with_jobs: dict[str, AttemptPermit] = {}
        """By name. Each is held until its Job has gone, whatever becomes of its attempt."""
        self._timer: asyncio.TimerHandle | None = None
        self._timer_ms = NEVER_MS
        self._closed = False

    def now_ms(self) -> int:
        """The wall clock, but for steps back, which would shut every window for as long."""
        wall_ms = self._wall_ms()
        self._ahead_ms = max(self._ahead_ms, self._latest_ms - wall_ms)
        self._latest_ms = wall_ms + self._ahead_ms
        return self._latest_ms

    async def load(self, store: Store) -> None:
        gates, on_workers = [await store.documents(kind, _MOST_DOCUMENTS) for kind in (_GATES, _ON_WORKERS)]
        for document_key, body in gates:
            name, _, key = document_key.partition("/")
            self.throttles.gate(name, key or None).restore(orjson.loads(body), self.now_ms())
        for work_id, body in on_workers:
            run_id, session_id, pool, demands = orjson.loads(body)
            permit = AttemptPermit(run_id, session_id, "", 0, 0, demands=[Demand(*each) for each in demands])
            permit.work_id = work_id
            if pool == JOBS:
                self.with_jobs[work_id] = permit
            else:
                self._inherited[permit] = pool
            self.throttles.restore_holder(permit)
        self.decide()

    async def watch_inherited(self, dispatcher: Dispatcher) -> None:
        """Each comes back when its work has ended, or its worker is given up."""
        while self._inherited:
            await asyncio.sleep(_POLL_S)
            busy = {work.id for each in dispatcher.workers.values() for work in each.work.values() if not work.outcome}
            for permit, pool in list(self._inherited.items()):
                if permit.work_id not in busy and not dispatcher.expects_workers(pool):
                    del self._inherited[permit]
                    self.release(permit)

    def job_has_gone(self, name: str) -> None:
        if (permit := self.with_jobs.pop(name, None)) is not None:
            self.release(permit)

    def set_limits(self, limits: Limits) -> None:
        self.throttles.set_limits(limits, self.now_ms())
        self.decide()

    def close(self) -> None:
        self._closed = True
        self._set_timer(NEVER_MS)

    def permit_for(self, run: Run, job_key: str, demands: Sequence[Demand], place: int | None) -> AttemptPermit:
        """Whoever gets one must `release` it. It may be the one that the job had before its run was parked."""
        if (permit := self._unpark(run.id, job_key)) is not None and permit.demands == demands:
            return permit
        if permit is not None:
            self.release(permit)
        names = run.id, run.session_id, run.workflow_id, run.priority, self.now_ms()
        return AttemptPermit(*names, arrival=place, family_id=run.root_id or run.id, demands=demands, job_key=job_key)

    def ask(self, permit: AttemptPermit) -> bool:
        """True if it is granted or refused. Otherwise it waits in line, and `decided` says when it is."""
        if not permit.granted and not permit.waits_in_line:
            self.throttles.ask(permit)
            permit.waits_in_line = permit.refusal is None
            self.decide()
        if permit.waits_in_line and (permit.decided is None or permit.decided.done()):
            permit.decided = asyncio.get_running_loop().create_future()
        return not permit.waits_in_line

    def begin(self, permit: AttemptPermit) -> bool:
        """False if a throttle has been paused or held since the grant, and so has taken the permit back."""
        if self.throttles.is_shut(permit, self.now_ms()):
            self.give_back(permit)
            return False
        self.throttles.begin(permit, self.now_ms())
        self.decide()
        return True

    def note_work(self, permit: AttemptPermit, work_id: str, pool: str) -> Commit:
        """The work may go to its worker once the commit is done."""
        self._forget_work(permit)
        permit.work_id = work_id
        body = orjson.dumps([permit.run_id, permit.session_id, pool, [list(each) for each in permit.demands]])
        return self._writer.put_document(_ON_WORKERS, work_id, body)

    def report(self, permit: AttemptPermit, overloaded: bool) -> None:
        if permit.began_ms is not None:
            self.throttles.report(permit, permit.began_ms, overloaded, self.now_ms())

    def push_back(self, permit: AttemptPermit, retry_after_ms: int) -> None:
        self.throttles.pause(permit, permit.began_ms or 0, retry_after_ms, self.now_ms())
        for demand in self.throttles.defined(permit):
            self._metrics.throttle_push_backs[demand.name,].inc()

    def limits(self, permit: AttemptPermit) -> bool:
        return bool(self.throttles.defined(permit))

    def blockers(self, demands: Sequence[Demand], visible: Collection[str] | None) -> list[Blocker]:
        return throttle_blockers(self.throttles, demands, visible, self.now_ms())

    def give_back(self, permit: AttemptPermit) -> None:
        """If it asks again, it has its old place."""
        permit.waits_in_line = False
        self.throttles.leave(permit, self.now_ms())
        self.decide()

    def release(self, permit: AttemptPermit) -> None:
        self._forget_work(permit)
        self.give_back(permit)

    def _forget_work(self, permit: AttemptPermit) -> None:
        if permit.work_id is not None and not self._closed:
            self._writer.put_document(_ON_WORKERS, permit.work_id, None)

    def park(self, permit: AttemptPermit) -> bool:
        """True if it is now kept here, and no longer the attempt's to release."""
        if not (permit.granted or (permit.waits_in_line and self._parked_count < _MOST_PARKED)):
            return False
        self._parked.setdefault(permit.run_id, {})[permit.job_key] = permit
        self._parked_count += 1
        permit.parked, permit.decided = True, None
        if permit.granted:
            self._wake_run(permit)
        return True

    def forget_run(self, run_id: str) -> None:
        for permit in list(self._parked[run_id].values()) if run_id in self._parked else ():
            self._drop_parked(permit)

    def decide(self) -> None:
        if self._closed:
            return
        now_ms, decided = self.now_ms(), list[AttemptPermit]()
        while len(decided) < _SLICE and isinstance(permit := self.throttles.next_decided(now_ms), AttemptPermit):
            decided.append(permit)
        self._store(now_ms)
        for permit in decided:
            permit.waits_in_line, permit.stored = False, self._writer.latest if permit.is_counted else None
            if permit.parked:
                self._wake_run(permit)
            elif permit.decided is not None and not permit.decided.done():
                permit.decided.set_result(None)
        if (due_ms := now_ms if len(decided) == _SLICE else self.throttles.next_due_ms()) < self._timer_ms:
            self._set_timer(min(due_ms, now_ms + _LONGEST_SLEEP_MS))

    def _store(self, now_ms: int) -> None:
        for gate, exists in self.throttles.unstored.items():
            body = orjson.dumps(gate.stored(now_ms)) if exists else None
            self._writer.put_document(_GATES, f"{gate.throttle.name}/{gate.key or ''}", body)
        self.throttles.unstored.clear()

    def _wake_run(self, permit: AttemptPermit) -> None:
        self.on_parked_granted(permit.family_id)
        asyncio.get_running_loop().call_later(_WAKING_S, partial(self._drop_parked, permit))

    def _drop_parked(self, permit: AttemptPermit) -> None:
        if permit.parked and self._unpark(permit.run_id, permit.job_key):
            self.release(permit)

    def _unpark(self, run_id: str, job_key: str) -> AttemptPermit | None:
        if (permit := self._parked.get(run_id, {}).pop(job_key, None)) is not None:
            permit.parked = False
            self._parked_count -= 1
            if not self._parked[run_id]:
                del self._parked[run_id]
        return permit

    def _set_timer(self, due_ms: int) -> None:
        if self._timer is not None:
            self._timer.cancel()
        self._timer, self._timer_ms = None, due_ms
        if due_ms != NEVER_MS:
            self._timer = asyncio.get_running_loop().call_later((due_ms - self._latest_ms) / 1000, self._tick)

    def _tick(self) -> None:
        self._timer, self._timer_ms = None, NEVER_MS
        self.decide()
