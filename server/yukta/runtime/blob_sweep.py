"""Deletes the blobs that nothing keeps, and counts those that remain.

A blob is looked at when a run that held it is deleted, and some time after it was made. A listing of the place finds
those of which the leader never heard.
"""

import asyncio
import logging
from collections import Counter, deque
from collections.abc import Collection
from functools import partial
from itertools import islice
from typing import NoReturn

import orjson

from yukta.blobs.errors import BlobError
from yukta.blobs.places import place_at
from yukta.contracts.blobs import is_blob_id, maker_of
from yukta.contracts.statuses import UNFINISHED
from yukta.engine.blobs import BLOB, FIRST_LOOK_MS, HELD, HOLDER, UNUSED_UPLOAD_MS, folder_of
from yukta.engine.host import Host
from yukta.runtime.reminders import Reminders
from yukta.runtime.stored_bytes import StoredBytes
from yukta.store.retry import retry_until_available
from yukta.workflow.ids import time_of

log = logging.getLogger(__name__)

_LOOK, _RELEASE = "blob", "heldBlobs"
_PAGE, _RELEASED_AT_ONCE = 1000, 100
_MOST_DELETIONS = 100_000
"""Objects that do not fit in this line are left to the next listing."""
_FIRST_LISTING_S, _ROUND_S, _ROUNDS_PER_LISTING = 60, 3600, 24
_BREATH_S = 0.002
_AFTER_SLASH = "0"


class BlobSweep:
    def __init__(self, host: Host, reminders: Reminders, stored: StoredBytes) -> None:
        self.uploading: set[str] = set()
        """The ids that stand for a run in the names of uploads under way."""
        self._host, self._records, self._store, self._writer = host, host.blobs, host.store, host.writer
        self._reminders, self._stored = reminders, stored
        self.deleting: deque[str] = deque(maxlen=_MOST_DELETIONS)
        self._has_deletions = asyncio.Event()
        self._measured: Counter[str] = Counter()
        self._measured_from: str | None = None
        """While it measures: those from this name on are counted."""
        reminders.handlers |= {_LOOK: self._look, _RELEASE: self._release}
        self._records.look_later, self._records.count = self._look_later, self._count

    async def run(self) -> None:
        if self._records.url is not None:
            await asyncio.gather(self._keep_deleting(), self._keep_going_round())

    async def holders_among(self, session_id: str, run_ids: Collection[str]) -> set[str]:
        found: set[str] = set()
        if run_ids and self._records.url is not None:
            folder = folder_of(session_id)
            first, end = f"{folder}/{min(run_ids)}", f"{folder}/{max(run_ids)}{_AFTER_SLASH}"
            while keys := await self._store.document_keys(HELD, first, end, _PAGE):
                found.update(key.split("/")[1] for key in keys)
                first = keys[-1].rpartition("/")[0] + _AFTER_SLASH
        return found.intersection(run_ids)

    def release(self, session_id: str, run_id: str) -> None:
        """With no await since the run's deletion, so that both are committed together."""
        self._reminders.add(self._host.now_ms(), _RELEASE, f"{folder_of(session_id)}/{run_id}")

    async def _release(self, name: str) -> None:
        folder, run_id = name.split("/")
        keys = await self._store.document_keys(HELD, f"{name}/", name + _AFTER_SLASH, _RELEASED_AT_ONCE)
        blobs = [f"{folder}/{key.rpartition('/')[2]}" for key in keys]
        for blob in blobs:
            self._writer.put_document(HOLDER, f"{blob}/{run_id}", None)
        for blob, key in zip(blobs, keys, strict=True):
            await self._look(blob, was_held=True)
            self._writer.put_document(HELD, key, None)
        if len(keys) == _RELEASED_AT_ONCE:
            self._reminders.add(self._host.now_ms() + 1, _RELEASE, name)

    def _look_later(self, delay_ms: int, name: str) -> None:
        self._reminders.add(self._host.now_ms() + delay_ms, _LOOK, name)

    async def _look(self, name: str, was_held: bool = False) -> None:
        records, maker_id = self._records, maker_of(name)
        records.doomed.add(name)
        try:
            is_pinned = name in records.pinned
            await self._writer.latest.wait()
            # A run holds what it has made before it ends, so its status is read first.
            maker = await self._store.run(maker_id)
            if await self._store.document_keys(HOLDER, f"{name}/", name + _AFTER_SLASH, 1):
                return
            stored = await self._store.document(BLOB, name)
            record, age_ms = stored and orjson.loads(stored), self._host.now_ms() - time_of(maker_id)
            if record and record["upload"] and not was_held and age_ms < UNUSED_UPLOAD_MS:
                self._look_later(UNUSED_UPLOAD_MS - age_ms, name)
            elif is_pinned or name not in records.doomed:
                self._look_later(UNUSED_UPLOAD_MS, name)
            elif maker is not None and maker.status in UNFINISHED:
                self._look_later(min(max(age_ms, FIRST_LOOK_MS), UNUSED_UPLOAD_MS), name)
            else:
                if record:
                    self._count(record["session"], name, -record["blob"]["size"])
                self._writer.put_document(BLOB, name, None).then(partial(self._delete_soon, name))
        finally:
            records.doomed.discard(name)

    def _delete_soon(self, name: str) -> None:
        self.deleting.append(name)
        self._has_deletions.set()

    async def _keep_deleting(self) -> NoReturn:
        while True:
            await self._has_deletions.wait()
            self._has_deletions.clear()
            while self.deleting and (url := self._records.url):
                name = self.deleting[0]
                try:
                    await asyncio.to_thread(lambda url, name: place_at(url).delete(name), url, name)
                    self.deleting.popleft()
                except BlobError as error:
                    log.warning("Blobs that are no longer kept stay until the next listing: %s", error)
                    self.deleting.clear()

    async def _keep_going_round(self) -> NoReturn:
        await self.measure()
        await asyncio.sleep(_FIRST_LISTING_S)
        while True:
            await self.list_place()
            for _ in range(_ROUNDS_PER_LISTING):
                await asyncio.sleep(_ROUND_S)
                await self.measure()

    async def list_place(self) -> None:
        url = self._records.url or ""
        try:
            names = await asyncio.to_thread(lambda: place_at(url).names())
            while page := await asyncio.to_thread(lambda: list(islice(names, _PAGE))):
                for name in filter(lambda name: is_blob_id(name.partition("/")[2]), page):
                    await retry_until_available(partial(self._look_if_unknown, name))
                    await asyncio.sleep(_BREATH_S)
        except BlobError as error:
            log.warning("The blobs cannot be listed, so what crashes have left of them stays: %s", error)

    async def _look_if_unknown(self, name: str) -> None:
        if maker_of(name) not in self.uploading and await self._store.document(BLOB, name) is None:
            await self._look(name)

    def _count(self, session_id: str, name: str, size_bytes: int) -> None:
        self._stored.add_blob_bytes(session_id, size_bytes)
        if self._measured_from is not None and name >= self._measured_from:
            self._measured[session_id] += size_bytes

    async def measure(self) -> None:
        """As for runs, the totals are not stored. What changes during the read of a page may be off until next time."""
        self._measured, self._measured_from = Counter(), None
        await self._writer.latest.wait()
        while page := await retry_until_available(partial(self._store.documents, BLOB, _PAGE, self._measured_from)):
            for record in (orjson.loads(body) for _, body in page):
                self._measured[record["session"]] += record["blob"]["size"]
            self._measured_from = page[-1][0]
            if len(page) < _PAGE:
                break
            await asyncio.sleep(_BREATH_S)
        self._measured_from, known = None, self._stored.blob_bytes
        for session_id in self._measured.keys() | known.keys():
            self._stored.add_blob_bytes(session_id, self._measured[session_id] - known.get(session_id, 0))
