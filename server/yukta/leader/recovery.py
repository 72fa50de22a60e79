"""Rebuilds the queue and the slots from the store. Usage is derived from the runs' states, and from nothing else."""

import logging
from functools import partial

from yukta.admission import rates
from yukta.contracts.statuses import Status
from yukta.leader.definitions import Definitions
from yukta.leader.live import LiveRun
from yukta.leader.runs import Runs
from yukta.store.records import from_row
from yukta.store.retry import patiently
from yukta.workflow.ids import RunIds, ids_from
from yukta.workflow.run import STATUS_AFTER_STOP

log = logging.getLogger(__name__)

_PAGE = 2000
_ABORTED = "the server stopped while this run was running; recover it to carry on"


async def recover_runs(runs: Runs, definitions: Definitions, auto_resume: bool) -> None:
    runs.ids = RunIds(await patiently(runs.host.store.newest_run_id))
    await _restore_rate_windows(runs)
    interrupted = await _restore_runs(runs, definitions)
    for live in interrupted:  # Parents come before their children.
        run, parent = live.run, runs.live.get(live.run.parent_id or "")
        if run.stopping is not None:
            runs.end(live, STATUS_AFTER_STOP[run.stopping])
        elif not auto_resume:
            runs.end(live, Status.ABORTED, _ABORTED)
        elif run.parent_id is not None and (parent is None or parent.run.finished):
            runs.end(live, Status.CANCELLED)
        else:
            if parent is not None:
                runs.family.join(parent, live)
            runs.carry_on(live)
    if runs.live:
        fate = "resumed" if auto_resume else "aborted"
        log.info("Recovered %d queued runs; %d interrupted runs are %s", runs.scheduler.queued, len(interrupted), fate)


async def _restore_rate_windows(runs: Runs) -> None:
    after = ids_from(runs.host.now_ms() - rates.WINDOW_MS)
    while starts := await patiently(partial(runs.host.store.starts_after, after, 5 * _PAGE)):
        for _, session_id, workflow_id, accepted_at_ms in starts:
            runs.scheduler.restore_start(session_id, workflow_id, accepted_at_ms)
        after = starts[-1][0]


async def _restore_runs(runs: Runs, definitions: Definitions) -> list[LiveRun]:
    interrupted, after = [], ""
    while rows := await patiently(partial(runs.host.store.unfinished_runs, after, _PAGE)):
        for run in map(from_row, rows):
            live = LiveRun(runs, run, definitions.get(run.session_id, run.definition_version))
            runs.track(live)
            if run.status is Status.RUNNING:
                interrupted.append(live)
                if live.ticket is not None:
                    runs.scheduler.restore_running(live.ticket)
            elif live.ticket is not None:
                runs.scheduler.restore_waiting(live.ticket)
        after = rows[-1].id
    return interrupted
