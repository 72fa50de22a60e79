"""WAIT_FOR_SIGNAL, and FAIL for the answer that ends a run."""

from collections.abc import Sequence

from pydantic import Field

from yukta.contracts import payloads
from yukta.contracts.base import Id, Model
from yukta.contracts.errors import BadInput
from yukta.expressions.placeholders import Fillable, Scope
from yukta.nodes.builtin.evaluation import Source
from yukta.nodes.builtin.formulas import Formula
from yukta.nodes.environment import NodeEnvironment
from yukta.workflow.limits import printable
from yukta.workflow.options import OnError, Slot
from yukta.workflow.protocol import (
    DEFAULT_PORT,
    REJECTED_PORT,
    TIMEOUT_PORT,
    Attempt,
    Listener,
    NodeError,
    Output,
    Processor,
    Role,
)

_MAX_MESSAGE_CHARS = 1000


class _Message:
    """A text for people."""

    def __init__(self, text: str) -> None:
        try:
            self._text = Fillable(text)
        except ValueError as error:
            raise BadInput.at("message", str(error)) from None
        if self._text.has_secrets:
            raise BadInput.at("message", "it is stored and shown, so it cannot hold a secret")
        self.sources = {"message": self._text}

    def fill(self, json: bytes, attempt: Attempt) -> str:
        value = self._text.fill(Scope(json, attempt))
        return printable(value if isinstance(value, str) else payloads.encode(value).decode(), _MAX_MESSAGE_CHARS)


class WaitForSignalOptions(Model):
    signal: Id | None = None
    """The signal's name. By default the node's id."""
    key: Source | None = None
    """CEL that gives a text or a whole number, by which a sender that knows no run id addresses the message."""
    message: Source | None = Field(default=None, max_length=_MAX_MESSAGE_CHARS)
    """What an approver is asked. Takes placeholders."""
    on_timeout: OnError = OnError.FAIL
    """When `timeoutSeconds` pass: fail the node, pass the message on, or route it to the port `timeout`."""
    on_reject: OnError = OnError.FAIL
    """The same for a signal that rejects, with the port `rejected`."""


class WaitForSignal(Listener):
    """Holds each message until a signal comes, and passes it on with `metadata.signal`. Meanwhile the run is parked."""

    slot = Slot.RELEASE
    concurrency = 256

    def __init__(self, options: WaitForSignalOptions, environment: NodeEnvironment) -> None:
        self.signal, self.on_timeout, self.on_reject = options.signal, options.on_timeout, options.on_reject
        routes = {TIMEOUT_PORT: options.on_timeout, REJECTED_PORT: options.on_reject}
        self.ports = frozenset({DEFAULT_PORT, *(port for port, way in routes.items() if way is OnError.ROUTE)})
        self._key = None if options.key is None else Formula("key", options.key, environment)
        self._message = None if options.message is None else _Message(options.message)
        self.sources = {
            name: each for part in (self._key, self._message) if part for name, each in part.sources.items()
        }
        if self._key is not None and self._key.objections:
            raise BadInput(self._key.objections)

    async def ask(self, json: bytes, attempt: Attempt) -> tuple[str | None, str | None]:
        key = await self._key.key(json, attempt) if self._key else None
        return key, self._message.fill(json, attempt) if self._message else None


class FailOptions(Model):
    message: Source = Field(default="a message reached this node", max_length=_MAX_MESSAGE_CHARS)
    """The run's error. Takes placeholders."""


class Fail(Processor):
    """Fails the run when a message reaches it."""

    role = Role.TERMINAL
    instant = True

    def __init__(self, options: FailOptions, environment: NodeEnvironment) -> None:
        self._message = _Message(options.message)
        self.sources = self._message.sources

    async def process(self, json: bytes, attempt: Attempt) -> Sequence[Output]:
        raise NodeError(self._message.fill(json, attempt))
