"""What is stored, and the operations that both databases provide."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple


class StoreError(Exception):
    pass


class StoreUnavailable(StoreError):
    """No answer, or no room. A write may or may not have happened; trying again is safe."""


class RecordRejected(StoreError):
    """The database refuses something in the batch, and always will. Nothing was written."""


class Fenced(StoreError):
    """Another server has raised the epoch. Nothing more will be written."""


class SchemaTooNew(StoreError):
    """A later release has migrated the store beyond what this one can read."""


class RunRow(NamedTuple):
    id: str
    """Ids sort by arrival, bytewise."""
    session_id: str
    workflow_id: str
    definition_version: int
    status: str
    submitted_at_ms: int
    ended_at_ms: int | None
    parent_id: str | None
    restart_of: str | None
    idempotency_key: str | None
    wake_at_ms: int | None
    """Set while it is parked. A child wakes with its parent, whatever this says."""
    parked_key: str | None
    """The concurrency key that it holds while it is parked."""
    detail: bytes
    """JSON with all that is never searched for."""


class MarkRow(NamedTuple):
    """Lets a run be found by one of its labels, or by its concurrency key. It is deleted with the run."""

    run_id: str
    mark: str
    session_mark: str


class JournalRow(NamedTuple):
    """Consecutive entries of one run, written by one batch."""

    run_id: str
    last_sequence: int
    """Unique within the run."""
    kinds: int
    """A bit for each kind of entry inside. Log lines are never mixed with other kinds."""
    written_at_ms: int
    entries: bytes


Lane = tuple[str, str, int]
"""A session, a workflow and a priority."""

PARKING_VERSION = 2
"""The first schema version whose release knows of parked runs, and of what leads to them."""
LOG_KIND = 1
LEFTOVER_KIND = "leftover"
"""A document with a run's id as its key: the run is deleted, and its journal is too large to go in one batch."""
ROW_WEIGHT = 1024
"""What it costs to delete a row is its weight: its bytes, and this much for being a row."""
WEIGHED_ROWS = 256
ROW_BYTES = 200
"""What a row counts for in a session's stored bytes, beside its data. A run's detail counts once it has ended."""

SizeChange = tuple[str, str, int, int]
"""Session, run, the journal row's last sequence or 0 for the run's own row, and the bytes added or removed."""
WHOLE_RUN = -1
"""Stands for the sequence when a run is deleted."""


class DocumentRow(NamedTuple):
    """Small, rarely written state: sessions, limits, the audit."""

    kind: str
    key: str
    body: bytes | None
    """None deletes the document."""


@dataclass(slots=True)
class Batch:
    """Written whole or not at all, in the order of these fields. It names each run and document at most once."""

    runs: list[tuple[RunRow, bytes | None]] = field(default_factory=list)
    """With the payload if it is new. Of a known run's row only `status`, `ended_at_ms` and the last three change."""
    journal: list[JournalRow] = field(default_factory=list)
    documents: list[DocumentRow] = field(default_factory=list)
    deleted_runs: list[str] = field(default_factory=list)
    """Their journals go with them, but for those that have a document of LEFTOVER_KIND."""
    deleted_journal: list[tuple[str, int]] = field(default_factory=list)
    """Single rows, by run and last sequence."""
    oldest_reader: int = 0
    """From now on, a release that knows only earlier schema versions must refuse the store."""
    marks: list[MarkRow] = field(default_factory=list)
    """Of this batch's new runs."""


@dataclass(frozen=True, slots=True)
class RunFilter:
    """Every field that is set must match."""

    session_ids: Collection[str] | None = None
    workflow_id: str | None = None
    statuses: Collection[str] | None = None
    since_ms: int | None = None
    """Submitted at or after."""
    until_ms: int | None = None
    """Submitted before."""
    parent_id: str | None = None
    is_child: bool | None = None
    parked: bool | None = None
    before_id: str | None = None
    after_id: str | None = None
    """Times have no index: bounds on the id are what make a search by time cheap."""
    labels: Collection[tuple[str, str]] = ()
    concurrency_key: str | None = None
    idempotency_key: str | None = None


class Found(NamedTuple):
    rows: Sequence[RunRow]
    """Newest first."""
    before_id: str | None
    """Where the search goes on. None if it has reached its end."""


@dataclass(frozen=True, slots=True)
class Retention:
    """Which finished runs of a session may be deleted: those that meet all of these."""

    beyond_newest: int
    """It is not among this many newest finished runs of its session."""
    ended_before_ms: int
    submitted_before_ms: int
    keyed_ended_before_ms: int
    """For runs with an idempotency key."""
    aborted_before_ms: int
    """For the end of ABORTED runs."""
    rerun_frees_aborted: bool = False
    """An ABORTED run need not wait for that time once it has been recovered or restarted."""


class ExpiredRun(NamedTuple):
    id: str
    data_bytes: int
    journal_data_bytes: int
    journal_rows: int
    """Only the first WEIGHED_ROWS are counted, here and in the bytes."""


class RunSize(NamedTuple):
    id: str
    size_bytes: int
    last_sequence: int


class ExpiredRow(NamedTuple):
    """Of a journal."""

    run_id: str
    last_sequence: int
    data_bytes: int
    session_id: str | None
    """None if its run is deleted."""


class Store(ABC):
    """Every method has a deadline, and raises StoreUnavailable when the database cannot serve it."""

    @abstractmethod
    async def take_epoch(self) -> int:
        """Fence off every earlier writer, migrate the schema, and return the new epoch."""

    @abstractmethod
    async def read_epoch(self) -> int:
        """0 until one is taken."""

    @abstractmethod
    async def check_schema(self) -> None:
        """Raises SchemaTooNew as `take_epoch` would, but changes nothing."""

    @abstractmethod
    async def commit(self, epoch: int, number: int, batch: Batch) -> None:
        """Write a batch durably, exactly once.

        `number` rises within an epoch, from 1. A number that is already committed changes nothing, but returns only
        once that batch is durable, which settles a commit of unknown outcome. Raises Fenced or RecordRejected.
        """

    @abstractmethod
    async def run(self, run_id: str) -> RunRow | None: ...

    @abstractmethod
    async def payload(self, run_id: str) -> bytes | None: ...

    @abstractmethod
    async def run_with_key(self, session_id: str, workflow_id: str, key: str, since_ms: int) -> RunRow | None:
        """The newest run with this idempotency key that is unfinished, or ended at or after `since_ms`."""

    @abstractmethod
    async def search(self, where: RunFilter, limit: int) -> Found:
        """One step. By label, key or parent it tests a bounded number of runs, and so may find none and go on."""

    async def runs(self, where: RunFilter, limit: int) -> Sequence[RunRow]:
        """Newest first, in as many steps as it takes."""
        rows: list[RunRow] = []
        while True:
            found = await self.search(where, limit - len(rows))
            rows += found.rows
            if found.before_id is None or len(rows) == limit:
                return rows
            where = replace(where, before_id=found.before_id)

    @abstractmethod
    async def restarted(self, run_ids: Sequence[str]) -> Collection[str]:
        """Those of these runs of which a restart or a recovery is stored."""

    @abstractmethod
    async def idempotency_keys(self, after: str, limit: int) -> list[str]:
        """Those of the stored runs, in order."""

    @abstractmethod
    async def running_runs(self, after_id: str, limit: int) -> Sequence[RunRow]:
        """Those that are not parked, oldest first."""

    @abstractmethod
    async def queued_lanes(self) -> Sequence[tuple[Lane, int, str]]:
        """How many QUEUED runs each lane has, apart from the deferred ones, and the id of its first."""

    @abstractmethod
    async def queued_runs(self, lane: Lane, after_id: str, limit: int) -> Sequence[RunRow]:
        """Those runs by lane and then by id, from this place on."""

    @abstractmethod
    async def parked_workflows(self) -> Sequence[tuple[str, str, int, int]]:
        """Session, workflow, its parked runs without a parent, and when the first of them is due."""

    @abstractmethod
    async def parked_keys(self, after_id: str, limit: int) -> Sequence[tuple[str, str, str, str]]:
        """Id, session, workflow and concurrency key of parked runs that have one, by id."""

    @abstractmethod
    async def due_runs(
        self, session_id: str, workflow_id: str, after: tuple[int, str], now_ms: int, limit: int
    ) -> Sequence[RunRow]:
        """Parked runs that are due, by time and id from `after` on, and then the first that is not yet due."""

    @abstractmethod
    async def newest_run_id(self) -> str | None: ...

    @abstractmethod
    async def starts_after(self, after_id: str, limit: int) -> Sequence[tuple[str, str, str, int]]:
        """Id, session, workflow and submit time of runs without a parent, oldest first."""

    @abstractmethod
    async def expired_runs(self, session_id: str, retention: Retention, limit: int) -> Sequence[ExpiredRun]:
        """Oldest first. Never a run whose parent, or whose restart, is QUEUED, RUNNING or ABORTED."""

    @abstractmethod
    async def run_sizes(self, session_id: str, after_id: str, limit: int, through_sequence: int) -> Sequence[RunSize]:
        """Oldest first. A size covers the journal only up to that sequence."""

    @abstractmethod
    async def journal_bytes(self, run_id: str, after_sequence: int, through_sequence: int) -> int: ...

    @abstractmethod
    async def oldest_definition_in_use(self, session_id: str) -> int | None:
        """The lowest `definition_version` among the session's stored runs; None if it has no runs."""

    @abstractmethod
    async def journal(self, run_id: str, kinds: int, after_sequence: int, max_bytes: int) -> Sequence[JournalRow]:
        """The next rows that have any of these kinds, in order: about `max_bytes` of them, and at least one."""

    @abstractmethod
    async def last_sequence(self, run_id: str) -> int:
        """0 for an empty journal."""

    @abstractmethod
    async def expired_logs(self, written_before_ms: int, limit: int) -> Sequence[ExpiredRow]:
        """Rows of log lines, oldest first."""

    @abstractmethod
    async def leftover_rows(self, run_id: str, limit: int) -> Sequence[ExpiredRow]:
        """The first rows of a deleted run's journal."""

    @abstractmethod
    async def document(self, kind: str, key: str) -> bytes | None: ...

    @abstractmethod
    async def documents(self, kind: str, limit: int, before_key: str | None = None) -> Sequence[tuple[str, bytes]]:
        """Key and body, by descending key."""

    @abstractmethod
    async def document_keys(self, kind: str, from_key: str, before_key: str, limit: int) -> Sequence[str]:
        """Ascending."""

    @abstractmethod
    async def close(self) -> None: ...


class LocalStore(Store):
    """A store for one server at a time."""

    folder: Path


class LeaseRow(NamedTuple):
    version: int
    holder: str
    """Empty while nobody holds it."""
    advertise_url: str
    duration_ms: int


class SharedStore(Store):
    """A store that several servers reach, and can hold their election in."""

    @abstractmethod
    async def read_lease(self) -> LeaseRow: ...

    @abstractmethod
    async def swap_lease(self, lease: LeaseRow) -> int | None:
        """Write the lease if its version is still the stored one, and return the next version; otherwise None."""

    @abstractmethod
    async def offer_standby(self, identity: str, valid_s: float) -> int:
        """Tell the leader that it has a successor, and return the count of its heartbeats.

        Being a write, it also shows that this server could lead.
        """

    @abstractmethod
    async def heartbeat(self, epoch: int) -> tuple[int, bool]:
        """Counted only in the current epoch. Returns that epoch, and whether a standby is watching."""

    @abstractmethod
    async def withdraw_standby(self, identity: str) -> None: ...

    @abstractmethod
    async def standing_by(self) -> str | None:
        """Who made the latest offer, if it is still valid."""
