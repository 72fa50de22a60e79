"""Following a run. A reader pulls from the run's record at its own pace, so nothing is ever queued for it."""

import asyncio
import hashlib
from collections import Counter
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

import orjson

from yukta.contracts.errors import YuktaError
from yukta.engine.journal import read_page
from yukta.queries.explain import Visible
from yukta.queries.reads import Reads
from yukta.queries.views import log_view
from yukta.run.facts import Kind
from yukta.run.record import Run
from yukta.runtime.runs import Runs

MAX_STREAMS = 256
MAX_STREAMS_PER_KEY = 64
END = "end"
"""The name and the id of a stream's last event."""

_LOG_PAGE_BYTES = 2**16
_PACE_S = 0.05
"""The least time between two looks at a busy run."""
_IDLE_S = 1.0
"""The most. A task's counters move without waking anyone."""


class TooManyStreams(YuktaError):
    pass


class Event(NamedTuple):
    name: str
    id: str | None
    json: bytes


Feed = AsyncGenerator[list[Event], None]
"""Gives an empty list now and then while nothing happens. Raises as `Reads` does."""


class Streams:
    def __init__(self, runs: Runs, reads: Reads) -> None:
        self.closed = asyncio.Event()
        """The term is over."""
        self._runs = runs
        self._reads = reads
        self._open: Counter[str | None] = Counter()

    @contextmanager
    def place(self, key_name: str | None) -> Iterator[None]:
        """Raises TooManyStreams. None is any caller of a server with no keys, who may take every place."""
        if key_name is not None and self._open[key_name] >= MAX_STREAMS_PER_KEY:
            raise TooManyStreams(f"the key {key_name!r} has {MAX_STREAMS_PER_KEY} streams open, the most for one key")
        if self._open.total() >= MAX_STREAMS:
            raise TooManyStreams(f"the server has {MAX_STREAMS} streams open, the most that it serves")
        self._open[key_name] += 1
        try:
            yield
        finally:
            self._open[key_name] -= 1

    async def statuses(self, run_id: str, last_id: str | None, visible: Visible) -> Feed:
        """The whole run whenever it differs. An id is a digest of it, and so means the same to the next leader."""
        with self._runs.watching(run_id) as change:
            while True:
                run = await self._reads.find(run_id)
                finished = run.finished
                json = orjson.dumps(await self._reads.view(run, visible=visible))
                digest = hashlib.blake2b(json, digest_size=8).hexdigest()
                yield [] if digest == last_id else [Event("status", digest, json)]
                last_id = digest
                if finished:
                    yield [_end_of(run)]
                    return
                await _has_changed(change)

    async def logs(self, run_id: str, after: int, owner: str) -> Feed:
        """The lines after a sequence number."""
        with self._runs.watching(run_id) as change:
            while True:
                run = await self._reads.find(run_id)
                finished = run.finished
                while events := await self._next_lines(run, after, owner):
                    after = int(events[-1].id or after)
                    yield events
                yield []
                if finished:
                    yield [_end_of(run)]
                    return
                while not await _has_changed(change):
                    yield []

    async def _next_lines(self, run: Run, after: int, owner: str) -> list[Event]:
        """Only their text outlives this call, and so is all that a reader that has stalled holds."""
        await self._reads.log_committed(run)
        events, size_bytes = [], 0
        async with self._reads.place(owner):
            for entry in await read_page(self._runs.host.store, run.id, Kind.LOG, after, _LOG_PAGE_BYTES):
                events.append(Event("log", str(entry["seq"]), orjson.dumps(log_view(entry))))
                size_bytes += len(events[-1].json)
                if size_bytes >= 2 * _LOG_PAGE_BYTES:  # A page has all the lines of one commit, however many.
                    break
                if self._runs.host.shares.processor.step_is_long():
                    await asyncio.sleep(0)
        return events


async def _has_changed(change: asyncio.Event) -> bool:
    await asyncio.sleep(_PACE_S)
    with suppress(TimeoutError):
        async with asyncio.timeout(_IDLE_S):
            await change.wait()
    changed = change.is_set()
    change.clear()
    return changed


def _end_of(run: Run) -> Event:
    return Event(END, END, orjson.dumps({"executionId": run.id, "status": run.status, "error": run.error}))
