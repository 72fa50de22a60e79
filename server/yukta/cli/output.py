"""Plain, aligned text. Whatever comes from a user or a server passes through `printable`."""

import codecs
import json
import sys
import unicodedata
from collections.abc import Iterable, Mapping, Sequence

# Steering, direction overrides and the like, halves of surrogate pairs, and line and paragraph separators.
_UNSAFE_CATEGORIES = frozenset({"Cc", "Cf", "Cs", "Zl", "Zp"})
_JOINERS = "\u200c\u200d"


def printable(text: str) -> str:
    """One line that a terminal shows and does not obey."""
    return text if text.isprintable() else "".join(map(_escaped, text))


def _escaped(character: str) -> str:
    if character in _JOINERS or unicodedata.category(character) not in _UNSAFE_CATEGORIES:
        return character
    return json.dumps(character)[1:-1] if character != "\x7f" else "\\u007f"


def say(line: str = "") -> None:
    print(printable(line), flush=True)


def note(line: str) -> None:
    """For people only: standard error keeps it out of pipes."""
    print(printable(line), file=sys.stderr, flush=True)


def print_json(data: object, indent: int | None = 2) -> None:
    print(json_text(data, indent, sys.stdout.encoding), flush=True)


def json_text(data: object, indent: int | None, encoding: str) -> str:
    # Plain ASCII is the same JSON in any encoding. `printable` writes JSON's own escapes, so the values stay the same.
    text = json.dumps(data, indent=indent, ensure_ascii=codecs.lookup(encoding).name != "utf-8")
    return "\n".join(map(printable, text.split("\n")))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]], empty: str = "") -> None:
    lines = [[_cell(value) for value in row] for row in rows]
    if lines:
        _print_aligned([list(headings), *lines])
    elif empty:
        note(empty)


def print_fields(fields: Mapping[str, object]) -> None:
    """Leaves out those that are None."""
    _print_aligned([[f"{name}:", _cell(value)] for name, value in fields.items() if value is not None])


def pairs(fields: Mapping[str, object]) -> str:
    return ", ".join(
        f"{name}={value if isinstance(value, str) else json.dumps(value)}"
        for name, value in fields.items()
        if value is not None
    )


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        value = ", ".join(map(str, value))
    return "-" if value in (None, "") else printable(str(value))


def _print_aligned(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)).rstrip())


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
