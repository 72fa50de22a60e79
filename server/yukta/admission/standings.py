"""The whole queue in order, worked out in short steps while the scheduler goes on changing.

The scheduler only ever needs the next run, so it keeps no total order: one start moves all of a session's waiters.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from heapq import merge
from itertools import chain, islice

from yukta.admission.order import Aging
from yukta.admission.rules import UNLIMITED
from yukta.admission.scopes import SessionScope
from yukta.admission.ticket import Entry, Ticket

Mark = tuple[int, str]
"""A place that means the same in later standings and to the next leader: rank and share, then run id."""

_STEP = 2000
# A place is one integer, which sorts quickly and gives the garbage collector nothing to follow. From the top, it
# holds the rank, the share, the arrival, and the ticket's index.
_RANK_SHIFT, _SHARE_SHIFT, _ARRIVAL_SHIFT = 176, 96, 32
_INDEX_MASK = 2**_ARRIVAL_SHIFT - 1
_RANK_OFFSET = 2**31
_SHARE_SCALE = 2**40
"""Keeps any two different shares apart, since a weight is at most a million."""


class Standings:
    """Of one moment. A run that came later is placed where it would have stood."""

    def __init__(self, aging: Aging, best_rank: int, now_ms: int) -> None:
        self._aging = Aging(aging.period_ms)
        self._best_rank = best_rank
        self._now_ms = now_ms
        self._shares: dict[str, int] = {}
        self._tickets: list[Ticket] = []
        self._places: list[int] = []
        """Of the queued runs. Woken runs have no position, but the lines below count them: they take slots too."""
        self._contenders: list[int] = []
        """Those that neither their session's cap nor their workflow's holds back."""
        self._within: defaultdict[tuple[str, ...], list[int]] = defaultdict(list)
        """By session, by workflow and by capped key."""

    def gather(self, sessions: Iterable[tuple[str, SessionScope]]) -> Iterator[None]:
        """Each step is short, and the scheduler may change between two."""
        batches, places, contends, key_capped, queued = [], [], bytearray(), bytearray(), bytearray()
        for session_id, session in sessions:
            share = self._shares[session_id] = _share_of(session)
            for workflow in list(session.workflows.values()):
                fits = workflow.running < workflow.rules.cap and all(it.running < it.rules.cap for it in session.levels)
                capped = workflow.rules.key_cap != UNLIMITED
                waiting = workflow.waiting.listed()
                for number, entry in enumerate(chain(waiting, list(workflow.woken.values()))):
                    places.append(self._place(entry, share) | len(self._tickets))
                    self._tickets.append(entry[2])
                    contends.append(fits)
                    key_capped.append(capped)
                    queued.append(number < len(waiting))
                    if len(places) == _STEP:
                        batches.append(sorted(places))
                        places = []
                        yield
            if not len(self._shares) % _STEP:
                yield
        in_order = merge(*batches, sorted(places))
        while True:
            places = list(islice(in_order, _STEP))
            for place in places:
                index = place & _INDEX_MASK
                ticket = self._tickets[index]
                if queued[index]:
                    self._places.append(place)
                if contends[index]:
                    self._contenders.append(place)
                self._within[ticket.session_id,].append(place)
                self._within[ticket.session_id, ticket.workflow_id].append(place)
                if key_capped[index] and queued[index] and ticket.concurrency_key is not None:
                    self._within[ticket.session_id, ticket.workflow_id, ticket.concurrency_key].append(place)
            if len(places) < _STEP:
                return
            yield

    def place_of(self, entry: Entry, session: SessionScope) -> int:
        share = self._shares.get(entry[2].session_id)
        return self._place(entry, _share_of(session) if share is None else share)

    def ahead(self, place: int, *scope: str) -> int:
        """In all, or within a session, a workflow or a capped key."""
        return bisect_left(self._within.get(scope, ()) if scope else self._places, place)

    def contenders_ahead(self, place: int) -> int:
        return bisect_left(self._contenders, place)

    def after(self, mark: Mark | None, session_ids: Collection[str] | None = None) -> Iterator[tuple[Mark, Ticket]]:
        """Those that are still queued, in order. Marks rely on run ids that rise with arrival."""

        def rest(places: list[int]) -> Iterator[int]:
            first = 0 if mark is None else bisect_right(places, mark, key=self._mark)
            return map(places.__getitem__, range(first, len(places)))

        lines = [self._places] if session_ids is None else [self._within.get((name,), []) for name in session_ids]
        for place in merge(*map(rest, filter(None, lines))):
            ticket = self._tickets[place & _INDEX_MASK]
            if ticket.waits and not ticket.parked:
                yield self._mark(place), ticket

    def _mark(self, place: int) -> Mark:
        return place >> _SHARE_SHIFT, self._tickets[place & _INDEX_MASK].run_id

    def _place(self, entry: Entry, share: int) -> int:
        rank, arrival, ticket = entry
        if rank > self._best_rank:
            rank = self._aging.aged(rank, ticket.accepted_at_ms, self._now_ms, self._best_rank)
        return (rank + _RANK_OFFSET) << _RANK_SHIFT | share << _SHARE_SHIFT | arrival << _ARRIVAL_SHIFT


def _share_of(session: SessionScope) -> int:
    contestant = session.team or session
    return contestant.running * _SHARE_SCALE // contestant.rules.weight
