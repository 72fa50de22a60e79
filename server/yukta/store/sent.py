"""A batch that PostgreSQL may already show. Until it is confirmed, a promoted replica could lack it."""

from collections.abc import Iterable
from functools import cached_property

from yukta.store.interface import Batch, DocumentRow, JournalRow, RunRow

Row = RunRow | JournalRow | DocumentRow


class SentBatch:
    def __init__(self, epoch: int, number: int, batch: Batch) -> None:
        self.epoch = epoch
        self.number = number
        self.confirmed = False
        self._batch = batch

    def wrote_any(self, rows: Iterable[Row]) -> bool:
        return any(_version(row) in self._versions for row in rows)

    @cached_property
    def _versions(self) -> set[tuple[object, ...]]:
        rows: list[Row] = [*(row for row, _ in self._batch.runs), *self._batch.journal, *self._batch.documents]
        return set(map(_version, rows))


def _version(row: Row) -> tuple[object, ...]:
    """What tells a row from its earlier states."""
    if isinstance(row, RunRow):
        return row.id, row.status, row.ended_at_ms, row.detail
    return (row.run_id, row.last_sequence) if isinstance(row, JournalRow) else row
