"""Times and durations, as users type and read them. The server's own module would import pydantic, which is slow."""

import re
from datetime import UTC, datetime, timedelta

_SECONDS_IN = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86_400}


def seconds(text: str) -> float | None:
    """Reads `30`, `2.5s` or `1h30m`."""
    part = r"([0-9]{1,9}(?:\.[0-9]+)?)(ms|[smhd]|\Z)"
    if not re.fullmatch(f"(?:{part})+", text):
        return None
    return sum(float(number) * _SECONDS_IN[unit or "s"] for number, unit in re.findall(part, text))


def moment(text: str | None, ahead: bool = False) -> datetime | str | None:
    """Turns a span, such as `2h`, into a time that long ago or ahead. Any other text is left for the server to read."""
    age_s = seconds(text) if text and text[-1].isalpha() else None
    if age_s is None:
        return text
    now = datetime.now(UTC)
    span = timedelta(seconds=min(age_s, now.timestamp()))
    return now + span if ahead else now - span


def duration(start: str | None, end: str | None) -> str | None:
    """Up to now, if there is no end."""
    if start is None:
        return None
    span = (datetime.fromisoformat(end) if end else datetime.now(UTC)) - datetime.fromisoformat(start)
    return _rounded(max(0, span.total_seconds()))


def relative(time: str) -> str:
    ahead_s = (datetime.fromisoformat(time) - datetime.now(UTC)).total_seconds()
    return f"in {_rounded(ahead_s)}" if ahead_s > 0 else f"{_rounded(-ahead_s)} ago"


def _rounded(span_s: float) -> str:
    if span_s < 60:
        return f"{span_s * 1000:.0f}ms" if span_s < 1 else f"{span_s:.1f}s"
    minutes, hours, days = (int(span_s // _SECONDS_IN[unit]) for unit in "mhd")
    if days:
        return f"{days}d{hours % 24}h"
    return f"{hours}h{minutes % 60}m" if hours else f"{minutes}m{int(span_s % 60)}s"
