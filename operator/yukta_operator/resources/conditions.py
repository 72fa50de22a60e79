"""The part of the status that all resources share."""

from dataclasses import dataclass
from enum import Enum, StrEnum
from typing import Literal

from pydantic import Field

from yukta.contracts.base import Model
from yukta_operator.resources.fields import unique_by

OVERRIDDEN, BAD_SESSION_FILES = "Overridden", "BadSessionFiles"
"""Further conditions of a SchedulerLimits and of a YuktaServer, which say nothing about the others."""


class State(StrEnum):
    """The condition types. Exactly one of them is true."""

    READY = "Ready"
    RECONCILING = "Reconciling"
    STALLED = "Stalled"


class Reason(Enum):
    """Why a resource is in its state. Stalled means that somebody has to act."""

    SERVING = ("Serving", State.READY)
    ENFORCED = ("Enforced", State.READY)

    STARTING = ("Starting", State.RECONCILING)
    ROLLING_OUT = ("RollingOut", State.RECONCILING)
    NO_LEADER = ("NoLeader", State.RECONCILING)
    LEADER_UNREACHABLE = ("LeaderUnreachable", State.RECONCILING)
    SERVER_NOT_FOUND = ("ServerNotFound", State.RECONCILING)

    NOT_ALLOWED = ("NotAllowed", State.STALLED)
    NOT_GRANTED = ("NotGranted", State.STALLED)
    INVALID_SPEC = ("InvalidSpec", State.STALLED)
    SECRET_MISSING = ("SecretMissing", State.STALLED)
    CONFIG_MAP_MISSING = ("ConfigMapMissing", State.STALLED)
    NAME_TAKEN = ("NameTaken", State.STALLED)
    REFUSED = ("Refused", State.STALLED)
    IMAGE_PULL_FAILED = ("ImagePullFailed", State.STALLED)
    POD_CRASHING = ("PodCrashing", State.STALLED)
    POD_NOT_STARTED = ("PodNotStarted", State.STALLED)
    POD_NOT_READY = ("PodNotReady", State.STALLED)
    UNSCHEDULABLE = ("Unschedulable", State.STALLED)
    CONFLICT = ("Conflict", State.STALLED)

    def __init__(self, text: str, state: State) -> None:
        self.text = text
        self.state = state


@dataclass(frozen=True, slots=True)
class Verdict:
    reason: Reason
    message: str
    """Names the cause and, when there is one, the cure."""


@dataclass(frozen=True, slots=True)
class Further:
    type: str
    status: Literal["True", "False", "Unknown"]
    reason: str
    message: str = ""


class Blocked(Exception):
    """A reconciler can go no further for now."""

    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.verdict = Verdict(reason, message)


class Condition(Model):
    type: str
    """Ready, Reconciling, Stalled, Overridden or BadSessionFiles."""
    status: Literal["True", "False", "Unknown"]
    """Whether the condition holds."""
    reason: str
    """The cause, as one word."""
    message: str
    """The cause, and what to do about it."""
    observed_generation: int
    """The metadata.generation that this condition describes."""
    last_transition_time: str = Field(json_schema_extra={"format": "date-time"})
    """When the status last changed."""


class Status(Model):
    observed_generation: int = -1
    """The metadata.generation that the operator last acted on; -1 before it has."""
    conditions: tuple[Condition, ...] = Field(default=(), json_schema_extra=unique_by("type"))
    """Exactly one of Ready, Reconciling and Stalled is true. Any other condition stands by itself."""
