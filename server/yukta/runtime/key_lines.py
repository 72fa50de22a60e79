"""The unfinished runs that were accepted under a start rule, in a line for each key.

A run that must wait for those before it is queued like any other, but set aside until it is first. Each run of a line
has a document, so that a new leader knows the lines without reading the parked runs.
"""

from bisect import insort
from collections.abc import Sequence

import orjson

from yukta.contracts.statuses import OnConflict
from yukta.engine.host import Host
from yukta.run.record import Run
from yukta.store.interface import PARKING_VERSION

KIND = "key-line"
_PAGE = 5000

LineName = tuple[str, str, str | None]
"""A session, a workflow and a concurrency key."""


class KeyLines:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._lines: dict[LineName, list[str]] = {}

    async def load(self) -> list[str]:
        """Returns the runs that a later one is to replace."""
        lines: dict[LineName, list[str]] = {}
        replaced: list[str] = []
        replacing: set[LineName] = set()
        before = None
        while page := await self._host.store.documents(KIND, _PAGE, before):
            for run_id, body in page:  # The newest comes first.
                session_id, workflow_id, key, on_conflict = orjson.loads(body)
                lines.setdefault(name := (session_id, workflow_id, key), []).append(run_id)
                if name in replacing:
                    replaced.append(run_id)
                elif on_conflict == OnConflict.REPLACE:
                    replacing.add(name)
            before = page[-1][0]
        self._lines = {name: line[::-1] for name, line in lines.items()}
        return replaced

    def of(self, name: LineName) -> Sequence[str]:
        """Ids, the oldest first."""
        return self._lines.get(name, ())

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
        if run.id not in line:  # It has ended before, and was opened again to be undone.
            return None
        was_first = line[0] == run.id
        line.remove(run.id)
        self._host.writer.put_document(KIND, run.id, None)
        if not line:
            del self._lines[name]
        return line[0] if line and was_first else None


def line_name(run: Run) -> LineName:
    return run.session_id, run.workflow_id, run.concurrency_key
