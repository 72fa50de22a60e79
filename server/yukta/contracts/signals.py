"""What the routes for signals and approvals take and give."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from yukta.contracts.base import Model
from yukta.contracts.statuses import Decision
from yukta.contracts.wire import Answer, Key

AnyCaseDecision = Annotated[Decision, BeforeValidator(lambda value: value.upper() if isinstance(value, str) else value)]
SignalKey = Annotated[Key, BeforeValidator(lambda value: str(value) if type(value) is int else value, Key | int)]


class _Signal(Model):
    decision: AnyCaseDecision = Decision.APPROVE
    data: Any = None
    """Any JSON value. The message goes on with it in `metadata.signal.data`."""


class RunSignal(_Signal):
    key: SignalKey | None = None
    """Only a message with this key is released."""
    approval_id: Key | None = None
    """Only this message is released. If it no longer waits, the answer is 409."""


class KeyedSignal(_Signal):
    key: SignalKey
    """A whole number and its digits are one key."""


class SignalSent(Answer):
    delivered: int
    """The runs that have been given it."""
    kept: bool
    """No run waited with its key, so it is kept for the first that does."""
