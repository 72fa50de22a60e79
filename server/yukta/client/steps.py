"""A call is a generator of steps and does no I/O, so that the blocking and the asyncio client share all its logic."""

from collections.abc import AsyncIterator, Callable, Coroutine, Generator, Iterator, Mapping
from functools import wraps
from types import MethodType
from typing import Any, Concatenate, Generic, NamedTuple, ParamSpec, Protocol, TypeVar, overload

from yukta.client.transfers import Download, Upload

P = ParamSpec("P")
T = TypeVar("T")


class Request(NamedTuple):
    """Is answered with a `Reply`, or with `Unreachable` if none came."""

    method: str
    url: str
    headers: Mapping[str, str]
    body: bytes | None
    timeout_s: float
    transfer: Upload | Download | None = None
    """Gives the body, or takes that of an answer which it accepts."""


class Reply(NamedTuple):
    status: int
    headers: Mapping[str, str]
    """By lower-case name."""
    body: bytes | None
    """None if a download has taken it."""


class Sleep(NamedTuple):
    seconds: float


class Emit(NamedTuple, Generic[T]):
    """Hands one item to whoever iterates."""

    item: T


Steps = Generator[Request | Sleep, Any, T]
Feed = Generator[Request | Sleep | Emit[T], Any, None]


class Blocking(Protocol):
    def _iterate(self, feed: Feed[T]) -> Iterator[T]: ...
    def _run(self, steps: Steps[T]) -> T: ...


class Awaiting(Protocol):
    def _iterate(self, feed: Feed[T]) -> AsyncIterator[T]: ...
    async def _run(self, steps: Steps[T]) -> T: ...


def _driven(function: Callable[..., Any], driver: str) -> Callable[..., Any]:
    @wraps(function)
    def method(client: object, /, *arguments: Any, **options: Any) -> Any:
        return getattr(client, driver)(function(client, *arguments, **options))

    return method


class operation(Generic[P, T]):
    """A method that gives one value: at once on a `Client`, and when awaited on an `AsyncClient`."""

    def __init__(self, function: Callable[Concatenate[Any, P], Steps[T]]) -> None:
        self._method = _driven(function, "_run")

    @overload
    def __get__(self, client: Awaiting, owner: type) -> Callable[P, Coroutine[Any, Any, T]]: ...
    @overload
    def __get__(self, client: Blocking, owner: type) -> Callable[P, T]: ...
    def __get__(self, client: object, owner: type) -> Callable[..., Any]:
        return self._method if client is None else MethodType(self._method, client)


class iteration(Generic[P, T]):
    """A method that gives many values: to `for` on a `Client`, and to `async for` on an `AsyncClient`."""

    def __init__(self, function: Callable[Concatenate[Any, P], Feed[T]]) -> None:
        self._method = _driven(function, "_iterate")

    @overload
    def __get__(self, client: Awaiting, owner: type) -> Callable[P, AsyncIterator[T]]: ...
    @overload
    def __get__(self, client: Blocking, owner: type) -> Callable[P, Iterator[T]]: ...
    def __get__(self, client: object, owner: type) -> Callable[..., Any]:
        return self._method if client is None else MethodType(self._method, client)
