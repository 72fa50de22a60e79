"""`@node`: all that a user's module imports. It needs only the standard library."""

import re
from collections.abc import AsyncIterable, AsyncIterator, Callable, Generator, Iterable, Mapping
from typing import IO, TYPE_CHECKING, Any, NamedTuple, Protocol, Self, TypeVar

if TYPE_CHECKING:
    import typing_extensions

    _Config_co = typing_extensions.TypeVar("_Config_co", covariant=True, default=Any)
else:
    _Config_co = TypeVar("_Config_co", covariant=True)


class AsyncBlobFile(Protocol):
    """Await it, or use it in `async with`. Iterating over it gives the bytes in pieces."""

    def __await__(self) -> Generator[Any, None, Self]: ...

    async def __aenter__(self) -> Self: ...

    async def __aexit__(self, *error: object) -> None: ...

    def __aiter__(self) -> AsyncIterator[bytes]: ...

    async def read(self, size: int = -1) -> bytes: ...

    async def readline(self, size: int = -1) -> bytes: ...

    def seek(self, position: int) -> None: ...


class Blobs(Protocol):
    """The session's blobs. In an `async def`, use the two that do not block."""

    def put(self, data: bytes | IO[bytes] | Iterable[bytes], content_type: str = ...) -> Mapping[str, Any]:
        """Returns the reference, once the bytes are durable."""

    def open(self, reference: Mapping[str, Any]) -> IO[bytes]:
        """A file that can be read and sought."""

    async def aput(
        self, data: bytes | IO[bytes] | Iterable[bytes] | AsyncIterable[bytes], content_type: str = ...
    ) -> Mapping[str, Any]: ...

    def aopen(self, reference: Mapping[str, Any]) -> AsyncBlobFile: ...


class Context(Protocol[_Config_co]):
    """The second argument of a node's function: one attempt at one message. `Context[Options]` types its `config`."""

    progress: Any
    """A small value, such as a cursor, that the next attempt at this message reads. At first it is None.

    A generator's is stored together with its next output.
    """

    @property
    def config(self) -> _Config_co:
        """The node's own options: an instance of its config model, or else a dict."""

    @property
    def payload(self) -> Any:
        """A copy of the message, as plain JSON values."""

    @property
    def start(self) -> Any:
        """A copy of the run's start payload."""

    @property
    def nodes(self) -> Mapping[str, Any]:
        """What earlier nodes emitted on this message's own path, by node id."""

    @property
    def run(self) -> Mapping[str, str]:
        """Its `id`, `sessionId`, `workflowId` and `startTime`."""

    @property
    def blobs(self) -> Blobs: ...

    @property
    def metadata(self) -> dict[str, Any]:
        """A copy of the message's metadata, with `executionId`, `sessionId` and `workflowId`."""

    @property
    def message_id(self) -> str:
        """The same on every retry, resume and recover: deduplicate on it."""

    @property
    def attempt(self) -> int:
        """From 1; raised by each retry."""

    @property
    def epoch(self) -> int:
        """Rises with each new leader: a fencing token for outside systems."""

    @property
    def traceparent(self) -> str | None:
        """For the calls that it makes, on a server that exports traces."""

    def log(self, line: object, level: str = "INFO") -> None:
        """Add a line to the run's log, from any thread."""

    def output(self, payload: object, *, port: str = "default", metadata: Mapping[str, Any] | None = None) -> object:
        """Return or yield this to choose a port, to add metadata, or to emit `None` itself."""


class PermanentError(Exception):
    """Raise it when another attempt would fail too. The message fails at once, whatever `engine.retry` says."""


class Throttled(Exception):
    """Raise it when what the node calls asks for patience.

    On a node with `engine.throttle`, that throttle pauses and the message is tried again without spending an attempt.
    Elsewhere it is an ordinary failure, whose retry waits at least `retry_after_s`.
    """

    retry_after_s: float | None = None

    def __init__(self, retry_after_s: float | None = None) -> None:
        if retry_after_s is not None and not (isinstance(retry_after_s, int | float) and retry_after_s >= 0):
            raise ValueError(f"retry_after_s must be a number of seconds or None, not {retry_after_s!r}")
        super().__init__(retry_after_s)
        self.retry_after_s = retry_after_s

    def __str__(self) -> str:
        return "" if self.retry_after_s is None else f"retry after {self.retry_after_s:g}s"


class Declaration(NamedTuple):
    name: str
    function: Callable[[Any, Context], Any]
    pure: bool
    module: str
    config: type | None = None
    placeholders: bool = False


declarations: list[Declaration] = []
"""Every `@node` that this process has imported. A registry takes those of the modules that it is given."""

_Function = TypeVar("_Function", bound=Callable[[Any, Any], Any])


def node(
    name: str, *, pure: bool = False, config: type | None = None, placeholders: bool = False
) -> Callable[[_Function], _Function]:
    """Make `function(payload, ctx)` a node type. What it returns or yields is emitted, unless that is `None`.

    It may be plain, async, or a generator of either kind, and stays callable as it was.
    `pure` promises that it has no side effects, so that it need not wait for a commit.
    `config` is a pydantic model or a dataclass for its options. With that, or with `placeholders`, they take
    placeholders and secrets. A payload that is annotated with a model or a dataclass is validated.
    """
    if not isinstance(name, str):
        raise TypeError('@node needs the name of the type, as in @node("RESIZE")')
    if not re.fullmatch(r"[\w.:-]{1,256}", name):
        raise ValueError(f"{name!r} cannot name a node type: use letters, digits and _ . : - (at most 256)")

    def declare(function: _Function) -> _Function:
        declarations.append(
            Declaration(name, function, pure, function.__module__, config, placeholders or config is not None)
        )
        return function

    return declare
