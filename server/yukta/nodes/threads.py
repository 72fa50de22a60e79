"""Runs blocking code off the event loop, and counts its CPU time as its session's.

A thread cannot be killed. One whose caller is cancelled is abandoned, and is counted until it returns. The standard
executor does not do that, and its threads would keep the process from exiting.
"""

import asyncio
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar, cast

from yukta.nodes.places import Claimant
from yukta.sharing.resource import Resource
from yukta.sharing.shares import Accounts
from yukta.workflow.protocol import NodeError

MAX_THREADS = 2048
"""Busy, abandoned, or holding a generator that waits for the nodes behind it."""
MAX_ABANDONED = 128
"""Of one node type in one session."""
MAX_IDLE_THREADS = 32
HOGGING_CPU_S = 1.0
HOGGING_S = 60.0
WATCH_S = 0.5

_Result = TypeVar("_Result")
_Jobs = SimpleQueue[Callable[[], object] | None]


class ThreadPool:
    """Its state is touched on the event loop alone."""

    def __init__(self, name: str, max_busy: int, accounts: Accounts, for_users_code: bool = False) -> None:
        """Users' code may never return, so its abandoned threads give up their slots. Others keep theirs."""
        self.slots = Resource(name, max_busy, accounts.weights)
        self.threads = Resource(f"open {name}", MAX_THREADS, accounts.weights)
        """Nothing waits for these: a generator keeps its thread until the nodes behind it have had one."""
        self.on_hogging: Callable[[str, str, str], None] = lambda node_type, session_id, what: None
        self._accounts = accounts
        self._for_users_code = for_users_code
        self._idle: list[_Jobs] = []
        self._abandoned: Counter[tuple[str, str]] = Counter()
        self._calls: set[_Call] = set()
        self._watch: asyncio.TimerHandle | None = None
        self._closed = False

    @property
    def abandoned(self) -> int:
        return self._abandoned.total()

    async def run(self, node_type: str, claimant: Claimant, work: Callable[[], _Result]) -> _Result:
        thread = BorrowedThread(self, node_type, claimant)
        try:
            return await thread.call(work)
        finally:
            thread.end()

    def close(self) -> None:
        self._closed = True
        while self._idle:
            self._idle.pop().put(None)

    def take(self, node_type: str, session_id: str) -> _Jobs:
        """A type that keeps hanging is refused in that session, and the others go on."""
        if (stuck := self._abandoned[node_type, session_id]) >= MAX_ABANDONED:
            raise NodeError(
                f"{stuck} threads of {node_type} still run after their attempts timed out or were cancelled; "
                "it gets no more until some return"
            )
        if not self.threads.has_room(session_id):
            raise NodeError(f"{self.threads.lack(session_id).message}; {self.abandoned} of them are abandoned")
        jobs = self._idle.pop() if self._idle else _start_thread(node_type)
        self.threads.add(session_id, 1)
        return jobs

    def give_back(self, session_id: str, jobs: _Jobs) -> None:
        self.threads.add(session_id, -1)
        if self._closed or len(self._idle) >= MAX_IDLE_THREADS:
            jobs.put(None)
        else:
            self._idle.append(jobs)

    def abandon(self, node_type: str, session_id: str, jobs: _Jobs) -> None:
        def reclaim() -> None:
            self._abandoned -= Counter([(node_type, session_id)])
            self.give_back(session_id, jobs)

        self._abandoned[node_type, session_id] += 1
        jobs.put(partial(call_on_loop, asyncio.get_running_loop(), reclaim))

    async def call(self, call: "_Call", jobs: _Jobs, work: Callable[[], object]) -> tuple[Any, BaseException | None]:
        """Call it with a slot."""
        loop = asyncio.get_running_loop()
        outcome: asyncio.Future[tuple[Any, BaseException | None]] = loop.create_future()

        def settle(result: object, error: BaseException | None, cpu_s: float) -> None:
            self._calls.remove(call)
            self._count(call, cpu_s)
            if call.keeps_slot:
                self.slots.add(call.session_id, -1)
            if not outcome.cancelled():
                outcome.set_result((result, error))

        self._calls.add(call)
        self._watch = self._watch or loop.call_later(WATCH_S, self._look)
        jobs.put(partial(call.run, work, loop, settle))
        try:
            return await outcome
        finally:
            if call in self._calls and not self._for_users_code:
                call.keeps_slot = True
                self.slots.add(call.session_id, 1)

    def _look(self) -> None:
        """A call that never returns must be counted and named too."""
        for call in self._calls:
            self._count(call, call.cpu_so_far_s())
        again = self._calls and not self._closed
        self._watch = asyncio.get_running_loop().call_later(WATCH_S, self._look) if again else None

    def _count(self, call: "_Call", cpu_s: float) -> None:
        if cpu_s > call.counted_s:
            self._accounts.cpu_seconds[call.session_id] += cpu_s - call.counted_s
            call.counted_s = cpu_s
        held_s = time.monotonic() - call.began
        if not call.named and (cpu_s > HOGGING_CPU_S or held_s > HOGGING_S):
            call.named = True
            what = f"has held a thread for {held_s:.1f} s, with {cpu_s:.1f} s of CPU"
            self.on_hogging(call.node_type, call.session_id, what)


class _Call:
    def __init__(self, node_type: str, session_id: str) -> None:
        self.node_type, self.session_id = node_type, session_id
        self.began = time.monotonic()
        self.counted_s = 0.0
        self.named = self.keeps_slot = False
        self._cpu_clock: tuple[int, float] | None = None
        """Its thread's clock, and what that read at the start."""

    def run(
        self,
        work: Callable[[], object],
        loop: asyncio.AbstractEventLoop,
        settle: Callable[[object, BaseException | None, float], None],
    ) -> None:
        before_s = time.thread_time()
        if hasattr(time, "pthread_getcpuclockid"):  # Without it, a call is counted when it returns.
            self._cpu_clock = time.pthread_getcpuclockid(threading.get_ident()), before_s
        try:
            deliver = partial(settle, work(), None)
        except BaseException as error:
            deliver = partial(settle, None, error)
        call_on_loop(loop, partial(deliver, time.thread_time() - before_s))

    def cpu_so_far_s(self) -> float:
        return 0.0 if self._cpu_clock is None else time.clock_gettime(self._cpu_clock[0]) - self._cpu_clock[1]


class BorrowedThread:
    """One thread for a series of calls. Between calls it holds no slot, so a waiting producer starves no consumer."""

    def __init__(self, pool: ThreadPool, node_type: str, claimant: Claimant) -> None:
        self._pool = pool
        self._node_type = node_type
        self._session_id, self._waiting = claimant.session_id, claimant.waiting
        self._jobs: _Jobs | None = None
        self._busy = False

    async def call(self, work: Callable[[], _Result]) -> _Result:
        async with self._pool.slots.hold(self._session_id, self._waiting):
            if self._jobs is None:
                self._jobs = self._pool.take(self._node_type, self._session_id)
            self._busy = True
            result, error = await self._pool.call(_Call(self._node_type, self._session_id), self._jobs, work)
            self._busy = False
        if error is not None:
            raise error
        return cast(_Result, result)

    def end(self, clean_up: Callable[[], object] | None = None) -> None:
        """Does not wait: `clean_up` runs on the thread once that is free."""
        if self._jobs is None:
            return
        if clean_up is not None:
            self._jobs.put(clean_up)
        if self._busy or clean_up is not None:
            self._pool.abandon(self._node_type, self._session_id, self._jobs)
        else:
            self._pool.give_back(self._session_id, self._jobs)


def call_on_loop(loop: asyncio.AbstractEventLoop, callback: Callable[[], object]) -> None:
    with suppress(RuntimeError):  # An abandoned thread may outlive the loop.
        loop.call_soon_threadsafe(callback)


def _start_thread(node_type: str) -> _Jobs:
    jobs: _Jobs = SimpleQueue()
    try:
        threading.Thread(target=_serve, args=(jobs,), name="yukta-node", daemon=True).start()
    except RuntimeError as error:
        raise NodeError(f"the system has no thread for {node_type}: {error}") from None
    return jobs


def _serve(jobs: _Jobs) -> None:
    while job := jobs.get():
        with suppress(BaseException):  # Only a clean-up can raise here, and its attempt has already failed.
            job()
        del job  # An idle thread must not keep a payload alive.
