"""The order rule: higher priority, then the session with the smallest share, then arrival.

Three things are kept apart. Waiting work is sorted by what never changes while it waits: given priority and arrival.
Usage is a count for each scope; a session's share is its running runs divided by its weight. The decision joins the
two at the moment that a slot is free. No waiter carries a turn or a score, so a session earns nothing by queueing
more, a newcomer is level with everyone at once, a tick of aging moves nothing, and a new leader that knows only the
runs and the clock decides as the old one would have.
"""

from bisect import insort
from typing import Protocol

from yukta.admission.line import Front, Line
from yukta.admission.ticket import Ticket


class Aging:
    """Priority today: as given, plus the clock's ticks since acceptance, up to the highest that a waiter was given."""

    __slots__ = ("_counts", "_given", "period_ms")

    def __init__(self, period_ms: int) -> None:
        self.period_ms = period_ms
        self._counts: dict[int, int] = {}
        self._given = Line()

    def add(self, rank: int) -> None:
        count = self._counts.get(rank, 0)
        self._counts[rank] = count + 1
        if not count:
            self._given.add((rank, 0, _NOBODY))

    def remove(self, rank: int) -> None:
        self._counts[rank] -= 1
        if not self._counts[rank]:
            del self._counts[rank]
            self._given.remove((rank, 0, _NOBODY))

    def best_rank(self) -> int:
        return self._given.head()[0][0]

    def aged(self, rank: int, accepted_at_ms: int, now_ms: int, best_rank: int) -> int:
        """A rank is a priority negated, so it falls with age."""
        period_ms = self.period_ms
        if period_ms and now_ms > accepted_at_ms:
            rank -= now_ms // period_ms - accepted_at_ms // period_ms
        return rank if rank > best_rank else best_rank


_NOBODY = Ticket("", "", "", 0, 0)


class Contestant(Protocol):
    offers: Front
    share: float
    """The share at which its offers stand in the contest."""


class Contest:
    """What the sessions offer for the next free slot or permit, in one line for each share."""

    __slots__ = ("_lines", "shares")

    def __init__(self) -> None:
        self.shares: list[float] = []
        """Ascending. Empty when no waiter fits."""
        self._lines: dict[float, Line] = {}

    def renew(self, session: Contestant, offers: Front, share: float) -> None:
        if offers and session.offers and share == session.share:
            if offers != session.offers:
                self._lines[share].exchange(session.offers, offers)
        else:
            if session.offers:
                self._leave(session.share, session.offers)
            if offers:
                self._enter(share, offers)
        session.offers, session.share = offers, share

    def _enter(self, share: float, offers: Front) -> None:
        line = self._lines.get(share)
        if line is None:
            line = self._lines[share] = Line()
            insort(self.shares, share)
        for entry in offers:
            line.add(entry)

    def _leave(self, share: float, offers: Front) -> None:
        line = self._lines[share]
        for entry in offers:
            line.remove(entry)
        if not (line.entries or line.children):
            del self._lines[share]
            self.shares.remove(share)

    def winner(self, aging: Aging, now_ms: int) -> Ticket:
        best_rank = aging.best_rank()
        winner, winning_rank = _NOBODY, _BEHIND_ALL
        # Smallest share first, and oldest first within it: a later candidate wins only on priority.
        for share in self.shares:
            line = self._lines[share]
            for rank, _, ticket in reversed(line.front()) if aging.period_ms else line.head():
                rank = aging.aged(rank, ticket.accepted_at_ms, now_ms, best_rank)
                if rank == best_rank:
                    return ticket
                if rank < winning_rank:
                    winner, winning_rank = ticket, rank
        return winner


_BEHIND_ALL = 2**62
