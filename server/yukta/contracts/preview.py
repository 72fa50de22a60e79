"""The answer to a preview of a limits document."""

from typing import Any

from pydantic import Field

from yukta.contracts.base import Model
from yukta.contracts.statuses import RefusalReason
from yukta.contracts.wire import LimitsWarning

REASONS = (
    RefusalReason.RATE_LIMIT,
    RefusalReason.LIMIT,
    RefusalReason.WORKFLOW_QUEUE_FULL,
    RefusalReason.SESSION_QUEUE_FULL,
    RefusalReason.QUEUE_FULL,
    RefusalReason.QUEUE_TIMEOUT,
)
"""The refusals that limits can cause."""

ASSUMPTIONS = (
    "Durations are unchanged: a run takes as long as it did, however many run beside it, unless a timeout cuts it.",
    "A start that was refused or has not run takes the durations of its workflow's finished runs in turn; failing "
    "that of its running runs so far, then of other workflows' runs, then 1 s.",
    "A run that is still running is given a duration in the same way, but no less than it has run so far.",
    "Arrivals are unchanged: a retry after a refusal counts as a start of its own, and none comes after the window.",
    "Throttles are not replayed: a change to one makes no run longer or shorter here.",
)


class AffectedRuns(Model):
    count: int
    execution_ids: list[str]
    """The first 20."""


class PreviewWindow(Model):
    since: str
    until: str
    arrivals: int
    """Starts in the window, refused ones too."""
    sessions: int
    """Sessions in the replay. At most 100 of them are listed."""
    assumed_durations: int
    """Starts in the replay whose duration was not observed."""
    left_out: int
    """The newest waiting runs of a queue too deep to replay whole."""


class ReplayFigures(Model):
    started: int
    refusals: dict[RefusalReason, int]
    timed_out: int
    """Runs that reach their timeout."""
    never_started: int
    """Runs that a hold keeps waiting for good."""
    queue_wait_p50_ms: int | None
    queue_wait_p95_ms: int | None
    """Over the runs that start, at once or later. Null if none does."""
    peak_running: int


class SessionReplay(ReplayFigures):
    session_id: str


class Replay(ReplayFigures):
    sessions: list[SessionReplay]
    """Those that have an exception, then the busiest."""


class LimitChange(Model):
    before: Any
    after: Any
    """Null for an exception that is not there."""


class LimitsPreview(Model):
    would_start_now: AffectedRuns
    would_expire_now: AffectedRuns
    """Waiting runs that are past the proposed queueTimeout."""
    window: PreviewWindow
    current: Replay
    proposed: Replay
    assumptions: list[str]
    warnings: list[LimitsWarning]
    changes: dict[str, LimitChange] = Field(default_factory=dict)
    """Each field or exception in force that would change."""
