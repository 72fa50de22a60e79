"""SCHEDULE_TRIGGER."""

from functools import cache
from typing import Annotated, Any
from zoneinfo import available_timezones

from pydantic import AfterValidator, BeforeValidator, Field

from yukta.contracts import payloads
from yukta.contracts.base import Model
from yukta.contracts.durations import ZERO, Duration
from yukta.contracts.errors import BadInput
from yukta.contracts.schedules import CatchUp
from yukta.contracts.statuses import OnConflict
from yukta.contracts.times import format_time
from yukta.nodes.builtin.basic import PassThrough
from yukta.nodes.environment import NodeEnvironment
from yukta.workflow.timetable import Timetable, check_cron
from yukta.workflow.validation import suggestion

_LONGEST_INTERVAL_MS = 3650 * 86_400_000


@cache
def _zones() -> frozenset[str]:
    # `localtime` is whatever each machine is set to.
    return frozenset(available_timezones() - {"localtime"})


def _check_zone(zone: str) -> str:
    if zone not in _zones():
        hint = suggestion(zone, sorted(_zones())) or "; write an IANA name, such as Europe/London"
        raise ValueError(f"unknown time zone {zone!r}{hint}")
    return zone


def _check_cron(cron: str) -> str:
    check_cron(cron)
    return cron


def _from_boolean(value: object) -> object:
    return (CatchUp.LAST if value else CatchUp.NONE) if isinstance(value, bool) else value


class ScheduleTriggerOptions(Model):
    cron: Annotated[str, Field(max_length=200), AfterValidator(_check_cron)] | None = None
    """Five fields, six with the seconds first, or `@daily` and the like."""
    interval_ms: int | None = Field(default=None, ge=1000, le=_LONGEST_INTERVAL_MS)
    """Instead of `cron`: a tick at each multiple of this since 1970."""
    zone: Annotated[str, Field(max_length=64), AfterValidator(_check_zone)] = "UTC"
    """The IANA time zone in which `cron` is read."""
    catch_up: Annotated[CatchUp, BeforeValidator(_from_boolean, CatchUp | bool)] = CatchUp.LAST
    """Which missed ticks are run: none, the last, or the last 1,000. `true` is LAST, and `false` is NONE."""
    overlap: OnConflict = OnConflict.ALLOW
    """What a tick does while an earlier one's run is unfinished."""
    jitter: Duration = ZERO
    """Delays every tick of this schedule by one steady amount, which is less than this."""
    payload: dict[str, Any] = Field(default_factory=dict)
    """Fields to send beside `scheduledTime`."""


class ScheduleTrigger(PassThrough):
    """Starts a run at each tick of a cron expression or an interval, and emits `{scheduledTime}`."""

    def __init__(self, options: ScheduleTriggerOptions, environment: NodeEnvironment) -> None:
        if (options.cron is None) == (options.interval_ms is None):
            raise BadInput.at("cron", "give either cron or intervalMs")
        if "scheduledTime" in options.payload:
            raise BadInput.at("payload.scheduledTime", "each tick sets it")
        self.options = options
        self.timetable = Timetable(options.cron, options.interval_ms, options.zone)
        try:
            self.payload(0)
        except payloads.NotJson as error:
            raise BadInput.at("payload", str(error)) from None

    def payload(self, tick_ms: int) -> bytes:
        return payloads.encode({"scheduledTime": format_time(tick_ms), **self.options.payload})
