"""The limits document with its exceptions applied, in the form that the scheduler compares against."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TypeVar

from yukta.contracts.base import Model
from yukta.contracts.durations import millis
from yukta.contracts.limits import QUEUE_CEILING, Limits, OnLimit, SessionLimits, WorkflowLimits

UNLIMITED = 2**62
"""Stands for the document's 0, which frees a cap of 0 to mean a hold."""

NameT = TypeVar("NameT")


@dataclass(slots=True)
class SessionRules:
    cap: int
    unheld_cap: int
    queue_capacity: int
    max_parked: int
    weight: int
    exception: SessionLimits | None


@dataclass(slots=True)
class WorkflowRules:
    cap: int
    unheld_cap: int
    key_cap: int
    starts_per_minute: int
    queue_capacity: int
    queue_timeout_ms: int
    timeout_ms: int
    exception: WorkflowLimits | None


class Rules:
    """An exception is resolved when it is looked up, so that a document with thousands is quick to put in force."""

    def __init__(self, limits: Limits) -> None:
        self.cap = limits.max_concurrent or UNLIMITED
        self.queue_capacity = min(limits.queue_capacity or UNLIMITED, QUEUE_CEILING)
        self.rejects = limits.on_limit is OnLimit.REJECT
        self.aging_ms = millis(limits.priority_aging)
        cap = limits.max_concurrent_per_session or UNLIMITED
        capacity, max_parked = limits.queue_capacity_per_session, limits.max_parked_per_session
        self._any_session = SessionRules(cap, cap, capacity or UNLIMITED, max_parked or UNLIMITED, 1, None)
        cap = limits.max_concurrent_per_workflow or UNLIMITED
        self._any_workflow = WorkflowRules(
            cap=cap,
            unheld_cap=cap,
            key_cap=UNLIMITED,
            starts_per_minute=limits.max_starts_per_minute or UNLIMITED,
            queue_capacity=limits.queue_capacity_per_workflow or UNLIMITED,
            queue_timeout_ms=millis(limits.queue_timeout),
            timeout_ms=millis(limits.timeout),
            exception=None,
        )
        self._sessions = {entry.session_id: entry for entry in limits.sessions}
        self._workflows = {(entry.session_id, entry.workflow_id): entry for entry in limits.workflows}

    def session(self, session_id: str) -> SessionRules:
        own, default = self._sessions.get(session_id), self._any_session
        if own is None:
            return default
        cap = _count(own.max_concurrent, default.cap)
        capacity = _count(own.queue_capacity, default.queue_capacity)
        max_parked = _count(own.max_parked, default.max_parked)
        return SessionRules(0 if own.hold else cap, cap, capacity, max_parked, own.weight, own)

    def workflow(self, session_id: str, workflow_id: str) -> WorkflowRules:
        own, default = self._workflows.get((session_id, workflow_id)), self._any_workflow
        if own is None:
            return default
        cap = _count(own.max_concurrent, default.cap)
        return WorkflowRules(
            0 if own.hold else cap,
            cap,
            own.max_concurrent_per_key or UNLIMITED,
            _count(own.max_starts_per_minute, default.starts_per_minute),
            _count(own.queue_capacity, default.queue_capacity),
            default.queue_timeout_ms if own.queue_timeout is None else millis(own.queue_timeout),
            default.timeout_ms if own.timeout is None else millis(own.timeout),
            own,
        )

    def sessions_changed_since(self, earlier: "Rules") -> set[str] | None:
        """Those whose own rules or whose workflows' may differ. None is all."""
        if (self._any_session, self._any_workflow) != (earlier._any_session, earlier._any_workflow):
            return None
        of_workflows = {session_id for session_id, _ in _differing(self._workflows, earlier._workflows)}
        return of_workflows.union(_differing(self._sessions, earlier._sessions))


def _count(own: int | None, default: int) -> int:
    return default if own is None else own or UNLIMITED


def _differing(new: Mapping[NameT, Model], old: Mapping[NameT, Model]) -> Iterator[NameT]:
    yield from (name for name in old if name not in new)
    for name, entry in new.items():
        before = old.get(name)
        # Pydantic's own comparison takes several times as long.
        if before is not entry and (before is None or vars(before) != vars(entry)):
            yield name
