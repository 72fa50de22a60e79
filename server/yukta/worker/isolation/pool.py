"""A worker's child processes: started on demand, reused, and kept below the memory limit."""

import asyncio
import logging
import sys
from collections.abc import Sequence

from yukta.nodes.environment import NodeEnvironment
from yukta.nodes.subprocesses import memory
from yukta.worker.isolation.calls import FunctionProcess, Setup
from yukta.workflow.protocol import Attempt, NodeError, Output, Processor

log = logging.getLogger(__name__)

_USABLE_MEMORY = 0.9
"""At the limit itself Kubernetes kills the whole container. The rest is for what grows between two looks."""
_WATCH_INTERVAL_S = 0.02
_MIN_DATA_BYTES = 64 * 2**20
_CLOSED = "the worker is stopping"


class ProcessPool:
    def __init__(
        self, modules: Sequence[str], capacity: int, max_memory_bytes: int | None, environment: NodeEnvironment
    ) -> None:
        """`max_memory_bytes` is for the worker and its children together. None is the container's limit, if any."""
        self._modules = list(modules)
        self._environment = environment
        self._slots = asyncio.Semaphore(capacity)
        self._idle: list[FunctionProcess] = []
        self._busy: set[FunctionProcess] = set()
        self._memory_watch: asyncio.Task[None] | None = None
        self._closed = False
        self._limit_bytes = max_memory_bytes or memory.container_limit_bytes()
        self._out_of_memory = "the node ran out of memory"
        if self._limit_bytes is not None:
            source = "yukta.workers.max-memory" if max_memory_bytes else "the container's memory limit"
            self._out_of_memory += f": {source} is {self._limit_bytes / 2**20:.0f} MiB for the worker and all its nodes"

    def processor(self, type_name: str, options_json: bytes) -> Processor:
        return _Isolated(self, type_name, options_json)

    async def run(self, type_name: str, options_json: bytes, json: bytes, attempt: Attempt) -> Sequence[Output]:
        async with self._slots:
            while True:
                if self._closed:
                    raise NodeError(_CLOSED)
                reused = bool(self._idle)
                child = self._idle.pop() if reused else self._start()
                self._busy.add(child)
                if self._limit_bytes is not None and (self._memory_watch is None or self._memory_watch.done()):
                    self._memory_watch = asyncio.create_task(self._watch_memory())
                try:
                    return await child.call(type_name, options_json, json, attempt)
                except NodeError:
                    if child.began or not reused:  # Otherwise it died while idle, which is not this attempt's fault.
                        raise
                finally:
                    await self._release(child)

    async def close(self) -> None:
        self._closed = True
        if self._memory_watch is not None:
            self._memory_watch.cancel()
        idle, self._idle = self._idle, []
        for child in self._busy:
            child.kill(_CLOSED)
        await asyncio.gather(*(child.end() for child in idle), *(asyncio.shield(child.ended) for child in self._busy))

    def _start(self) -> FunctionProcess:
        max_data_bytes = None if self._limit_bytes is None else max(self._budget_bytes(), _MIN_DATA_BYTES)
        max_message_bytes = self._environment.max_message_bytes  # The leader's, once it has said so.
        return FunctionProcess(Setup(self._modules, sys.path, max_message_bytes, max_data_bytes), self._out_of_memory)

    async def _release(self, child: FunctionProcess) -> None:
        try:
            if child.in_call or child.killed:
                await child.end()
            else:
                self._idle.append(child)
        finally:
            self._busy.remove(child)

    def _budget_bytes(self) -> int:
        """For all children together."""
        assert self._limit_bytes is not None
        return int(self._limit_bytes * _USABLE_MEMORY) - memory.own_bytes()

    async def _watch_memory(self) -> None:
        while self._busy:
            await asyncio.sleep(_WATCH_INTERVAL_S)
            children = {pid: child for child in (*self._busy, *self._idle) if (pid := child.pid) and not child.killed}
            budget_bytes = self._budget_bytes()
            sizes = await asyncio.to_thread(memory.bytes_by_session, children, budget_bytes)
            self._make_room({children[pid]: size for pid, size in sizes.items()}, budget_bytes)

    def _make_room(self, sizes: dict[FunctionProcess, int], budget_bytes: int) -> None:
        """Idle children go first, since that fails nothing; then the largest."""
        living = [child for child in sizes if child.pid and not child.killed]
        excess_bytes = sum(sizes[child] for child in living) - budget_bytes
        for child in sorted(living, key=lambda child: (child in self._busy, -sizes[child])):
            if excess_bytes <= 0:
                return
            if child in self._busy:
                log.warning(
                    "Killing process %s, which holds %d MiB: %s", child.pid, sizes[child] >> 20, self._out_of_memory
                )
            child.kill(self._out_of_memory)
            excess_bytes -= sizes[child]


class _Isolated(Processor):
    ports = None

    def __init__(self, pool: ProcessPool, type_name: str, options_json: bytes) -> None:
        self._pool = pool
        self._type_name = type_name
        self._options_json = options_json

    async def process(self, json: bytes, attempt: Attempt) -> Sequence[Output]:
        return await self._pool.run(self._type_name, self._options_json, json, attempt)
