"""Launches a run that first needs something from the store: its payload, its definition, or earlier progress."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from yukta.contracts.errors import Conflict, YuktaError
from yukta.engine.execution import Execution
from yukta.engine.journal import Journal
from yukta.engine.progress import inherit, read_progress
from yukta.leader.definitions import Definition, Definitions
from yukta.leader.live import LiveRun
from yukta.store.commit import Commit
from yukta.store.retry import patiently

if TYPE_CHECKING:
    from yukta.leader.runs import Runs

log = logging.getLogger(__name__)

_AT_ONCE = 8
"""A takeover may resume thousands of runs; clients' reads must still get a connection."""
_SLICE = 500


class Preparation:
    def __init__(self, runs: Runs, definitions: Definitions) -> None:
        self._runs = runs
        self._definitions = definitions
        self._places = asyncio.Semaphore(_AT_ONCE)

    def start(self, live: LiveRun, payload: bytes | None, stored: Commit) -> None:
        """`stored` is a commit after which the run can be read."""
        live.preparing = asyncio.get_running_loop().create_task(self._launch(live, payload, stored))

    def load_definition(self, live: LiveRun) -> None:
        """For a waiter that has been given a slot. It stays QUEUED until it is known that this server can run it."""

        async def load() -> None:
            async with self._places:
                await patiently(partial(self._definitions.load, live.definition))
            live.preparing = None
            self._runs.begin_waiter(live)
            self._runs.advance()

        live.preparing = asyncio.get_running_loop().create_task(load())

    async def find_unrunnable(self, restored: Mapping[Definition, Sequence[LiveRun]]) -> None:
        """Look at the definitions of the runs that a takeover found, without waiting for their turn."""
        for definition, runs in restored.items():
            await patiently(partial(self._definitions.load, definition))
            for number, live in enumerate(runs if definition.problems else (), 1):
                if live.ticket is not None and live.ticket.waits:
                    self._runs.set_aside(live)
                if not number % _SLICE:
                    await asyncio.sleep(0)

    async def _launch(self, live: LiveRun, payload: bytes | None, stored: Commit) -> None:
        try:
            await stored.wait()
            if live.run.inherits and (earlier := self._runs.live.get(live.run.inherits.run_id)):
                await earlier.until_ended()
            async with self._places:
                await patiently(partial(self._definitions.load, live.definition))
                if self._runs.set_aside(live):
                    return
                execution = await self._prepare(live, payload)
        except YuktaError as error:
            self._runs.fail(live, error)
        except Exception as error:
            log.exception("Run %s could not be prepared", live.run.id)
            self._runs.fail(live, f"internal error: {error!r}")
        else:
            self._runs.execute(live, execution)

    async def _prepare(self, live: LiveRun, payload: bytes | None) -> Execution:
        run, host = live.run, self._runs.host
        plan = live.definition.plan(run.workflow_id)
        payload = payload or await patiently(partial(host.store.payload, run.id))
        if payload is None:
            raise Conflict("the run's payload is not in the store")
        sequence = await patiently(partial(host.store.last_sequence, run.id)) if run.attempt > 1 else 0
        journal = Journal(host, run.id, live.commit, sequence)
        if run.inherits is not None:
            await inherit(host, journal, run.inherits)
            run.inherits = None
            await self._runs.save(live).wait()
        progress = await read_progress(host.store, run.id, plan) if journal.sequence else {}
        return Execution(host, live, run, plan, payload, journal, progress)
