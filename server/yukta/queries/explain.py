"""Why runs wait. However many ask, ordering the queue takes a bounded share of the leader's time."""

import asyncio
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import islice

from yukta.admission.explanation import explain
from yukta.admission.scheduler import Scheduler
from yukta.admission.standings import Mark, Standings
from yukta.admission.ticket import Ticket
from yukta.queries.usage import show_shares
from yukta.queries.views import Usage, View, cap_view, queued_view, unrunnable_view, waiting_view
from yukta.runtime.runs import Runs

Visible = Collection[str] | None
"""The sessions that a caller may see. None is all."""

PAGE_SLICE = 100
"""Runs explained before the event loop gets a turn."""

_SHORT_QUEUE = 100
"""Ordering this many costs about as much as a request, so it is done after any change."""
_REST_FACTOR = 20
"""The order of a longer queue is kept for this many times the processor time that it cost."""
_GRACE_S = 2.0
"""How much longer it serves others while one caller waits for the next."""
_UNCHANGED_S = 1.0
"""How long the order of an unchanged queue is kept, since aging alone can alter it."""
_LAST_TIME_MS = 253_402_300_799_000
"""The end of the year 9999, after which clients cannot read a time."""


class Explainer:
    def __init__(
        self,
        scheduler: Scheduler,
        now_ms: Callable[[], int],
        unrunnable: Mapping[str, str],
        conflict: Callable[[str], View | None] = lambda _: None,
    ) -> None:
        self._conflict = conflict
        self._unrunnable = unrunnable
        self._scheduler = scheduler
        self._now_ms = now_ms
        self._standings: Standings | None = None
        self._changes = 0
        self._made_at = self._rest_s = 0.0
        self._making = asyncio.Lock()

    async def standings(self) -> Standings:
        if (standings := self._recent(_GRACE_S if self._making.locked() else 0)) is not None:
            return standings
        asked_at = time.monotonic()
        async with self._making:
            if self._standings is not None and self._made_at > asked_at:
                return self._standings
            changes, spent_s, resumed = self._scheduler.changes, 0.0, time.thread_time()
            standings, steps = self._scheduler.standings(self._now_ms())
            for _ in steps:
                spent_s += time.thread_time() - resumed
                await asyncio.sleep(0)
                resumed = time.thread_time()
            self._standings, self._changes = standings, changes
            self._rest_s = (spent_s + time.thread_time() - resumed) * _REST_FACTOR
            self._made_at = time.monotonic()
            return standings

    def _recent(self, grace_s: float) -> Standings | None:
        age_s = time.monotonic() - self._made_at
        if self._changes == self._scheduler.changes and age_s < _UNCHANGED_S:
            return self._standings
        if self._scheduler.queued + self._scheduler.woken > _SHORT_QUEUE and age_s < self._rest_s + grace_s:
            return self._standings
        return None

    def waiting(self, ticket: Ticket, standings: Standings, visible: Visible) -> View:
        position, blockers, start_ms = explain(self._scheduler, standings, ticket, visible, self._now_ms())
        if cause := self._unrunnable.get(ticket.run_id):
            return waiting_view([unrunnable_view(ticket.workflow_id, cause)], position)
        if ticket.set_aside and (conflict := self._conflict(ticket.run_id)):
            return waiting_view([conflict, *map(cap_view, blockers)], position)
        if start_ms is not None:  # In whole seconds, so that a stream does not report every twitch.
            start_ms = min(start_ms + -start_ms % 1000, _LAST_TIME_MS)
        return waiting_view(list(map(cap_view, blockers)), position, start_ms)

    async def queue(
        self, session_ids: Visible, visible: Visible, after: Mark | None, limit: int
    ) -> tuple[list[View], Mark | None]:
        """The waiting runs of these sessions in order, and where the next page begins if there is one."""
        standings = await self.standings()
        views: list[View] = []
        for mark, ticket in standings.after(after, session_ids):
            if len(views) == limit:
                return views, after
            views.append(queued_view(ticket, self.waiting(ticket, standings, visible)))
            after = mark
            if not len(views) % PAGE_SLICE:
                await asyncio.sleep(0)
        return views, None

    def usage(self, session_ids: Visible, after: tuple[str, str], limit: int) -> list[Usage]:
        """By session and workflow, after the row with these names. A session's own row has the workflow ""."""
        return list(islice(self._usage(session_ids, after), limit))

    def _usage(self, session_ids: Visible, after: tuple[str, str]) -> Iterator[Usage]:
        sessions = self._scheduler.sessions
        names = sessions if session_ids is None else filter(sessions.__contains__, session_ids)
        for session_id in sorted(name for name in names if name >= after[0]):
            session = sessions[session_id]
            if session_id > after[0]:
                yield Usage(session_id, None, session)
            for workflow_id in sorted(session.workflows):
                if (session_id, workflow_id) > after:
                    yield Usage(session_id, workflow_id, session.workflows[workflow_id])


def show_usage(runs: Runs) -> None:
    scheduler, sessions, metrics = runs.scheduler, runs.scheduler.sessions, runs.host.metrics

    def oldest_wait_s() -> float:
        since_ms = scheduler.oldest_waiting_since_ms()
        return 0 if since_ms is None else max(0, runs.host.now_ms() - since_ms) / 1000

    metrics.running.set_function(lambda: scheduler.running)
    metrics.queued.set_function(lambda: scheduler.queued)
    metrics.parked.set_function(lambda: scheduler.parked)
    metrics.due.set_function(lambda: scheduler.woken)
    metrics.memory_short.set_function(lambda: scheduler.short_everywhere is not None)
    metrics.queue_oldest.set_function(oldest_wait_s)
    metrics.unrunnable.set_function(lambda: len(runs.unrunnable))
    metrics.session_running.read = lambda: {name: session.running for name, session in sessions.items()}
    metrics.session_queued.read = lambda: {name: session.queued for name, session in sessions.items()}
    metrics.session_parked.read = lambda: {name: session.parked for name, session in sessions.items()}
    show_shares(runs)
