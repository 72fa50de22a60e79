"""What the engine and a node expect of each other."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from enum import Enum, auto
from types import MappingProxyType
from typing import Any, NamedTuple, Protocol

from yukta.contracts import payloads
from yukta.contracts.blobs import Blob, BlobAccess
from yukta.contracts.errors import Problem
from yukta.contracts.frames import Overload
from yukta.contracts.grants import Access
from yukta.contracts.limits import Demand
from yukta.contracts.traces import Trace
from yukta.workflow.names import Source
from yukta.workflow.options import OnError, OnUnmatched, Slot

DEFAULT_PORT = "default"
ERROR_PORT, TIMEOUT_PORT, REJECTED_PORT = "error", "timeout", "rejected"
MAX_CHILD_DEPTH = 5
MAX_RETRY_AFTER_MS = 3_600_000


class NodeError(Exception):
    """Fails an attempt. Its text is shown to the user as it is."""

    def __init__(
        self,
        *args: object,
        retry_after_ms: int = 0,
        metadata: Mapping[str, int | str] | None = None,
        overload: Overload | None = None,
        kind: str = "NodeError",
        permanent: bool = False,
    ) -> None:
        super().__init__(*args)
        self.kind = kind
        """What `retry.when` sees as `error.type`."""
        self.permanent = permanent
        """Another attempt would be of no use."""
        self.overload = overload
        """Set if the failure says that what was called has too much to do."""
        self.retry_after_ms = min(retry_after_ms, MAX_RETRY_AFTER_MS)
        """The shortest wait before another attempt."""
        self.metadata = dict(metadata or {})
        """After the last attempt, added to the node's metadata and to the message on the port `error`."""


class Output(NamedTuple):
    """A message on its way out of a node. Payloads travel as JSON, so no node can alter another's input."""

    json: bytes
    port: str = DEFAULT_PORT
    metadata: Mapping[str, Any] | None = None
    """Added to the metadata of the input."""
    progress: bytes | None = None
    """What a generator's `ctx.progress` was when it yielded this."""


def output(payload: object, port: str = DEFAULT_PORT, metadata: Mapping[str, Any] | None = None) -> Output:
    try:
        return Output(payloads.encode(payload), port, metadata)
    except payloads.NotJson as error:
        raise NodeError(f"the node's output is not JSON: {error}") from None


class ChildOutcome(NamedTuple):
    run_id: str
    status: str
    error: str | None
    results: Sequence[Any]


class Attempt(Protocol):
    """One try at one message."""

    @property
    def number(self) -> int:
        """From 1; raised by each retry."""

    @property
    def message_id(self) -> str:
        """The same on every retry, resume and recover."""

    @property
    def metadata(self) -> dict[str, Any]:
        """A fresh copy, with `executionId`, `sessionId`, `workflowId` and what earlier nodes added."""

    @property
    def epoch(self) -> int:
        """Rises with each new leader: a fencing token for outside systems."""

    @property
    def start_json(self) -> bytes:
        """The run's start payload, or as much of it as the node reads. Empty if a worker was not sent it."""

    @property
    def nodes_json(self) -> bytes:
        """What the node reads of earlier nodes' outputs on this message's path."""

    @property
    def run_json(self) -> bytes: ...

    @property
    def progress_json(self) -> bytes | None:
        """What an earlier attempt at this message has kept."""

    @property
    def blobs(self) -> BlobAccess: ...

    @property
    def access(self) -> Access: ...

    @property
    def trace(self) -> Trace | None:
        """For what it calls."""

    def made(self, blob: Blob) -> None:
        """It has written this. Call it where `log` may be called."""

    def keep_progress(self, json: bytes) -> None:
        """For the next attempt, if this one does not succeed. Call it where `log` may be called."""

    @property
    def session_id(self) -> str:
        """Whose share it uses."""

    @property
    def throttled(self) -> bool:
        """If it is pushed back, its message waits for its throttles again."""

    def waiting(self, lack: tuple[str, str]) -> AbstractContextManager[object]:
        """For the time in which it waits for a share, which is then shown, and is no part of its timeout."""

    async def hold(self, size_bytes: int, on_wait: Callable[[], object] | None = None) -> None:
        """Count more memory as this attempt's until it ends. Waits while its session has none left.

        `on_wait` is called before such a wait, to give back whatever other attempts may need meanwhile.
        """

    def log(self, line: str, level: str = "INFO") -> None:
        """Add a line to the run's log. Call it on the event loop. Raises NodeError to end a flood."""

    async def emit(self, output: Output) -> None:
        """Send an output before the attempt ends. Waits while the nodes behind are full."""

    async def run_child(self, workflow_id: str, payload: bytes) -> ChildOutcome:
        """Run another workflow of the session to its end, on this run's slot."""


class Demands(Protocol):
    async def of(self, json: bytes, attempt: Attempt) -> Sequence[Demand]:
        """What an attempt at this payload asks of the node's throttles. Raises NodeError."""


class Condition(Protocol):
    async def holds(self, json: bytes, attempt: Attempt) -> bool:
        """Raises NodeError."""


class InputCheck(Protocol):
    async def check(self, json: bytes, session_id: str, workflow_id: str) -> None:
        """Raises BadInput, with each place at which the payload does not fit."""


class StartKey(Protocol):
    async def of(self, json: bytes, session_id: str, workflow_id: str) -> str:
        """The concurrency key of a start with this payload. Raises BadInput."""


class Role(Enum):
    TRIGGER = auto()
    """Has no parents; is given the start payload as its one message."""
    PROCESSOR = auto()
    TERMINAL = auto()
    """Has no children; what it returns are the run's results."""


class Batching(NamedTuple):
    size: int
    """0 is no limit."""
    timeout_ms: int
    """From a batch's first message. 0 is no limit."""
    emit_empty: bool
    """An input that ends with no message at all gives one empty batch."""
    spills: bool = False
    """A batch may be of any size. The payload is then `{items, parts, count}`, with `parts` null if more will follow.
    What the processor gives for those comes back in `parts`."""


class Joining(NamedTuple):
    on_unmatched: OnUnmatched
    max_waiting: int


class Processor(ABC):
    """A configured node. All runs of its workflow share it, so it keeps no state between messages."""

    role = Role.PROCESSOR
    side_effects = False
    """If so, an attempt begins only when all that the run did before it is committed."""
    instant = False
    """It only reshapes or routes, so it keeps working while its run drains."""
    passes_through = False
    """Its one output is its input, so the engine need not call it."""
    is_users_code = False
    in_a_pod = False
    """Its attempt is a Kubernetes Job, which outlives the leader."""
    needs: Sequence[tuple[str, str, str]] = ()
    """What it is known to need a grant for, beside the secrets of its sources: the kind, the option and the name."""
    objections: Sequence[Problem] = ()
    """They refuse a new session, but are only warnings of one that is stored."""
    uses_blobs = False
    """By one of its options."""
    calls: str | None = None
    """The workflow that it runs as a child."""
    slot: Slot | None = None
    """Its default for `engine.slot`."""
    concurrency = 1
    """Its default for `engine.concurrency`."""
    streams = False
    """It uses `Attempt.emit`, and so takes one message at a time."""
    sources: Mapping[str, Source] = MappingProxyType({})
    """Its options that read something, by their places in `config`."""
    ports: frozenset[str] | None = frozenset({DEFAULT_PORT})
    """Where it may emit, or None if that is not known in advance."""
    batching: Batching | None = None
    """If set, the engine gathers messages, and the payload is the JSON array of theirs."""
    joining: Joining | None = None
    """If set, its one output is the key by which the engine matches the message with those of other parents."""

    @abstractmethod
    async def process(self, json: bytes, attempt: Attempt) -> Sequence[Output]:
        """Handle one payload. What is returned is recorded together with the fact that the message is done."""


class Waiter(Processor):
    """Holds each message until a time, and passes it on unchanged. The run keeps the time, so no code has to wait."""

    limit: str
    """What users are told that it waits for."""
    duration_ms: int | None = None
    """If it is the same for every message. Otherwise `due_ms` is asked."""

    async def due_ms(self, json: bytes, attempt: Attempt, now_ms: int) -> int:
        return now_ms + (self.duration_ms or 0)

    async def process(self, json: bytes, attempt: Attempt) -> Sequence[Output]:
        """Only a worker calls this."""
        raise NodeError("this node type cannot run on a worker")


class Listener(Processor):
    """Holds each message until a signal answers it. The run keeps the question, so no code has to wait."""

    signal: str | None
    """None is the node's id."""
    on_timeout: OnError
    on_reject: OnError

    @abstractmethod
    async def ask(self, json: bytes, attempt: Attempt) -> tuple[str | None, str | None]:
        """The message's key, and what an approver is told."""

    async def process(self, json: bytes, attempt: Attempt) -> Sequence[Output]:
        raise NodeError("this node type cannot run on a worker")
