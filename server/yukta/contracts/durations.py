"""Durations as users write them: `500ms`, `30s`, `1h30m`, `7d`, or a bare `0`."""

import re
from datetime import timedelta
from typing import Annotated

from pydantic import PlainSerializer, PlainValidator, WithJsonSchema

_UNIT_MS = {"d": 86_400_000, "h": 3_600_000, "m": 60_000, "s": 1000, "ms": 1}
_PART = r"([0-9]{1,12}(?:\.[0-9]{1,6})?)(ms|s|m|h|d)"
_LONGEST_DAYS = 3650
DURATION_PATTERN = rf"^(0|({_PART}){{1,5}})$"
ZERO = timedelta(0)


def parse_duration(value: object) -> timedelta:
    if isinstance(value, timedelta):
        return value
    text = str(value).strip()
    if not isinstance(value, str | int) or not re.fullmatch(DURATION_PATTERN, text):
        raise ValueError(f"{text[:40]!r} is not a duration: write it as 500ms, 30s, 5m, 1h30m or 7d, or 0 for none")
    total_ms = sum(float(amount) * _UNIT_MS[unit] for amount, unit in re.findall(_PART, text))
    if 0 < total_ms < 1 or total_ms > _LONGEST_DAYS * _UNIT_MS["d"]:
        raise ValueError(f"{text!r} is out of range: a duration is 0, or from 1ms to {_LONGEST_DAYS}d")
    return timedelta(milliseconds=round(total_ms))


def millis(duration: timedelta) -> int:
    return round(duration.total_seconds() * 1000)


def format_ms(duration_ms: int) -> str:
    text = ""
    for unit, size_ms in _UNIT_MS.items():
        amount, duration_ms = divmod(duration_ms, size_ms)
        if amount:
            text += f"{amount}{unit}"
    return text or "0"


def format_duration(duration: timedelta) -> str:
    return format_ms(millis(duration))


Duration = Annotated[
    timedelta,
    PlainValidator(parse_duration),
    PlainSerializer(format_duration, return_type=str),
    WithJsonSchema({"anyOf": [{"type": "string", "pattern": DURATION_PATTERN}, {"type": "integer", "const": 0}]}),
]
