"""Takes one run to its end on the real clock, for `yukta run`."""

import asyncio
import signal
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from yukta.contracts.documents import SessionDocument
from yukta.contracts.statuses import Status, StopMode
from yukta.control.services import Services
from yukta.engine.journal import read_page
from yukta.run.facts import Entry, Kind
from yukta.store.interface import RunFilter
from yukta.store.sqlite import SqliteStore, check_sqlite_version
from yukta.testing.local import ACTOR, LocalServer

_PACE_S = 0.02
_QUIET_S = 0.25
_MOST_RUNS = 1_000_000


class Ending(NamedTuple):
    status: Status
    error: str | None
    interrupted_by: int | None
    """The number of the signal."""


class OneRun:
    def __init__(
        self,
        services: Services,
        document: SessionDocument,
        on_result: Callable[[Any], None],
        on_progress: Callable[[str], None],
    ) -> None:
        self._services = services
        self._document = document
        self._on_result = on_result
        self._on_progress = on_progress
        self._interrupts: list[int] = []
        self._read_up_to: dict[str, int] = {}
        """For each unfinished run of the family, the last entry of its journal that has been shown."""
        self._workflows: dict[str, str] = {}
        self._newest_id = ""

    async def run(self, workflow_id: str, payload: object) -> Ending:
        check_sqlite_version()
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, self._interrupts.append, number)
        with TemporaryDirectory(prefix="yukta-") as folder:
            self._server = LocalServer(self._services, SqliteStore(Path(folder)), self._document)
            try:
                await self._server.lead(schedules=False)
                return await self._follow(await self._server.start(workflow_id, payload))
            finally:
                await self._server.close()

    async def _follow(self, run_id: str) -> Ending:
        server, term = self._server, self._server.term
        shown, heeded = set[str](), 0
        with term.runs.watching(run_id) as changed:
            while True:
                server.require_leading()
                changed.clear()
                run = await term.reads.find(run_id)
                finished = run.finished
                await self._show_news(run_id)
                if finished:
                    return Ending(run.status, run.error, next(iter(self._interrupts), None))
                waits = await server.waits_for(run_id)
                for wait in waits:
                    if wait not in shown:
                        self._on_progress(wait)
                shown = set(waits)
                if len(self._interrupts) > heeded:
                    heeded = len(self._interrupts)
                    self._on_progress("Cancelling; Ctrl-C again skips any undoing" if heeded == 1 else "Killing")
                    await term.steering.stop(run, StopMode.CANCEL if heeded == 1 else StopMode.KILL, ACTOR)
                elif await server.needs_a_signal(run_id):
                    self._on_progress("Cancelling, since no signal can reach a run without a server")
                    await term.steering.stop(run, StopMode.KILL if run.ending else StopMode.CANCEL, ACTOR)
                with suppress(TimeoutError):
                    async with asyncio.timeout(_QUIET_S):
                        await changed.wait()
                await asyncio.sleep(_PACE_S)

    async def _show_news(self, root_id: str) -> None:
        store, reads = self._server.store, self._server.term.reads
        await reads.all_committed()
        for row in reversed(await store.runs(RunFilter(after_id=self._newest_id or None), _MOST_RUNS)):
            self._newest_id, self._read_up_to[row.id], self._workflows[row.id] = row.id, 0, row.workflow_id
        news: list[tuple[str, Entry]] = []
        for run_id, after in list(self._read_up_to.items()):
            finished, is_root = (await reads.find(run_id)).finished, run_id == root_id
            await reads.all_committed()
            kinds = Kind.LOG | Kind.NODE_END | (Kind.RESULT if is_root else 0)
            while page := await read_page(store, run_id, kinds, after):
                after = self._read_up_to[run_id] = page[-1]["seq"]
                for entry in page:
                    if entry["kind"] == Kind.RESULT:
                        self._on_result(entry["payload"])
                    else:
                        news.append(("" if is_root else f"{self._workflows[run_id]}/", entry))
            if finished:
                del self._read_up_to[run_id], self._workflows[run_id]
        for prefix, entry in sorted(news, key=lambda each: each[1]["at"]):
            text = f"{entry['level']} {entry['line']}" if entry["kind"] == Kind.LOG else entry["status"]
            first, *rest = text.split("\n")
            self._on_progress(f"{prefix}{entry['node']}: {first}")
            for more in rest:
                self._on_progress(f"  | {more}")
