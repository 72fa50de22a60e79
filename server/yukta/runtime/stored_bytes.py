"""What each session's runs take in the store, with its blobs.

Each commit adjusts the totals. They are never stored, since another release may have written in between: a new leader
measures every session in the background, and until then a total is too low, never too high.
"""

import asyncio
import logging
from collections import deque
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NoReturn

from yukta.engine.host import Host
from yukta.eventloop.waiters import wake
from yukta.store.interface import WHOLE_RUN, RunSize, SizeChange, StoreUnavailable

log = logging.getLogger(__name__)

_PAGE = 500
_FIRST_SEQUENCES = 64
"""So much of each journal is measured along with its run."""
_SEQUENCES_PER_READ = 10_000
_AT_ONCE = 8
"""Sessions that take turns, so that a large one does not hold up the rest."""
_REST_PER_STEP = 4
"""The pause after a step, as a multiple of its time."""
_RETRY_S = 2.0
_ROUND_S = 3600.0


@dataclass(slots=True)
class _Measurement:
    through_id: str = ""
    size_bytes: int = 0
    """Of the runs up to `through_id`, as they are now."""
    meanwhile: list[SizeChange] | None = None
    """The changes to later runs, while a page is being read."""


class StoredBytes:
    def __init__(self, host: Host) -> None:
        self.totals = host.shares.stored_bytes
        self.changed: set[str] = set()
        """The limit looks here for work, and takes out the sessions that it has seen."""
        self.unknown: set[str] = set()
        """Sessions of which this leader has measured nothing yet."""
        self.blob_bytes: dict[str, int] = {}
        """Their part of the totals."""
        self._host = host
        self._round: deque[str] = deque()
        self._measuring: dict[str, _Measurement] = {}
        """In turn."""
        self._waiters: dict[str, list[asyncio.Future[None]]] = {}

    def record(self, changes: Iterable[SizeChange]) -> None:
        totals = self.totals
        for change in changes:
            session_id, run_id, _, size_bytes = change
            total = totals.get(session_id, 0) + size_bytes
            totals[session_id] = total if total > 0 else 0
            self.changed.add(session_id)
            if session_id in self._measuring:
                measurement = self._measuring[session_id]
                if run_id <= measurement.through_id:
                    measurement.size_bytes += size_bytes
                elif measurement.meanwhile is not None:
                    measurement.meanwhile.append(change)

    def add_blob_bytes(self, session_id: str, size_bytes: int) -> None:
        before = self.blob_bytes.pop(session_id, 0)
        if after := max(before + size_bytes, 0):
            self.blob_bytes[session_id] = after
        self.totals[session_id] = max(self.totals.get(session_id, 0) + after - before, 0)
        self.changed.add(session_id)
        self._host.metrics.blob_bytes.inc(after - before)

    def forget(self, session_id: str) -> None:
        self.totals.pop(session_id, None)
        self._measuring.pop(session_id, None)
        self._know(session_id)

    async def first_look(self, session_id: str) -> None:
        """Puts an unknown session next in turn, and waits for its first page."""
        self._measuring = {session_id: self._measuring.get(session_id, _Measurement())} | self._measuring
        waiters = self._waiters.setdefault(session_id, [])
        waiters.append(waiter := asyncio.get_running_loop().create_future())
        try:
            await waiter
        except asyncio.CancelledError:
            if waiter in waiters:
                waiters.remove(waiter)
            raise

    async def run(self, session_ids: Collection[str]) -> NoReturn:
        """`session_ids` is a live view. Later rounds mend the little that counting gets wrong."""
        while True:
            await self.measure(session_ids)
            await asyncio.sleep(_ROUND_S)

    async def measure(self, session_ids: Collection[str]) -> None:
        loop = asyncio.get_running_loop()
        self._round.extend(session_ids)
        while self._round or self._measuring:
            if self._round and len(self._measuring) < _AT_ONCE:
                if (session_id := self._round.popleft()) in session_ids:
                    self._measuring.setdefault(session_id, _Measurement())
                continue
            began = loop.time()
            try:
                await self._step(*next(iter(self._measuring.items())))
            except StoreUnavailable as error:
                log.debug("Measuring waits for the store (%s)", error)
                await asyncio.sleep(_RETRY_S)
            if not any(self._waiters.values()):
                await asyncio.sleep(min(_REST_PER_STEP * (loop.time() - began), _RETRY_S))

    async def journal_bytes(self, run_id: str, after_sequence: int, last_sequence: int) -> int:
        size_bytes = 0
        for after in range(after_sequence, last_sequence, _SEQUENCES_PER_READ):
            through = min(after + _SEQUENCES_PER_READ, last_sequence)
            size_bytes += await self._host.store.journal_bytes(run_id, after, through)
        return size_bytes

    async def _step(self, session_id: str, measurement: _Measurement) -> None:
        meanwhile = measurement.meanwhile = []
        try:
            page, is_last = await self._read_page(session_id, measurement.through_id)
            await self._host.writer.latest.wait()  # Now every change that the page may show has been recorded.
        finally:
            measurement.meanwhile = None
            # It goes to the back, even if its read has failed.
            if is_current := self._measuring.get(session_id) is measurement:
                self._measuring[session_id] = self._measuring.pop(session_id)
        if not is_current:
            return
        if is_last:
            self.totals[session_id] = max(measurement.size_bytes + _size_now(page, meanwhile), 0) + self.blob_bytes.get(
                session_id, 0
            )
            del self._measuring[session_id]
        else:
            through_id = measurement.through_id = page[-1].id
            measurement.size_bytes += _size_now(page, [change for change in meanwhile if change[1] <= through_id])
            self.totals[session_id] = max(self.totals.get(session_id, 0), measurement.size_bytes)
        self.changed.add(session_id)
        self._know(session_id)

    async def _read_page(self, session_id: str, after_id: str) -> tuple[list[RunSize], bool]:
        """And whether it is the last. Long journals make it shorter."""
        runs = await self._host.store.run_sizes(session_id, after_id, _PAGE, _FIRST_SEQUENCES)
        page: list[RunSize] = []
        long_journals = 0
        for run in runs:
            if long_journals == _PAGE // 10:
                return page, False
            long_journals += run.last_sequence > _FIRST_SEQUENCES
            rest = await self.journal_bytes(run.id, _FIRST_SEQUENCES, run.last_sequence)
            page.append(run._replace(size_bytes=run.size_bytes + rest) if rest else run)
        return page, len(runs) < _PAGE

    def _know(self, session_id: str) -> None:
        self.unknown.discard(session_id)
        wake(self._waiters.pop(session_id, []))


def _size_now(page: Sequence[RunSize], meanwhile: Iterable[SizeChange]) -> int:
    """With the changes that came too late for the read. Where that cannot be told, it errs on the low side."""
    sizes = {run.id: run.size_bytes for run in page}
    last_sequences = {run.id: run.last_sequence for run in page}
    for _, run_id, sequence, size_bytes in meanwhile:
        if sequence == WHOLE_RUN:
            sizes[run_id] = 0
        elif size_bytes < 0 or sequence > last_sequences.get(run_id, -1):
            sizes[run_id] = sizes.get(run_id, 0) + size_bytes
    return sum(sizes.values())
