"""A place in a trace, and its form in the W3C header `traceparent`."""

import re
from typing import NamedTuple

TRACEPARENT = "traceparent"

_HEADER = re.compile(r"(?!ff)[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-(?!0{16})([0-9a-f]{16})-([0-9a-f]{2})(-.*)?")


class Trace(NamedTuple):
    id: str
    parent: str
    """The id of a span; empty at the root."""
    sampled: bool
    held_by: str = ""
    """Of a run: the limit that made it queue."""

    def below(self, span_id: str, sampled: bool = True) -> "Trace":
        return Trace(self.id, span_id, self.sampled and sampled)

    @property
    def header(self) -> str:
        return f"00-{self.id}-{self.parent}-{self.sampled:02x}"


def trace_in(header: str) -> Trace | None:
    """As the standard has it, a malformed one is passed over."""
    match = _HEADER.fullmatch(header.strip())
    return match and Trace(match[1], match[2], bool(int(match[3], 16) & 1))
