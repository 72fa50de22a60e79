"""Usage and waiting work of the sessions, workflows and concurrency keys that have any.

Scopes nest: key, workflow, session, and perhaps team. Each `offers` its parent only the few waiters that could be its
next run, and none while its own cap is full. So a backlog of any depth is blocked or unblocked by moving those few, and
whatever reaches the top fits every cap but the global one.
"""

from dataclasses import dataclass, field

from yukta.admission.line import Front, Line
from yukta.admission.pace import Pace
from yukta.admission.rules import UNLIMITED, SessionRules, WorkflowRules
from yukta.admission.ticket import Entry, Ticket

Holders = dict[Ticket, None]
"""Runs that hold a slot, the earliest first."""


@dataclass(slots=True, eq=False)
class _Scope:
    running: int = field(default=0, init=False)
    queued: int = field(default=0, init=False)
    parked: int = field(default=0, init=False)
    holders: Holders = field(default_factory=dict, init=False)
    pace: Pace = field(default_factory=Pace, init=False)
    ready: Line = field(default_factory=Line, init=False)
    """What the scopes within it offer. In a workflow, also the waiters that need no key."""
    offers: Front = field(default=(), init=False)


@dataclass(slots=True, eq=False)
class SessionScope(_Scope):
    rules: SessionRules
    workflows: dict[str, "WorkflowScope"] = field(default_factory=dict)
    is_short: bool = False
    """Of memory."""
    share: float = 0.0
    team: "SessionScope | None" = None
    """It has the same counts for all of its members, and stands in the contest for them."""
    members: int = 0

    @property
    def levels(self) -> tuple["SessionScope", ...]:
        return (self,) if self.team is None else (self, self.team)


@dataclass(slots=True, eq=False)
class WorkflowScope(_Scope):
    session: SessionScope
    rules: WorkflowRules
    # Keys are followed even with no cap on them, so that setting one need not sort the queue.
    holders_by_key: dict[str, Holders] = field(default_factory=dict)
    parked_by_key: dict[str, int] = field(default_factory=dict)
    waiting_by_key: dict[str, "_KeyLine"] = field(default_factory=dict)
    waiting: Line = field(default_factory=Line)
    """All of its queued runs, blocked or not."""
    woken: dict[Ticket, Entry] = field(default_factory=dict)
    """Its parked runs that wait for a slot."""
    deadline: Entry | None = None
    """Its oldest queued run, ranked by the time at which that expires."""
    unread: dict[int, tuple[int, Entry]] = field(default_factory=dict)
    """By rank, how many queued runs are only a count so far, and their stand-in among the ready."""
    set_aside: int = 0

    def may_read_in_vain(self, offers: Front) -> bool:
        """Keys block the runs that have been read, and perhaps a million more. Nobody else should wait to find out."""
        blocked = self.set_aside or (self.rules.key_cap != UNLIMITED and self.waiting_by_key)
        return bool(blocked) and any(not ticket.waits for _, _, ticket in offers)

    def users_of(self, key: str) -> int:
        """A key is about exclusion and not capacity, so a parked run keeps it."""
        return len(self.holders_by_key.get(key, ())) + self.parked_by_key.get(key, 0)

    def add_waiter(self, entry: Entry) -> None:
        ticket, key = entry[2], entry[2].concurrency_key
        if ticket.parked:
            self.woken[ticket] = entry
        else:
            self.waiting.add(entry)
        if ticket.set_aside:
            self.set_aside += 1
            return
        if key is None or ticket.parked:  # A parked run has its key already, so no cap on keys can block it.
            self.ready.add(entry)
            return
        line = self.waiting_by_key.get(key)
        if line is None:
            line = self.waiting_by_key[key] = _KeyLine()
        line.add(entry)
        self.renew_key(key)

    def remove_waiter(self, entry: Entry) -> None:
        ticket, key = entry[2], entry[2].concurrency_key
        if ticket.parked:
            del self.woken[ticket]
        else:
            self.waiting.remove(entry)
        if ticket.set_aside:
            self.set_aside -= 1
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
