"""Deletes what the store no longer has to keep.

A step is a few reads and one light batch, which joins the ordinary commits. The next step waits for that commit, so a
start is never behind more than one. Sessions are visited as their runs end, and all of them in a slow round.
A session that has more in the store than it may loses its oldest finished runs early.
"""

import asyncio
import logging
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from yukta.admission import rates
from yukta.contracts.durations import millis
from yukta.contracts.errors import Refused
from yukta.contracts.settings import Settings
from yukta.control import definitions
from yukta.control.sessions import Session, Sessions
from yukta.runtime.blob_sweep import BlobSweep
from yukta.runtime.lifecycle import RECOVERABLE_MS, Lifecycle
from yukta.runtime.storage_limit import StorageLimit
from yukta.store.interface import (
    LEFTOVER_KIND,
    ROW_BYTES,
    ROW_WEIGHT,
    WEIGHED_ROWS,
    WHOLE_RUN,
    ExpiredRow,
    ExpiredRun,
    Retention,
    SizeChange,
    StoreUnavailable,
)

log = logging.getLogger(__name__)

_ABORTED_KEPT_MS = RECOVERABLE_MS + 60_000
"""The extra time is for its undoing to begin."""
_READING_TIME_MS = 2000
"""Early deletion leaves a run for so long after its end, unless a start needs the room."""
_LOW_MARK = 0.9
"""Early deletion goes on down to this part of the limit, so that the next starts need not wait."""

_TICK_S = 2.0
_BREATH_S = 0.005
"""Between steps, so that a backlog leaves the database to others part of the time."""
_ROUND_VISITS_PER_TICK = 2
"""Bounds the cost of an idle server, however many sessions it has."""
_ENDED_RUNS_PER_VISIT = 100

_STEP_WEIGHT = 4 * 2**20
_STEP_ROWS = 1000
_FIRST_PAGE = 125
_STEP_DEFINITIONS = 8

_Weighed = tuple[ExpiredRun, int]


class Cleaner:
    def __init__(
        self, lifecycle: Lifecycle, sessions: Sessions, limit: StorageLimit, blobs: BlobSweep, settings: Settings
    ) -> None:
        runs, self._reminders = lifecycle.runs, lifecycle.reminders
        self._limit = limit
        self._blobs = blobs
        self._stored = limit.stored
        self._runs = runs
        self._sessions = sessions
        self._store = runs.host.store
        self._writer = runs.host.writer
        self._now_ms = runs.host.now_ms
        self._run_ttl_ms = millis(settings.tracker.cleanup_ttl)
        self._key_ttl_ms = millis(settings.start.idempotency_ttl)
        self._log_ttl_ms = settings.logs.store.retention.default_period_minutes * 60_000
        self._retained_runs = settings.execution_log.retained_runs
        self._round: deque[str] = deque()
        self._due: dict[str, int] = {}
        """Sessions in turn, each with the number of runs to ask for."""
        self._logs_due = self._leftovers_due = self._reminders_due = False

    async def run(self) -> None:
        """Until cancelled."""
        await self._runs.unread.all_read.wait()  # An unread restart may have yet to copy an earlier run's progress.
        loop = asyncio.get_running_loop()
        next_tick = loop.time() + _TICK_S
        while True:
            if self._has_work:
                await asyncio.sleep(_BREATH_S)
            else:
                self._limit.asked.clear()
                with suppress(TimeoutError):
                    async with asyncio.timeout_at(next_tick):
                        await self._limit.asked.wait()
            if not self._has_work or loop.time() >= next_tick:
                self.look_for_work()
                next_tick = loop.time() + _TICK_S
            try:
                await self.step()
            except (StoreUnavailable, Refused) as error:
                log.debug("Clean-up waits for the store (%s)", error)
                await asyncio.sleep(_TICK_S)

    @property
    def _has_work(self) -> bool:
        return bool(self._due or self._limit.due) or self._logs_due or self._leftovers_due or self._reminders_due

    def look_for_work(self) -> None:
        self._logs_due = self._leftovers_due = True
        self._limit.look_for_work()
        if not self._round:
            self._round.extend(self._sessions.stored)
        visits = [self._round.popleft() for _ in range(min(_ROUND_VISITS_PER_TICK, len(self._round)))]
        visits += [
            session_id for session_id, ended in self._writer.ended_runs.items() if ended >= _ENDED_RUNS_PER_VISIT
        ]
        for session_id in visits:
            self._writer.ended_runs.pop(session_id, None)
            self._due.setdefault(session_id, _FIRST_PAGE)

    async def step(self) -> bool:
        """Give each kind of work one turn. True if there is more."""
        if self._reminders.due:
            await self._reminders.step()
        self._reminders_due = self._reminders.due
        if self._limit.due:
            with self._limit.turn() as session_id:
                await self._make_room(session_id)
        if self._due:
            await self._visit(next(iter(self._due)))
        if self._leftovers_due:
            self._leftovers_due = await self._delete_leftovers()
        if self._logs_due:
            rows = await self._store.expired_logs(self._now_ms() - self._log_ttl_ms, _STEP_ROWS)
            self._logs_due = await self._delete_rows(rows)
        return self._has_work

    async def _visit(self, session_id: str) -> None:
        page = self._due.pop(session_id)
        session = self._sessions.stored.get(session_id)
        if session is None:
            return
        expired = await self._weigh(await self._store.expired_runs(session_id, self._retention(session), page))
        deleted, more = await self._delete_runs(session, expired, page)
        if await self._delete_definitions(session) or more:
            # Weighing runs costs too, so ask for few while they are heavy.
            self._due[session_id] = min(2 * deleted + 1, _STEP_ROWS)

    async def _make_room(self, session_id: str) -> None:
        session = self._sessions.stored.get(session_id)
        if session is None or not self._limit.is_over(session_id):
            return
        expired = await self._store.expired_runs(session_id, self._early_retention(session), _FIRST_PAGE)
        weighed = await self._weigh(expired)
        holders = await self._blobs.holders_among(session_id, [run.id for run, _ in weighed])
        if not self._limit.is_over(session_id):
            return
        bound, total = self._limit.bound(session_id), self._stored.totals[session_id]
        chosen = []
        for run, size_bytes in self._unneeded(weighed):
            if total <= bound and total - size_bytes < _LOW_MARK * bound:
                break
            chosen.append((run, size_bytes))
            total -= size_bytes
            if run.id in holders:
                break  # What its blobs free is known only afterwards.
        deleted, _ = await self._delete_runs(session, chosen, _FIRST_PAGE)
        if deleted or not self._is_current(session):
            self._limit.due[session_id] = None

    async def _weigh(self, expired: Sequence[ExpiredRun]) -> list[_Weighed]:
        """Each run that is not needed, with its stored bytes. It stops after the first with a long journal."""
        weighed: list[_Weighed] = []
        needed = self._needed()
        for run in expired:
            if run.id in needed:
                continue
            size_bytes = ROW_BYTES + run.data_bytes
            if run.journal_rows == WEIGHED_ROWS:
                size_bytes += await self._stored.journal_bytes(run.id, 0, await self._store.last_sequence(run.id))
                return [*weighed, (run, size_bytes)]
            weighed.append((run, size_bytes + run.journal_data_bytes + run.journal_rows * ROW_BYTES))
        return weighed

    def _needed(self) -> set[str]:
        """The store knows most of these, but neither those that were restarted just now, nor the first of a chain."""
        return {heir.inherits.run_id for heir in self._runs.heirs.values() if heir.inherits}.union(self._runs.kept)

    def _unneeded(self, runs: Sequence[_Weighed]) -> list[_Weighed]:
        needed = self._needed()
        return [(run, size_bytes) for run, size_bytes in runs if run.id not in needed]

    async def _delete_runs(self, session: Session, runs: Sequence[_Weighed], page: int) -> tuple[int, bool]:
        """How many, and whether more may be due."""
        freed: list[SizeChange] = []
        weight, more = 0, False
        holders = await self._blobs.holders_among(session.definition.session_id, [run.id for run, _ in runs])
        for run, size_bytes in self._unneeded(runs) if self._is_current(session) else ():
            freed.append((session.definition.session_id, run.id, WHOLE_RUN, -size_bytes))
            if run.id in holders:
                self._blobs.release(session.definition.session_id, run.id)
                self._reminders_due = True
            journal_weight = run.journal_data_bytes + run.journal_rows * ROW_WEIGHT
            if run.journal_rows == WEIGHED_ROWS or journal_weight >= _STEP_WEIGHT:
                # The run goes first, so that nobody reads half a journal. The note outlasts a crash.
                self._writer.put_document(LEFTOVER_KIND, run.id, b"{}")
                self._leftovers_due = more = True
            else:
                weight += journal_weight
            weight += run.data_bytes + ROW_WEIGHT
            if weight >= _STEP_WEIGHT:
                break
        if not freed:
            return 0, False
        run_ids = [run_id for _, run_id, _, _ in freed]
        await self._writer.delete(runs=run_ids, freed=freed).wait()
        for run_id in run_ids:
            self._runs.forget(run_id)
        return len(run_ids), more or len(runs) + len(self._needed()) >= page or weight >= _STEP_WEIGHT

    def _retention(self, session: Session) -> Retention:
        now_ms, limits = self._now_ms(), self._runs.scheduler.limits
        rate_limited = limits.max_starts_per_minute or any(entry.max_starts_per_minute for entry in limits.workflows)
        return Retention(
            beyond_newest=0 if session.deleted else self._retained_runs,
            ended_before_ms=now_ms - self._run_ttl_ms,
            submitted_before_ms=now_ms - (rates.WINDOW_MS if rate_limited else 0),
            keyed_ended_before_ms=now_ms - self._key_ttl_ms,
            aborted_before_ms=0 if self._reminders.due else now_ms - _ABORTED_KEPT_MS,
        )

    def _early_retention(self, session: Session) -> Retention:
        """It keeps only what has been promised: keys, ABORTED runs, and this session's own rate windows."""
        session_id, limits = session.definition.session_id, self._runs.scheduler.limits
        rate_limited = limits.max_starts_per_minute or any(
            entry.max_starts_per_minute for entry in limits.workflows if entry.session_id == session_id
        )
        until_ms = self._now_ms() + 1
        return replace(
            self._retention(session),
            beyond_newest=0,
            ended_before_ms=until_ms - (0 if self._limit.is_awaited(session_id) else _READING_TIME_MS),
            submitted_before_ms=until_ms - (rates.WINDOW_MS + 1 if rate_limited else 0),
            rerun_frees_aborted=True,
        )

    async def _delete_definitions(self, session: Session) -> bool:
        """Those older than any in use, and a deleted session along with its last one. True if more may be due."""
        session_id, version, deleted = session.definition.session_id, session.definition.version, session.deleted
        first, current = definitions.key_of(session_id, 0), definitions.key_of(session_id, version)
        keys = await self._store.document_keys(definitions.KIND, first, current, _STEP_DEFINITIONS)
        if not keys and not deleted:
            return False
        await self._writer.latest.wait()  # Now the store has every run that was accepted on an older version.
        in_use = await self._store.oldest_definition_in_use(session_id)
        if not self._is_current(session):
            return False
        unused = [key for key in keys if in_use is None or key < definitions.key_of(session_id, in_use)]
        more = len(unused) == _STEP_DEFINITIONS
        if deleted and in_use is None and not more:
            unused.append(current)
            self._sessions.forget(session_id)
            self._stored.forget(session_id)
            self._writer.ended_runs.pop(session_id, None)
        for key in unused:
            self._writer.put_document(definitions.KIND, key, None)
        await self._writer.latest.wait()
        return more

    def _is_current(self, session: Session) -> bool:
        """False once it has been applied again, which may happen during any read."""
        return self._sessions.stored.get(session.definition.session_id) is session

    async def _delete_leftovers(self) -> bool:
        notes = await self._store.documents(LEFTOVER_KIND, 1)
        for run_id, _ in notes:
            if not await self._delete_rows(await self._store.leftover_rows(run_id, _STEP_ROWS)):
                await self._writer.put_document(LEFTOVER_KIND, run_id, None).wait()
        return bool(notes)

    async def _delete_rows(self, rows: Sequence[ExpiredRow]) -> bool:
        """As many as fit in a step. True if more may be due."""
        places: list[tuple[str, int]] = []
        freed: list[SizeChange] = []
        weight = 0
        for row in rows:
            places.append((row.run_id, row.last_sequence))
            if row.session_id is not None:
                freed.append((row.session_id, row.run_id, row.last_sequence, -ROW_BYTES - row.data_bytes))
            weight += row.data_bytes + ROW_WEIGHT
            if weight >= _STEP_WEIGHT:
                break
        if places:
            await self._writer.delete(journal_rows=places, freed=freed).wait()
        return len(rows) == _STEP_ROWS or len(places) < len(rows)
