"""The types that hold a message for a time: DELAY and SLEEP."""

import asyncio
import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from pydantic import Field

from yukta.contracts.base import MAX_INT32, Model
from yukta.contracts.durations import millis, parse_duration
from yukta.contracts.errors import BadInput
from yukta.expressions.placeholders import Fillable, Scope
from yukta.nodes.builtin.evaluation import Source
from yukta.nodes.builtin.formulas import Formula
from yukta.nodes.environment import NodeEnvironment
from yukta.workflow.options import Slot
from yukta.workflow.protocol import Attempt, NodeError, Output, Waiter

_RFC_3339 = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[-+]\d\d:\d\d)")
_LITERAL = re.compile(r"""(\d[-+:.\dTZtz /]*)|'([^'\\]*)'|"([^"\\]*)\"""")
"""What can only be meant as a time, and not as an expression."""
_EPOCH = datetime.fromtimestamp(0, UTC)


class DelayOptions(Model):
    delay_ms: int = Field(ge=0, le=MAX_INT32, strict=True)
    """How long each message is held."""


class Delay(Waiter):
    """Passes each message on after a wait, one at a time. By default the run keeps its slot."""

    limit = "delay"

    def __init__(self, options: DelayOptions, environment: NodeEnvironment) -> None:
        self.duration_ms = options.delay_ms
        self._delay_s = options.delay_ms / 1000

    async def process(self, json: bytes, attempt: Attempt) -> Sequence[Output]:
        await asyncio.sleep(self._delay_s)
        return (Output(json),)


class SleepOptions(Model):
    duration: Source | None = None
    """How long each message is held, as `3d` or `1500ms`. Takes placeholders."""
    until: Source | None = None
    """Instead: a time in RFC 3339, or CEL that gives a timestamp or such text. A past time passes at once."""


class Sleep(Waiter):
    """Passes each message on, in order, when its own time has come. Meanwhile the run is parked, and holds no slot."""

    limit = "sleep"
    slot = Slot.RELEASE
    concurrency = 256

    def __init__(self, options: SleepOptions, environment: NodeEnvironment) -> None:
        self._duration: Fillable | None = None
        self._until: Formula | int = 0
        try:
            if options.duration is not None and options.until is None:
                self._duration = Fillable(options.duration)
                if self._duration.has_secrets:
                    raise ValueError("the time at which a wait ends is shown, so it cannot come from a secret")
                if self._duration.is_constant:
                    self.duration_ms = millis(parse_duration(options.duration))
            elif options.duration is None and options.until is not None:
                literal = _LITERAL.fullmatch(options.until.strip())
                self._until = (
                    _time_ms(literal[literal.lastindex or 0])
                    if literal
                    else Formula("until", options.until, environment)
                )
            else:
                raise BadInput.at("", "give either duration, such as 3d, or until, such as payload.dueAt")
        except ValueError as error:
            raise BadInput.at("until" if options.duration is None else "duration", str(error)) from None
        if isinstance(self._until, Formula):
            self.sources = self._until.sources
        elif self._duration is not None:
            self.sources = {"duration": self._duration}

    async def due_ms(self, json: bytes, attempt: Attempt, now_ms: int) -> int:
        try:
            if self._duration is not None:
                return now_ms + millis(parse_duration(self._duration.fill(Scope(json, attempt))))
            if isinstance(self._until, int):
                return self._until
            return _time_ms(await self._until.value(json, attempt))
        except ValueError as error:
            raise NodeError(f"{'until' if self._duration is None else 'duration'}: {error}") from None


def _time_ms(value: object) -> int:
    if not isinstance(value, str) or not _RFC_3339.fullmatch(text := value.strip().upper()):
        raise ValueError(
            f"{repr(value)[:60]} is not a time with a zone: write it as 2030-01-31T09:30:00Z or with +01:00"
        )
    try:
        return -((_EPOCH - datetime.fromisoformat(text).astimezone(UTC)) // timedelta(milliseconds=1))
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{value[:60]!r} is not a time: {error}") from None
