"""The limits document, shared by the settings, the REST API and the SchedulerLimits resource."""

from collections import Counter
from collections.abc import Hashable, Iterable
from enum import StrEnum
from typing import Annotated, NamedTuple

from pydantic import BeforeValidator, Field, PlainSerializer, PlainValidator, WithJsonSchema, field_validator

from yukta.contracts.base import MAX_INT32, Id, Model
from yukta.contracts.durations import ZERO, Duration
from yukta.contracts.sizes import SIZE_PATTERN, format_size, parse_size_limit

QUEUE_CEILING = 1_000_000
GREED = 8
"""Of anything that is shared, a session may hold this many times what is still free."""
MAX_EXCEPTIONS = 10_000
MAX_THROTTLES = MAX_THROTTLE_SESSIONS = 1000
ENTRY_IDS = {"sessions": ("sessionId",), "workflows": ("sessionId", "workflowId"), "throttles": ("name",)}
"""The lists of the document, each with the fields that tell its entries apart."""
EXCEPTION_LISTS = tuple(ENTRY_IDS)
TEAM = "team/"
"""Before a pattern, it names sessions that have one share and one set of bounds. No session's id has a slash."""
ADAPTIVE_NEEDS_MOST = "adaptive needs a maxConcurrent above 0, which is the most that the limit may rise to"


def _no_word(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("expected a whole number, not true or false (0 means no limit)")
    if isinstance(value, str) and value.isalpha():
        raise ValueError(f"expected a whole number, not {value[:40]!r} (0 means no limit)")
    return value


def _upper_case(value: object) -> object:
    return value.strip().upper() if isinstance(value, str) else value


Count = Annotated[int, Field(ge=0, le=MAX_INT32), BeforeValidator(_no_word)]
Weight = Annotated[int, Field(ge=1, le=1_000_000), BeforeValidator(_no_word)]

SizeLimit = Annotated[
    int,
    PlainValidator(parse_size_limit),
    PlainSerializer(format_size, return_type=str),
    WithJsonSchema({"anyOf": [{"type": "string", "pattern": SIZE_PATTERN}, {"type": "integer", "minimum": 0}]}),
]


class OnLimit(StrEnum):
    QUEUE = "QUEUE"
    REJECT = "REJECT"


class LimitsSource(StrEnum):
    SETTINGS = "settings"
    API = "api"
    KUBERNETES = "kubernetes"


class SessionLimits(Model):
    """Exceptions for one session. A field that is left out keeps the per-session default."""

    session_id: Id
    """The session that this applies to, or a pattern such as ml.*. It need not exist yet."""
    max_concurrent: Count | None = None
    """Runs of this session that may hold a slot. 0 is no limit."""
    queue_capacity: Count | None = None
    """Waiting starts of this session. 0 is no limit."""
    max_parked: Count | None = None
    """Runs of this session that may be parked. 0 is no limit."""
    max_memory: SizeLimit | None = None
    """Memory that this session's runs may hold, as `512Mi`. 0 leaves only its share of the server's."""
    max_stored_bytes: SizeLimit | None = None
    """What this session's runs may take in the store, as `10Gi`. 0 is no limit."""
    weight: Weight = 1
    """This session's share of contended slots and CPU, relative to other sessions."""
    hold: bool = False
    """Start none of this session's runs, as if its cap were always full."""

    @property
    def name(self) -> str:
        return self.session_id


class WorkflowLimits(Model):
    """Exceptions for one workflow. A field that is left out keeps the default."""

    session_id: Id
    """The session of the workflow, or a pattern."""
    workflow_id: Id
    """The workflow that this applies to. It need not exist yet."""
    max_concurrent: Count | None = None
    """Runs of this workflow that may hold a slot. 0 is no limit."""
    max_concurrent_per_key: Count = 0
    """Runs of this workflow with the same options.concurrencyKey that may hold a slot. 0 is no limit."""
    max_starts_per_minute: Count | None = None
    """Accepted starts of this workflow in any 60 seconds. 0 is no limit."""
    queue_capacity: Count | None = None
    """Waiting starts of this workflow. 0 is no limit."""
    queue_timeout: Duration | None = None
    """Longest a start of this workflow may wait. 0 is no limit."""
    timeout: Duration | None = None
    """Longest a run of this workflow may run. 0 is no limit."""
    hold: bool = False
    """Start none of this workflow's runs, as if its cap were always full."""

    @property
    def name(self) -> str:
        return f"{self.session_id}/{self.workflow_id}"


class ThrottleLimits(Model):
    """Limits on the attempts of the nodes that name it in `engine.throttle`, across all runs and workers."""

    name: Id
    """What nodes call it."""
    max_concurrent: Count = 0
    """Attempts in flight. 0 is no limit."""
    max_per_second: Count = 0
    """Attempts begun in any one second, retries included. 0 is no limit."""
    max_per_minute: Count = 0
    """Attempts begun in any 60 seconds, retries included. 0 is no limit."""
    max_units_per_minute: Count = 0
    """The sum of the `units` of the attempts begun in any 60 seconds. 0 is no limit."""
    per_key: bool = False
    """The limits hold for each value of the nodes' `key`, and not for all together."""
    adaptive: bool = False
    """Move the limit between 1 and maxConcurrent, by what the service can carry."""
    hold: bool = False
    """Begin no attempt."""
    sessions: tuple[Id, ...] = Field(default=(), max_length=MAX_THROTTLE_SESSIONS)
    """The sessions that may use it, or patterns. With none, all may."""

    @property
    def lacks_most(self) -> bool:
        """It is no fault in an override, which may lie on a throttle that has a maxConcurrent."""
        return self.adaptive and not self.max_concurrent


class Demand(NamedTuple):
    """What an attempt asks of one throttle."""

    name: str
    key: str | None = None
    units: int = 1


class Limits(Model):
    """What may run and wait. Every limit is off by default, except on memory and children."""

    max_concurrent: Count = 0
    """Runs that may hold a slot, in all. 0 is no limit."""
    max_concurrent_per_session: Count = 0
    """Runs that may hold a slot, for each session. 0 is no limit."""
    max_concurrent_per_workflow: Count = 0
    """Runs that may hold a slot, for each workflow of each session. 0 is no limit."""
    max_starts_per_minute: Count = 0
    """Accepted starts of one workflow in any 60 seconds. 0 is no limit."""
    timeout: Duration = ZERO
    """Longest a run may run, not counting time queued, paused or parked. 0 is no limit."""
    on_limit: Annotated[OnLimit, BeforeValidator(_upper_case)] = OnLimit.QUEUE
    """Whether a start that does not fit waits (QUEUE) or gets 429 (REJECT)."""
    queue_capacity: Count = 0
    """Waiting starts, in all. 0 leaves only the ceiling of 1,000,000."""
    queue_capacity_per_session: Count = 0
    """Waiting starts of one session. 0 is no limit."""
    queue_capacity_per_workflow: Count = 0
    """Waiting starts of one workflow. 0 is no limit."""
    max_parked_per_session: Count = 0
    """Runs that may be parked, for each session. Past it, a run waits on its slot. 0 is no limit."""
    queue_timeout: Duration = ZERO
    """A start that has waited this long ends TIMED_OUT. 0 is no limit."""
    priority_aging: Duration = ZERO
    """Waiting starts gain one priority point at each tick of this period. 0 is off."""
    max_memory: SizeLimit = 0
    """Memory that all runs may hold, as `512Mi`. 0 is half of the container's limit, or 1Gi without one."""
    max_memory_per_session: SizeLimit = 0
    """Memory that one session's runs may hold. 0 leaves only its share: nearly all while it is alone."""
    max_children_per_run: Count = 256
    """Unfinished descendants of one run. Further children wait. 0 is no limit."""
    max_stored_bytes_per_session: SizeLimit = 0
    """What one session's runs may take in the store. Its oldest finished runs go first; then starts are refused."""
    sessions: tuple[SessionLimits, ...] = Field(default=(), max_length=MAX_EXCEPTIONS)
    """Exceptions for single sessions."""
    workflows: tuple[WorkflowLimits, ...] = Field(default=(), max_length=MAX_EXCEPTIONS)
    """Exceptions for single workflows."""
    throttles: tuple[ThrottleLimits, ...] = Field(default=(), max_length=MAX_THROTTLES)
    """Limits on what steps call."""

    @field_validator("sessions")
    @classmethod
    def _sessions_differ(cls, entries: tuple[SessionLimits, ...]) -> tuple[SessionLimits, ...]:
        _refuse_repeats(entry.name for entry in entries)
        return entries

    @field_validator("workflows")
    @classmethod
    def _workflows_differ(cls, entries: tuple[WorkflowLimits, ...]) -> tuple[WorkflowLimits, ...]:
        _refuse_repeats(entry.name for entry in entries)
        return entries

    @field_validator("throttles")
    @classmethod
    def _throttles_differ(cls, entries: tuple[ThrottleLimits, ...]) -> tuple[ThrottleLimits, ...]:
        _refuse_repeats((entry.name for entry in entries), "throttles named")
        return entries


class WholeLimits(Limits):
    """Limits whose entries lie on no others, unlike those of an override."""

    @field_validator("throttles")
    @classmethod
    def _throttles_are_whole(cls, entries: tuple[ThrottleLimits, ...]) -> tuple[ThrottleLimits, ...]:
        for throttle in entries:
            if throttle.lacks_most:
                raise ValueError(f"throttle {throttle.name!r}: {ADAPTIVE_NEEDS_MOST}")
        return entries


def _refuse_repeats(names: Iterable[Hashable], what: str = "exceptions for") -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"there are {count} {what} {name!r}: merge them into one")
