"""A sorted set of waiting runs that can say which of them could be first, whatever aging does."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable
from itertools import chain

from yukta.admission.ticket import Entry

Front = tuple[Entry, ...]

MAX_FRONT = 32
_NODE_SIZE = 48


class Line:
    """A B-tree whose nodes cache their front. Removal is immediate, so there is never garbage to compact."""

    __slots__ = ("_bounds", "_front", "children", "entries")

    def __init__(self) -> None:
        self.entries: list[Entry] = []
        """Of a leaf."""
        self.children: list[Line] | None = None
        self._bounds: list[tuple[int, int]]
        """Of an inner node: where each child but the first begins."""
        self._front: Front | None = ()

    def add(self, entry: Entry) -> None:
        node = self
        if len(node.children or node.entries) >= _NODE_SIZE:
            self._deepen()
        while True:
            front = node._front
            if front is not None:  # It stays valid if an older entry ranks ahead of the new one.
                ahead = bisect_left(front, entry)
                if not ahead or front[ahead - 1][1] > entry[1]:
                    node._front = None if front else (entry,)
            children = node.children
            if not children:
                insort(node.entries, entry)
                return
            index = bisect_right(node._bounds, entry)
            child = children[index]
            if len(child.children or child.entries) >= _NODE_SIZE:
                node._split(children, index)
            else:
                node = child

    def remove(self, entry: Entry) -> None:
        node = self
        while True:
            if node._front and entry in node._front:
                node._front = None
            if not node.children:
                break
            node = node.children[bisect_right(node._bounds, entry)]
        entries = node.entries
        del entries[bisect_left(entries, entry)]
        if not entries and node is not self:
            self._prune(entry)
            while self.children and len(self.children) == 1:
                self._take_contents(self.children[0])

    def exchange(self, old: Front, new: Front) -> None:
        if len(new) <= 1 and len(old) == len(self.entries) and not self.children:  # It holds nothing else.
            self.entries, self._front = [*new], new
            return
        for entry in old:
            if entry not in new:
                self.remove(entry)
        for entry in new:
            if entry not in old:
                self.add(entry)

    def listed(self) -> list[Entry]:
        """A copy of every entry, in order."""
        if self.children:
            return list(chain.from_iterable(child.listed() for child in self.children))
        return self.entries.copy()

    def head(self) -> Front:
        """The first entry alone, or nothing."""
        node = self
        while node.children:
            node = node.children[0]
        return (node.entries[0],) if node.entries else ()

    def front(self) -> Front:
        """The entries that arrived before all that rank ahead of them: from the first entry to the oldest.

        Any other entry has one ahead of it that is also older, and no amount of aging changes that. A front has at
        most one entry for each rank. One longer than MAX_FRONT keeps its start and its oldest, so that the cost
        stays bounded and still nothing starves.
        """
        front = self._front
        if front is None:
            entries = self.entries
            if self.children:
                front = _front_of(chain.from_iterable(self._fronts_within(self.children)))
            elif not entries:
                front = ()
            elif entries[0][0] == entries[-1][0]:
                front = (entries[0],)
            else:
                front = _front_of(entries)
            self._front = front
        return front

    def _fronts_within(self, children: "list[Line]") -> list[Front]:
        fronts = [children[0].front()]
        bounds = self._bounds
        index = 1
        while index < len(children):
            # Of the children that begin within one rank, only the first and the last can hold the head of a rank.
            last = bisect_left(bounds, (bounds[index - 1][0] + 1,), index)
            fronts.append(children[index].front())
            if last > index:
                fronts.append(children[last].front())
            index = last + 1
        return fronts

    def _deepen(self) -> None:
        child = Line()
        child._take_contents(self)
        self.entries, self.children, self._bounds = [], [child], []

    def _take_contents(self, other: "Line") -> None:
        self.entries, self.children, self._front = other.entries, other.children, None
        if other.children:
            self._bounds = other._bounds

    def _split(self, children: "list[Line]", index: int) -> None:
        left, right, half = children[index], Line(), _NODE_SIZE // 2
        if left.children:
            bound = left._bounds[half - 1]
            left.children, right.children = left.children[:half], left.children[half:]
            left._bounds, right._bounds = left._bounds[: half - 1], left._bounds[half:]
        else:
            bound = left.entries[half][:2]
            left.entries, right.entries = left.entries[:half], left.entries[half:]
        left._front = right._front = None
        children.insert(index + 1, right)
        self._bounds.insert(index, bound)

    def _prune(self, removed: Entry) -> bool:
        """Drop the empty nodes on the way to where an entry was, and say whether this one is empty too."""
        if self.children:
            index = bisect_right(self._bounds, removed)
            if self.children[index]._prune(removed):
                del self.children[index]
                if self._bounds:
                    del self._bounds[max(index - 1, 0)]
        return not (self.children or self.entries)


def _front_of(in_order: Iterable[Entry]) -> Front:
    entries = iter(in_order)
    front = [next(entries)]
    oldest = front[0][1]
    for entry in entries:
        if entry[1] < oldest:
            oldest = entry[1]
            front.append(entry)
    del front[MAX_FRONT - 1 : -1]
    return tuple(front)
