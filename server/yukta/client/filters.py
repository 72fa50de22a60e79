"""What chooses runs, to list them or to act on them."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import TypedDict

from yukta.client.errors import InvalidRequest


class RunFilter(TypedDict, total=False):
    session_id: str | None
    workflow_id: str | None
    status: str | Sequence[str]
    since: datetime | str | None
    until: datetime | str | None
    labels: Mapping[str, str] | None
    concurrency_key: str | None
    idempotency_key: str | None
    parent_execution_id: str | None
    child: bool | None
    parked: bool | None


def filter_query(where: RunFilter) -> dict[str, object]:
    # A mistyped name that was passed over would widen the choice.
    if unknown := where.keys() - RunFilter.__optional_keys__:
        raise TypeError(f"runs cannot be chosen by {min(unknown)!r}")
    labels = where.get("labels") or {}
    if any("=" in name for name in labels):
        raise InvalidRequest("a label's name has no '='")
    query = {_camel_case(name): value for name, value in where.items() if name != "labels"}
    return query | {"label": [f"{name}={value}" for name, value in labels.items()]}


def _camel_case(name: str) -> str:
    first, *others = name.split("_")
    return first + "".join(map(str.capitalize, others))
