"""What a worker and its leader say to each other.

A WebSocket message holds frames, one to a line. A frame is a JSON header and, after tabs, its payloads. Compact JSON
has neither tabs nor line breaks, so payloads pass through without being encoded again.

A header's unknown fields are ignored, so a new field that has a default needs no new `PROTOCOL`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Generic, Literal, TypeVar

import orjson
from pydantic import Field, TypeAdapter, ValidationError

from yukta.contracts.base import MAX_ID_LENGTH, Id
from yukta.contracts.blobs import ID_PATTERN, MAX_CONTENT_TYPE_CHARS, BlobAccess
from yukta.contracts.errors import YuktaError
from yukta.contracts.grants import Access
from yukta.contracts.problems import problems_of

PROTOCOL = "1"
SOCKET_PATH = "/api/workers/connect"
PROTOCOL_HEADER = "X-Yukta-Protocol"
REFUSAL_HEADER = "X-Yukta-Refusal"
"""Says why a connection was refused: WebSocket clients do not show the body."""

MAX_CAPACITY = 1024
WINDOW = 16
"""Outputs that a generator may be ahead of what the leader has committed."""
FRAME_OVERHEAD_BYTES = 2**20
"""A worker's message may exceed `yukta.limits.max-message` by this much."""

Name = Annotated[str, Field(min_length=1, max_length=MAX_ID_LENGTH)]
Count = Annotated[int, Field(ge=0)]
Overload = Literal["pushed_back", "timed_out"]
_Detail = Annotated[int, Field(ge=-(2**63), lt=2**63)] | Annotated[str, Field(max_length=2000)]
MAX_PROGRESS_BYTES = 4096
_Progress = Annotated[str, Field(max_length=MAX_PROGRESS_BYTES)]
"""JSON."""


class ProtocolError(YuktaError):
    pass


@dataclass(slots=True)
class Held:
    """Work that a worker brings from an earlier connection."""

    work: Name
    key: Name
    run: Name
    first: Count
    """The place of the first output that it can still send."""


@dataclass(slots=True)
class Hello:
    id: Id
    """New for each process."""
    name: Id
    pool: Id
    types: Annotated[list[Name], Field(max_length=10_000)]
    capacity: Annotated[int, Field(ge=1, le=MAX_CAPACITY)]
    holding: Annotated[list[Held], Field(max_length=100_000)] = field(default_factory=list)
    leaving: bool = False
    reads_start: Annotated[list[Name], Field(max_length=10_000)] = field(default_factory=list)
    """The types whose code reads the start payload, which the leader cannot know of a type that it lacks."""
    kind: Literal["hello"] = "hello"


@dataclass(slots=True)
class Emitted:
    """An output of work that goes on. Payloads: the output, and its metadata or `null`."""

    work: Name
    place: Count
    port: Name
    progress: _Progress | None = None
    kind: Literal["emitted"] = "emitted"


@dataclass(slots=True)
class Progressed:
    """Only for an order that has a `progress`."""

    work: Name
    progress: _Progress
    kind: Literal["progressed"] = "progressed"


@dataclass(slots=True)
class Made:
    """The work has written a blob. Only for an order that has `blobs`."""

    work: Name
    id: Annotated[str, Field(pattern=f"^{ID_PATTERN}$")]
    size: Annotated[int, Field(ge=0, lt=2**60)]
    content_type: Annotated[str, Field(max_length=MAX_CONTENT_TYPE_CHARS, pattern="^[ -~]+$")]
    sha256: Annotated[str, Field(max_length=64)]
    kind: Literal["made"] = "made"


@dataclass(slots=True)
class Logged:
    work: Name
    line: str
    level: str
    kind: Literal["logged"] = "logged"


@dataclass(slots=True)
class Waits:
    """The work waits for a share of something, or with None has got it. Only for a leader that `hears_waits`."""

    work: Name
    lack: tuple[Name, Annotated[str, Field(max_length=2000)]] | None
    kind: Literal["waits"] = "waits"


@dataclass(slots=True)
class Ended:
    """Frees the slot. Payloads: for each port, an output and its metadata."""

    work: Name
    ports: list[Name] = field(default_factory=list)
    error: str | None = None
    handed_back: bool = False
    dropped_lines: Annotated[int, Field(ge=0, le=2**31)] = 0
    retry_after_ms: Count = 0
    overload: Overload | None = None
    error_metadata: Annotated[dict[Name, _Detail], Field(max_length=16)] = field(default_factory=dict)
    error_kind: Name = "NodeError"
    permanent: bool = False
    kind: Literal["ended"] = "ended"


@dataclass(slots=True)
class Leaving:
    """The worker takes nothing new."""

    kind: Literal["leaving"] = "leaving"


@dataclass(slots=True)
class Heartbeat:
    """The worker sends it, and the leader answers."""

    kind: Literal["heartbeat"] = "heartbeat"


@dataclass(slots=True)
class Welcome:
    lease_s: float
    max_message_bytes: int
    hears_waits: bool = False
    kind: Literal["welcome"] = "welcome"


@dataclass(slots=True)
class Order:
    """Payloads: the node's own options, the message, its metadata, and the start payload if the node reads it."""

    key: str
    """Names the message at its node, in every term."""
    run: str
    type: str
    message_id: str
    attempt: int
    epoch: int
    skip: int
    """Outputs that an earlier attempt has already sent."""
    work: str = ""
    """Names this attempt alone."""
    weight: int = 1
    """Its session's."""
    throttled: bool = False
    reads_start: bool = False
    run_json: str = "{}"
    nodes_json: str = "{}"
    progress: str | None = None
    """JSON, or empty if none is kept. None from a leader that keeps none."""
    first: int = 0
    """The place of the attempt's first output."""
    blobs: BlobAccess | None = None
    team: str | None = None
    """Whose share its session uses. The weight is then that of the team."""
    access: Access | None = None
    trace: tuple[str, str, bool] | None = None
    kind: Literal["order"] = "order"


@dataclass(slots=True)
class Committed:
    """The outputs before this place are stored."""

    work: str
    place: int
    kind: Literal["committed"] = "committed"


@dataclass(slots=True)
class Cancel:
    """The worker answers with `Ended`, once the work has stopped."""

    work: str
    kind: Literal["cancel"] = "cancel"


@dataclass(slots=True)
class Forget:
    """The work's end is stored, or no longer wanted."""

    work: str
    kind: Literal["forget"] = "forget"


@dataclass(slots=True)
class Refusal:
    """The leader closes the connection after it."""

    message: str
    kind: Literal["refusal"] = "refusal"


FromWorker = Hello | Emitted | Progressed | Made | Logged | Waits | Ended | Leaving | Heartbeat
FromLeader = Welcome | Order | Committed | Cancel | Forget | Refusal | Heartbeat

_Header = TypeVar("_Header")


def encode(header: FromWorker | FromLeader, bodies: Sequence[bytes] = ()) -> bytes:
    return b"\t".join((orjson.dumps(header), *bodies))


class Decoder(Generic[_Header]):
    def __init__(self, headers: Any) -> None:
        self._headers: TypeAdapter[_Header] = TypeAdapter(Annotated[headers, Field(discriminator="kind")])

    def frames(self, message: bytes) -> Iterator[tuple[_Header, list[bytes]]]:
        for line in message.split(b"\n"):
            header, *bodies = line.split(b"\t")
            try:
                yield self._headers.validate_json(header), bodies
            except ValidationError as error:
                raise ProtocolError(f"malformed frame: {str(problems_of(error)[0])[:300]}") from None
