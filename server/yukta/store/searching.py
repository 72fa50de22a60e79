"""Builds the queries that find runs by label, key or parent.

Several indexes may apply, and which is best depends on the values: one label is on every run, and another on one.
So a search goes in steps. Each first asks how far back a window of entries reaches in each index, and then tests the
runs of the window that reaches furthest. No step's cost depends on the size of the table, or on statistics.
"""

from yukta.contracts.statuses import UNFINISHED, Status
from yukta.store.interface import RunFilter
from yukta.store.listing import MAX_MERGED_SESSIONS, Arguments, Query, comparisons, status_range
from yukta.store.marks import in_session, marks_of
from yukta.store.statements import RUN_COLUMNS

WINDOW = 512
_WINDOW_WITH_ARRIVALS = 2**16

_Range = tuple[str, str, str, str | None]
"""Table, its column with the run's id, a condition, and the value that the condition ends with."""


def has_lookup(where: RunFilter) -> bool:
    return bool(where.labels) or (where.concurrency_key, where.idempotency_key, where.parent_id) != (None, None, None)


class Search:
    def __init__(self, where: RunFilter) -> None:
        self._where = where
        self._marks = marks_of(where.labels, where.concurrency_key)
        self._sessions = None if where.session_ids is None else sorted(set(where.session_ids))
        self._statuses = [
            status
            for status in Status
            if (where.statuses is None or status in where.statuses) and (status in UNFINISHED or not where.parked)
        ]
        self.is_empty = not self._statuses or self._sessions == []
        self._indexes = [self._mark_ranges(mark) for mark in self._marks]
        """Each holds every run that matches, in one or more ranges."""
        for column, value in ("idempotency_key", where.idempotency_key), ("parent_id", where.parent_id):
            if value is not None:
                self._indexes.append([("yukta_runs", "id", f"{column} =", value)])
        if Status.SUCCESS not in self._statuses:
            self._indexes.append([("yukta_runs", "id", status_range(each, False), None) for each in self._statuses])

    def reaches(self) -> Query:
        """One row, with the last id of each index's window, or NULL where the index ends before the window does."""
        arguments = Arguments()
        windows = (self._window(ranges, arguments) for ranges in self._indexes)
        last = f"ORDER BY found DESC LIMIT 1 OFFSET {WINDOW - 1}"
        lasts = (f"(SELECT found FROM ({window}) AS w {last})" for window in windows)
        return f"SELECT {', '.join(lasts)}", arguments

    def matches(self, index: int, reach: str, limit: int) -> Query:
        """The runs that match, back to `reach` in one index. Scalar subqueries leave the planner no other order."""
        where, arguments = self._where, Arguments()
        window = self._window(self._indexes[index], arguments, reach)
        tests = [
            f"(SELECT count(*) FROM yukta_marks WHERE run_id = found AND mark = {arguments.bind(mark)}) > 0"
            for number, mark in enumerate(self._marks)
            if number != index
        ]
        conditions = comparisons(where, arguments)
        if self._sessions is not None:
            conditions.append(f"session_id IN ({', '.join(map(arguments.bind, self._sessions))})")
        if where.statuses is not None:
            conditions.append(f"status IN ({', '.join(arguments.bind(each.value) for each in self._statuses)})")
        if where.parked is not None:
            conditions.append(f"wake_at_ms IS {'NOT ' * where.parked}NULL")
        tests.append(f"(SELECT {' AND '.join(conditions) or 'TRUE'} FROM yukta_runs WHERE id = found)")
        ids = f"SELECT found FROM ({window}) AS w WHERE {' AND '.join(tests)} ORDER BY found DESC LIMIT {limit:d}"
        return f"SELECT {RUN_COLUMNS} FROM yukta_runs WHERE id IN ({ids}) ORDER BY id DESC", arguments

    def _mark_ranges(self, mark: str) -> list[_Range]:
        if self._sessions is None or len(self._sessions) > MAX_MERGED_SESSIONS:
            return [("yukta_marks", "run_id", "mark =", mark)]
        return [("yukta_marks", "run_id", "session_mark =", in_session(session, mark)) for session in self._sessions]

    def _window(self, ranges: list[_Range], arguments: Arguments, reach: str | None = None) -> str:
        """Once its reach is known it has room to spare, so that runs which have arrived meanwhile push out none."""
        limit = WINDOW if reach is None else _WINDOW_WITH_ARRIVALS
        lower = (">=", reach) if reach else (">", self._where.after_id)
        bounds = [f"{sign} {arguments.bind(value)}" for sign, value in (lower, ("<", self._where.before_id)) if value]
        parts = []
        for table, column, condition, value in ranges:
            conditions = [condition if value is None else f"{condition} {arguments.bind(value)}"]
            conditions += [f"{column} {bound}" for bound in bounds]
            parts.append(
                f"SELECT * FROM (SELECT {column} AS found FROM {table} WHERE {' AND '.join(conditions)} "
                f"ORDER BY {column} DESC LIMIT {limit}) AS part"
            )
        return " UNION ALL ".join(parts)
