"""Why one run waits, and for about how long."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple

from yukta.admission import bounds
from yukta.admission.bounds import Bound
from yukta.admission.pace import Pace
from yukta.admission.scheduler import Scheduler
from yukta.admission.standings import Standings
from yukta.admission.ticket import Ticket

MAX_HOLDERS = 5


class Blocker(NamedTuple):
    bound: Bound
    used: int | None
    holders: list[Ticket]


class Explanation(NamedTuple):
    position: int
    blockers: list[Blocker]
    """Narrowest first."""
    start_ms: int | None


def explain(
    scheduler: Scheduler, standings: Standings, ticket: Ticket, visible: Collection[str] | None, now_ms: int
) -> Explanation:
    """Blockers are as of now, however old the standings. Holders come from the `visible` sessions; None is all."""
    workflow, entry = scheduler.place_of(ticket)
    place = standings.place_of(entry, workflow.session)
    position = min(standings.ahead(place) + 1, scheduler.queued)
    blockers = list(blockers_of(scheduler, ticket, visible))
    return Explanation(position, blockers, _start_ms(scheduler, standings, ticket, place, now_ms))


def blockers_of(scheduler: Scheduler, ticket: Ticket, visible: Collection[str] | None) -> Iterator[Blocker]:
    workflow = scheduler.scope_of(ticket)
    session, key = workflow.session, ticket.concurrency_key
    if key is not None and not ticket.parked and (users := workflow.users_of(key)) >= workflow.rules.key_cap:
        yield Blocker(bounds.key_cap(ticket, workflow.rules), users, _few(workflow.holders_by_key.get(key, ())))

    # A hold is named beside the cap that it hides, so that lifting it brings no surprise.
    if not workflow.rules.cap:
        yield Blocker(bounds.workflow_cap(ticket, workflow.rules), workflow.running, [])
    if workflow.running >= (cap := workflow.rules.unheld_cap):
        workflow_rules = workflow.rules if workflow.rules.cap else replace(workflow.rules, cap=cap)
        yield Blocker(bounds.workflow_cap(ticket, workflow_rules), workflow.running, _few(workflow.holders))
    for scope in session.levels:
        if not scope.rules.cap:
            yield Blocker(bounds.session_cap(ticket, scope.rules), scope.running, [])
        if scope.running >= (cap := scope.rules.unheld_cap):
            rules = scope.rules if scope.rules.cap else replace(scope.rules, cap=cap)
            sees_all = scope is session or visible is None
            holders = (each for each in scope.holders if sees_all or each.session_id in (visible or ()))
            yield Blocker(bounds.session_cap(ticket, rules), scope.running, _few(holders))

    for bound in scheduler.shortages(ticket.session_id):
        yield Blocker(bound, None, _few(session.holders))

    if scheduler.running >= scheduler.rules.cap:
        seen: Iterable[Ticket] = scheduler.holders
        if visible is not None:
            seen = chain.from_iterable(scope.holders for scope in map(scheduler.sessions.get, visible) if scope)
        yield Blocker(bounds.global_cap(scheduler.rules), scheduler.running, _few(seen))


def parking_blocker(scheduler: Scheduler, ticket: Ticket) -> Blocker:
    session = scheduler.full_of_parked(ticket.session_id) or scheduler.sessions[ticket.session_id]
    return Blocker(bounds.session_parked(ticket, session.rules), session.parked, [])


def _few(holders: Iterable[Ticket]) -> list[Ticket]:
    return list(islice(holders, MAX_HOLDERS))


def _start_ms(scheduler: Scheduler, standings: Standings, ticket: Ticket, place: int, now_ms: int) -> int | None:
    """When the slowest of its caps has let through the runs ahead of it. None under a hold, or with no history."""
    workflow = scheduler.scope_of(ticket)
    session, key = workflow.session, ticket.concurrency_key
    in_session = standings.ahead(place, ticket.session_id)
    in_workflow = standings.ahead(place, ticket.session_id, ticket.workflow_id)
    demands: list[tuple[int, int, Pace]] = [
        (scheduler.running + max(standings.contenders_ahead(place), in_workflow), scheduler.rules.cap, scheduler.pace),
        *((scope.running + in_session, scope.rules.cap, scope.pace) for scope in session.levels),
        (workflow.running + in_workflow, workflow.rules.cap, workflow.pace),
    ]
    if key is not None:
        # Nothing says when a parked run will give up its key, so only the other places count.
        places = max(workflow.rules.key_cap - workflow.parked_by_key.get(key, 0), 0)
        in_key = standings.ahead(place, ticket.session_id, ticket.workflow_id, key)
        demands.append((len(workflow.holders_by_key.get(key, ())) + in_key, places, workflow.pace))
    if scheduler.shortages(ticket.session_id):
        return None
    start_ms = now_ms
    for demand, cap, pace in demands:
        if demand >= cap:
            if not cap or (free_ms := pace.time_of_end_ms(demand - cap + 1, cap, now_ms)) is None:
                return None
            start_ms = max(start_ms, free_ms)
    return start_ms
