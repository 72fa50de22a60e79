"""All that the runs of one term share."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from yukta.contracts.limits import GREED, Limits
from yukta.sharing.memory import Memory
from yukta.sharing.processor import ProcessorTime
from yukta.sharing.resource import Resource
from yukta.sharing.turns import Weights

_UNCOMMITTED_BYTES = 2**20
_READERS = 8


@dataclass(slots=True)
class Accounts:
    """What a process knows of each session. Its nodes' resources outlast a term, and so does this."""

    weights: Weights = field(default_factory=Weights)
    cpu_seconds: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    attempts: Counter[str] = field(default_factory=Counter)
    resources: list[Resource] = field(default_factory=list)
    """Those of the nodes."""


class Shares:
    def __init__(self, accounts: Accounts, container_bytes: int | None, clock: Callable[[], float]) -> None:
        self.accounts, weights = accounts, accounts.weights
        self.limits = Limits()
        self.processor = ProcessorTime(weights, accounts.cpu_seconds, clock)
        self.memory = Memory(weights, container_bytes)
        self.writes = Resource("uncommitted bytes", _UNCOMMITTED_BYTES, weights, greed=1, assured=2**16)
        """Commits keep their order, so this bounds how long one session's can hold up another's."""
        self.readers = Resource("journal readers", _READERS, weights)
        """Thousands of runs may resume or wake together; clients' reads must still get a connection."""
        self.stored_bytes: dict[str, int] = {}
        self.of_keys: list[Resource] = []

    def among_keys(self, name: str, capacity: int, greed: int = GREED) -> Resource:
        """Makes a resource that API keys share, and that their usage shows."""
        self.of_keys.append(resource := Resource(name, capacity, None, greed))
        return resource

    def set_limits(self, limits: Limits) -> None:
        self.limits = limits
        self.accounts.weights.clear()
        self.accounts.weights.update((each.session_id, each.weight) for each in limits.sessions if each.weight != 1)
        self.memory.set_limits(limits)

    def is_tight(self) -> bool:
        """If not, every session has room for memory and writes, which is quicker to know than one session's."""
        return self.memory.total >= self.memory.ample or self.writes.total >= self.writes.capacity // 4

    def forget(self, session_id: str) -> None:
        self.accounts.cpu_seconds.pop(session_id, None)
        self.accounts.attempts.pop(session_id, None)
