"""Where to go on in a container's log. Kubernetes can begin only at a whole second."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

PAGE_BYTES = 2**19


class Position(NamedTuple):
    second: str = ""
    lines: int = 0
    """That have been read from that second on."""


def new_lines(page: bytes, position: Position) -> tuple[list[str], Position]:
    """The page begins at the position's second, and each line with its time."""
    is_cut = len(page) >= PAGE_BYTES
    *lines, last = page.decode(errors="replace").split("\n")
    if last and (not is_cut or not lines):
        lines.append(last)
    timed = [each for each in map(_timed, lines) if each]
    fresh = [text for _, text in timed[position.lines :]]
    if not timed:
        return [], position
    latest = timed[-1][0]
    if is_cut and latest == timed[0][0]:
        notice = f"(The rest of this second's log is left out: it has over {PAGE_BYTES // 1024} KiB)"
        return [*fresh, notice], Position(_text(latest + timedelta(seconds=1)))
    return fresh, Position(_text(latest), sum(second >= latest for second, _ in timed))


def _timed(line: str) -> tuple[datetime, str] | None:
    """None for what the kubelet says in place of a log."""
    stamp, _, text = line.partition(" ")
    try:
        return datetime.fromisoformat(stamp).replace(microsecond=0), text.removesuffix("\r")
    except ValueError:
        return None


def _text(second: datetime) -> str:
    return second.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
