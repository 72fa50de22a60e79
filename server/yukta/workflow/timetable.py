"""When a schedule's ticks are. Times are milliseconds since 1970.

The cron library is only asked about what a clock on the wall shows. It is wrong about changes of half an hour, and
treats six fields unlike five, so the rules for clock changes are here.
"""

from bisect import bisect_left
from collections import deque
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import lru_cache
from hashlib import blake2b
from itertools import islice
from typing import NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cronsim import CronSim, CronSimError

from yukta.contracts.times import NEVER_MS

_SHORTHANDS = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_ANY_MIDNIGHT = datetime(2001, 1, 1)
_SECOND = timedelta(seconds=1)


class Timetable(NamedTuple):
    cron: str | None
    interval_ms: int | None
    """Its ticks are the multiples of this."""
    zone: str = "UTC"

    def after(self, time_ms: int) -> int:
        """The first tick that is later, or NEVER_MS."""
        if self.interval_ms:
            return (time_ms // self.interval_ms + 1) * self.interval_ms
        return _after(self.cron, self.zone, time_ms // 1000)

    def between(self, from_ms: int, before_ms: int) -> Iterator[int]:
        tick_ms = from_ms - 1
        while (tick_ms := self.after(tick_ms)) < before_ms:
            yield tick_ms

    def latest(self, count: int, from_ms: int, before_ms: int) -> list[int]:
        """The last `count` of `between`, without going through those before them."""
        if self.interval_ms:
            from_ms = max(from_ms, before_ms - count * self.interval_ms)
        elif self.cron and count and self.after(from_ms - 1) < before_ms:
            zone = ZoneInfo(self.zone)
            backwards = CronSim(_fields(self.cron), _wall(before_ms // 1000, zone), reverse=True)
            # A clock change can only add to these, so no wanted tick is before the last of them.
            certain = (second for wall in backwards for second in _showing(wall, zone)[:1])
            from_ms = max(from_ms, next(islice(certain, count - 1, None), 0) * 1000)
        return list(deque(self.between(from_ms, before_ms), count)) if count else []


def check_cron(cron: str) -> None:
    """Raises ValueError with the cause."""
    if len(_fields(cron).split()) not in (5, 6):
        raise ValueError(f"write five fields, six with the seconds first, or one of {', '.join(_SHORTHANDS)}")
    try:
        if next(CronSim(_fields(cron), _ANY_MIDNIGHT), None) is None:
            raise ValueError(f"{cron!r} never fires")
    except CronSimError as error:
        raise ValueError(f"{cron!r} can never fire: {str(error).lower()}") from None


def steady_delay_ms(name: str, jitter_ms: int) -> int:
    """Less than `jitter_ms`, and the same on every server."""
    return int.from_bytes(blake2b(name.encode(), digest_size=8).digest()) % jitter_ms if jitter_ms else 0


def _fields(cron: str) -> str:
    return _SHORTHANDS.get(cron.strip().lower(), cron)


@lru_cache(maxsize=1024)
def _names_every_hour(cron: str) -> bool:
    hours = CronSim(f"0 {_fields(cron).split()[-4]} * * *", _ANY_MIDNIGHT - _SECOND)
    return list(islice(hours, 24))[-1].date() == _ANY_MIDNIGHT.date()


@lru_cache(maxsize=4096)
def _after(cron: str, zone_name: str, second: int) -> int:
    try:
        zone = ZoneInfo(zone_name)
    except ZoneInfoNotFoundError:  # A server with newer zones has stored it.
        return NEVER_MS
    fields, now = _fields(cron), _wall(second, zone)
    if not _names_every_hour(cron):
        ticks = (_first_reached(wall, zone) for wall in CronSim(fields, now))
        return next((tick * 1000 for tick in ticks if tick > second), NEVER_MS)
    ticks = (tick for wall in CronSim(fields, now) for tick in _showing(wall, zone))
    tick_ms = next((tick * 1000 for tick in ticks if tick > second), NEVER_MS)
    if (again := _instants(now, zone)[1]) > second:
        # The clock is about to go back, and will show some earlier times once more.
        repeated = next(CronSim(fields, _wall(_change(second, again, zone), zone) - _SECOND), None)
        if repeated is not None and repeated <= now:
            return min(tick_ms, _instants(repeated, zone)[1] * 1000)
    return tick_ms


def _wall(second: int, zone: ZoneInfo) -> datetime:
    return datetime.fromtimestamp(second, zone).replace(tzinfo=None, fold=0)


def _instants(wall: datetime, zone: ZoneInfo) -> tuple[int, int]:
    """By the offsets before and after a change. They rise if it shows twice, and fall if it is skipped."""
    return int(wall.replace(tzinfo=zone, fold=0).timestamp()), int(wall.replace(tzinfo=zone, fold=1).timestamp())


def _showing(wall: datetime, zone: ZoneInfo) -> tuple[int, ...]:
    first, second = _instants(wall, zone)
    return (first, second) if first <= second else ()


def _first_reached(wall: datetime, zone: ZoneInfo) -> int:
    first, second = _instants(wall, zone)
    return first if first <= second else _change(second, first, zone)


def _change(before: int, after: int, zone: ZoneInfo) -> int:
    """The first second with the new offset."""
    new = datetime.fromtimestamp(after, zone).utcoffset()
    seconds = range(before, after + 1)
    return seconds[bisect_left(seconds, True, key=lambda each: datetime.fromtimestamp(each, zone).utcoffset() == new)]
