"""Stops or restarts the runs that match a filter, a page for each request."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from yukta.contracts.errors import Conflict, NotFound, Refused, YuktaError
from yukta.contracts.statuses import UNFINISHED, RefusalReason, Status, StopMode
from yukta.control.audit import Audit
from yukta.run.record import Run
from yukta.runtime.matches import Matches
from yukta.runtime.restarts import Restarts
from yukta.runtime.runs import Runs
from yukta.runtime.steering import Steering
from yukta.store.interface import RunFilter

MAX_RESTARTS = 100
"""For one request. Each waits for its own commit."""
_UNSUCCESSFUL = frozenset({Status.FAILURE, Status.STOPPED, Status.CANCELLED, Status.TIMED_OUT, Status.ABORTED})
_ENDS_THE_REQUEST = RefusalReason.NOT_LEADER, RefusalReason.STORE_UNAVAILABLE, RefusalReason.SHUTDOWN


class Asker(NamedTuple):
    """For the audit."""

    actor: str
    query: Mapping[str, object]


@dataclass(slots=True)
class Page:
    cursor: str
    """Where it begins. Later runs, such as the restarts themselves, are never part of it."""
    next_cursor: str | None = None
    sessions: dict[str, str] = field(default_factory=dict)
    """The runs to act on, newest first, each with its session."""
    skipped: int = 0
    accepted: int = 0
    refused: list[tuple[str, YuktaError]] = field(default_factory=list)

    def skip(self, run_ids: set[str]) -> None:
        self.skipped += len(run_ids)
        for run_id in run_ids:
            del self.sessions[run_id]


class Bulk:
    def __init__(self, runs: Runs, steering: Steering, restarts: Restarts, audit: Audit) -> None:
        self._runs = runs
        self._writer = runs.host.writer
        self._steering = steering
        self._restarts = restarts
        self._audit = audit
        self._restarting: set[str] = set()

    async def to_stop(self, where: RunFilter, limit: int) -> Page:
        return await self._page(replace(where, statuses=set(UNFINISHED) & set(where.statuses or UNFINISHED)), limit)

    async def to_restart(self, where: RunFilter, limit: int) -> Page:
        page = await self._page(replace(where, statuses=where.statuses or _UNSUCCESSFUL), limit)
        await self._skip_restarted(page)
        return page

    async def stop(self, page: Page, mode: StopMode, asker: Asker) -> None:
        by_session: defaultdict[str, list[Run]] = defaultdict(list)
        for run_id, session_id in list(page.sessions.items()):
            try:
                run = await self._runs.find(run_id)
            except NotFound:
                run = None
            if run is None or run.finished or run.stopping is mode:
                page.skip({run_id})
            else:
                by_session[session_id].append(run)
        self._record(page, "runs.stop", asker)
        # Waiters go first: otherwise the slots that are freed would start them.
        for have_slots in (False, True):
            for session_id, runs in by_session.items():
                now = [run for run in runs if have_slots or run.id not in self._runs.running]
                if now:
                    stopped = await self._steering.stop_all(now, mode)
                    by_session[session_id] = [run for run in runs if run.id not in stopped]
        page.accepted = len(page.sessions)
        await self._writer.confirm(self._writer.latest)

    async def restart(self, page: Page, max_priority: int, asker: Asker) -> None:
        """Each is a start like any other. One that is refused does not hold up the rest."""
        page.skip(page.sessions.keys() & self._restarting)
        self._restarting |= (claimed := set(page.sessions))
        try:
            await self._writer.confirm(self._writer.latest)  # Another request may have been quicker.
            await self._skip_restarted(page)
            self._record(page, "runs.restart", asker)
            for run_id in page.sessions:
                try:
                    await self._restarts.restart(await self._runs.find(run_id), None, None, max_priority)
                    page.accepted += 1
                except (Refused, Conflict, NotFound) as error:
                    if isinstance(error, Refused) and error.reason in _ENDS_THE_REQUEST:
                        raise
                    page.refused.append((run_id, error))
        finally:
            self._restarting -= claimed
        await self._writer.confirm(self._writer.latest)

    async def _page(self, where: RunFilter, limit: int) -> Page:
        self._runs.require_open()
        page = Page(where.before_id or self._runs.ids.next(self._runs.host.now_ms()))
        await self._writer.confirm(self._writer.latest)  # Now the store has every run before the cursor.
        # A child is stopped with its parent, and a restart of one has no parent to give its results to.
        is_child = where.parent_id is not None if where.is_child is None else where.is_child
        matches = Matches(self._runs, replace(where, before_id=page.cursor, is_child=is_child))
        async with aclosing(matches.rows(limit)) as rows:
            page.sessions = {row.id: row.session_id async for row in rows}
        page.next_cursor = matches.cursor
        return page

    async def _skip_restarted(self, page: Page) -> None:
        page.skip(set(await self._runs.host.store.restarted(list(page.sessions))))

    def _record(self, page: Page, action: str, asker: Asker) -> None:
        """Before the changes, so that a crash leaves none without it. An entry for each run would flood the audit."""
        self._writer.require_available()
        for session_id, count in Counter(page.sessions.values()).items():
            self._audit.record(asker.actor, action, session_id, {"query": asker.query, "runs": count})
