"""The queued runs that a new leader has counted but not yet read. It serves meanwhile, however deep the queue is.

A lane is one workflow's runs of one priority, which start in the order of their ids. So the scheduler can decide
from the head of each lane. The lanes are read in turns, but first one that the scheduler waits for.
"""

import asyncio
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import groupby

from yukta.admission.scheduler import Scheduler
from yukta.admission.ticket import Ticket
from yukta.contracts.statuses import Status
from yukta.run.record import Run
from yukta.runtime.live import place_of
from yukta.store.interface import Lane, Store, StoreUnavailable
from yukta.store.records import from_row
from yukta.store.retry import retry_until_available
from yukta.store.writer import STALL_S
from yukta.workflow.ids import time_of

PAGE = 500


@dataclass(slots=True)
class _Rest:
    runs: int
    first_id: str
    after_id: str = ""


class UnreadQueue:
    def __init__(self, store: Store, scheduler: Scheduler, enqueue: Callable[[Run], bool]) -> None:
        """`enqueue` gives False for a run that is in memory already."""
        self.all_read = asyncio.Event()
        self._store = store
        self._scheduler = scheduler
        self._enqueue = enqueue
        self._lanes: OrderedDict[Lane, _Rest] = OrderedDict()
        self._newest_id = ""
        self._changed: set[str] = set()
        """Earlier terms' runs that this one has saved. A page may still show them as they were."""

    async def count(self, newest_id: str) -> None:
        """Before the term changes any run."""
        self._newest_id = newest_id
        for lane, runs, first_id in sorted(await retry_until_available(self._store.queued_lanes)):
            self._lanes[lane] = _Rest(runs, first_id)
            self._tell_scheduler(lane)
        if not self._lanes:
            self._finish()

    async def read_page(self) -> None:
        """From the lane whose turn it is, and from any that follow it in the store and fit on the page."""
        awaited, self._scheduler.awaited = self._scheduler.awaited, None
        if awaited is not None and (lane := _lane_of(awaited)) in self._lanes:
            self._lanes.move_to_end(lane, last=False)
        first, rest = next(iter(self._lanes.items()))
        rows = await retry_until_available(partial(self._store.queued_runs, first, rest.after_id, PAGE))
        passed, last = [first], first
        for last, group in groupby(map(from_row, rows), _lane_of):
            passed.append(last)
            if (found := self._lanes.get(last)) is not None:
                for run in group:
                    if run.id > found.after_id:
                        found.after_id = run.id
                        found.runs -= self._is_unchanged(run) and self._enqueue(run)
        goes_on = len(rows) == PAGE and rows[-1].id < self._newest_id
        for lane in filter(self._lanes.__contains__, passed):
            if lane == last and goes_on:
                self._lanes.move_to_end(lane)
            else:
                del self._lanes[lane]
            self._tell_scheduler(lane)
        if not self._lanes:
            self._finish()

    def take(self, run: Run) -> None:
        """Brings a stored run into memory ahead of its turn, if it is one of the unread."""
        rest = self._lanes.get(lane := _lane_of(run))
        is_queued = run.status is Status.QUEUED and run.wake_at_ms is None
        if rest is not None and is_queued and self._is_unchanged(run) and self._enqueue(run):
            rest.runs -= 1
            self._tell_scheduler(lane)

    def note_change(self, run_id: str) -> None:
        if run_id <= self._newest_id:
            self._changed.add(run_id)

    def _is_unchanged(self, run: Run) -> bool:
        return run.id <= self._newest_id and run.id not in self._changed

    def _tell_scheduler(self, lane: Lane) -> None:
        stand_in, rest = Ticket("", *lane, 0, arrival=0), self._lanes.get(lane)
        if rest is not None:
            stand_in.accepted_at_ms = time_of(rest.after_id or rest.first_id)
            stand_in.arrival = place_of(rest.after_id) + 1 if rest.after_id else place_of(rest.first_id) - 1
        self._scheduler.set_unread(stand_in, max(rest.runs, 0) if rest else 0)

    def _finish(self) -> None:
        self._newest_id = ""
        self._changed.clear()
        self.all_read.set()


async def until_read(all_read: asyncio.Event, what: str) -> None:
    """Waits on behalf of a client."""
    try:
        async with asyncio.timeout(STALL_S):
            await all_read.wait()
    except TimeoutError:
        raise StoreUnavailable(f"it has just taken over, and is still reading {what}") from None


def _lane_of(run: Run | Ticket) -> Lane:
    return run.session_id, run.workflow_id, run.priority
