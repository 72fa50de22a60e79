"""Limits that stand in a start's way, named as the limits document names them."""

from dataclasses import dataclass

from yukta.admission.rules import Rules, SessionRules, WorkflowRules
from yukta.admission.ticket import Ticket
from yukta.contracts.limits import QUEUE_CEILING, TEAM


@dataclass(frozen=True, slots=True)
class Bound:
    limit: str
    value: int
    """0 for a hold."""
    scope: str
    message: str | None = None
    """For a limit whose name and value do not say enough."""
    name: str | None = None
    """Of a throttle."""
    until_ms: int | None = None

    def __str__(self) -> str:
        if self.message is not None:
            return self.message
        if not self.value:
            return f"{self.scope} is on hold ({self.limit} is true)"
        return f"{self.limit} is {self.value} for {self.scope}"


_SERVER = "the whole server"


def global_cap(rules: Rules) -> Bound:
    return Bound("maxConcurrent", rules.cap, _SERVER)


def global_queue(rules: Rules) -> Bound:
    limit = "the ceiling on queueCapacity" if rules.queue_capacity == QUEUE_CEILING else "queueCapacity"
    return Bound(limit, rules.queue_capacity, _SERVER)


def session_cap(ticket: Ticket, rules: SessionRules) -> Bound:
    own = rules.exception is not None and rules.exception.max_concurrent is not None
    limit = "sessions[].maxConcurrent" if own else "maxConcurrentPerSession"
    return Bound(limit if rules.cap else "sessions[].hold", rules.cap, _holder(ticket, rules))


def session_queue(ticket: Ticket, rules: SessionRules) -> Bound:
    own = rules.exception is not None and rules.exception.queue_capacity is not None
    limit = "sessions[].queueCapacity" if own else "queueCapacityPerSession"
    return Bound(limit, rules.queue_capacity, _holder(ticket, rules))


def session_parked(ticket: Ticket, rules: SessionRules) -> Bound:
    own = rules.exception is not None and rules.exception.max_parked is not None
    limit, scope = "sessions[].maxParked" if own else "maxParkedPerSession", _holder(ticket, rules)
    return Bound(limit, rules.max_parked, scope, f"{limit} is {rules.max_parked} for {scope}, so it waits on its slot")


def workflow_cap(ticket: Ticket, rules: WorkflowRules) -> Bound:
    own = rules.exception is not None and rules.exception.max_concurrent is not None
    limit = "workflows[].maxConcurrent" if own else "maxConcurrentPerWorkflow"
    return Bound(limit if rules.cap else "workflows[].hold", rules.cap, _workflow(ticket))


def workflow_queue(ticket: Ticket, rules: WorkflowRules) -> Bound:
    own = rules.exception is not None and rules.exception.queue_capacity is not None
    limit = "workflows[].queueCapacity" if own else "queueCapacityPerWorkflow"
    return Bound(limit, rules.queue_capacity, _workflow(ticket))


def workflow_rate(ticket: Ticket, rules: WorkflowRules) -> Bound:
    own = rules.exception is not None and rules.exception.max_starts_per_minute is not None
    limit = "workflows[].maxStartsPerMinute" if own else "maxStartsPerMinute"
    return Bound(limit, rules.starts_per_minute, _workflow(ticket))


def key_cap(ticket: Ticket, rules: WorkflowRules) -> Bound:
    scope = f"key {ticket.concurrency_key!r} of {_workflow(ticket)}"
    return Bound("workflows[].maxConcurrentPerKey", rules.key_cap, scope)


def _holder(ticket: Ticket, rules: SessionRules) -> str:
    name = rules.exception.session_id if rules.exception else ""
    return f"the sessions {name.removeprefix(TEAM)!r} together" if name.startswith(TEAM) else _session(ticket)


def _session(ticket: Ticket) -> str:
    return f"session {ticket.session_id!r}"


def _workflow(ticket: Ticket) -> str:
    return f"workflow {ticket.workflow_id!r} of {_session(ticket)}"
