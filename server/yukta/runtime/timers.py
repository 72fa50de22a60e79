"""Finds the parked runs that are due. The store is the index: memory holds one time for each workflow that has any.

Sessions take turns, a page at a time, and a workflow gets no more while many of its runs still wait for a slot. So a
backlog of any size stays in the store, and delays nobody else.

Schedules wait in the same lines, each with an alarm.
"""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from heapq import heappop, heappush

from yukta.contracts.times import NEVER_MS
from yukta.engine.host import Host
from yukta.store.interface import RunRow
from yukta.store.retry import retry_until_available

Scope = tuple[str, str]
"""A session and one of its workflows, or the name of an alarm."""

_PAGE = 100
_WOKEN_PER_WORKFLOW = 1000
_WOKEN_IN_ALL = 50_000
"""Past this, a workflow gets a page only when it has no woken run left."""
_LONGEST_SLEEP_MS = 1000
"""The event loop does not see the wall clock step forward."""


@dataclass(slots=True)
class _Line:
    next_ms: int = NEVER_MS
    """None of its runs that are yet to be read is due before this."""
    cursor: tuple[int, str] = (-NEVER_MS, "")
    """Runs up to this time and id have been read."""
    woken: int = 0
    full: bool = False
    ring: Callable[[], None] | None = None
    """Set for an alarm."""


class Timers:
    def __init__(self, host: Host) -> None:
        self.held = False
        self._host = host
        self._lines: dict[Scope, _Line] = {}
        self._upcoming: list[tuple[int, Scope]] = []
        """A heap. An entry whose time is no longer its line's is passed over."""
        self._due: dict[str, dict[str, None]] = {}
        self._woken = 0
        self._news = asyncio.Event()

    def hold(self, held: bool) -> None:
        self.held = held
        self._news.set()

    def note(self, scope: Scope, due_ms: int) -> None:
        """The store has a run with this time that is not in memory."""
        if due_ms != NEVER_MS:
            line = self._line(scope)
            line.cursor = min(line.cursor, (due_ms, ""))
            self._schedule(scope, line, due_ms)

    def set_alarm(self, scope: Scope, due_ms: int, ring: Callable[[], None]) -> None:
        """It replaces the scope's last alarm, and NEVER_MS only removes that. No workflow may have the scope's name."""
        self._lines.pop(scope, None)
        if due_ms != NEVER_MS:
            line = self._lines[scope] = _Line(ring=ring)
            self._schedule(scope, line, due_ms)

    def due_times(self, alarms: bool) -> list[int]:
        """When each workflow's next parked run is due, and with `alarms` each schedule too."""
        return [line.next_ms for line in self._lines.values() if alarms or line.ring is None]

    def count_woken(self, scope: Scope, change: int) -> None:
        line = self._line(scope)
        line.woken += change
        self._woken += change
        if line.full and self._has_room(line):
            line.full = False
            self._due.setdefault(scope[0], {})[scope[1]] = None
            self._news.set()
        self._forget_if_empty(scope, line)

    async def next_due(self) -> Scope:
        """Call `read` for it next."""
        while True:
            now_ms = self._host.now_ms()
            while self._upcoming and self._upcoming[0][0] <= now_ms:
                due_ms, scope = heappop(self._upcoming)
                if scope in self._lines and self._lines[scope].next_ms == due_ms:
                    self._due.setdefault(scope[0], {})[scope[1]] = None
            for _ in range(_PAGE):
                if not self._due or self.held:
                    break
                scope = self._next_in_turn()
                if (line := self._lines.get(scope)) is None:
                    continue
                if line.ring is None:
                    line.full = not self._has_room(line)
                    if not line.full:
                        return scope
                elif line.next_ms <= now_ms:
                    del self._lines[scope]
                    line.ring()
                else:  # It was set again, or the clock has gone back.
                    heappush(self._upcoming, (line.next_ms, scope))
            else:
                await asyncio.sleep(0)
                continue
            self._news.clear()
            sleep_s = min(self._upcoming[0][0] - now_ms, _LONGEST_SLEEP_MS) / 1000 if self._upcoming else None
            with suppress(TimeoutError):
                async with asyncio.timeout(sleep_s):
                    await self._news.wait()

    async def read(self, scope: Scope) -> Sequence[RunRow]:
        """The workflow's next runs that are due. Some may be in memory already."""
        line, now_ms = self._lines[scope], self._host.now_ms()
        cursor = line.cursor
        # Both are put out of the way, so that a run which is noted during the read brings them back to itself.
        line.next_ms, line.cursor, line.woken = NEVER_MS, (NEVER_MS, ""), line.woken + 1
        rows = await retry_until_available(partial(self._host.store.due_runs, *scope, cursor, now_ms, _PAGE))
        times = [row.wake_at_ms or 0 for row in rows]
        due = rows[: sum(time <= now_ms for time in times)]
        line.woken -= 1
        line.cursor = min(line.cursor, (times[len(due) - 1], due[-1].id) if due else cursor)
        self._schedule(scope, line, times[_PAGE - 1] if len(due) == _PAGE else min(times[len(due) :], default=NEVER_MS))
        self._forget_if_empty(scope, line)
        return due

    def _line(self, scope: Scope) -> _Line:
        return self._lines.get(scope) or self._lines.setdefault(scope, _Line())

    def _forget_if_empty(self, scope: Scope, line: _Line) -> None:
        if line.next_ms == NEVER_MS and not line.woken:
            del self._lines[scope]

    def _has_room(self, line: _Line) -> bool:
        return line.woken <= (_WOKEN_PER_WORKFLOW - _PAGE if self._woken < _WOKEN_IN_ALL else 0)

    def _schedule(self, scope: Scope, line: _Line, due_ms: int) -> None:
        if due_ms < line.next_ms:
            line.next_ms = due_ms
            heappush(self._upcoming, (due_ms, scope))
            if len(self._upcoming) > 2 * len(self._lines) + _PAGE:
                self._upcoming = sorted((each.next_ms, name) for name, each in self._lines.items())
            self._news.set()

    def _next_in_turn(self) -> Scope:
        session_id = next(iter(self._due))
        workflows = self._due.pop(session_id)
        workflow_id = next(iter(workflows))
        del workflows[workflow_id]
        if workflows:
            self._due[session_id] = workflows
        return session_id, workflow_id
