"""What the REST API takes and gives."""

import re
from datetime import UTC, datetime
from enum import StrEnum
from typing import Annotated, Any, Generic, TypeVar

from pydantic import AfterValidator, ConfigDict, Field

from yukta.contracts.base import MAX_ID_LENGTH, MAX_INT32, Id, Model
from yukta.contracts.limits import Limits, LimitsSource
from yukta.contracts.settings import Role
from yukta.contracts.statuses import Compensation, ControlState, Status, StopMode

DataT = TypeVar("DataT")

MAX_LABELS = 16
_LABEL_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._/-]{0,62}")


def check_key(text: str) -> str:
    if not 1 <= len(text) <= MAX_ID_LENGTH or not text.isprintable():
        raise ValueError(f"a key is 1 to {MAX_ID_LENGTH} printable characters")
    return text


def check_label(name: str, value: str) -> tuple[str, str]:
    if not _LABEL_NAME.fullmatch(name):
        raise ValueError(
            f"{name[:80]!r} is not a label's name: that is 1 to 63 ASCII letters, digits, '.', '_', '-' and '/', "
            "and begins with a letter or a digit"
        )
    if not 1 <= len(value) <= MAX_ID_LENGTH or not value.isprintable():
        raise ValueError(f"the value of label {name!r} must be 1 to {MAX_ID_LENGTH} printable characters")
    return name, value


def _check_labels(labels: dict[str, str]) -> dict[str, str]:
    return dict(check_label(*label) for label in labels.items())


def _check_time(time: datetime) -> datetime:
    time = time if time.tzinfo else time.replace(tzinfo=UTC)
    if not 1970 <= time.year < 3000:
        raise ValueError("the year must be from 1970 to 2999")
    return time


Instant = Annotated[datetime, AfterValidator(_check_time)]
Key = Annotated[str, Field(min_length=1, max_length=MAX_ID_LENGTH), AfterValidator(check_key)]
Priority = Annotated[int, Field(ge=-MAX_INT32 - 1, le=MAX_INT32)]


class StartOptions(Model):
    priority: Annotated[Priority, Field(strict=True)] | None = None
    """Higher starts first; 0 by default. Setting it needs the role ADMIN."""
    concurrency_key: Key | None = None
    """Runs of a workflow that share it count against its maxConcurrentPerKey."""
    trigger: Id | None = None
    """The trigger at which the run begins, to try one out. By default each API_TRIGGER, or else the first trigger."""
    start_at: Instant | None = None
    """The run stays QUEUED until then. A time with no zone is UTC, and one that has passed holds nothing."""
    labels: Annotated[dict[str, str], Field(max_length=MAX_LABELS), AfterValidator(_check_labels)] | None = None
    """Names and values to find the run by. Its children, restarts and recoveries get them too."""


class StartRequest(Model):
    session_id: Id
    workflow_id: Id
    payload: Any = None
    """Any JSON value. The trigger emits it; left out, it is an empty object."""
    options: StartOptions | None = None


MAX_BATCH = 1000


class BatchStart(StartRequest):
    idempotency_key: Key | None = None
    """As the header Idempotency-Key of a single start."""


class StartBatch(Model):
    starts: Annotated[list[BatchStart], Field(max_length=MAX_BATCH)]


class Answer(Model):
    """A later release may add fields to what it answers."""

    model_config = ConfigDict(extra="ignore")


class Success(Answer, Generic[DataT]):
    timestamp: datetime
    status: int
    message: str
    data: DataT


class FieldError(Answer):
    field: str
    message: str


class Failure(Answer):
    timestamp: datetime
    status: int
    error: str
    """The phrase of the status code."""
    message: str
    path: str
    reason: str | None = None
    """For a refusal: the limit or state that caused it."""
    errors: list[FieldError] | None = None
    """For bad input: each problem, with its place."""


class Session(Answer):
    session_id: str
    name: str | None
    description: str | None
    initiator: str | None
    project_path: str | None
    tags: dict[str, str] | None
    workflow_ids: list[str]
    definition_version: int
    file: str | None
    """The file that it belongs to, if it came from the sessions folder."""
    granted: dict[str, list[str]] | None = None
    """What it may use, by the fields of a grant. Null on a server with no grants."""
    managed: bool = False
    """It belongs to a YuktaSession."""
    warnings: list[FieldError] = Field(default_factory=list)
    """What is accepted but will not do what it seems to."""
    inputs: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """The JSON Schema of the payload, for each workflow that has one."""


class Validation(Answer):
    valid: bool
    message: str
    errors: list[FieldError]
    warnings: list[FieldError] = Field(default_factory=list)


class Plugin(Answer):
    type: str
    category: str
    """TRIGGER, PROCESSOR or TERMINAL."""
    description: str
    options_schema: dict[str, Any]


class Accepted(Answer):
    execution_id: str
    status: Status
    skipped: bool = False
    """Only there if true: onConflict is SKIP, and this is the run that was unfinished."""


class StartOutcome(Answer):
    """Has `data` if the start was accepted, and else says why not."""

    status: int
    """The HTTP status that the start would have got alone."""
    data: Accepted | None = None
    replayed: bool | None = None
    """The idempotencyKey was used before, and this is that start's run."""
    error: str | None = None
    message: str | None = None
    reason: str | None = None
    retry_after: int | None = None
    """In seconds."""
    errors: list[FieldError] | None = None


class Task(Answer):
    node_id: str
    module: str
    """The node's type."""
    status: Status
    start_time: datetime | None
    end_time: datetime | None
    metadata: dict[str, Any]


class Blocker(Answer):
    limit: str
    """A field of the limits, or `sleep`, `delay`, `retry`, `child`, `worker`, `drain`, `definition`, `crash`,
    `memory`, `throttle`, `start_at`, `on_conflict` or the name of a shared resource."""
    name: str | None = None
    """Of the throttle, when `limit` is `throttle`."""
    scope: str
    used: int | None
    max: int | None
    """0 for a hold. For memory it is in bytes, and `used` is null. Both are null for what has no figure."""
    holders: list[str]
    """The ids of a few runs that hold its slots, of those that the caller may see."""
    message: str
    until: datetime | None = None
    """When a timed wait ends."""


class Waiting(Answer):
    limit: str | None = None
    """With `message` and `until`: the run's wait that ends first or, if it is queued, its first blocker."""
    message: str | None = None
    until: datetime | None = None
    position: int | None
    """From 1, in today's order. Null for a run that has started."""
    blocked_by: list[Blocker]
    estimated_start_time: datetime | None
    """Null under a hold, or without enough history."""


class Trigger(Answer):
    type: str
    node_id: str


class Approval(Answer):
    """A message that waits for a signal."""

    approval_id: str
    """Names it within its run."""
    execution_id: str
    session_id: str
    workflow_id: str
    node_id: str
    signal: str
    key: str | None
    message: str | None
    since: datetime
    until: datetime | None


class Run(Answer):
    execution_id: str
    session_id: str
    workflow_id: str
    status: Status
    parked: bool = False
    """It holds no slot and no place in the queue: it is RUNNING but only waits, or QUEUED and not yet due."""
    priority: int
    concurrency_key: str | None = None
    labels: dict[str, str] = Field(default_factory=dict)
    submit_time: datetime
    start_time: datetime | None
    end_time: datetime | None
    control_state: ControlState | None
    stop_mode: StopMode | None = None
    """How it was told to stop, if it was while it ran. With the status RUNNING, it is still stopping."""
    error: str | None
    failed_node_id: str | None = None
    """The node whose failure failed the run."""
    waiting: Waiting | None
    attempt: int
    definition_version: int
    trace_id: str | None = None
    """Set on a server that exports traces."""
    parent_execution_id: str | None
    parent_node_id: str | None = None
    """The SUB_WORKFLOW node that started it, or `/undo` for a call of `compensate` or `finally`."""
    root_execution_id: str | None
    restart_of: str | None
    recovered_as: str | None = None
    """The run that carries this ABORTED one on."""
    trigger: Trigger | None = None
    """Where it began."""
    compensation: Compensation | None = None
    """Null if it has called no `compensate` or `finally` workflow."""
    approvals: list[Approval] = Field(default_factory=list)
    tasks: list[Task]
    payload: Any = None
    """Only there if one run is asked for with `payload=true`."""


class StoppedRuns(Answer):
    execution_ids: list[str]


class EventKind(StrEnum):
    RESULT = "RESULT"
    NODE_END = "NODE_END"
    EXECUTION_END = "EXECUTION_END"


class ResultEvent(Answer):
    kind: EventKind
    node_id: str | None = None
    sequence: int
    timestamp: datetime
    payload: Any = None
    status: Status | None = None


class Results(Answer):
    execution_id: str
    complete: bool
    """The run has ended and this is its last page."""
    status: Status
    truncated: bool
    next_cursor: int
    """Pass it as afterCursor to get what follows."""
    events: list[ResultEvent]


class LogLine(Answer):
    sequence: int
    """It rises, with gaps. Pass it as cursor or Last-Event-ID to get what follows."""
    timestamp: datetime
    node_id: str
    level: str
    message: str


class OverridePart(Answer):
    """What one request overrode."""

    id: int
    fields: dict[str, Any]
    actor: str
    until: datetime


class LimitsOverride(Answer):
    fields: dict[str, Any]
    """The part of a limits document that lies on top."""
    actor: str
    """The key that last set it."""
    until: datetime
    """When the last of its parts ends."""
    parts: list[OverridePart] = Field(default_factory=list)
    """Oldest first. Where two set a field, the later wins while it lasts."""


class LimitsWarning(Answer):
    """An exception for a session or workflow that does not exist, or a throttle that a session cannot use."""

    session_id: str
    workflow_id: str | None
    throttle: str | None = None
    message: str


class AuditEntry(Answer):
    id: int
    """Counts up."""
    timestamp: datetime
    actor: str
    action: str
    session_id: str | None
    """Null for what concerns the whole server."""
    detail: dict[str, Any]


class LimitsInForce(Limits):
    model_config = ConfigDict(extra="ignore")

    max_per_workflow: int
    """Another name for maxConcurrentPerWorkflow."""
    running: int
    queued: int
    parked: int = 0
    revision: int
    """Also the ETag."""
    source: LimitsSource
    managed_by: str | None
    """NAMESPACE/NAME of the resource that owns the limits, while the source is kubernetes."""
    override: LimitsOverride | None
    warnings: list[LimitsWarning]


class DrainState(Answer):
    draining: bool
    running: int
    queued: int
    parked: int = 0
    idle: bool


class LeaderState(Answer):
    identity: str
    """Its host's or pod's name, and a suffix that is new for each process."""
    epoch: int
    standby: str | None
    """One of the standbys."""


class Identity(Answer):
    name: str
    role: Role
    sessions: list[str] | None
    """Null is every session."""


class Health(Answer):
    status: str
    session_files: dict[str, str] | None = None
    """The problem of each session file that is not applied."""


class Measurement(Answer):
    statistic: str
    value: float


class MeterTag(Answer):
    tag: str
    values: list[str]


class Meter(Answer):
    name: str
    measurements: list[Measurement]
    available_tags: list[MeterTag]


class MeterNames(Answer):
    names: list[str]
