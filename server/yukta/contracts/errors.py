"""Failures that a caller can act on. The API gives each kind its status code."""

from collections.abc import Sequence
from dataclasses import dataclass

from yukta.contracts.statuses import RefusalReason


@dataclass(frozen=True, slots=True)
class Problem:
    field: str
    """The place in the input, such as `workflows.greet.nodes[map].config.mode`."""
    message: str

    def __str__(self) -> str:
        return f"{self.field}: {self.message}" if self.field else self.message


class YuktaError(Exception):
    """Its text is written for the user."""


class BadInput(YuktaError):
    def __init__(self, problems: Sequence[Problem]) -> None:
        shown = "; ".join(map(str, problems[:5]))
        super().__init__(shown if len(problems) <= 5 else f"{shown}; and {len(problems) - 5} more")
        self.problems = problems

    @classmethod
    def at(cls, field: str, message: str) -> "BadInput":
        return cls([Problem(field, message)])


class Forbidden(YuktaError):
    pass


class NotFound(YuktaError):
    pass


class Conflict(YuktaError):
    pass


class StaleRevision(YuktaError):
    """An `If-Match` that no longer matches."""


class KeyReused(YuktaError):
    """An idempotency key that came back with another payload."""


class Refused(YuktaError):
    """The server will not do this now; the same request may succeed later."""

    def __init__(self, reason: RefusalReason, message: str, retry_after_s: int = 1) -> None:
        super().__init__(message)
        self.reason = reason
        self.retry_after_s = retry_after_s
        self.session_id: str | None = None
        """Whose start it was, once the refusal has been counted."""


def first_cause(error: BaseException) -> BaseException:
    """Out of the groups that task groups wrap around it."""
    return first_cause(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
