"""Holds a run's attempts back while its session is out of memory, without ever bringing the run to a standstill.

Over its share, a run goes on with one job only: the one nearest its end, which can but move a message out. Far over its
share, only one run of the session does even that.
"""

from typing import Protocol

from yukta.run.job import Job
from yukta.run.record import Run
from yukta.run.state import RunState
from yukta.sharing.memory import Memory
from yukta.sharing.resource import Claim, Waiting

OVERDRAFT_BYTES = 16 * 2**20
_STEP_BYTES = 2**16


class Running(Protocol):
    run: Run
    state: RunState


class MemoryGate:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self.held_back: dict[str, dict[Running, dict[Job, Claim]]] = {}
        self.chosen: dict[str, Running] = {}
        """The one run of each session that may go on however far over it is."""

    async def wait(self, running: Running, job: Job, waiting: Waiting) -> None:
        session_id = running.run.session_id
        await self._wait_once(running, job, waiting)
        # Those that were let go with it may have taken far more than there was.
        while not self._is_near(session_id) and self.chosen.get(session_id) is not running:
            await self._wait_once(running, job, waiting)

    async def _wait_once(self, running: Running, job: Job, waiting: Waiting) -> None:
        session_id = running.run.session_id
        claim = self._memory.claim(session_id, _STEP_BYTES)
        runs = self.held_back.setdefault(session_id, {})
        runs.setdefault(running, {})[job] = claim
        try:
            self.review(running)
            if not claim.ready.done():
                with waiting(self._memory.lack(session_id)):
                    await claim.ready
        finally:
            _remove(runs, running, job)
            if not runs:
                del self.held_back[session_id]
            claim.release()

    def review(self, running: Running, gone: bool = False) -> None:
        """Call it after each event of a run, and when the run is `gone`."""
        session_id = running.run.session_id
        runs = self.held_back.get(session_id)
        if runs is None and session_id not in self.chosen:
            return
        if self.chosen.get(session_id) is running and (gone or not _can_move(running) or self._is_near(session_id)):
            del self.chosen[session_id]
        if runs and not gone and running in runs and self._is_near(session_id):
            _let_go_on(running, runs[running])
        elif runs:
            if session_id not in self.chosen:
                oldest = sorted((each for each in runs if each is not running or not gone), key=_age)
                if (chosen := next(filter(_can_move, oldest), None)) is None:
                    return
                self.chosen[session_id] = chosen
            _let_go_on(self.chosen[session_id], runs.get(self.chosen[session_id], {}))

    def _is_near(self, session_id: str) -> bool:
        return self._memory.room(session_id) > -OVERDRAFT_BYTES


def _age(running: Running) -> tuple[str, int]:
    return running.run.root_id or running.run.id, -running.run.depth


def _can_move(running: Running) -> bool:
    """A run that waits for its child leaves the choice to that child."""
    job = running.state.last_job()
    return job is not None and job.phase != "calling" and not running.run.paused


def _let_go_on(running: Running, claims: dict[Job, Claim]) -> None:
    if (job := running.state.last_job()) in claims:
        claims[job]()


def _remove(runs: dict[Running, dict[Job, Claim]], running: Running, job: Job) -> None:
    del runs[running][job]
    if not runs[running]:
        del runs[running]
