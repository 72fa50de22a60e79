"""Usage and waiting work of the sessions, workflows and concurrency keys that have any.

Scopes nest: key, workflow, session. Each `offers` its parent only the few waiters that could be its next run, and
none while its own cap is full. So a backlog of any depth is blocked or unblocked by moving those few, and whatever
reaches the top fits every cap but the global one.
"""

from dataclasses import dataclass

from yukta.admission.line import Front, Line
from yukta.admission.pace import Pace
from yukta.admission.rules import UNLIMITED, SessionRules, WorkflowRules
from yukta.admission.ticket import Entry, Ticket

Holders = dict[Ticket, None]
"""Runs that hold a slot, the earliest first."""


class SessionScope:
    __slots__ = ("holders", "offers", "pace", "parked", "queued", "ready", "rules", "running", "share", "workflows")

    def __init__(self, rules: SessionRules) -> None:
        self.rules = rules
        self.running = self.queued = self.parked = 0
        self.holders: Holders = {}
        self.pace = Pace()
        self.workflows: dict[str, WorkflowScope] = {}
        self.ready = Line()
        """What its workflows offer."""
        self.offers: Front = ()
        self.share = 0.0
        """The share at which its offers stand in the contest."""


class WorkflowScope:
    __slots__ = (
        "deadline",
        "holders",
        "holders_by_key",
        "offers",
        "pace",
        "parked",
        "parked_by_key",
        "queued",
        "ready",
        "rules",
        "running",
        "session",
        "waiting",
        "waiting_by_key",
    )

    def __init__(self, session: SessionScope, rules: WorkflowRules) -> None:
        self.session = session
        self.rules = rules
        self.running = self.queued = self.parked = 0
        self.holders: Holders = {}
        self.pace = Pace()
        # Keys are followed even with no cap on them, so that setting one need not sort the queue.
        self.holders_by_key: dict[str, Holders] = {}
        self.parked_by_key: dict[str, int] = {}
        self.waiting_by_key: dict[str, _KeyLine] = {}
        self.waiting = Line()
        """All of its queued runs, blocked or not."""
        self.ready = Line()
        """Its waiters that need no key, and what its keys offer."""
        self.offers: Front = ()
        self.deadline: Entry | None = None
        """Its oldest waiter, ranked by the time at which that expires."""

    def users_of(self, key: str) -> int:
        """A key is about exclusion and not capacity, so a parked run keeps it."""
        return len(self.holders_by_key.get(key, ())) + self.parked_by_key.get(key, 0)

    def add_waiter(self, entry: Entry) -> None:
        ticket, key = entry[2], entry[2].concurrency_key
        if not ticket.parked:
            self.waiting.add(entry)
        if ticket.set_aside:
            return
        if key is None or ticket.parked:
            self.ready.add(entry)
            return
        line = self.waiting_by_key.get(key)
        if line is None:
            line = self.waiting_by_key[key] = _KeyLine()
        line.add(entry)
        self.renew_key(key)

    def remove_waiter(self, entry: Entry) -> None:
        ticket, key = entry[2], entry[2].concurrency_key
        if not ticket.parked:
            self.waiting.remove(entry)
        if ticket.set_aside:
            return
        if key is None or ticket.parked:
            self.ready.remove(entry)
            return
        line = self.waiting_by_key[key]
        line.remove(entry)
        self.renew_key(key)
        if not (line.entries or line.children):
            del self.waiting_by_key[key]

    def renew_key(self, key: str) -> None:
        line = self.waiting_by_key.get(key)
        if line is None:
            return
        # The whole front even with aging off: there may be as many keys as waiters, too many to visit to turn it on.
        offers = line.front() if self.users_of(key) < self.rules.key_cap else ()
        if offers != line.offers:
            self.ready.exchange(line.offers, offers)
            line.offers = offers


class _KeyLine(Line):
    __slots__ = ("offers",)

    def __init__(self) -> None:
        Line.__init__(self)
        self.offers: Front = ()


@dataclass(frozen=True, slots=True)
class Usage:
    session_id: str
    workflow_id: str | None
    """None for the session as a whole."""
    running: int
    queued: int
    parked: int
    cap: int
    """0 is no limit, or a hold."""
    held: bool

    @classmethod
    def of(cls, session_id: str, workflow_id: str | None, scope: SessionScope | WorkflowScope) -> "Usage":
        cap = scope.rules.cap
        shown_cap = 0 if cap == UNLIMITED else cap
        return cls(session_id, workflow_id, scope.running, scope.queued, scope.parked, shown_cap, cap == 0)
