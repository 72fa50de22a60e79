"""Reads what a run needs from the store before it can run: its definition, its payload and its progress."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import NamedTuple

from yukta.contracts.errors import Conflict
from yukta.control.definitions import Definitions
from yukta.engine.journal import Journal, read_all
from yukta.run.facts import FACTS
from yukta.run.progress import Progress
from yukta.runtime.live import LiveRun
from yukta.runtime.runs import Runs
from yukta.runtime.undoing import FIRST_MESSAGE, Undoing
from yukta.store.retry import retry_until_available
from yukta.workflow.plan import Plan

_READ_BYTES = 2**20
"""Set aside for a run until it has been read, and so is counted."""


class Prepared(NamedTuple):
    plan: Plan
    payload: bytes
    journal: Journal
    progress: Progress


class Preparation:
    def __init__(self, runs: Runs, definitions: Definitions) -> None:
        self._runs = runs
        self._definitions = definitions

    @asynccontextmanager
    async def place(self, live: LiveRun) -> AsyncIterator[None]:
        """A child does not wait for memory, since its parent may be what holds it."""
        shares, session_id = self._runs.host.shares, live.run.session_id
        async with shares.readers.hold(session_id):
            if live.run.parent_id is not None or shares.memory.has_room(session_id):
                yield
                return
        async with shares.memory.hold(session_id, amount=_READ_BYTES), shares.readers.hold(session_id):
            yield

    async def load_definition(self, live: LiveRun) -> None:
        if not live.definition.loaded:
            await retry_until_available(partial(self._definitions.load, live.definition))

    async def read(self, live: LiveRun, payload: bytes | None) -> Prepared:
        run, host = live.run, self._runs.host
        plan = live.definition.plan(run.workflow_id)
        payload = payload or await retry_until_available(partial(host.store.payload, run.id))
        if payload is None:
            raise Conflict("the run's payload is not in the store")
        has_run = run.attempt > 1 or run.parking is not None or run.ending is not None
        sequence = await retry_until_available(partial(host.store.last_sequence, run.id)) if has_run else 0
        journal, progress = Journal(host, run, live.commit, sequence), Progress(plan)
        if run.inherits is not None:
            await journal.inherit(run.inherits)
            run.inherits = None
            await self._runs.save(live).wait()
            self._runs.heirs.pop(run.id, None)
        undoing = run.ending and Undoing(self._runs, live, run.ending, payload)
        async for entry in read_all(host.store, run.id, FACTS, journal.sequence):
            progress.fold(entry)
            if undoing is not None:
                undoing.fold(entry)
        if undoing is not None:
            return Prepared(undoing.plan(plan, progress), FIRST_MESSAGE, journal, progress)
        return Prepared(plan, payload, journal, progress)
