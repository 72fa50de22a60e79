"""The words of schedules, and what their routes take and give."""

from datetime import datetime
from enum import StrEnum

from pydantic import Field

from yukta.contracts.base import Model
from yukta.contracts.wire import Answer, Instant


class CatchUp(StrEnum):
    NONE = "NONE"
    LAST = "LAST"
    ALL = "ALL"


class TickOutcome(StrEnum):
    STARTED = "STARTED"
    SKIPPED = "SKIPPED"
    REFUSED = "REFUSED"
    MISSED = "MISSED"


class Tick(Answer):
    scheduled_time: datetime
    outcome: TickOutcome
    execution_id: str | None
    """Its run or, for SKIPPED, the one that was unfinished."""
    reason: str | None
    """For REFUSED, the refusal's reason or `unrunnable`. For MISSED, `late`, `paused` or `retiring`."""
    message: str | None
    until: datetime | None
    """For MISSED: the entry stands for every tick from `scheduledTime` until before this."""
    backfill: bool


class Schedule(Answer):
    session_id: str
    workflow_id: str
    node_id: str
    cron: str | None
    interval_ms: int | None
    zone: str
    paused: bool
    next: list[datetime]
    """When its next three runs are due, with the jitter. Empty while it is paused."""
    last: list[Tick]
    """Its last ten outcomes, the newest first."""
    last_refused: Tick | None


class BackfillRange(Model):
    from_: Instant = Field(alias="from")
    """Ticks at or after this. A time with no zone is UTC."""
    to: Instant
    """Ticks before this. Those that are still to come are left to the schedule."""


class Backfilled(Answer):
    started: int
    already_started: int
    """The ticks that had a run before."""
