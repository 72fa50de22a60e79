"""The messages that wait at a join, or the parts of a batch that spills."""

from collections import OrderedDict, deque
from collections.abc import Sequence

from yukta.run.facts import Message


class Unmatched:
    def __init__(self) -> None:
        self.count = self.size_bytes = 0
        self._lines: OrderedDict[str, dict[str, deque[Message]]] = OrderedDict()
        """By key, and then by parent."""

    @property
    def oldest_key(self) -> str:
        return next(iter(self._lines))

    def oldest(self, key: str) -> dict[str, Message]:
        return {parent: line[0] for parent, line in self._lines.get(key, {}).items()}

    def line(self, key: str, source: str) -> Sequence[Message]:
        return self._lines.get(key, {}).get(source, ())

    def add(self, key: str, message: Message) -> None:
        self._lines.setdefault(key, {}).setdefault(message.source, deque()).append(message)
        self.count += 1
        self.size_bytes += message.size_bytes

    def remove_oldest(self, key: str) -> None:
        lines = self._lines.get(key, {})
        for parent in list(lines):
            self.count -= 1
            self.size_bytes -= lines[parent].popleft().size_bytes
            if not lines[parent]:
                del lines[parent]
        if not lines:
            self._lines.pop(key, None)
