"""The options under a node's `config.engine`."""

from enum import StrEnum
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from yukta.contracts.base import MAX_INT32, Id, Model
from yukta.contracts.durations import ZERO, Duration

Millis = Annotated[int, Field(ge=0, le=MAX_INT32, strict=True)]


class OnError(StrEnum):
    FAIL = "FAIL"
    CONTINUE = "CONTINUE"
    ROUTE = "ROUTE"


class TriggerRule(StrEnum):
    ALL_SUCCESS = "ALL_SUCCESS"
    ALL_DONE = "ALL_DONE"
    ONE_SUCCESS = "ONE_SUCCESS"


class Overflow(StrEnum):
    DROP_OLDEST = "DROP_OLDEST"
    DROP_NEWEST = "DROP_NEWEST"


class Checkpoint(StrEnum):
    ALL = "ALL"
    NONE = "NONE"


class Slot(StrEnum):
    KEEP = "KEEP"
    RELEASE = "RELEASE"


class OnUnmatched(StrEnum):
    DROP = "DROP"
    FAIL = "FAIL"
    EMIT = "EMIT"


class Retry(Model):
    max_attempts: int = Field(default=3, ge=1, le=MAX_INT32, strict=True)
    """Attempts for each message, the first included."""
    backoff_ms: Millis = 200
    """The wait before the second attempt. It doubles each time, with jitter."""
    max_backoff_ms: Millis = 10_000
    """The longest wait between attempts."""
    when: str | None = None
    """CEL over `error` (`message`, `type`, `status`, `body`). A failure of which it is false is not retried."""


class EdgeBuffer(Model):
    size: int = Field(ge=1, le=100_000, strict=True)
    """Messages that may wait in front of the node."""
    overflow: Overflow = Overflow.DROP_OLDEST
    """Which message goes when the buffer is full."""


class Placement(Model):
    pool: Id = "default"
    """The pool of workers that runs the node."""


class ThrottleUse(Model):
    name: Id
    """A throttle of the limits."""
    key: str | None = None
    """CEL that gives a text or a whole number. A throttle with `perKey` keeps its limits for each value."""
    units: Annotated[int, Field(ge=0, le=MAX_INT32, strict=True)] | str = 1
    """What an attempt counts for in `maxUnitsPerMinute`: a number, or CEL that gives one."""


def _as_uses(value: object) -> object:
    return [{"name": use} if isinstance(use, str) else use for use in (value if isinstance(value, list) else [value])]


def _names_differ(uses: tuple[ThrottleUse, ...]) -> tuple[ThrottleUse, ...]:
    if len({use.name for use in uses}) < len(uses):
        raise ValueError("a throttle is named twice: name it once, with the sum of the units")
    return uses


ThrottleUses = Annotated[
    tuple[ThrottleUse, ...],
    Field(max_length=4),
    BeforeValidator(_as_uses, json_schema_input_type=Id | ThrottleUse | list[Id | ThrottleUse]),
    AfterValidator(_names_differ),
]


class Emit(StrEnum):
    LAST = "LAST"
    EACH = "EACH"


class Repeat(Model):
    until: str
    """CEL that sees the output as `payload`, or null if there is none. The node runs again while it is false."""
    every: Duration = ZERO
    """The wait between two times, for which the run parks."""
    max_times: int = Field(default=1000, ge=1, le=MAX_INT32, strict=True)
    """If `until` is still false after so many, the message fails."""
    feed: bool = Field(default=False, strict=True)
    """The output is the next input, as for a page cursor."""
    emit: Emit = Emit.LAST
    """Which outputs go on."""


class EngineOptions(Model):
    retry: Retry | None = None
    """Try a failed message again."""
    on_error: OnError = OnError.FAIL
    """When a message has failed for good: fail the node, drop the message, or send it to port `error`."""
    trigger: TriggerRule = TriggerRule.ALL_SUCCESS
    """Whether the node goes on when some of its parents fail."""
    element_timeout_ms: Millis = 0
    """Longest one attempt may take. 0 is no limit."""
    deadline_ms: Millis = 0
    """Longest the whole node may take, from its first input. 0 is no limit."""
    edge_buffer: EdgeBuffer | None = None
    """Drop messages in front of this node instead of slowing its parents."""
    checkpoint: Checkpoint = Checkpoint.ALL
    """Whether the node's output is recorded. With NONE, a resumed run runs the node again."""
    placement: Placement | None = None
    """Run the node on a remote worker."""
    slot: Slot | None = None
    """Whether the run gives up its slot while this node waits. RELEASE for SLEEP, and otherwise KEEP."""
    throttle: ThrottleUses | None = None
    """Each attempt waits for a permit of this throttle, or of up to four. A name, or `{name, key, units}`."""
    repeat: Repeat | None = None
    """Run the node again for each message, until a condition holds."""
    compensate: Id | None = None
    """A workflow of the session that undoes this node's work on a message, if the run does not succeed."""
    into: Annotated[str, Field(min_length=1, max_length=256)] | None = None
    """Set each output as this field of the input, and emit that. Dots in the name nest."""
    concurrency: int | None = Field(default=None, ge=1, le=256, strict=True)
    """Messages in progress at once in each run. Outputs keep the order of their inputs."""
    needs: tuple[Annotated[str, Field(pattern=r"^(start|nodes)(\.[^.]+)*$", max_length=1024)], ...] | None = Field(
        default=None, max_length=500
    )
    """What a Python node reads through `ctx`, as `start` or `nodes.reserve`, where its own code does not show it."""
