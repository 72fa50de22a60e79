"""One throttle, or one key of a throttle with `perKey`: what is in flight, what was begun lately, and who waits."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, cast

from yukta.admission.line import Front, Line
from yukta.admission.order import Aging, Contest
from yukta.admission.throttles.adaptive import FIRST_LIMIT, Call, Control, adjusted
from yukta.admission.throttles.permit import Permit
from yukta.admission.throttles.window import Window
from yukta.admission.ticket import Entry
from yukta.contracts.limits import ThrottleLimits
from yukta.contracts.times import NEVER_MS

UNITS = "maxUnitsPerMinute"
SPANS_MS = {"maxPerSecond": 1000, "maxPerMinute": 60_000, UNITS: 60_000}
LONGEST_PAUSE_MS = 3_600_000
_FIRST_BACKOFF_MS, _LONGEST_BACKOFF_MS = 250, 30_000
_MOST_ADAPTIVE = 1000
"""For an override that has left an adaptive throttle without its maxConcurrent."""
_REMEMBERED_MS = 60_000
"""How long an idle key keeps its adaptive limit and its backoff."""
_UNBEGUN_MS = 500
"""An attempt that the last leader has stored as not yet begun is taken to begin within this time of a takeover."""


class Obstacle(NamedTuple):
    field: str
    """Of the throttle, or `paused`."""
    used: int
    most: int
    """0 for a hold or a pause."""
    until_ms: int = NEVER_MS
    """When it is worth another look, if nothing ends before."""


class Throttle:
    """A name that is defined or in use."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.gates: dict[str | None, Gate] = {}
        self.in_flight = self.waiting = self.begun = 0
        self.paused_until_ms = 0
        """The latest of its gates'."""
        self.usual_call_ms = 0.0
        self.define(None)

    def define(self, limits: ThrottleLimits | None) -> None:
        self.is_defined = limits is not None
        self.limits = limits = limits or ThrottleLimits(name=self.name)
        rates = limits.max_per_second, limits.max_per_minute, limits.max_units_per_minute
        self.rates = {name: most for name, most in zip(SPANS_MS, rates, strict=True) if most}
        self.sessions = frozenset(limits.sessions)
        self.most = limits.max_concurrent or (_MOST_ADAPTIVE if limits.adaptive else 0)


@dataclass(slots=True, eq=False)
class _SessionLine:
    waiting: Line = field(default_factory=Line)
    offers: Front = ()
    share: float = 0.0


class Gate:
    __slots__ = (
        "_aging",
        "_by_owner",
        "_contest",
        "_lines",
        "_paused_at_ms",
        "_pauses",
        "control",
        "due_ms",
        "granted_at_ms",
        "holders",
        "kept",
        "key",
        "paused_until_ms",
        "throttle",
        "users",
        "windows",
    )

    def __init__(self, throttle: Throttle, key: str | None) -> None:
        self.throttle, self.key = throttle, key
        self.users = 0
        """Permits that wait for it or hold it."""
        self.holders: dict[Permit, int] = {}
        """Each with the number that were in flight once it was granted."""
        self.windows: dict[str, Window] = {}
        self.control: Control | None = None
        self.paused_until_ms = self.granted_at_ms = self._paused_at_ms = self._pauses = 0
        self.due_ms = NEVER_MS
        self.kept: tuple[Permit, int] | None = None
        """Its first waiter, if that waits for another throttle, and until when this one stays free for it."""
        self._by_owner: dict[str, int] = {}
        self._lines: dict[str, _SessionLine] = {}
        self._contest: Contest
        self._aging: Aging

    @property
    def limit(self) -> int:
        """Attempts that may be in flight now. 0 is no limit."""
        if not self.throttle.limits.adaptive:
            return self.throttle.most
        return min(self.control.limit if self.control else FIRST_LIMIT, self.throttle.most)

    def obstacle(self, units: int | None, now_ms: int) -> Obstacle | None:
        """What keeps one more attempt from beginning. With no `units`, the windows have counted it already."""
        if units is not None:
            if self.throttle.limits.hold:
                return Obstacle("hold", len(self.holders), 0)
            if now_ms < self.paused_until_ms:
                return Obstacle("paused", len(self.holders), 0, self.paused_until_ms)
        if 0 < (limit := self.limit) <= len(self.holders):
            return Obstacle("adaptive" if limit < self.throttle.most else "maxConcurrent", len(self.holders), limit)
        if units is not None:
            for name, most in self.throttle.rates.items():
                if (window := self.windows.get(name)) is not None:
                    falls_ms = window.next_fall_ms(now_ms)
                    if window.used + (units if name == UNITS else 1) > most:
                        return Obstacle(name, window.used, most, falls_ms)
        return None

    def uses(self, units: int) -> list[tuple[Window, int]]:
        return [
            (
                self.windows.get(name) or self.windows.setdefault(name, Window(SPANS_MS[name])),
                units if name == UNITS else 1,
            )
            for name in self.throttle.rates
        ]

    def count_holder(self, permit: Permit, change: int, weight: int) -> None:
        if change > 0:
            self.holders[permit] = len(self.holders) + 1
        else:
            del self.holders[permit]
        self.throttle.in_flight += change
        if held := self._by_owner.pop(permit.owner, 0) + change:
            self._by_owner[permit.owner] = held
        if permit.owner in self._lines:
            self._renew(permit.owner, weight)

    @property
    def has_waiters(self) -> bool:
        return bool(self._lines)

    def first(self, aging_ms: int, now_ms: int) -> Permit:
        self._aging.period_ms = aging_ms
        return cast(Permit, self._contest.winner(self._aging, now_ms))

    def join(self, entry: Entry, weight: int) -> None:
        if not self._lines:
            self._contest, self._aging = Contest(), Aging(0)
        owner = cast(Permit, entry[2]).owner
        (self._lines.get(owner) or self._lines.setdefault(owner, _SessionLine())).waiting.add(entry)
        self._aging.add(entry[0])
        self._renew(owner, weight)

    def leave(self, entry: Entry, weight: int) -> None:
        owner = cast(Permit, entry[2]).owner
        self._lines[owner].waiting.remove(entry)
        self._aging.remove(entry[0])
        self._renew(owner, weight)
        if self.kept is not None and self.kept[0] is entry[2]:
            self.kept = None

    def _renew(self, owner: str, weight: int) -> None:
        line = self._lines[owner]
        self._contest.renew(line, line.waiting.front(), self._by_owner.get(owner, 0) / weight)
        if not line.offers:
            del self._lines[owner]

    def learn(self, call: Call) -> None:
        if not call.overloaded and call.began_ms > self._paused_at_ms:
            self._pauses = 0
        if self.throttle.limits.adaptive:
            self.control = adjusted(self.control or Control(self.limit), call, self.throttle.most)

    def pause(self, began_ms: int, retry_after_ms: int, now_ms: int) -> None:
        """Refusals of attempts that began before the last pause do not lengthen the backoff."""
        if began_ms > self._paused_at_ms or not self._pauses:
            self._paused_at_ms, self._pauses = now_ms, min(self._pauses + 1, 32)
        backoff_ms = min(_FIRST_BACKOFF_MS << (self._pauses - 1), _LONGEST_BACKOFF_MS)
        self._pause_until(now_ms + (retry_after_ms or backoff_ms))

    def _pause_until(self, until_ms: int) -> None:
        self.paused_until_ms = max(self.paused_until_ms, until_ms)
        self.throttle.paused_until_ms = max(self.throttle.paused_until_ms, until_ms)

    def forgettable_at_ms(self) -> int:
        """If nobody uses it, when it becomes the same as a new one."""
        if self.key is None and self.control is not None and self.throttle.limits.adaptive:
            return NEVER_MS
        active_ms = max(self.granted_at_ms, self.paused_until_ms)
        remembered_ms = active_ms + _REMEMBERED_MS if self._pauses or self.control else self.paused_until_ms
        return max([remembered_ms, *(window.empty_at_ms() for window in self.windows.values())])

    def stored(self, now_ms: int) -> dict[str, Any]:
        """This is a storage format."""
        windows = {}
        for name, window in self.windows.items():
            window.next_fall_ms(now_ms)
            windows[name] = [(end, n) for end, n in window.amounts.items() if n]
        return {"windows": windows, "pausedUntil": self.paused_until_ms, "limit": self.control and self.control.limit}

    def restore(self, stored: dict[str, Any], now_ms: int) -> None:
        """Times are cut to what they can be, since the last leader's clock may have been far ahead."""
        for name, uses in stored["windows"].items():
            amounts: dict[int, int] = {}
            for end_ms, amount in uses:
                end_ms = min(end_ms, now_ms + _UNBEGUN_MS + SPANS_MS[name])
                amounts[end_ms] = amounts.get(end_ms, 0) + amount
            self.windows[name] = Window(SPANS_MS[name], amounts)
        self._pause_until(min(stored["pausedUntil"], now_ms + LONGEST_PAUSE_MS))
        self.granted_at_ms = now_ms
        self.control = Control(stored["limit"], step=1) if stored["limit"] else None
