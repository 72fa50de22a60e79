"""The order in which sessions are served: the one that has had least for its weight goes first.

This is start-time fair queuing. A session's mark rises by the seconds that it uses, divided by its weight. One that
has been away comes back just ahead of those that stayed: it goes next, but cannot claim all the time that it missed.
"""

from collections import OrderedDict
from collections.abc import Callable, Mapping
from heapq import heappop, heappush
from itertools import count

CREDIT_S = 0.05
_SPARE_MARKS = 1000

Waiter = Callable[[], object]


def key_owner(key_name: str) -> str:
    """No session's id has a slash."""
    return f"key/{key_name}"


class Weights(dict[str, int]):
    """By the name of a share, which is a session's own unless the session is in a team."""

    def __init__(self, weights: Mapping[str, int] = {}) -> None:
        super().__init__(weights)
        self.teams: dict[str, str] = {}
        """By session."""
        self.members: dict[str, set[str]] = {}

    def share(self, owner: str) -> str:
        return self.teams.get(owner, owner)

    def set_team(self, session_id: str, team: str | None) -> None:
        if (old := self.teams.pop(session_id, None)) is not None:
            self.members[old].remove(session_id)
            if not self.members[old]:
                del self.members[old]
        if team is not None:
            self.teams[session_id] = team
            self.members.setdefault(team, set()).add(session_id)


class Turns:
    """An owner is a session, a team or, for requests, a key. Its waiters keep their order."""

    def __init__(self, weights: Mapping[str, int]) -> None:
        self.weights = weights
        """1 for an owner that is not named."""
        self.level = 0.0
        """The mark of those that are being served."""
        self.lines: dict[str, OrderedDict[Waiter, None]] = {}
        self._marks: dict[str, float] = {}
        self._most_marks = _SPARE_MARKS
        self._order: list[tuple[float, int, str]] = []
        """A heap with one entry for each line. A mark only rises, so an entry that is out of date is too early."""
        self._numbers = count()

    def mark(self, owner: str) -> float:
        return max(self._marks.get(owner, -1.0), self.level - CREDIT_S / self.weights.get(owner, 1))

    def spend(self, owner: str, seconds: float) -> float:
        """Returns its new mark."""
        mark = self._marks[owner] = self.mark(owner) + seconds / self.weights.get(owner, 1)
        if len(self._marks) > self._most_marks:
            self._marks = {name: each for name, each in self._marks.items() if each > self.level}
            self._most_marks = 2 * len(self._marks) + _SPARE_MARKS
        return mark

    def join(self, owner: str, waiter: Waiter, first: bool = False) -> None:
        line = self.lines.get(owner)
        if line is None:
            line = self.lines[owner] = OrderedDict()
            heappush(self._order, (self.mark(owner), next(self._numbers), owner))
        line[waiter] = None
        if first:
            line.move_to_end(waiter, last=False)

    def leave(self, owner: str, waiter: Waiter) -> None:
        if owner in self.lines:
            self.lines[owner].pop(waiter, None)

    def first(self) -> str | None:
        while self._order:
            mark, _, owner = self._order[0]
            if not self.lines[owner]:
                heappop(self._order)
                del self.lines[owner]
            elif mark < self._marks.get(owner, mark):
                heappop(self._order)
                heappush(self._order, (self._marks[owner], next(self._numbers), owner))
            else:
                return owner
        return None

    def next(self, may_go: Callable[[str], bool]) -> Waiter | None:
        """Takes out the first waiter of the first owner that may go."""
        passed_over, found = [], None
        while found is None and (owner := self.first()) is not None:
            entry = heappop(self._order)
            if may_go(owner):
                found, _ = self.lines[owner].popitem(last=False)
                entry = self.mark(owner), next(self._numbers), owner  # Among equals it goes to the back.
            passed_over.append(entry)
        for entry in passed_over:
            heappush(self._order, entry)
        return found
