"""Reads the runs that match a filter, with a bound on the work for one request."""

from collections.abc import AsyncGenerator
from dataclasses import replace

from yukta.runtime.runs import Runs
from yukta.store.interface import RunFilter, RunRow
from yukta.workflow.ids import arrival_of, ids_from

_ROWS_AT_ONCE = 101
"""One more than a round number, so that a page and the look beyond it take no extra query."""
_MAX_STEPS = 64
_CLOCK_STEP_MS = 3_600_000
"""Ids never go back, so after a clock has done so they are ahead of the submit times."""
_TIME_OF_ID = slice(18)


class Matches:
    def __init__(self, runs: Runs, where: RunFilter) -> None:
        self.cursor: str | None = None
        """Where to go on, once `rows` has ended. None if no run is left."""
        self._store = runs.host.store
        self._where = _with_bounds_on_ids(runs, where)

    async def rows(self, count: int) -> AsyncGenerator[RunRow, None]:
        """Newest first. It gives fewer if it has had to pass over many runs that match only in part."""
        where = self._where
        for _ in range(_MAX_STEPS):
            rows, before_id = await self._store.search(where, min(count, _ROWS_AT_ONCE))
            for row in rows:
                yield row
            count -= len(rows)
            if before_id is None or not count:
                self.cursor = before_id
                return
            where = replace(where, before_id=before_id)
        # The search may have stopped at a run that the caller must not see. An id's time alone marks the same place.
        self.cursor = before_id and before_id[_TIME_OF_ID]


def _with_bounds_on_ids(runs: Runs, where: RunFilter) -> RunFilter:
    if where.since_ms is not None:
        where = replace(where, after_id=ids_from(where.since_ms))
    if where.parent_id is not None:  # A child's id is greater than its parent's, which ends the search there.
        where = replace(where, after_id=max(where.parent_id, where.after_id or ""))
    if where.until_ms is not None:
        now_ms = runs.host.now_ms()
        ahead_ms = (arrival_of(runs.ids.next(now_ms)) >> 12) - now_ms
        bound = ids_from(where.until_ms + ahead_ms + _CLOCK_STEP_MS)
        where = replace(where, before_id=min(bound, where.before_id or bound))
    return where
