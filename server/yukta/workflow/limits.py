"""The bounds on what a node may log and emit, wherever it runs."""

from yukta.workflow.protocol import NodeError, Output

MAX_ERROR_CHARS = 2000
MAX_LOG_LINES = 10_000
MAX_LOG_CHARS = 2**21
MAX_LINE_CHARS = 8192
FLOOD_LINES = 100_000
FLOODED = f"the node flooded its log: it wrote {FLOOD_LINES} more lines after the log was full"


def check_size(output: Output, limit_bytes: int) -> Output:
    if len(output.json) > limit_bytes:
        raise NodeError(f"the node's output is {len(output.json)} bytes; yukta.limits.max-message allows {limit_bytes}")
    return output


def printable(text: str, max_chars: int) -> str:
    if len(text) > max_chars:
        text = f"{text[:max_chars]}… ({len(text) - max_chars} more characters)"
    return storable(text)


def storable(text: str) -> str:
    """Free of lone surrogates, which no JSON encoder takes."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()
