"""The words in which runs, nodes and refusals are reported."""

from enum import StrEnum


class Status(StrEnum):
    """Of a run or a node. It only moves forward."""

    PENDING = "PENDING"
    QUEUED = "QUEUED"
    RUNNING = "RUNNING"
    SUCCESS = "SUCCESS"
    FAILURE = "FAILURE"
    STOPPED = "STOPPED"
    CANCELLED = "CANCELLED"
    TIMED_OUT = "TIMED_OUT"
    ABORTED = "ABORTED"
    UPSTREAM_FAILED = "UPSTREAM_FAILED"


UNFINISHED = frozenset({Status.PENDING, Status.QUEUED, Status.RUNNING})


class ControlState(StrEnum):
    PAUSED = "PAUSED"
    RESUMED = "RESUMED"


class StopMode(StrEnum):
    DRAIN = "DRAIN"
    CANCEL = "CANCEL"
    KILL = "KILL"


class Compensation(StrEnum):
    """How it stands with the workflows that `engine.compensate` and `finally` name."""

    RUNNING = "RUNNING"
    DONE = "DONE"
    FAILED = "FAILED"


class Decision(StrEnum):
    APPROVE = "APPROVE"
    REJECT = "REJECT"


class RefusalReason(StrEnum):
    """Why a start was not accepted, in the order of the checks."""

    NOT_LEADER = "not_leader"
    STORE_UNAVAILABLE = "store_unavailable"
    SHUTDOWN = "shutdown"
    DRAINING = "draining"
    SESSION_STORAGE_FULL = "session_storage_full"
    RATE_LIMIT = "rate_limit"
    LIMIT = "limit"
    MEMORY = "memory"
    WORKFLOW_QUEUE_FULL = "workflow_queue_full"
    SESSION_QUEUE_FULL = "session_queue_full"
    QUEUE_FULL = "queue_full"
    QUEUE_TIMEOUT = "queue_timeout"


class OnConflict(StrEnum):
    ALLOW = "ALLOW"
    QUEUE = "QUEUE"
    SKIP = "SKIP"
    REPLACE = "REPLACE"
