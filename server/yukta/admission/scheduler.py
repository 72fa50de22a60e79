"""Decides which starts run, wait or are refused. Pure: no I/O, and time is an argument."""

from collections.abc import Iterator, Mapping
from itertools import count
from math import ceil

from yukta.admission import bounds, refusals
from yukta.admission.bounds import Bound
from yukta.admission.line import Front, Line
from yukta.admission.order import Aging, Contest
from yukta.admission.pace import Pace
from yukta.admission.rates import StartRates
from yukta.admission.rules import UNLIMITED, Rules
from yukta.admission.scopes import Holders, SessionScope, WorkflowScope
from yukta.admission.standings import Standings
from yukta.admission.ticket import Entry, Ticket
from yukta.contracts.errors import Refused
from yukta.contracts.limits import Limits
from yukta.contracts.statuses import RefusalReason
from yukta.contracts.times import NEVER_MS


class Scheduler:
    """A waiter starts only when it is pulled: after each change, call `next_expired` and `next_to_start` until None.

    A parked run that is due waits for a slot in the same order as a queued one, but no bound or timeout applies to it.
    """

    def __init__(self, limits: Limits, teams: Mapping[str, str] = {}) -> None:
        self.limits = limits
        self.teams = teams
        """By session. A session's team must not change while it has a run."""
        self._team_scopes: dict[str, SessionScope] = {}
        self.running = 0
        self.queued = 0
        self.parked = 0
        self.woken = 0
        """Those of the parked that wait for a slot."""
        self.awaited: Ticket | None = None
        """The stand-in that last kept a slot from being given."""
        self.changes = 0
        """Rises with anything but time that may alter the queue's order."""
        self.holders: Holders = {}
        self.pace = Pace()
        self.rules = Rules(limits)
        self.sessions: dict[str, SessionScope] = {}
        self.short: dict[str, Bound] = {}
        """The sessions that are out of memory, and so begin no run."""
        self.short_everywhere: Bound | None = None
        """The process is nearly out of memory, so a run begins only when no other of its session is running."""
        self.queue_room: int | None = None
        """How many queued runs the memory allows."""
        self._contest = Contest()
        self._changed: WorkflowScope | None = None
        """Its offers are out of date. A slot mostly stays with its workflow, and then they are renewed only once."""
        self._aging = Aging(self.rules.aging_ms)
        self._deadlines = Line()
        self._rates = StartRates()
        self._arrivals = count()

    def set_limits(self, limits: Limits, now_ms: int) -> None:
        """Stops and evicts nothing. Visits the active sessions whose rules change, but no waiter."""
        rules = Rules(limits)
        aging_switched = bool(rules.aging_ms) != bool(self.rules.aging_ms)
        changed = None if aging_switched else rules.sessions_changed_since(self.rules)
        self.limits, self.rules, self._aging.period_ms = limits, rules, rules.aging_ms
        self.changes += 1
        for session_id in self.sessions if changed is None else changed & self.sessions.keys():
            self._apply_rules(session_id, aging_switched)
        for name, team in self._team_scopes.items():
            team.rules = rules.session(name)
            self._renew_session(team)
        self._rates.forget_idle(now_ms)

    def _apply_rules(self, session_id: str, aging_switched: bool) -> None:
        session = self.sessions[session_id]
        session.rules = self.rules.session(session_id)
        for workflow_id, workflow in session.workflows.items():
            old, new = workflow.rules, self.rules.workflow(session_id, workflow_id)
            workflow.rules = new
            if new.key_cap != old.key_cap:
                waiting = workflow.waiting_by_key.keys()
                for key in (waiting & workflow.holders_by_key.keys()) | (waiting & workflow.parked_by_key.keys()):
                    workflow.renew_key(key)
            if new.queue_timeout_ms != old.queue_timeout_ms:
                self._renew_deadline(workflow)
            if aging_switched or new.cap != old.cap or new.key_cap != old.key_cap:
                self._renew_workflow(workflow)
        self._renew_session(session)

    def set_short(self, session_id: str, bound: Bound | None) -> None:
        if bound is None:
            del self.short[session_id]
        else:
            self.short[session_id] = bound
        if (session := self.sessions.get(session_id)) is not None:
            self.changes += 1
            session.is_short = bound is not None
            self._renew_session(session)

    def shortages(self, session_id: str) -> list[Bound]:
        session = self._team_scopes.get(self.teams.get(session_id, "")) or self.sessions.get(session_id)
        everywhere = self.short_everywhere if session and session.running else None
        return [bound for bound in (self.short.get(session_id), everywhere) if bound is not None]

    def offer(self, ticket: Ticket, now_ms: int) -> bool:
        """True if it took a slot, False if it waits. Raises Refused, and then has changed nothing."""
        workflow = self._scope_for(ticket)
        if workflow.rules.starts_per_minute != UNLIMITED:
            self._check_rate(ticket, workflow, now_ms)
        fits = self._fits(ticket, workflow)
        if fits:
            self._renew_offers()
        # A waiter that fits and has not been pulled yet has first claim on the free slots.
        starts = fits and not (self._contest.shares or ticket.set_aside or workflow.unread)
        if not starts:
            if not fits and self.rules.rejects and not ticket.set_aside:
                raise refusals.over_limit(self, ticket, workflow)
            refusals.check_queue_room(self, ticket, workflow)
        self._rates.record(ticket.session_id, ticket.workflow_id, ticket.accepted_at_ms)
        self._attach(ticket, workflow)
        if starts:
            ticket._started_at_ms = now_ms
            self._take_slot(ticket, workflow)
        else:
            self._enqueue(ticket, workflow)
        self._renew(ticket, workflow)
        return starts

    def offer_parked(self, ticket: Ticket, now_ms: int) -> None:
        """For a start that is not yet due. Raises Refused, and then has changed nothing."""
        workflow = self._scope_for(ticket)
        if workflow.rules.starts_per_minute != UNLIMITED:
            self._check_rate(ticket, workflow, now_ms)
        if (full := self.full_of_parked(ticket.session_id)) is not None:
            message = f"no more runs may wait for their time: {bounds.session_parked(ticket, full.rules)}"
            raise Refused(RefusalReason.LIMIT, message, refusals.LONGEST_RETRY_ESTIMATE_S)
        self._rates.record(ticket.session_id, ticket.workflow_id, ticket.accepted_at_ms)
        self.add_parked(ticket)

    def has_next(self) -> bool:
        """If not, `next_to_start` would give None."""
        if self.running >= self.rules.cap:
            return False
        self._renew_offers()
        return bool(self._contest.shares)

    def next_to_start(self, now_ms: int) -> Ticket | None:
        """The best waiter that fits, which now holds a slot."""
        if not self.has_next():
            return None
        ticket = self._contest.winner(self._aging, now_ms)
        if ticket._entry is None:
            self.awaited = ticket
            return None
        if self.short_everywhere and self.shortages(ticket.session_id):
            return None  # A session with no running run would have won, but for a higher priority.
        workflow, entry = self.place_of(ticket)
        ticket._started_at_ms = now_ms
        self._take_slot(ticket, workflow)
        self._dequeue(workflow, entry)
        if ticket.parked:
            ticket.parked = False
            self._count_parked(workflow, ticket.concurrency_key, -1)
        self._note_change(workflow)
        return ticket

    def release(self, ticket: Ticket, now_ms: int) -> None:
        if ticket not in self.holders:
            raise ValueError(f"run {ticket.run_id} holds no slot")
        workflow = self.scope_of(ticket)
        self.running -= 1
        workflow.session.running -= 1
        workflow.running -= 1
        self.changes += 1
        del self.holders[ticket], workflow.session.holders[ticket], workflow.holders[ticket]
        if (team := workflow.session.team) is not None:
            team.running -= 1
            del team.holders[ticket]
        if (key := ticket.concurrency_key) is not None:
            holders = workflow.holders_by_key[key]
            del holders[ticket]
            if not holders:
                del workflow.holders_by_key[key]
        if ticket._started_at_ms is not None:
            run_ms = max(now_ms - ticket._started_at_ms, 0)
            self.pace.record(run_ms, now_ms)
            workflow.session.pace.record(run_ms, now_ms)
            workflow.pace.record(run_ms, now_ms)
            if team is not None:
                team.pace.record(run_ms, now_ms)
        self._renew(ticket, workflow)
        self._detach(ticket, workflow)

    def may_park(self, session_id: str) -> bool:
        return self.full_of_parked(session_id) is None

    def full_of_parked(self, session_id: str) -> SessionScope | None:
        scopes = self.sessions.get(session_id), self._team_scopes.get(self.teams.get(session_id, ""))
        return next((scope for scope in scopes if scope and scope.parked >= scope.rules.max_parked), None)

    def park(self, ticket: Ticket, now_ms: int) -> None:
        """From here on the run is only a count, so its ticket may be thrown away, and made again with `parked`."""
        self._count_parked(self.scope_of(ticket), ticket.concurrency_key, 1)
        self.release(ticket, now_ms)
        ticket.parked = True

    def add_parked(self, ticket: Ticket) -> None:
        """For a run that is parked without having had a slot."""
        workflow = self._scope_for(ticket)
        self._attach(ticket, workflow)
        self._count_parked(workflow, ticket.concurrency_key, 1)
        self._renew(ticket, workflow)

    def leave(self, ticket: Ticket, now_ms: int) -> None:
        """The run has ended, whether it was running, waiting or parked."""
        if ticket.waits:
            self.withdraw(ticket)
        elif not ticket.parked:
            self.release(ticket, now_ms)
        if ticket.parked:
            workflow = self.scope_of(ticket)
            self._count_parked(workflow, ticket.concurrency_key, -1)
            self._renew(ticket, workflow)
            self._detach(ticket, workflow)

    def withdraw(self, ticket: Ticket) -> None:
        """A parked run stays parked."""
        workflow, entry = self.place_of(ticket)
        self._dequeue(workflow, entry)
        self._note_change(workflow)
        self._detach(ticket, workflow)

    def reprioritize(self, ticket: Ticket, priority: int, now_ms: int) -> None:
        """The waiter keeps its arrival, and with it what it has gained by aging."""
        workflow, entry = self.place_of(ticket)
        self._dequeue(workflow, entry)
        ticket.priority = priority
        self._enqueue(ticket, workflow)
        self._renew(ticket, workflow)

    def set_aside(self, ticket: Ticket, parked: bool) -> None:
        """For a waiter that cannot run, or one that has just been pulled and gives its slot back."""
        ticket._started_at_ms = None
        if ticket.waits:
            self.withdraw(ticket)
        elif parked:
            self.park(ticket, 0)
        else:
            self.release(ticket, 0)
        ticket.set_aside = True
        self.enqueue(ticket)

    def take_back(self, ticket: Ticket) -> None:
        """A waiter that was set aside may start after all."""
        self.withdraw(ticket)
        ticket.set_aside = False
        self.enqueue(ticket)

    def next_expired(self, now_ms: int) -> Ticket | None:
        """A waiter whose queue timeout has passed, now withdrawn."""
        self._rates.forget_idle(now_ms)
        for deadline_ms, _, ticket in self._deadlines.head():
            if deadline_ms <= now_ms:
                self.withdraw(ticket)
                return ticket
        return None

    def next_deadline_ms(self) -> int | None:
        head = self._deadlines.head()
        return head[0][0] if head and head[0][0] != NEVER_MS else None

    def timeout_ms(self, session_id: str, workflow_id: str) -> int:
        """0 is no limit."""
        return self.rules.workflow(session_id, workflow_id).timeout_ms

    def queue_timeout_ms(self, session_id: str, workflow_id: str) -> int:
        """0 is no limit."""
        return self.rules.workflow(session_id, workflow_id).queue_timeout_ms

    def enqueue(self, ticket: Ticket) -> None:
        """For a run that was accepted earlier: a new leader has found it queued, or it is parked and due."""
        workflow = self._scope_for(ticket)
        self._attach(ticket, workflow)
        self._enqueue(ticket, workflow)
        self._renew(ticket, workflow)

    def set_unread(self, stand_in: Ticket, number: int) -> None:
        """How many of a workflow's queued runs of one priority a new leader has yet to enqueue.

        They count as queued. The stand-in keeps the place of the first, and while it is next, nothing starts.
        """
        workflow, rank = self._scope_for(stand_in), -stand_in.priority
        self._attach(stand_in, workflow)
        if rank in workflow.unread:
            earlier, entry = workflow.unread.pop(rank)
            workflow.ready.remove(entry)
            self._aging.remove(rank)
            self._count_waiter(stand_in, workflow, -earlier)
        if number:
            workflow.ready.add(entry := (rank, stand_in.arrival or 0, stand_in))
            workflow.unread[rank] = number, entry
            self._aging.add(rank)
            self._count_waiter(stand_in, workflow, number)
        self._note_change(workflow)
        self._detach(stand_in, workflow)

    def restore_running(self, ticket: Ticket) -> None:
        workflow = self._scope_for(ticket)
        self._attach(ticket, workflow)
        self._take_slot(ticket, workflow)
        self._renew(ticket, workflow)

    def restore_parked(self, session_id: str, workflow_id: str, number: int) -> None:
        ticket = Ticket("", session_id, workflow_id, 0, 0)
        workflow = self._scope_for(ticket)
        self._attach(ticket, workflow)
        self._count_parked(workflow, None, number)

    def restore_parked_key(self, session_id: str, workflow_id: str, key: str, number: int = 1) -> None:
        """After `restore_parked`, and before any waiter."""
        by_key = self.sessions[session_id].workflows[workflow_id].parked_by_key
        by_key[key] = by_key.get(key, 0) + number

    def restore_start(self, session_id: str, workflow_id: str, accepted_at_ms: int) -> None:
        """Count an earlier start towards the rate limit, which restoring its ticket does not do."""
        self._rates.record(session_id, workflow_id, accepted_at_ms)

    def oldest_waiting_since_ms(self) -> int | None:
        front = self._deadlines.front()
        return front[-1][2].accepted_at_ms if front else None

    def standings(self, now_ms: int) -> tuple[Standings, Iterator[None]]:
        """The same order for any depth: it is complete once the steps are taken, and changes may come between them."""
        standings = Standings(self._aging, self._aging.best_rank() if self.queued or self.woken else 0, now_ms)
        return standings, standings.gather(self.sessions.copy().items())

    def scope_of(self, ticket: Ticket) -> WorkflowScope:
        return self.sessions[ticket.session_id].workflows[ticket.workflow_id]

    def place_of(self, ticket: Ticket) -> tuple[WorkflowScope, Entry]:
        if ticket._entry is None:
            raise ValueError(f"run {ticket.run_id} is not waiting")
        return self.scope_of(ticket), ticket._entry

    def _scope_for(self, ticket: Ticket) -> WorkflowScope:
        """A new scope is kept only once a ticket is attached, so a refusal leaves nothing behind."""
        if ticket._entry is not None or ticket in self.holders:
            raise ValueError(f"run {ticket.run_id} is already waiting or running")
        if (session := self.sessions.get(ticket.session_id)) is None:
            session = SessionScope(self.rules.session(ticket.session_id))
            if (team := self.teams.get(ticket.session_id)) is not None:
                session.team = self._team_scopes.get(team) or SessionScope(self.rules.session(team))
        return session.workflows.get(ticket.workflow_id) or WorkflowScope(
            session, self.rules.workflow(ticket.session_id, ticket.workflow_id)
        )

    def _attach(self, ticket: Ticket, workflow: WorkflowScope) -> None:
        if ticket.arrival is None:
            ticket.arrival = next(self._arrivals)
        if not (workflow.running or workflow.queued or workflow.parked):
            if (team := workflow.session.team) is not None and not workflow.session.workflows:
                team.members += 1
                self._team_scopes[self.teams[ticket.session_id]] = team
            workflow.session.workflows[ticket.workflow_id] = workflow
            workflow.session.is_short = ticket.session_id in self.short
            self.sessions[ticket.session_id] = workflow.session

    def _detach(self, ticket: Ticket, workflow: WorkflowScope) -> None:
        ticket._started_at_ms = None
        if not (workflow.running or workflow.queued or workflow.parked):
            del workflow.session.workflows[ticket.workflow_id]
            if not workflow.session.workflows:
                del self.sessions[ticket.session_id]
                if (team := workflow.session.team) is not None:
                    team.members -= 1
                    if not team.members:
                        del self._team_scopes[self.teams[ticket.session_id]]

    def _fits(self, ticket: Ticket, workflow: WorkflowScope) -> bool:
        key, team = ticket.concurrency_key, workflow.session.team
        return (
            self.running < self.rules.cap
            and workflow.session.running < workflow.session.rules.cap
            and (team is None or team.running < team.rules.cap)
            and workflow.running < workflow.rules.cap
            and (key is None or workflow.users_of(key) < workflow.rules.key_cap)
            and not ((self.short or self.short_everywhere) and self.shortages(ticket.session_id))
        )

    def _take_slot(self, ticket: Ticket, workflow: WorkflowScope) -> None:
        self.running += 1
        workflow.session.running += 1
        workflow.running += 1
        self.changes += 1
        self.holders[ticket] = workflow.session.holders[ticket] = workflow.holders[ticket] = None
        if (team := workflow.session.team) is not None:
            team.running += 1
            team.holders[ticket] = None
        if (key := ticket.concurrency_key) is not None:
            workflow.holders_by_key.setdefault(key, {})[ticket] = None

    def _count_parked(self, workflow: WorkflowScope, key: str | None, change: int) -> None:
        self.parked += change
        for scope in workflow.session.levels:
            scope.parked += change
        workflow.parked += change
        if key is not None and (users := workflow.parked_by_key.pop(key, 0) + change):
            workflow.parked_by_key[key] = users

    def _enqueue(self, ticket: Ticket, workflow: WorkflowScope) -> None:
        arrival = ticket.arrival or 0
        entry = ticket._entry = (-ticket.priority, arrival, ticket)
        workflow.add_waiter(entry)
        self._aging.add(entry[0])
        self._count_waiter(ticket, workflow, 1)
        if workflow.deadline is None or arrival < workflow.deadline[1]:
            self._renew_deadline(workflow)

    def _dequeue(self, workflow: WorkflowScope, entry: Entry) -> None:
        rank, arrival, ticket = entry
        ticket._entry = None
        workflow.remove_waiter(entry)
        self._aging.remove(rank)
        self._count_waiter(ticket, workflow, -1)
        if workflow.deadline is not None and arrival == workflow.deadline[1]:
            self._renew_deadline(workflow)

    def _count_waiter(self, ticket: Ticket, workflow: WorkflowScope, change: int) -> None:
        self.changes += 1
        if ticket.parked:
            self.woken += change
        else:
            self.queued += change
            workflow.session.queued += change
            workflow.queued += change
            if workflow.session.team is not None:
                workflow.session.team.queued += change

    def _renew_deadline(self, workflow: WorkflowScope) -> None:
        """A workflow's waiters share one timeout, so only its oldest needs a deadline."""
        old, workflow.deadline = workflow.deadline, None
        if workflow.queued and (front := workflow.waiting.front()):
            _, arrival, ticket = front[-1]
            timeout_ms = workflow.rules.queue_timeout_ms
            workflow.deadline = (ticket.accepted_at_ms + timeout_ms if timeout_ms else NEVER_MS, arrival, ticket)
        self._deadlines.exchange((old,) if old else (), (workflow.deadline,) if workflow.deadline else ())

    def _renew(self, ticket: Ticket, workflow: WorkflowScope) -> None:
        """For a change that may alter what a ticket's scopes offer."""
        outermost = workflow.session.team or workflow.session
        if outermost.queued or outermost.parked:
            if ticket.concurrency_key is not None and ticket._entry is None:
                workflow.renew_key(ticket.concurrency_key)
            self._note_change(workflow)

    def _note_change(self, workflow: WorkflowScope) -> None:
        if self._changed is not workflow:
            self._renew_offers()
            self._changed = workflow

    def _renew_offers(self) -> None:
        """Before the contest is looked at."""
        if (workflow := self._changed) is not None:
            self._changed = None
            self._renew_workflow(workflow)
            self._renew_session(workflow.session)

    def _renew_workflow(self, workflow: WorkflowScope) -> None:
        offers: Front = ()
        if workflow.running < workflow.rules.cap:
            offers = workflow.ready.front() if self._aging.period_ms else workflow.ready.head()
            if workflow.unread and workflow.may_read_in_vain(offers):
                offers = ()
        if offers != workflow.offers:
            workflow.session.ready.exchange(workflow.offers, offers)
            workflow.offers = offers

    def _renew_session(self, session: SessionScope) -> None:
        offers: Front = ()
        if session.running < session.rules.cap and not session.is_short:
            offers = session.ready.front() if self._aging.period_ms else session.ready.head()
        if session.team is None:
            self._contest.renew(session, offers, session.running / session.rules.weight)
            return
        if offers != session.offers:
            session.team.ready.exchange(session.offers, offers)
            session.offers = offers
        self._renew_session(session.team)

    def _check_rate(self, ticket: Ticket, workflow: WorkflowScope, now_ms: int) -> None:
        wait_ms = self._rates.wait_ms(ticket.session_id, ticket.workflow_id, workflow.rules.starts_per_minute, now_ms)
        if wait_ms:
            message = f"too many starts: {bounds.workflow_rate(ticket, workflow.rules)}"
            raise Refused(RefusalReason.RATE_LIMIT, message, ceil(wait_ms / 1000))
