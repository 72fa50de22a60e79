"""Why a start may not wait, and when to try again."""

from math import ceil
from typing import Protocol

from yukta.admission import bounds
from yukta.admission.bounds import Bound
from yukta.admission.pace import Pace
from yukta.admission.rules import UNLIMITED, Rules
from yukta.admission.scopes import SessionScope, WorkflowScope
from yukta.admission.ticket import Ticket
from yukta.contracts.errors import Refused
from yukta.contracts.limits import GREED
from yukta.contracts.statuses import RefusalReason

LONGEST_RETRY_ESTIMATE_S = 60
_MEMORY_RETRY_S = 5
_ASSURED_QUEUE = 100


class Usage(Protocol):
    """What a refusal reads of the scheduler."""

    running: int
    queued: int
    rules: Rules
    pace: Pace
    short_everywhere: Bound | None
    queue_room: int | None

    def shortages(self, session_id: str) -> list[Bound]: ...


def check_queue_room(usage: Usage, ticket: Ticket, workflow: WorkflowScope) -> None:
    session = workflow.session
    if workflow.queued >= workflow.rules.queue_capacity:
        reason, bound = RefusalReason.WORKFLOW_QUEUE_FULL, bounds.workflow_queue(ticket, workflow.rules)
    elif full := [scope for scope in session.levels if scope.queued >= scope.rules.queue_capacity]:
        reason, bound = RefusalReason.SESSION_QUEUE_FULL, bounds.session_queue(ticket, full[0].rules)
    elif usage.queued >= usage.rules.queue_capacity:
        reason, bound = RefusalReason.QUEUE_FULL, bounds.global_queue(usage.rules)
    else:
        _check_queue_memory(usage, ticket, session.team or session)
        return
    raise Refused(reason, f"the queue is full: {bound}", _retry_estimate_s(usage, _full_caps(usage, ticket, workflow)))


def _check_queue_memory(usage: Usage, ticket: Ticket, session: SessionScope) -> None:
    """As with any share, a session may not take the last of the room."""
    if session.queued < _ASSURED_QUEUE:
        return
    if usage.short_everywhere or (usage.queue_room and session.queued > GREED * (usage.queue_room - usage.queued)):
        why = usage.short_everywhere or f"maxMemory has room for {usage.queue_room}, and {usage.queued} wait"
        message = f"no memory is left for more than the {session.queued} queued runs of {ticket.session_id!r}: {why}"
        raise Refused(RefusalReason.MEMORY, message, _MEMORY_RETRY_S)


def over_limit(usage: Usage, ticket: Ticket, workflow: WorkflowScope) -> Refused:
    if short := usage.shortages(ticket.session_id):
        return Refused(RefusalReason.MEMORY, f"memory is short and onLimit is REJECT: {short[0]}", _MEMORY_RETRY_S)
    full = _full_caps(usage, ticket, workflow)
    message = f"no slot is free and onLimit is REJECT: {'; '.join(map(str, full))}"
    return Refused(RefusalReason.LIMIT, message, _retry_estimate_s(usage, full))


def _full_caps(usage: Usage, ticket: Ticket, workflow: WorkflowScope) -> list[Bound]:
    """Every cap that keeps a ticket from starting, narrowest first."""
    full, session, key = [], workflow.session, ticket.concurrency_key
    if key is not None and workflow.users_of(key) >= workflow.rules.key_cap:
        full.append(bounds.key_cap(ticket, workflow.rules))
    if workflow.running >= workflow.rules.cap:
        full.append(bounds.workflow_cap(ticket, workflow.rules))
    full += [bounds.session_cap(ticket, each.rules) for each in session.levels if each.running >= each.rules.cap]
    if usage.running >= usage.rules.cap:
        full.append(bounds.global_cap(usage.rules))
    return full


def _retry_estimate_s(usage: Usage, full: list[Bound]) -> int:
    """About when the tightest of the full caps frees a slot. A hold frees none."""
    slots = min((bound.value for bound in full), default=UNLIMITED)
    if not slots:
        return LONGEST_RETRY_ESTIMATE_S
    return min(max(ceil(usage.pace.typical_run_ms / slots / 1000), 1), LONGEST_RETRY_ESTIMATE_S)
