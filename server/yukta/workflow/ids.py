"""Run ids, which sort by arrival, and message ids, which a replay reproduces."""

import random
import re
from hashlib import blake2b

_RUN_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class RunIds:
    """Version 7 UUIDs with a counter, so each is greater than the last even if the clock steps back."""

    def __init__(self, after: str | None = None) -> None:
        self._tick = arrival_of(after) if after else 0

    def next(self, now_ms: int) -> str:
        tick = self._tick = max(self._tick + 1, now_ms << 12)
        text = f"{tick:015x}{random.getrandbits(62) | 1 << 63:016x}"
        return f"{text[:8]}-{text[8:12]}-7{text[12:15]}-{text[15:19]}-{text[19:]}"


def arrival_of(run_id: str) -> int:
    """A number that rises with each run."""
    return int(run_id[:8] + run_id[9:13] + run_id[15:18], 16)


def time_of(run_id: str) -> int:
    return arrival_of(run_id) >> 12


def is_run_id(text: str) -> bool:
    return _RUN_ID.fullmatch(text) is not None


def ids_from(time_ms: int) -> str:
    """Sorts before the id of every run accepted at or after that time."""
    text = f"{max(time_ms, 0):012x}"
    return f"{text[:8]}-{text[8:]}"


def message_key(node_id: str, input_key: str, place: int) -> str:
    """Names a message within its run, by the path that led to it."""
    return blake2b(f"{node_id}/{input_key}/{place}".encode(), digest_size=12).hexdigest()


def message_id(origin: str, key: str) -> str:
    """Names a message to the outside. A recovered run keeps its origin; a restart gets a new one."""
    text = blake2b(f"{origin}/{key}".encode(), digest_size=16).hexdigest()
    return f"{text[:8]}-{text[8:12]}-{text[12:16]}-{text[16:20]}-{text[20:]}"
