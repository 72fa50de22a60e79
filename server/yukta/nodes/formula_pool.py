"""The processes in which formulas run that are not provably small. They start on demand, and end when idle."""

import asyncio
import os
import pickle
import signal
import sys
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from enum import IntEnum
from typing import NamedTuple

from yukta.nodes.places import Place
from yukta.nodes.subprocesses import memory
from yukta.nodes.subprocesses.child import Child, Died
from yukta.sharing.processes import ProcessTime
from yukta.sharing.resource import Lack
from yukta.sharing.shares import Accounts
from yukta.workflow.protocol import Attempt, NodeError, Output

MIN_PROCESSES, MAX_PROCESSES = 2, 4
MAX_CPU_S = 10
IDLE_S = 60
NICENESS = 10
BASE_MEMORY_BYTES = 160 * 2**20
MEMORY_PER_MESSAGE_BYTE = 96
"""JSON such as `[{},{}]` grows about thirtyfold in Python, again in CEL, and again as a result."""

_INHERITED = ("LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX", "TZ", "TZDIR")
_ADVICE = "give the node less at a time, as with SPLITTER, or do this in a node type of your own"
_STOPPING = "the process that runs this node is stopping"
_NAME = "formula processes"
_STARTING = Lack(_NAME, "a process for its formulas is starting")


class Kind(IntEnum):
    READY = 1
    REQUEST = 2
    """The `Bounds` and a `Request`, each pickled."""
    ANSWER = 3
    """The outputs or the NodeError, with all the CPU seconds that the process has used, pickled."""


class Bounds(NamedTuple):
    cpu_s: float
    memory_bytes: int


class Request(NamedTuple):
    pickled_function: bytes
    json: bytes
    others: Mapping[str, bytes]
    """The other variables that it reads."""


class BoundExceeded(NodeError):
    pass


class _Process(Child):
    def __init__(self) -> None:
        # The rest of the environment holds secrets. In a session of its own, Linux might ignore its niceness.
        variables = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        variables["PYTHONPATH"] = os.pathsep.join(sys.path)
        super().__init__("yukta.nodes.formula_process", NICENESS, env=variables, process_group=0)
        self.ready = self.in_call = False
        self.cpu_s = 0.0
        self.session_id = ""
        """The last that has used it."""

    async def call(self, request: Request, bounds: Bounds, attempt: Attempt) -> Sequence[Output]:
        if not self.ready:
            with attempt.waiting(_STARTING):  # Cancelled here, it goes on starting, for the next attempt.
                await self.receive()
            self.ready = True
        self.in_call = True
        try:
            await self.send(Kind.REQUEST, pickle.dumps(bounds), pickle.dumps(request))
            _, parts = await self.receive()
        except Died:
            if self.exit_code == -signal.SIGPROF:
                raise BoundExceeded(f"on this message the node takes more than {bounds.cpu_s}s; {_ADVICE}") from None
            raise
        answer: tuple[Sequence[Output] | NodeError, float] = pickle.loads(parts[0])
        outcome, self.cpu_s = answer
        self.in_call = False
        if isinstance(outcome, NodeError):
            raise outcome
        return outcome


class FormulaPool:
    def __init__(self, accounts: Accounts) -> None:
        # Together the processes take at most half of the container's memory.
        room_bytes = (memory.container_limit_bytes() or sys.maxsize) // 2
        size = min(max(room_bytes // (BASE_MEMORY_BYTES * 2), MIN_PROCESSES), MAX_PROCESSES, (os.cpu_count() or 1) + 1)
        self._max_memory_bytes = room_bytes // size
        self.places = ProcessTime(_NAME, size, accounts.weights)
        self._accounts = accounts
        self._losers: deque[str] = deque(maxlen=size)
        """The sessions whose work has lately ended a process."""
        self._idle: dict[_Process, asyncio.TimerHandle] = {}
        self._living: set[_Process] = set()
        self._closed = False

    async def run(self, attempt: Attempt, request: Request, max_message_bytes: int) -> Sequence[Output]:
        memory_bytes = min(BASE_MEMORY_BYTES + MEMORY_PER_MESSAGE_BYTE * max_message_bytes, self._max_memory_bytes)
        bounds = Bounds(MAX_CPU_S, memory_bytes)
        async with Place(self.places, attempt):
            if process := self._idle_for(attempt.session_id):
                self._idle.pop(process).cancel()
                # It may have died while idle, or have had its memory taken by earlier work. Formulas have no effects.
                with suppress(Died):
                    return await self._run_in(process, attempt, request, bounds)
            process = self._start()
            try:
                return await self._run_in(process, attempt, request, bounds)
            except Died:
                if process.exit_code != -signal.SIGABRT:
                    raise
            message = f"on this message the node needs more than {memory_bytes >> 20} MiB of memory; {_ADVICE}"
            raise BoundExceeded(message)

    async def close(self) -> None:
        self._closed = True
        for process in self._living:
            process.kill(_STOPPING)
        await asyncio.gather(*(process.end() for process in self._living))

    def _idle_for(self, session_id: str) -> _Process | None:
        """A session that has ended a process starts the next itself, and leaves those of others running."""
        own = next((process for process in reversed(self._idle) if process.session_id == session_id), None)
        if own is None and session_id in self._losers and len(self._living) < self.places.capacity:
            self._losers.remove(session_id)
            return None
        return own or next(reversed(self._idle), None)

    def _start(self) -> _Process:
        if self._closed:
            raise NodeError(_STOPPING)
        self._living.add(process := _Process())
        process.ended.add_done_callback(lambda _: self._forget(process))
        return process

    async def _run_in(self, process: _Process, attempt: Attempt, request: Request, bounds: Bounds) -> Sequence[Output]:
        cpu_before_s = process.cpu_s
        process.session_id = session_id = attempt.session_id
        try:
            return await process.call(request, bounds, attempt)
        finally:
            try:
                if process.in_call or process.ended.done():
                    self._losers.append(session_id)
                    await process.end()
                else:
                    self._idle[process] = asyncio.get_running_loop().call_later(IDLE_S, self._retire, process)
            finally:
                cpu_s = max(process.cpu_s, process.final_cpu_s) - cpu_before_s
                self.places.spend(session_id, cpu_s)
                self._accounts.cpu_seconds[session_id] += cpu_s

    def _retire(self, process: _Process) -> None:
        if retirement := self._idle.pop(process, None):
            retirement.cancel()
            process.close()

    def _forget(self, process: _Process) -> None:
        self._retire(process)
        self._living.remove(process)
