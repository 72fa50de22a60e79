"""All that the runs of one term share."""

from collections import Counter
from collections.abc import Callable

from yukta.contracts.limits import Limits
from yukta.sharing.memory import Memory
from yukta.sharing.processor import ProcessorTime
from yukta.sharing.resource import Resource

_UNCOMMITTED_BYTES = 2**20
_READERS = 8


class Shares:
    def __init__(self, weights: dict[str, int], container_bytes: int | None, clock: Callable[[], float]) -> None:
        self._weights = weights
        """Also those of the nodes' resources, which outlast the term."""
        self.limits = Limits()
        self.processor = ProcessorTime(weights, clock)
        self.memory = Memory(weights, container_bytes)
        self.writes = Resource("uncommitted bytes", _UNCOMMITTED_BYTES, weights, greed=1, assured=2**16)
        """Commits keep their order, so this bounds how long one session's can hold up another's."""
        self.readers = Resource("journal readers", _READERS, weights)
        """Thousands of runs may resume or wake together; clients' reads must still get a connection."""
        self.attempts: Counter[str] = Counter()

    def set_limits(self, limits: Limits) -> None:
        self.limits = limits
        self._weights.clear()
        self._weights.update((each.session_id, each.weight) for each in limits.sessions if each.weight != 1)
        self.memory.set_limits(limits)

    def is_tight(self) -> bool:
        """If not, every session has room for memory and writes, which is quicker to know than one session's."""
        return self.memory.total >= self.memory.ample or self.writes.total >= self.writes.capacity // 4

    def forget(self, session_id: str) -> None:
        self.processor.seconds.pop(session_id, None)
        self.attempts.pop(session_id, None)
