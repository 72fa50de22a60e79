"""The answers, as the plain JSON that the server sends. A test holds them against a real server."""

from typing import Any, NotRequired, TypedDict


class FieldError(TypedDict):
    field: str
    message: str


Blob = TypedDict("Blob", {"$blob": str, "size": int, "contentType": str, "sha256": str})


class Session(TypedDict):
    sessionId: str
    name: str | None
    description: str | None
    initiator: str | None
    projectPath: str | None
    tags: dict[str, str] | None
    workflowIds: list[str]
    definitionVersion: int
    file: str | None
    managed: NotRequired[bool]
    granted: NotRequired[dict[str, list[str]] | None]
    warnings: NotRequired[list[FieldError]]
    inputs: NotRequired[dict[str, dict[str, Any]]]


class Validation(TypedDict):
    valid: bool
    message: str
    errors: list[FieldError]
    warnings: NotRequired[list[FieldError]]


class Plugin(TypedDict):
    type: str
    category: str
    description: str
    optionsSchema: dict[str, Any]


class Accepted(TypedDict):
    executionId: str
    status: str
    skipped: NotRequired[bool]


class StartOutcome(TypedDict):
    """Has `data` if the start was accepted, and else a `message`."""

    status: int
    data: NotRequired[Accepted]
    replayed: NotRequired[bool]
    error: NotRequired[str]
    message: NotRequired[str]
    reason: NotRequired[str]
    retryAfter: NotRequired[int]
    errors: NotRequired[list[FieldError]]


class Task(TypedDict):
    nodeId: str
    module: str
    status: str
    startTime: str | None
    endTime: str | None
    metadata: dict[str, Any]


class Tick(TypedDict):
    scheduledTime: str
    outcome: str
    executionId: str | None
    reason: str | None
    message: str | None
    until: str | None
    backfill: bool


class Schedule(TypedDict):
    sessionId: str
    workflowId: str
    nodeId: str
    cron: str | None
    intervalMs: int | None
    zone: str
    paused: bool
    next: list[str]
    last: list[Tick]
    lastRefused: Tick | None


class Backfilled(TypedDict):
    started: int
    alreadyStarted: int


class Blocker(TypedDict):
    limit: str
    name: str | None
    scope: str
    used: int | None
    max: int | None
    holders: list[str]
    message: str
    until: str | None


class Waiting(TypedDict):
    limit: str | None
    message: str | None
    until: str | None
    position: int | None
    blockedBy: list[Blocker]
    estimatedStartTime: str | None


class Trigger(TypedDict):
    type: str
    nodeId: str


class Approval(TypedDict):
    approvalId: str
    executionId: str
    sessionId: str
    workflowId: str
    nodeId: str
    signal: str
    key: str | None
    message: str | None
    since: str
    until: str | None


class Hook(TypedDict):
    workflowId: str
    nodeId: str
    path: str
    url: str
    scheme: str | None
    problem: str | None


class SignalSent(TypedDict):
    delivered: int
    kept: bool


class Run(Accepted):
    traceId: NotRequired[str | None]
    sessionId: str
    workflowId: str
    parked: bool
    priority: int
    concurrencyKey: str | None
    labels: dict[str, str]
    submitTime: str
    startTime: str | None
    endTime: str | None
    controlState: str | None
    stopMode: str | None
    error: str | None
    failedNodeId: str | None
    waiting: Waiting | None
    attempt: int
    definitionVersion: int
    parentExecutionId: str | None
    parentNodeId: str | None
    rootExecutionId: str | None
    restartOf: str | None
    recoveredAs: str | None
    trigger: Trigger | None
    compensation: str | None
    approvals: list[Approval]
    tasks: list[Task]


class RefusedRun(TypedDict):
    executionId: str
    reason: str
    message: str


class BulkOutcome(TypedDict):
    matched: int
    skipped: int
    accepted: int
    refused: list[RefusedRun]
    cursor: str
    nextCursor: str | None


class StoppedRuns(TypedDict):
    executionIds: list[str]


class ResultEvent(TypedDict):
    kind: str
    nodeId: NotRequired[str | None]
    sequence: int
    timestamp: str
    payload: NotRequired[Any]
    status: NotRequired[str | None]


class Results(TypedDict):
    executionId: str
    complete: bool
    status: str
    truncated: bool
    nextCursor: int
    events: list[ResultEvent]


class MessageContent(TypedDict):
    port: str
    payload: Any
    metadata: dict[str, Any]


class MessageAttempt(TypedDict):
    endTime: str
    durationMs: int
    error: str | None


class Message(TypedDict):
    messageId: str
    status: str
    source: str | None
    time: str
    received: MessageContent | None
    sent: list[MessageContent]
    attempts: list[MessageAttempt]
    error: str | None
    waitingFor: str | None
    childExecutionId: str | None
    batchId: str | None
    continues: bool


class Span(TypedDict):
    kind: str
    nodeId: str | None
    startTime: str
    endTime: str | None
    error: str | None


class LogLine(TypedDict):
    sequence: int
    timestamp: str
    nodeId: str
    level: str
    message: str


class OverridePart(TypedDict):
    id: int
    fields: dict[str, Any]
    actor: str
    until: str


class LimitsOverride(TypedDict):
    fields: dict[str, Any]
    actor: str
    until: str
    parts: list[OverridePart]


class LimitsWarning(TypedDict):
    sessionId: str
    workflowId: str | None
    throttle: str | None
    message: str


class RunCounts(TypedDict):
    running: int
    """Runs that hold a slot. A parked run holds none."""
    queued: int
    parked: int


class LimitsInForce(RunCounts):
    maxConcurrent: int
    maxConcurrentPerSession: int
    maxConcurrentPerWorkflow: int
    maxPerWorkflow: int
    maxStartsPerMinute: int
    timeout: str
    onLimit: str
    queueCapacity: int
    queueCapacityPerSession: int
    queueCapacityPerWorkflow: int
    maxParkedPerSession: int
    queueTimeout: str
    priorityAging: str
    maxMemory: str
    """A size, such as "512Mi"."""
    maxMemoryPerSession: str
    maxChildrenPerRun: int
    maxStoredBytesPerSession: str
    sessions: list[dict[str, Any]]
    workflows: list[dict[str, Any]]
    throttles: list[dict[str, Any]]
    revision: int
    source: str
    managedBy: str | None
    override: LimitsOverride | None
    warnings: list[LimitsWarning]


class QueuedRun(TypedDict):
    executionId: str
    sessionId: str
    workflowId: str
    priority: int
    concurrencyKey: str | None
    submitTime: str
    waiting: Waiting


class Holding(TypedDict):
    name: str
    held: int
    waiting: int
    capacity: int


class Throttle(TypedDict):
    name: str
    inFlight: int
    waiting: int
    limit: int
    held: bool
    pausedUntil: str | None
    keys: int | None


class KeyUsage(TypedDict):
    key: str
    load: float
    loadOf: str | None
    cpuCores: float
    cpuSeconds: float
    resources: list[Holding]


class Usage(RunCounts):
    """Only a session's own row has the fields that are not required."""

    sessionId: str
    workflowId: str | None
    cap: int
    held: bool
    load: NotRequired[float]
    loadOf: NotRequired[str | None]
    cpuCores: NotRequired[float]
    cpuSeconds: NotRequired[float]
    resources: NotRequired[list[Holding]]
    memoryBytes: NotRequired[int]
    maxMemoryBytes: NotRequired[int]
    storedBytes: NotRequired[int]
    maxStoredBytes: NotRequired[int]
    team: NotRequired[str | None]
    attempts: NotRequired[int]
    children: NotRequired[int]


class AffectedRuns(TypedDict):
    count: int
    executionIds: list[str]


class PreviewWindow(TypedDict):
    since: str
    until: str
    arrivals: int
    sessions: int
    assumedDurations: int
    leftOut: int


class ReplayFigures(TypedDict):
    started: int
    refusals: dict[str, int]
    timedOut: int
    neverStarted: int
    queueWaitP50Ms: int | None
    queueWaitP95Ms: int | None
    peakRunning: int


class SessionReplay(ReplayFigures):
    sessionId: str


class Replay(ReplayFigures):
    sessions: list[SessionReplay]


class LimitChange(TypedDict):
    before: Any
    after: Any


class LimitsPreview(TypedDict):
    wouldStartNow: AffectedRuns
    wouldExpireNow: AffectedRuns
    window: PreviewWindow
    current: Replay
    proposed: Replay
    assumptions: list[str]
    changes: dict[str, LimitChange]
    warnings: list[LimitsWarning]


class DrainState(RunCounts):
    draining: bool
    idle: bool


class AuditEntry(TypedDict):
    id: int
    timestamp: str
    actor: str
    action: str
    sessionId: str | None
    detail: dict[str, Any]


class Identity(TypedDict):
    name: str
    role: str
    sessions: list[str] | None


class WorkerInfo(TypedDict):
    workerId: str
    name: str
    pool: str
    state: str
    capacity: int
    busy: int
    nodeTypes: list[str]
    joinTime: str


class PoolInfo(TypedDict):
    pool: str
    workers: int
    capacity: int
    busy: int
    backlog: int
    expected: int


class SignInOffer(TypedDict):
    issuer: str
    clientId: str
    scopes: list[str]
    authorizationEndpoint: str | None


class SignedIn(TypedDict):
    token: str
    expiresInSeconds: int
    refreshToken: str | None
