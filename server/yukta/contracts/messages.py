"""What the API gives of a run's messages and of its timeline."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from yukta.contracts.wire import Answer


class MessageStatus(StrEnum):
    SUCCESS = "SUCCESS"
    FAILURE = "FAILURE"
    PENDING = "PENDING"
    DROPPED = "DROPPED"
    DISCARDED = "DISCARDED"
    UNKNOWN = "UNKNOWN"


class MessageContent(Answer):
    port: str
    payload: Any
    metadata: dict[str, Any]


class MessageAttempt(Answer):
    end_time: datetime
    duration_ms: int
    error: str | None


class Message(Answer):
    """One input of a node, and what became of it."""

    message_id: str
    status: MessageStatus
    """DROPPED by an edgeBuffer; DISCARDED when the node ended first; UNKNOWN if the node records no checkpoints."""
    source: str | None
    """The node that sent it."""
    time: datetime
    """When it was sent."""
    received: MessageContent | None
    """Null if its source records no checkpoints, and for what a node sends at its end with no input."""
    sent: list[MessageContent]
    attempts: list[MessageAttempt]
    """Those that have ended."""
    error: str | None
    waiting_for: str | None
    """Of a PENDING one: `retry`, `repeat`, `sleep`, `delay`, `signal`, `throttle` or `child`."""
    child_execution_id: str | None
    batch_id: str | None
    """The id of the first message of its batch, which has the batch's attempts and outputs."""
    continues: bool
    """A later page has it again, with more of `sent` and `attempts`, and its status."""


class SpanKind(StrEnum):
    QUEUED = "QUEUED"
    RUNNING = "RUNNING"
    PARKED = "PARKED"
    ATTEMPT = "ATTEMPT"


class Span(Answer):
    kind: SpanKind
    node_id: str | None
    start_time: datetime
    end_time: datetime | None
    """Null while it lasts."""
    error: str | None
