"""One schedule: how far it has come, which ticks have had a run, and its last outcomes."""

from bisect import bisect_right
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any, Self

import orjson

from yukta.contracts.schedules import CatchUp, TickOutcome
from yukta.contracts.times import NEVER_MS, format_time
from yukta.workflow.timetable import Timetable

MAX_CAUGHT_UP = 1000
_CAUGHT_UP = {CatchUp.NONE: 0, CatchUp.LAST: 1, CatchUp.ALL: MAX_CAUGHT_UP}
_OUTCOMES = 10
_SPANS = 200


@dataclass(slots=True, eq=False)
class Schedule:
    session_id: str
    workflow_id: str
    node_id: str
    timetable: Timetable
    catch_up: CatchUp = CatchUp.LAST
    delay_ms: int = 0
    """Its share of the jitter."""
    paused: bool = False
    next_ms: int = NEVER_MS
    """The first tick that has no outcome yet."""
    latest_ms: int = 0
    """The latest that has one. No change of the clock or the timetable takes the schedule back past it."""
    spans: list[int] = field(default_factory=list)
    """Rising times in pairs. Each tick from the first of a pair until before the second has had its run."""
    known_from_ms: int = 0
    """The spans before this have been dropped."""
    last: list[dict[str, Any]] = field(default_factory=list)
    last_refused: dict[str, Any] | None = None

    @property
    def name(self) -> str:
        """Within its session. Ids have no slash."""
        return f"{self.workflow_id}/{self.node_id}"

    @property
    def key(self) -> str:
        """Three ids can be longer than a database allows a key to be."""
        return blake2b(f"{self.session_id}/{self.name}".encode(), digest_size=16).hexdigest()

    @property
    def due_ms(self) -> int:
        return NEVER_MS if self.paused else min(self.next_ms + self.delay_ms, NEVER_MS)

    def encode(self) -> bytes:
        return orjson.dumps(self, default=list)

    @classmethod
    def decode(cls, body: bytes) -> Self:
        stored = {name: value for name, value in orjson.loads(body).items() if name in cls.__dataclass_fields__}
        stored["timetable"], stored["catch_up"] = Timetable(*stored["timetable"]), CatchUp(stored["catch_up"])
        return cls(**stored)

    def follow(self, timetable: Timetable, now_ms: int) -> None:
        """From now or, if it is behind, from where it is."""
        reached_ms = max(self.latest_ms, min(now_ms, self.next_ms - 1))
        self.timetable, self.next_ms = timetable, timetable.after(reached_ms)
        if self.spans:
            self.spans[-1] = min(self.spans[-1], reached_ms + 1)

    def has_run(self, tick_ms: int) -> bool:
        return bisect_right(self.spans, tick_ms) % 2 == 1

    def record(self, tick_ms: int, outcome: TickOutcome, **details: object) -> None:
        following_ms = self.timetable.after(tick_ms)
        self.latest_ms = max(self.latest_ms, tick_ms)
        if not details.get("backfill"):
            self.next_ms = max(self.next_ms, following_ms)
        if outcome is TickOutcome.STARTED:
            self._add_span(tick_ms, following_ms)
        self._show(tick_ms, outcome, **details)

    def drop_missed(self, before_ms: int) -> bool:
        """Of the ticks before this time, keep those that are to be caught up. True if any was dropped."""
        if self.next_ms >= before_ms:
            return False
        kept = self.timetable.latest(_CAUGHT_UP[self.catch_up], self.next_ms, before_ms)
        return self.pass_over(kept[0] if kept else before_ms, "late")

    def pass_over(self, before_ms: int, reason: str) -> bool:
        if self.next_ms >= before_ms:
            return False
        self._show(self.next_ms, TickOutcome.MISSED, reason=reason, until=format_time(before_ms))
        self.next_ms = self.timetable.after(before_ms - 1)
        return True

    def _show(self, tick_ms: int, outcome: TickOutcome, **details: object) -> None:
        self.last = [
            {"scheduledTime": format_time(tick_ms), "outcome": outcome, **details},
            *self.last[: _OUTCOMES - 1],
        ]
        if outcome is TickOutcome.REFUSED:
            self.last_refused = self.last[0]

    def _add_span(self, from_ms: int, before_ms: int) -> None:
        spans, place = self.spans, bisect_right(self.spans, from_ms)
        if place % 2:
            return
        if place < len(spans) and spans[place] <= before_ms:
            spans[place] = from_ms
        else:
            spans[place:place] = from_ms, before_ms
        if place and spans[place - 1] == from_ms:
            del spans[place - 1 : place + 1]
        if len(spans) > 2 * _SPANS:
            self.known_from_ms = max(self.known_from_ms, spans[1])
            del spans[:2]
