"""The workers of one pool, and the work that waits for them. Sessions take turns, by the time they have had slots."""

import time
from collections import Counter, OrderedDict
from collections.abc import Mapping, Sequence
from itertools import count
from typing import NamedTuple

from yukta.contracts.frames import Order
from yukta.dispatch.work import Work
from yukta.dispatch.worker import Worker
from yukta.sharing.turns import Turns

_LEAST_S = 0.01
"""Charged when a slot is given, so that slots which come free together do not all go to one session."""


class _Waiting(NamedTuple):
    arrival: int
    order: Order
    bodies: Sequence[bytes]


class _Backlog:
    """One session's. It stands in `Turns` as one waiter."""

    def __init__(self, session_id: str) -> None:
        self.session_id = session_id
        self.lines: dict[str, OrderedDict[Work, _Waiting]] = {}
        """One for each type, so that work which no worker can do holds up no other."""

    def __call__(self) -> str:
        return self.session_id

    def oldest_for(self, worker: Worker) -> tuple[Work, _Waiting] | None:
        fronts = (next(iter(line.items())) for name, line in self.lines.items() if name in worker.types)
        return min(fronts, key=lambda front: front[1].arrival, default=None)


class Pool:
    """Each waiter is a node of a running run, so the caps on runs bound the backlog."""

    def __init__(self, weights: Mapping[str, int]) -> None:
        self.workers: dict[str, Worker] = {}
        self._turns = Turns(weights)
        self._backlogs: dict[str, _Backlog] = {}
        self._waiting_by_type: Counter[str] = Counter()
        self._arrivals = count()
        self.parked: dict[tuple[str, str], dict[str, int]] = {}
        """By session and type, then by run, the attempts of parked runs. They count, so that the pool grows."""

    @property
    def backlog(self) -> int:
        return self._waiting_by_type.total() + sum(sum(runs.values()) for runs in self.parked.values())

    def offer(self, work: Work, order: Order, bodies: Sequence[bytes]) -> None:
        # Work that waits means that every worker with this type is full.
        if order.type not in self._waiting_by_type and (worker := self._least_loaded(order.type)):
            self._give(worker, work, order, bodies)
            return
        if (backlog := self._backlogs.get(work.session_id)) is None:
            backlog = self._backlogs[work.session_id] = _Backlog(work.session_id)
            self._turns.join(work.session_id, backlog)
        backlog.lines.setdefault(order.type, OrderedDict())[work] = _Waiting(next(self._arrivals), order, bodies)
        self._waiting_by_type[order.type] += 1

    def withdraw(self, work: Work) -> None:
        if (backlog := self._backlogs.get(work.session_id)) is None:
            return
        for node_type, line in backlog.lines.items():
            if line.pop(work, None):
                self._waiting_by_type -= Counter([node_type])
                if not line:
                    del backlog.lines[node_type]
                break
        if not backlog.lines:
            self._turns.leave(work.session_id, self._backlogs.pop(work.session_id))

    def fill(self, worker: Worker) -> None:
        """Give it the oldest work that it can do, of the session whose turn it is."""
        while worker.free_slots and not worker.types.isdisjoint(self._waiting_by_type):
            waiter = self._turns.next(lambda session_id: self._backlogs[session_id].oldest_for(worker) is not None)
            assert isinstance(waiter, _Backlog)
            oldest = waiter.oldest_for(worker)
            assert oldest is not None
            work, waiting = oldest
            self._turns.join(work.session_id, waiter)
            self.withdraw(work)
            self._give(worker, work, waiting.order, waiting.bodies)

    def charge(self, work: Work) -> None:
        """For the time in which it has had its slot."""
        if work.given_at is not None:
            self._turns.spend(work.session_id, time.monotonic() - work.given_at)

    def parked_for(self, worker: Worker, freed_slots: int) -> list[str]:
        """Takes out a parked run for each slot that is still free after `fill`.

        A backlog may never leave one. So each slot that it took wakes a run of a session whose turn has come, which
        then stands in line.
        """
        run_ids: list[str] = []
        while len(run_ids) < freed_slots:
            has_slot = len(run_ids) < worker.free_slots
            keys = (key for key in self.parked if key[1] in worker.types and (has_slot or self._is_next(key[0])))
            if (key := min(keys, key=lambda key: self._turns.mark(key[0]), default=None)) is None:
                break
            self._turns.spend(key[0], _LEAST_S)
            run_ids.append(next(iter(self.parked[key])))
            self.forget_parked(run_ids[-1])
        return run_ids

    def forget_parked(self, run_id: str) -> None:
        for key, runs in list(self.parked.items()):
            if runs.pop(run_id, None) and not runs:
                del self.parked[key]

    def _is_next(self, session_id: str) -> bool:
        return session_id not in self._backlogs and self._turns.mark(session_id) <= self._turns.level

    def _give(self, worker: Worker, work: Work, order: Order, bodies: Sequence[bytes]) -> None:
        self._turns.level = max(self._turns.level, self._turns.mark(work.session_id))
        self._turns.spend(work.session_id, _LEAST_S)
        work.given_at = time.monotonic()
        worker.take(work)
        if not work.unsent:
            worker.send(order, bodies)

    def _least_loaded(self, node_type: str) -> Worker | None:
        best, best_load = None, 1.0
        for worker in self.workers.values():
            if (load := worker.busy / worker.capacity) < best_load and worker.free_slots and node_type in worker.types:
                best, best_load = worker, load
                if not load:
                    break
        return best
