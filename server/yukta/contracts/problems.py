"""Turns pydantic's errors into problems that name their place."""

from collections.abc import Iterable

from pydantic import ValidationError

from yukta.contracts.errors import Problem

MAX_PROBLEMS = 200

_PLAINER = {
    "extra_forbidden": "unknown field",
    "model_type": "expected an object with named fields",
    "string_type": "expected text; if it looks like a number or a keyword, quote it",
    "tuple_type": "expected a list",
}


def place(parts: Iterable[str | int], prefix: str = "") -> str:
    path = prefix + "".join(f"[{part}]" if isinstance(part, int) else f".{part[:300]}" for part in parts)
    return path.removeprefix(".")


def problems_of(error: ValidationError, prefix: str = "") -> list[Problem]:
    return [
        Problem(
            place(detail["loc"], prefix),
            _PLAINER.get(detail["type"]) or detail["msg"].removeprefix("Value error, "),
        )
        for detail in error.errors(include_url=False, include_context=False, include_input=False)[:MAX_PROBLEMS]
    ]
