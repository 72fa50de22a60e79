"""Gives work to workers, and keeps track of it while they come and go.

A worker keeps what it has made until it is told that this is committed. So when it reconnects, to this leader or the
next, it says what it holds and sends all that again, and whatever the leader has already seen is passed over.
"""

import asyncio
import logging
import secrets
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import count

from yukta.contracts import frames
from yukta.contracts.frames import ProtocolError
from yukta.dispatch.pool import Pool
from yukta.dispatch.work import Outcome, Work
from yukta.dispatch.worker import Worker
from yukta.eventloop.outbox import Outbox
from yukta.eventloop.waiters import wake
from yukta.sharing.turns import Weights
from yukta.store.interface import Store
from yukta.store.writer import Writer

log = logging.getLogger(__name__)

MAX_WORKERS = 2000
RECONNECT_S = 1.0
"""A worker whose connection has closed is back within this time, unless its process has died."""
_DOCUMENT = "worker"
_SWEEP_S = 1.0


class Dispatcher:
    def __init__(
        self,
        writer: Writer,
        epoch: int,
        now_ms: Callable[[], int],
        lease_s: float,
        is_running: Callable[[str], bool],
        weights: Weights,
    ) -> None:
        self.lease_s = lease_s
        self.closed = False
        self.on_free_worker: Callable[[str], None] | None = None
        """Told of a parked run that waits for a worker, when one has room."""
        self.workers: dict[str, Worker] = {}
        self.pools: defaultdict[str, Pool] = defaultdict(lambda: Pool(weights))
        self._weights = weights
        self._writer = writer
        self._now_ms = now_ms
        self._is_running = is_running
        # Workers outlive a database that is wiped or restored, and with it the epochs begin again.
        term_id = f"{epoch}.{secrets.token_hex(4)}"
        self._work_ids = (f"{term_id}-{number}" for number in count(1))
        self.expected: dict[str, str] = {}
        """The pools of the last leader's workers that have yet to come back, by worker id."""
        self._unclaimed: dict[str, Work] = {}
        self._returns: list[asyncio.Future[None]] = []
        self._released: list[Work] = []
        self._has_unclaimed = asyncio.Event()

    async def load(self, store: Store) -> None:
        self.expected = {key: pool.decode() for key, pool in await store.documents(_DOCUMENT, 2 * MAX_WORKERS)}

    async def watch(self) -> None:
        """Give up on the last leader's workers after their lease, and on work whose run has ended."""
        giving_up = asyncio.get_running_loop().call_later(self.lease_s, self._stop_expecting)
        try:
            while await self._has_unclaimed.wait():
                await asyncio.sleep(_SWEEP_S)
                for work in [work for work in self._unclaimed.values() if not self._is_running(work.run_id)]:
                    self._discard(self._unclaimed.pop(work.key))
                if not self._unclaimed:
                    self._has_unclaimed.clear()
        finally:
            giving_up.cancel()

    def close(self) -> None:
        """The term is over. Nothing is cancelled: the workers take their work to the next leader."""
        self.closed = True
        for worker in list(self.workers.values()):
            self._remove(worker)

    # For the engine.

    def submit(
        self, pool: str, session_id: str, order: frames.Order, bodies: Sequence[bytes], sends: bool = True
    ) -> Work:
        """Unless it `sends`, the work only takes a worker's slot, and the caller must `send` it then."""
        order.work, order.team = next(self._work_ids), self._weights.teams.get(session_id)
        order.weight = self._weights.get(order.team or session_id, 1)
        work = Work(order.work, order.key, order.run, order.skip, order.team or session_id)
        work.unsent = not sends
        self.pools[pool].offer(work, order, bodies)
        return work

    def send(self, work: Work, order: frames.Order, bodies: Sequence[bytes]) -> None:
        work.unsent = False
        if work.worker is not None and not work.outcome:
            work.worker.send(order, bodies)

    def claim(self, key: str, outputs_recorded: int) -> Work | None:
        """Work that a worker has brought from an earlier term, if it fits on to what is recorded."""
        work = self._unclaimed.pop(key, None)
        if work is not None and work.committed_place > outputs_recorded:
            self._discard(work)
            return None
        return work

    def park(self, pool: str, session_id: str, node_type: str, run_id: str) -> None:
        """The run has left its place in the line, but still wants a worker."""
        runs = self.pools[pool].parked.setdefault((session_id, node_type), {})
        runs[run_id] = runs.get(run_id, 0) + 1

    def forget_parked(self, run_id: str) -> None:
        for name in [name for name, pool in self.pools.items() if pool.parked]:
            self.pools[name].forget_parked(run_id)
            self._prune(name)

    def expects_workers(self, pool: str) -> bool:
        return pool in self.expected.values()

    def shortage(self, pool: str, node_type: str) -> str:
        """Why work of this type waits."""
        workers = self.pools[pool].workers.values() if pool in self.pools else ()
        present = [worker for worker in workers if worker.outbox is not None and not worker.leaving]
        if not present:
            return f"no worker of pool {pool!r} is connected"
        if not any(node_type in worker.types for worker in present):
            return f"no worker of pool {pool!r} has the node type {node_type}"
        if any(worker.free_slots and node_type in worker.types for worker in present):
            return f"a worker of pool {pool!r} may still have this work from the last leader"
        return f"every worker of pool {pool!r} that has {node_type} is busy"

    def next_return(self) -> asyncio.Future[None]:
        self._returns.append(asyncio.get_running_loop().create_future())
        return self._returns[-1]

    def acknowledge(self, work: Work, place: int) -> None:
        """The outputs before this place are recorded; tell the worker when they are committed."""

        def committed() -> None:
            work.committed_place = max(work.committed_place, place)
            if work.worker is not None and not work.outcome:
                work.worker.send(frames.Committed(work.id, work.committed_place))

        self._writer.latest.then(committed)

    def cancel(self, work: Work) -> None:
        if work.worker is not None and not work.outcome and not work.cancelled:
            work.cancelled = True
            work.worker.send(frames.Cancel(work.id))

    def release(self, pool: str, work: Work) -> None:
        """Its reader is done with it. What the reader records before it next waits is committed before `Forget`."""
        if work.worker is None:
            self.pools[pool].withdraw(work)
            self._prune(pool)
        elif work.unsent:
            if isinstance(work.worker, Worker) and not work.outcome:
                self._lose(work.worker, work)
                self._fill(work.worker)
        elif not work.outcome:
            self._discard(work)
        else:
            if not self._released:
                asyncio.get_running_loop().call_soon(self._forget_when_committed)
            self._released.append(work)

    def _forget_when_committed(self) -> None:
        def forget() -> None:
            for work in released:
                self._discard(work)

        released, self._released = self._released, []
        self._writer.latest.then(forget)

    def _discard(self, work: Work) -> None:
        work.released = True
        self.cancel(work)
        if work.worker is not None and work.outcome:
            work.worker.forget(work)

    # For a connection.

    def join(self, hello: frames.Hello, outbox: Outbox) -> Worker:
        worker = self.workers.get(hello.id) or self._enrol(hello)
        if worker.outbox is not None:
            worker.outbox.close()
        worker.outbox, worker.leaving = outbox, hello.leaving
        worker.heard_at = asyncio.get_running_loop().time()
        self._expire_in(worker, self.lease_s)
        self._compare(worker, hello.holding)
        self.expected.pop(worker.id, None)
        wake(self._returns)
        self._fill(worker)
        return worker

    def hear(self, worker: Worker, frame: frames.FromWorker, bodies: Sequence[bytes]) -> None:
        match frame:
            case (
                frames.Ended()
                | frames.Emitted()
                | frames.Logged()
                | frames.Waits()
                | frames.Progressed()
                | frames.Made()
            ) if frame.work not in worker.work:
                if frame.work not in worker.brought:
                    raise ProtocolError(f"this worker was not given the work {frame.work!r}")
            case frames.Ended():
                work = worker.work[frame.work]
                if not work.outcome:
                    work.finish(frame, bodies)
                    worker.busy -= 1
                    self.pools[worker.pool].charge(work)
                    if work.released:
                        worker.forget(work)
                    self._fill(worker)
            case frames.Emitted():
                worker.work[frame.work].add(frame, bodies)
            case frames.Progressed():
                worker.work[frame.work].progressed(frame)
            case frames.Made():
                worker.work[frame.work].made(frame)
            case frames.Logged():
                worker.work[frame.work].logged(frame)
            case frames.Waits():
                worker.work[frame.work].waits_for(frame.lack)
            case frames.Heartbeat():
                if not worker.outbox:  # Any frame will do, and a worker that reads none must pile nothing up.
                    worker.send(frame)
            case frames.Leaving():
                worker.leaving = True
            case frames.Hello():
                raise ProtocolError("a connection has one hello")

    def disconnected(self, worker: Worker, outbox: Outbox) -> None:
        if worker.outbox is outbox:
            worker.outbox = None
            if worker.leaving and not worker.work:
                self._remove(worker)
                log.info("Worker %s of pool %s has left", worker.name, worker.pool)
            else:
                self._expire_in(worker, min(RECONNECT_S, self.lease_s))

    def _fill(self, worker: Worker) -> None:
        pool = self.pools[worker.pool]
        freed_slots = worker.free_slots
        pool.fill(worker)
        if pool.parked and self.on_free_worker is not None:
            for run_id in pool.parked_for(worker, freed_slots):
                self.on_free_worker(run_id)

    def _enrol(self, hello: frames.Hello) -> Worker:
        if len(self.workers) >= MAX_WORKERS:
            raise ProtocolError(f"the leader already has {MAX_WORKERS} workers, which is its limit")
        worker = self.workers[hello.id] = self.pools[hello.pool].workers[hello.id] = Worker(hello, self._now_ms())
        self._writer.put_document(_DOCUMENT, worker.id, worker.pool.encode())
        log.info("Worker %s has joined pool %s, with %d slots", worker.name, worker.pool, worker.capacity)
        return worker

    def _compare(self, worker: Worker, holding: Sequence[frames.Held]) -> None:
        """Make up for the frames that were lost with its last connection."""
        worker.brought = frozenset(held.work for held in holding)
        for work in [work for work in worker.work.values() if work.id not in worker.brought]:
            self._lose(worker, work)
        for held in holding:
            if (known := worker.work.get(held.work)) is not None:
                known.waits_for(None)  # If it still does, the worker says so again.
                worker.send(frames.Committed(known.id, known.committed_place))
                if known.cancelled:
                    worker.send(frames.Cancel(known.id))
                continue
            work = Work(held.work, held.key, held.run, held.first)
            worker.take(work)
            if worker.id in self.expected and self._is_running(held.run) and held.key not in self._unclaimed:
                self._unclaimed[held.key] = work
                self._has_unclaimed.set()
            else:
                self._discard(work)

    def _lose(self, worker: Worker, work: Work) -> None:
        del worker.work[work.id]
        worker.busy -= not work.outcome
        if self._unclaimed.get(work.key) is work:
            del self._unclaimed[work.key]
        work.end(Outcome.LOST)

    def _expire_in(self, worker: Worker, delay_s: float) -> None:
        if worker.expiry is not None:
            worker.expiry.cancel()
        worker.expiry = asyncio.get_running_loop().call_later(delay_s, self._check, worker)

    def _check(self, worker: Worker) -> None:
        left_s = worker.heard_at + self.lease_s - asyncio.get_running_loop().time()
        if worker.outbox is not None and left_s > 0:
            self._expire_in(worker, left_s)
            return
        cause = "has disconnected" if worker.outbox is None else "was silent for its whole lease"
        log.warning("Worker %s of pool %s %s; %d attempts go elsewhere", worker.name, worker.pool, cause, worker.busy)
        self._remove(worker)

    def _remove(self, worker: Worker) -> None:
        if worker.expiry is not None:
            worker.expiry.cancel()
        if worker.outbox is not None:
            worker.outbox.close()
        worker.outbox = None
        del self.workers[worker.id], self.pools[worker.pool].workers[worker.id]
        self._prune(worker.pool)
        for work in list(worker.work.values()):
            self._lose(worker, work)
        if not self.closed:
            self._writer.put_document(_DOCUMENT, worker.id, None)

    def _prune(self, name: str) -> None:
        if not (self.pools[name].workers or self.pools[name].parked or self.pools[name].backlog):
            del self.pools[name]

    def _stop_expecting(self) -> None:
        for worker_id in self.expected:
            self._writer.put_document(_DOCUMENT, worker_id, None)
        self.expected.clear()
        wake(self._returns)
