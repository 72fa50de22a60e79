"""Rebuilds the queue and the slots from the store. Usage is derived from the runs' states, and from nothing else."""

import asyncio
import logging
from functools import partial

from yukta.contracts.statuses import Status, StopMode
from yukta.control.definitions import Definitions
from yukta.engine.host import Host
from yukta.run.crashes import Suspicion
from yukta.run.record import STATUS_AFTER_STOP
from yukta.runtime.lifecycle import Lifecycle
from yukta.runtime.live import LiveRun
from yukta.runtime.parking import LAST_ARRIVAL
from yukta.runtime.replacing import Replacing
from yukta.runtime.runs import Runs
from yukta.store.records import from_row
from yukta.store.retry import retry_until_available
from yukta.workflow.ids import RunIds

log = logging.getLogger(__name__)

_PAGES_BEFORE_SERVING = 4
_PAGE = 2000
_TAKEN_BACK_AT_ONCE = 200
_ABORTED = "the server stopped while this run was running; recover it to carry on"
_CLEAN_END = "state", "clean-end"
"""The document that names the last epoch whose leader stopped in good order."""


def record_clean_end(host: Host) -> None:
    host.writer.put_document(*_CLEAN_END, b"%d" % host.epoch)


async def recover_runs(lifecycle: Lifecycle, definitions: Definitions, auto_resume: bool) -> None:
    """What must be known before the first start."""
    runs, host = lifecycle.runs, lifecycle.runs.host
    crashed = await retry_until_available(partial(host.store.document, *_CLEAN_END)) != b"%d" % (host.epoch - 1)
    newest_id = await retry_until_available(host.store.newest_run_id) or ""
    last_arrival = await retry_until_available(partial(host.store.document, *LAST_ARRIVAL)) or b""
    runs.ids = RunIds(max(newest_id, last_arrival.decode()) or None)
    runs.earlier_starts.newest_id = newest_id
    await retry_until_available(runs.key_lines.read_page)
    await _restore_parked(lifecycle)
    await retry_until_available(lifecycle.mailboxes.load)
    interrupted = await _restore_running(runs, definitions)
    await runs.unread.count(newest_id)
    for _ in range(_PAGES_BEFORE_SERVING):
        if not runs.unread.all_read.is_set():
            await runs.unread.read_page()
    undoing: set[str] = set()
    stopped: list[LiveRun] = []
    for live in interrupted:  # Parents come before their children.
        run, parent = live.run, runs.live.get(live.run.parent_id or "")
        live.children, live.descendants = None, 0
        is_orphan = run.parent_id is not None and (parent is None or parent.run.finished)
        undoes = run.undoes and run.stopping is not StopMode.KILL and not is_orphan
        if undoes and run.stopping is not None and run.ending is None:
            runs.track(live)
            runs.running[run.id] = live
            stopped.append(live)
        elif run.stopping is not None and not undoes:
            run.undoes = False
            lifecycle.end(live, STATUS_AFTER_STOP[run.stopping])
        elif not (auto_resume or (run.ending is not None and undoes) or run.parent_id in undoing):
            lifecycle.end(live, Status.ABORTED, _ABORTED)
        elif is_orphan:
            run.undoes = False
            lifecycle.end(live, Status.CANCELLED)
        else:
            if run.ending is not None or run.parent_id in undoing:
                undoing.add(run.id)  # Undoing goes on whether or not other runs do.
            if crashed or run.suspicion is not None:
                suspicion = run.suspicion or Suspicion(tried_at_ms=run.started_at_ms)
                run.suspicion = suspicion.after_takeover(crashed, len(interrupted) == 1, host.now_ms())
            runs.track(live)
            lifecycle.carry_on(live)
    for live in reversed(stopped):
        lifecycle.end(live, STATUS_AFTER_STOP[live.run.stopping or StopMode.CANCEL])
    if runs.live or runs.scheduler.parked:
        counts = runs.scheduler.queued, runs.scheduler.parked, len(interrupted), "resumed" if auto_resume else "aborted"
        log.info("Recovered %d queued runs and %d parked ones; %d interrupted runs are %s", *counts)


async def finish_recovery(lifecycle: Lifecycle, replacing: Replacing) -> None:
    """What takes longer the busier the last leader was, and so is done while the term serves."""
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(lifecycle.runs.earlier_starts.read())
        tasks.create_task(_read_key_lines(lifecycle, replacing))
        tasks.create_task(_read_queue(lifecycle))


async def _read_key_lines(lifecycle: Lifecycle, replacing: Replacing) -> None:
    runs, lines = lifecycle.runs, lifecycle.runs.key_lines
    if lines.all_read.is_set():
        return
    began_ms = runs.host.now_ms()
    while not lines.all_read.is_set():
        await retry_until_available(lines.read_page)
        replacing.cancel_found()
    for number, live in enumerate(list(runs.live.values()), 1):
        if live.run.on_conflict is not None and not lines.holds_back(live.run):
            lifecycle.take_back(live)
        if not number % _TAKEN_BACK_AT_ONCE:
            await asyncio.sleep(0)
    lifecycle.advance()
    log.info("Read the keys of the runs under start rules in %.1f s", (runs.host.now_ms() - began_ms) / 1000)


async def _read_queue(lifecycle: Lifecycle) -> None:
    runs = lifecycle.runs
    if not runs.unread.all_read.is_set():
        log.info("Reading the rest of the queue while serving")
        began_ms = runs.host.now_ms()
        while not runs.unread.all_read.is_set():
            await runs.unread.read_page()
            lifecycle.advance()
        log.info("Read the rest of the queue in %.1f s", (runs.host.now_ms() - began_ms) / 1000)
    await _find_unrunnable(lifecycle)


async def _find_unrunnable(lifecycle: Lifecycle) -> None:
    """Look at the definitions of the runs that a takeover found, without waiting for their turn."""
    for number, live in enumerate(list(lifecycle.runs.live.values()), 1):
        if not live.definition.loaded:
            await lifecycle.preparation.load_definition(live)
        if live.definition.problems and live.ticket is not None and live.ticket.waits:
            lifecycle.set_aside(live)
        if not number % _PAGE:
            await asyncio.sleep(0)


async def _restore_parked(lifecycle: Lifecycle) -> None:
    scheduler, store, after = lifecycle.runs.scheduler, lifecycle.runs.host.store, ""
    for session_id, workflow_id, number, due_ms in await retry_until_available(store.parked_workflows):
        scheduler.restore_parked(session_id, workflow_id, number)
        lifecycle.parked.timers.note((session_id, workflow_id), due_ms)
    while scheduler.parked and (keys := await retry_until_available(partial(store.parked_keys, after, 5 * _PAGE))):
        for _, session_id, workflow_id, key in keys:
            scheduler.restore_parked_key(session_id, workflow_id, key)
        after = keys[-1][0]


async def _restore_running(runs: Runs, definitions: Definitions) -> list[LiveRun]:
    interrupted, after = [], ""
    while rows := await retry_until_available(partial(runs.host.store.running_runs, after, _PAGE)):
        for run in map(from_row, rows):
            live = LiveRun(run, definitions.get(run.session_id, run.definition_version))
            runs.track(live)
            interrupted.append(live)
            if live.ticket is not None:
                runs.scheduler.restore_running(live.ticket)
        after = rows[-1].id
    return interrupted
