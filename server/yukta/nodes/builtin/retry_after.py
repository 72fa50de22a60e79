"""How long an answer asks its caller to wait."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from math import ceil

from yukta.workflow.protocol import MAX_RETRY_AFTER_MS


def retry_after_ms(headers: Mapping[str, str]) -> int:
    """0 if the header is missing or malformed. A date is measured on the answer's own clock, which may differ."""
    text = headers.get("Retry-After", "").strip()
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", text):
        wait_s = float(text)
    elif due := _date(text):
        wait_s = (due - (_date(headers.get("Date", "")) or datetime.now(UTC))).total_seconds()
    else:
        return 0
    return ceil(min(max(wait_s * 1000, 0), MAX_RETRY_AFTER_MS))


def _date(text: str) -> datetime | None:
    try:
        date = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return date if date.tzinfo else date.replace(tzinfo=UTC)
