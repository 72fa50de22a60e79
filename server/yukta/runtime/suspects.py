"""Lets runs that crashes have interrupted go on, apart from each other if need be. `run/crashes.py` has the rule."""

import asyncio
import logging
from collections.abc import Callable

from yukta.contracts.statuses import Status
from yukta.runtime.lifecycle import Lifecycle
from yukta.runtime.live import LiveRun

log = logging.getLogger(__name__)

_POLL_S = 0.02


class Suspects:
    def __init__(self, lifecycle: Lifecycle, max_crashes: int) -> None:
        self._lifecycle = lifecycle
        self._runs = lifecycle.runs
        self._max_crashes = max_crashes
        self._turn = asyncio.Lock()
        self._under_way: list[Callable[[], bool]] = []
        """For each suspect that has outlasted its turn: whether it has still made no progress."""

    def admit(self, live: LiveRun, node_id: str) -> asyncio.Event:
        """The event is set when the run may make attempts, and the store knows that it does."""
        admitted = asyncio.Event()
        live.preparing = asyncio.get_running_loop().create_task(self._admit(live, node_id, admitted))
        return admitted

    async def _admit(self, live: LiveRun, node_id: str, admitted: asyncio.Event) -> None:
        run, execution, now_ms = live.run, live.execution, self._runs.host.now_ms
        if execution is None or run.suspicion is None:
            return admitted.set()
        suspicion = run.suspicion.given(execution.state.progress)
        if self._max_crashes and suspicion.is_guilty(self._max_crashes):
            return self._abort(live, node_id, suspicion.crashes)

        async def record(alone: bool) -> None:
            if live.execution is execution:
                run.suspicion = suspicion._replace(tried_at_ms=began_ms, alone=alone)
                await self._runs.save(live).wait()
            admitted.set()

        def stands_still() -> bool:
            return live.execution is execution and execution.state.progress == suspicion.progress

        began_ms, turn_ms = now_ms(), self._max_crashes and suspicion.turn_ms(self._max_crashes)
        if not turn_ms:
            return await record(alone=False)
        self._runs.suspects_waiting.add(run.id)
        try:
            await self._turn.acquire()
        finally:
            self._runs.suspects_waiting.discard(run.id)
        try:
            log.warning("Run %s was under way in %d crashes, and goes on apart from others", run.id, suspicion.crashes)
            began_ms, ends_at = now_ms(), asyncio.get_running_loop().time() + turn_ms / 1000
            await record(alone=True)
            while stands_still() and (asyncio.get_running_loop().time() < ends_at or not self._has_rivals()):
                await asyncio.sleep(_POLL_S)
            self._under_way.append(stands_still)
            await record(alone=False)
        finally:
            self._turn.release()

    def _has_rivals(self) -> bool:
        self._under_way = [stands_still for stands_still in self._under_way if stands_still()]
        return bool(self._runs.suspects_waiting or self._under_way)

    def _abort(self, live: LiveRun, node_id: str, crashes: int) -> None:
        cause = (
            f"the server crashed {crashes} times while node {node_id!r} of workflow {live.run.workflow_id!r} was at "
            "work, with no progress in between (yukta.restart.max-resumes); "
            "mend the node, then recover or restart the run"
        )
        log.error("Run %s is aborted: %s", live.run.id, cause)
        self._runs.host.metrics.crash_aborted.inc()
        for member in reversed(list(self._runs.root_of(live).family())):
            self._lifecycle.fail(member, cause, Status.ABORTED)
