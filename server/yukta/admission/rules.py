"""The limits document with its exceptions applied, in the form that the scheduler compares against."""

from dataclasses import dataclass
from datetime import timedelta

from yukta.contracts.durations import millis
from yukta.contracts.limits import QUEUE_CEILING, Limits, OnLimit, SessionLimits, WorkflowLimits

UNLIMITED = 2**62
"""Stands for the document's 0, which frees a cap of 0 to mean a hold."""


@dataclass(frozen=True, slots=True)
class SessionRules:
    cap: int
    queue_capacity: int
    weight: int
    exception: SessionLimits | None


@dataclass(frozen=True, slots=True)
class WorkflowRules:
    cap: int
    key_cap: int
    starts_per_minute: int
    queue_capacity: int
    queue_timeout_ms: int
    timeout_ms: int
    exception: WorkflowLimits | None


class Rules:
    def __init__(self, limits: Limits) -> None:
        self.cap = limits.max_concurrent or UNLIMITED
        self.queue_capacity = min(limits.queue_capacity or UNLIMITED, QUEUE_CEILING)
        self.rejects = limits.on_limit is OnLimit.REJECT
        self.aging_ms = millis(limits.priority_aging)
        self._any_session = _session_rules(limits, None)
        self._any_workflow = _workflow_rules(limits, None)
        self._sessions = {entry.session_id: _session_rules(limits, entry) for entry in limits.sessions}
        self._workflows = {(e.session_id, e.workflow_id): _workflow_rules(limits, e) for e in limits.workflows}

    def session(self, session_id: str) -> SessionRules:
        return self._sessions.get(session_id, self._any_session)

    def workflow(self, session_id: str, workflow_id: str) -> WorkflowRules:
        return self._workflows.get((session_id, workflow_id), self._any_workflow)


def _session_rules(limits: Limits, exception: SessionLimits | None) -> SessionRules:
    own = exception or SessionLimits.model_construct(session_id="")
    return SessionRules(
        cap=0 if own.hold else _count(own.max_concurrent, limits.max_concurrent_per_session),
        queue_capacity=_count(own.queue_capacity, limits.queue_capacity_per_session),
        weight=own.weight,
        exception=exception,
    )


def _workflow_rules(limits: Limits, exception: WorkflowLimits | None) -> WorkflowRules:
    own = exception or WorkflowLimits.model_construct(session_id="", workflow_id="")
    return WorkflowRules(
        cap=0 if own.hold else _count(own.max_concurrent, limits.max_concurrent_per_workflow),
        key_cap=own.max_concurrent_per_key or UNLIMITED,
        starts_per_minute=_count(own.max_starts_per_minute, limits.max_starts_per_minute),
        queue_capacity=_count(own.queue_capacity, limits.queue_capacity_per_workflow),
        queue_timeout_ms=_duration_ms(own.queue_timeout, limits.queue_timeout),
        timeout_ms=_duration_ms(own.timeout, limits.timeout),
        exception=exception,
    )


def _count(own: int | None, default: int) -> int:
    return (default if own is None else own) or UNLIMITED


def _duration_ms(own: timedelta | None, default: timedelta) -> int:
    return millis(default if own is None else own)
