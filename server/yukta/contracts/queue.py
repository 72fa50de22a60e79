"""The queue and what sessions use, as the REST API shows them."""

from datetime import datetime
from enum import StrEnum

from yukta.contracts.wire import Answer, Waiting


class QueuedRun(Answer):
    execution_id: str
    session_id: str
    workflow_id: str
    priority: int
    """As given, without what it has gained by aging."""
    concurrency_key: str | None
    submit_time: datetime
    waiting: Waiting


class UsageOrder(StrEnum):
    LOAD = "load"
    CPU = "cpu"
    MEMORY = "memory"
    STORED = "stored"


class Holding(Answer):
    """A shared resource that is held or waited for."""

    name: str
    held: int
    waiting: int
    """How many claims wait."""
    capacity: int
    """For all together."""


class _Use(Answer):
    load: float = 0
    """Its largest part of anything shared: of one core, of the memory or of another resource. 1 is all of it."""
    load_of: str | None = None
    """`cpu` or the name of that resource. Null under 1%."""
    cpu_cores: float = 0
    """Over about the last ten seconds."""
    cpu_seconds: float = 0
    """Since this process started."""
    resources: tuple[Holding, ...] = ()


class KeyUsage(_Use):
    key: str
    """The API key's name."""


class Usage(_Use):
    """A workflow's row has only the names, the counts of runs, `cap` and `held`."""

    session_id: str
    workflow_id: str | None
    """Null for the session as a whole."""
    running: int
    queued: int
    parked: int = 0
    cap: int
    """0 is no limit, unless it is held."""
    held: bool
    memory_bytes: int = 0
    max_memory_bytes: int = 0
    """Its own limit, or else the server's. While others hold memory, its share can be less."""
    stored_bytes: int = 0
    max_stored_bytes: int = 0
    """0 is no limit."""
    team: str | None = None
    """The pattern of the sessions with which it has one share, and one set of bounds."""
    attempts: int = 0
    """Of nodes, since this process started."""
    children: int = 0
    """The unfinished descendants of its running runs."""


class Throttle(Answer):
    """The figures are those of all sessions and keys together."""

    name: str
    in_flight: int
    waiting: int
    """An attempt that needs several throttles counts on each."""
    limit: int
    """Attempts that may be in flight now; 0 is no limit. With `perKey`, the most for one key."""
    held: bool
    paused_until: datetime | None
    """When the pause after a push-back ends. With `perKey`, that of the key whose pause ends last."""
    keys: int | None
    """Keys that are in use or still remembered. Null without `perKey`."""
