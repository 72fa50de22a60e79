"""The workers of one pool, and the work that waits for them."""

from collections import OrderedDict
from collections.abc import Sequence
from itertools import chain, count, islice
from typing import NamedTuple

from yukta.contracts.frames import Order
from yukta.dispatch.work import Work
from yukta.dispatch.worker import Worker


class _Waiting(NamedTuple):
    arrival: int
    order: Order
    bodies: Sequence[bytes]


class Pool:
    """Each waiter is a node of a running run, so the caps on runs bound the backlog."""

    def __init__(self) -> None:
        self.workers: dict[str, Worker] = {}
        # A line for each type, so that work which no worker can do holds up no other.
        self._lines: dict[str, OrderedDict[Work, _Waiting]] = {}
        self._arrivals = count()
        self.parked: dict[str, dict[str, int]] = {}
        """By type and run, the attempts of parked runs that wait for a worker. They count, so that the pool grows."""

    @property
    def backlog(self) -> int:
        return sum(map(len, self._lines.values())) + sum(sum(runs.values()) for runs in self.parked.values())

    def offer(self, work: Work, order: Order, bodies: Sequence[bytes]) -> None:
        # A line means that every worker with this type is full.
        if order.type not in self._lines and (worker := self._least_loaded(order.type)):
            worker.take(work)
            worker.send(order, bodies)
        else:
            self._lines.setdefault(order.type, OrderedDict())[work] = _Waiting(next(self._arrivals), order, bodies)

    def withdraw(self, work: Work) -> None:
        for node_type, line in self._lines.items():
            if line.pop(work, None):
                if not line:
                    del self._lines[node_type]
                return

    def fill(self, worker: Worker) -> None:
        """Give it the oldest work that it can do."""
        while self._lines and worker.free_slots:
            fronts = [next(iter(line.items())) for name, line in self._lines.items() if name in worker.types]
            if not fronts:
                return
            work, waiting = min(fronts, key=lambda front: front[1].arrival)
            self.withdraw(work)
            worker.take(work)
            worker.send(waiting.order, waiting.bodies)

    def parked_for(self, worker: Worker) -> list[str]:
        """Takes out as many of the parked runs as the worker now has room for."""
        lines = (runs for node_type, runs in self.parked.items() if node_type in worker.types)
        run_ids = list(islice(chain.from_iterable(lines), worker.free_slots))
        for run_id in run_ids:
            self.forget_parked(run_id)
        return run_ids

    def forget_parked(self, run_id: str) -> None:
        for node_type, runs in list(self.parked.items()):
            if runs.pop(run_id, None) and not runs:
                del self.parked[node_type]

    def _least_loaded(self, node_type: str) -> Worker | None:
        best, best_load = None, 1.0
        for worker in self.workers.values():
            if (load := worker.busy / worker.capacity) < best_load and worker.free_slots and node_type in worker.types:
                best, best_load = worker, load
                if not load:
                    break
        return best
