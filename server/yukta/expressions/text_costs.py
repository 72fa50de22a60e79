"""What CEL's functions of text can cost, and give."""

import re
from collections.abc import Callable, Sequence
from itertools import product
from math import prod
from typing import Any

CELL_BYTES = 32
"""What any value takes, apart from its text and its items."""
GROWTH = {"format": 32, "quote": 2}

_SPACES = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
_PREDICTIONS: dict[tuple[str, int], Callable[..., Any]] = {
    ("_+_", 2): str.__add__,
    ("string", 1): str,
    ("trim", 1): lambda text: text.strip(_SPACES),
    ("lowerAscii", 1): lambda text: text.encode().lower().decode(),
    ("upperAscii", 1): lambda text: text.encode().upper().decode(),
    ("replace", 3): str.replace,
    ("split", 2): lambda text, separator: text.split(separator) if separator else list(text),
}

_REPEAT = re.compile(r"\{(?:[0-9]{1,4},)?([0-9]{1,4}),?\}")
_REPEATED_GROUP = re.compile(r"\)[{\\]")
_MAX_REPEATS = 1000
"""RE2's bound, for nested repeats too."""
_STEPS_PER_STATE = 8
_BUILD_STEPS_PER_STATE = 500
_BUILD_STEPS_PER_CLASS = 500_000
"""One such as \\pL has hundreds of ranges."""


def can_predict(function: str, arguments: int) -> bool:
    return (function, arguments) in _PREDICTIONS


def predict(function: str, arguments: Sequence[Sequence[str]]) -> list[Any]:
    """Every result, given every value of each argument."""
    return [_PREDICTIONS[function, len(arguments)](*chosen) for chosen in product(*arguments)]


def growth_by_matches(texts: Sequence[str] | None, sought: str | None, added_bytes: float) -> float:
    """The factor by which a text grows if each match adds that much. None is unknown."""
    if texts is None or sought is None:
        return 1 + added_bytes / max(len(sought or ""), 1)
    return 1 + added_bytes * max(((text.count(sought) + 1) / (CELL_BYTES + len(text)) for text in texts), default=0)


def of_patterns(patterns: Sequence[str] | None, pattern_bytes: float) -> tuple[float, float]:
    """The steps for each byte that a regular expression reads, and those to build it, which every call does."""
    if patterns is None:
        states = pattern_bytes * _MAX_REPEATS
        return states * _STEPS_PER_STATE, states * _BUILD_STEPS_PER_STATE
    most_states = most_build_steps = 0
    for pattern in set(patterns):
        repeats = [max(1, int(count)) for count in _REPEAT.findall(pattern)]
        copies = min(prod(repeats[:_MAX_REPEATS]), _MAX_REPEATS)
        states = len(pattern) * copies if _REPEATED_GROUP.search(pattern) else len(pattern) + sum(repeats)
        classes = pattern.lower().count("\\p") * copies
        most_states = max(most_states, states)
        most_build_steps = max(most_build_steps, states * _BUILD_STEPS_PER_STATE + classes * _BUILD_STEPS_PER_CLASS)
    return most_states * _STEPS_PER_STATE, most_build_steps
