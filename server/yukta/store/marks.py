"""A mark is a label or a concurrency key, as the index of runs holds it."""

from collections.abc import Iterable

from yukta.run.record import Run
from yukta.store.interface import MarkRow


def marks_of(labels: Iterable[tuple[str, str]], concurrency_key: str | None) -> list[str]:
    """A label's name is never empty and has no `=`, so no two marks are alike."""
    marks = [f"{name}={value}" for name, value in labels]
    return marks if concurrency_key is None else [*marks, f"={concurrency_key}"]


def in_session(session_id: str, mark: str) -> str:
    return f"{session_id}/{mark}"


def mark_rows(run: Run) -> list[MarkRow]:
    marks = marks_of((run.labels or {}).items(), run.concurrency_key)
    return [MarkRow(run.id, mark, in_session(run.session_id, mark)) for mark in marks]
