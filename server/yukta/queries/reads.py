"""Reading runs. Nothing is shown that a crash could take back."""

import asyncio
from collections.abc import Sequence
from contextlib import aclosing

import orjson

from yukta.admission.explanation import blockers_of, parking_blocker
from yukta.admission.standings import Standings
from yukta.contracts.errors import NotFound
from yukta.contracts.statuses import Status
from yukta.control.definitions import Definition, Definitions
from yukta.control.drain import Drain
from yukta.engine.journal import read_page
from yukta.queries import views
from yukta.queries.explain import Explainer, Visible
from yukta.queries.views import View
from yukta.run.facts import Entry, Kind, task_of
from yukta.run.record import Run, Task
from yukta.runtime.live import ticket_of
from yukta.runtime.matches import Matches
from yukta.runtime.parking import worth_parking
from yukta.runtime.runs import Runs
from yukta.store.interface import RunFilter
from yukta.store.records import from_row

MAX_EVENTS = 1000
MAX_LIST_BYTES = 4 * 2**20
_READERS = 4
_MAX_EVENT_PAGES = 16
_LOG_PAGE_CHARS = 2**17


class Reads:
    """Methods raise NotFound, Refused (the term has ended, or commits have stalled) and StoreUnavailable."""

    def __init__(self, runs: Runs, definitions: Definitions, drain: Drain) -> None:
        self._drain = drain
        self._runs = runs
        self.store = runs.host.store
        self._definitions = definitions
        self.place = runs.host.shares.among_keys("readers", _READERS).hold
        """Is held by a key while a page is made for it, which bounds the memory and the queries that pages take."""
        self.find = runs.find
        self.explainer = Explainer(runs.scheduler, runs.host.now_ms, runs.unrunnable, self._conflict)

    async def view(self, run: Run, wait_s: float = 0, visible: Visible = ()) -> View:
        """A run from `find`, once it has ended or `wait_s` has passed. It names only `visible` runs as holders."""
        if wait_s:
            await self._runs.until_ended(run, wait_s)
            if run.parking is not None:
                run = await self._runs.find(run.id)
        standings = await self.explainer.standings() if run.status is Status.QUEUED else None
        tasks = await self._tasks(run, self._definitions.get(run.session_id, run.definition_version))
        tasks = tasks if run.tasks is None else run.tasks
        view = views.run_view(run, tasks, self._waiting(run, tasks, standings, visible))
        await self._committed(run)
        return view

    async def search(self, where: RunFilter, limit: int, visible: Visible = ()) -> tuple[list[View], str | None]:
        """Newest first, and the cursor (`RunFilter.before_id`) of the next page. A page may be short, or empty."""
        matches = Matches(self._runs, where)
        found: list[View] = []
        size_bytes, standings = 0, None
        definitions = {}  # An old version stays in memory only while something refers to it.
        async with aclosing(matches.rows(limit + 1)) as rows:
            async for row in rows:
                if len(found) == limit or size_bytes >= MAX_LIST_BYTES:
                    return found, found[-1]["executionId"]
                run = from_row(row)
                if standings is None and run.status is Status.QUEUED:
                    standings = await self.explainer.standings()
                definition = definitions[run.session_id, run.definition_version] = self._definitions.get(
                    run.session_id, run.definition_version
                )
                tasks = await self._tasks(run, definition)
                view = views.run_view(run, tasks, self._waiting(run, tasks, standings, visible))
                # The tasks are most of a run. As text they are small, and leave little to do in the last step.
                text = orjson.dumps(view["tasks"])
                found.append(view | {"tasks": orjson.Fragment(text)})
                size_bytes += len(text)
                if self._runs.host.shares.processor.step_is_long():
                    await asyncio.sleep(0)
        return found, matches.cursor

    async def results(self, run: Run, after: int = 0, limit: int = MAX_EVENTS) -> View:
        """The events after a cursor, which is the sequence of the last one seen."""
        status, finished = run.status, run.finished
        await self._committed(run)
        events, truncated = await self._events(run.id, after, limit)
        if finished and not truncated:
            end = await self.store.last_sequence(run.id) + 1
            truncated = end > after and len(events) == limit
            if end > after and not truncated:
                events.append(views.end_event_view(run, end))
        return {
            "executionId": run.id,
            "complete": finished and not truncated,
            "status": status,
            "truncated": truncated,
            "nextCursor": events[-1]["sequence"] if events else after,
            "events": events,
        }

    async def payload(self, run: Run) -> orjson.Fragment:
        await self._committed(run)
        if (payload := await self.store.payload(run.id)) is None:
            raise NotFound(f"Run {run.id} is no longer stored")
        return orjson.Fragment(payload)

    async def logs(self, run: Run, after: int, limit: int) -> tuple[list[View], bool]:
        """The log lines after a sequence number, and whether more follow. Long lines make a page short."""
        await self.log_committed(run)
        entries: list[Entry] = []
        chars = 0
        while page := await read_page(self.store, run.id, Kind.LOG, after):
            for entry in page:
                if len(entries) == limit or chars >= _LOG_PAGE_CHARS:
                    return [*map(views.log_view, entries)], True
                entries.append(entry)
                chars += len(entry["line"])
            after = page[-1]["seq"]
        return [*map(views.log_view, entries)], False

    async def log_committed(self, run: Run) -> None:
        self._runs.require_open()
        if live := self._runs.live.get(run.id):
            await self._runs.host.writer.confirm(live.execution.journal.latest if live.execution else live.commit)

    def drain_view(self) -> View:
        scheduler = self._runs.scheduler
        counts = {"running": scheduler.running, "queued": scheduler.queued, "parked": scheduler.parked}
        # A run leaves memory once its end or its parking is committed; until then, a stop would interrupt it.
        return {"draining": self._drain.active, **counts, "idle": not (self._runs.live or scheduler.queued)}

    async def all_committed(self) -> None:
        """Returns once all that is now in memory is in the store."""
        self._runs.require_open()
        await self._runs.host.writer.confirm(self._runs.host.writer.latest)

    def _waiting(self, run: Run, tasks: Sequence[Task], standings: Standings | None, visible: Visible) -> View | None:
        if run.finished:
            return None
        if run.deferred:
            return views.waiting_view([views.deferred_view(run), *([views.DRAIN_VIEW] if self._drain.active else [])])
        if run.status is Status.QUEUED:
            ticket = live.ticket if (live := self._runs.live.get(run.id)) else None
            if ticket is None or standings is None or not ticket.waits or ticket.parked:
                return None  # It has started since it was read.
            return self.explainer.waiting(ticket, standings, visible)
        waits = views.waits_of(run, tasks, lambda demands: self._runs.host.permits.blockers(demands, visible))
        blockers = self._obstacles(run, visible) or [*waits, *self._kept_on_slot(run)]
        return views.waiting_view(blockers, wait=waits[0] if waits else None) if blockers else None

    def _conflict(self, run_id: str) -> View | None:
        run = self._runs.live[run_id].run
        lines = self._runs.key_lines
        return views.conflict_view(run, lines.waits_for(run)) if lines.holds_back(run) else None

    def _kept_on_slot(self, run: Run) -> list[View]:
        """The bound on parked runs, if nothing else keeps this one from parking."""
        scheduler, live = self._runs.scheduler, self._runs.running.get(run.id)
        if live is None or live.ticket is None or scheduler.may_park(run.session_id):
            return []
        would_park = worth_parking(live, self._runs.host.now_ms())
        return [views.cap_view(parking_blocker(scheduler, live.ticket))] if would_park else []

    def _obstacles(self, run: Run, visible: Visible) -> list[View]:
        """What keeps a running run that has something to do from doing it."""
        if cause := self._runs.unrunnable.get(run.id):
            return [views.unrunnable_view(run.workflow_id, cause)]
        if run.id in self._runs.suspects_waiting:
            return [views.suspect_view(run.id)]
        session = self._runs.scheduler.sessions.get(run.session_id)
        is_due = run.wake_at_ms is not None and run.wake_at_ms <= self._runs.host.now_ms()
        if not is_due or session is None or run.workflow_id not in session.workflows:
            return []
        blockers = list(map(views.cap_view, blockers_of(self._runs.scheduler, ticket_of(run), visible)))
        return [*blockers, views.DRAIN_VIEW] if self._drain.active else blockers

    async def _events(self, run_id: str, after: int, limit: int) -> tuple[list[View], bool]:
        events: list[View] = []
        for _ in range(_MAX_EVENT_PAGES):
            page = await read_page(self.store, run_id, Kind.RESULT | Kind.NODE_END, after)
            room = limit - len(events)
            events += map(views.event_view, page[:room])
            if not page or len(page) > room:
                return events, bool(page)
            after = page[-1]["seq"]
        return events, True

    async def _committed(self, run: Run) -> None:
        self._runs.require_open()
        if live := self._runs.live.get(run.id):
            await self._runs.host.writer.confirm(live.commit)

    async def _tasks(self, run: Run, definition: Definition) -> Sequence[Task]:
        if run.tasks is not None:
            return run.tasks
        live = self._runs.live.get(run.id)
        if live and live.execution and run.status is Status.RUNNING and run.ending is None:
            return live.execution.state.tasks()
        # No engine holds the run: it waits, or it was interrupted. The journal knows which nodes have ended.
        ended: dict[str, Task] = {}
        after = 0
        while run.started_at_ms and (page := await read_page(self.store, run.id, Kind.NODE_END, after)):
            ended |= {entry["node"]: task_of(entry) for entry in page}
            after = page[-1]["seq"]
        if not definition.loaded:
            await self._definitions.load(definition)
        rest = (
            Status.ABORTED
            if run.status is Status.ABORTED
            else Status.CANCELLED
            if run.finished or run.ending
            else Status.PENDING
        )
        return [
            ended.get(node_id) or Task(node_id, node_type, rest, None, None, {})
            for node_id, node_type in definition.outlines.get(run.workflow_id, ())
        ]
