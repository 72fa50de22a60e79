"""The unfinished runs that were accepted under a start rule, in a line for each key.

A run that must wait for those before it is queued like any other, but set aside until it is first. Each run of a line
has a document, so that a new leader knows the lines without reading the parked runs. Past the first page it reads them
while it serves, and meanwhile sets aside every run that may have to wait.
"""

import asyncio
from bisect import insort
from collections.abc import Sequence

import orjson

from yukta.contracts.statuses import OnConflict
from yukta.engine.host import Host
from yukta.run.record import Run
from yukta.store.interface import PARKING_VERSION

KIND = "key-line"
PAGE = 2000

LineName = tuple[str, str, str | None]
"""A session, a workflow and a concurrency key."""


class KeyLines:
    def __init__(self, host: Host) -> None:
        self.all_read = asyncio.Event()
        self.replaced: list[str] = []
        """Of the runs that have been read, those that a later one is to replace. The newest comes first."""
        self._host = host
        self._lines: dict[LineName, list[str]] = {}
        self._oldest_read: str | None = None
        self._replacing: set[LineName] = set()
        self._left_unread: set[str] = set()

    async def read_page(self) -> None:
        """The first must be read before any run joins."""
        page = await self._host.store.documents(KIND, PAGE, self._oldest_read)
        found: dict[LineName, list[str]] = {}
        for run_id, body in page:  # The newest comes first.
            session_id, workflow_id, key, on_conflict = orjson.loads(body)
            name = session_id, workflow_id, key
            if run_id not in self._left_unread:
                found.setdefault(name, []).append(run_id)
            if name in self._replacing:
                self.replaced.append(run_id)
            elif on_conflict == OnConflict.REPLACE:
                self._replacing.add(name)
        for name, run_ids in found.items():
            self._lines.setdefault(name, [])[:0] = reversed(run_ids)
        if len(page) == PAGE:
            self._oldest_read = page[-1][0]
        else:
            self._replacing, self._left_unread = set(), set()
            self.all_read.set()

    def of(self, name: LineName) -> Sequence[str]:
        """Ids, the oldest first."""
        return self._lines.get(name, ())

    def holds_back(self, run: Run) -> bool:
        if run.on_conflict in (None, OnConflict.ALLOW):
            return False
        return not self.all_read.is_set() or self.waits_for(run) is not None

    def waits_for(self, run: Run) -> str | None:
        """The first of the runs that must end before this one begins."""
        if run.on_conflict in (None, OnConflict.ALLOW):
            return None
        line = self.of(line_name(run))
        return line[0] if line and line[0] < run.id else None

    def join(self, run: Run) -> None:
        """Just after the run's first save, so that both are committed together."""
        insort(self._lines.setdefault(name := line_name(run), []), run.id)
        self._host.writer.require_reader(PARKING_VERSION)
        self._host.writer.put_document(KIND, run.id, orjson.dumps([*name, run.on_conflict]))

    def leave(self, run: Run) -> str | None:
        """Returns the run that is first from now on, if this one was."""
        line = self._lines.get(name := line_name(run), [])
        if run.id not in line:  # Unless it is unread, it has ended before, and was opened again to be undone.
            if not self.all_read.is_set():
                self._left_unread.add(run.id)
                self._host.writer.put_document(KIND, run.id, None)
            return None
        was_first = line[0] == run.id and self.all_read.is_set()
        line.remove(run.id)
        self._host.writer.put_document(KIND, run.id, None)
        if not line:
            del self._lines[name]
        return line[0] if line and was_first else None


def line_name(run: Run) -> LineName:
    return run.session_id, run.workflow_id, run.concurrency_key
