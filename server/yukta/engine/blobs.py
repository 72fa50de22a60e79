"""The leader's record of blobs: which exist, which runs keep them, and the tickets that let others reach them.

It is in documents. A run holds each blob that its payload or journal names, and each that a successful attempt made.
"""

import base64
import hashlib
import hmac
import secrets
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import NamedTuple

import orjson

from yukta.blobs.places import FOLDER, MOST_BUCKET_BYTES
from yukta.contracts.blobs import THE_SERVER, Blob, BlobAccess, ids_in
from yukta.contracts.errors import BadInput
from yukta.run.record import Run
from yukta.store.interface import PARKING_VERSION, Store
from yukta.store.writer import Writer

BLOB = "blob"
"""`FOLDER/ID`, with its reference, its session, and whether it is an upload."""
HOLDER = "blobHolder"
"""`FOLDER/ID/RUN`."""
HELD = "blobHeld"
"""`FOLDER/RUN/ID`."""
UNUSED_UPLOAD_MS = 86_400_000
FIRST_LOOK_MS = 60_000
MAX_BLOBS_IN_A_START = 1000
NO_PLACE = (
    "this server has no place for blobs: on PostgreSQL, a takeover would lose a folder of its own. "
    "Set yukta.blobs.url to an object store, or to a folder that all servers share"
)
_IDENTITY = "blobIdentity"
_NO_ACCESS = BlobAccess("", refusal=NO_PLACE)


class Ticket(NamedTuple):
    session_id: str
    scope: str
    """The id of a run, which may read and write while it is unfinished, or that of one blob to read."""
    expires_ms: int = 0


def folder_of(session_id: str) -> str:
    return hashlib.blake2b(session_id.encode(), digest_size=16).hexdigest()


class BlobRecords:
    def __init__(self, store: Store, writer: Writer, url: str | None, max_bytes: int) -> None:
        self.url = url and (FOLDER + url if url.startswith("/") else url).rstrip("/")
        self.look_later: Callable[[int, str], object] = lambda delay_ms, name: None
        self.count: Callable[[str, str, int], object] = lambda session_id, name, size_bytes: None
        self.session_bound: Callable[[str], int] = lambda session_id: 0
        self.pinned: Counter[str] = Counter()
        """By starts that have yet to hold them."""
        self.doomed: set[str] = set()
        """Each is being looked at. A pin or a hold takes it out, and so saves it."""
        self._store, self._writer, self._max_bytes = store, writer, max_bytes
        self._key = b""

    async def load(self) -> None:
        """Each store has a prefix of its own, so that it never sweeps away the blobs of another in the same bucket."""
        if self.url is None:
            return
        if (stored := await self._store.document(_IDENTITY, "")) is None:
            stored = orjson.dumps([secrets.token_hex(8), secrets.token_hex(32)])
            await self._writer.put_document(_IDENTITY, "", stored).wait()
        prefix, key = orjson.loads(stored)
        self.url, self._key = f"{self.url}/{prefix}", key.encode()

    def access(self, session_id: str, run_id: str) -> BlobAccess:
        if self.url is None:
            return _NO_ACCESS
        bounds = [
            (self._max_bytes, "yukta.blobs.max-size"),
            (self.session_bound(session_id), "maxStoredBytesPerSession"),
        ]
        bounds.append((0 if self.url.startswith(FOLDER) else MOST_BUCKET_BYTES, "an object store"))
        return BlobAccess(self.url, folder_of(session_id), run_id, *min(each for each in bounds if each[0]))

    def remote_access(self, run: Run, through_server: bool = False) -> BlobAccess:
        """For another process, which may have an object store's credentials but cannot see a folder."""
        access = self.access(run.session_id, run.id)
        if access.refusal is None and (through_server or access.url.startswith(FOLDER)):
            return replace(access, url=THE_SERVER, ticket=self.signed(Ticket(run.session_id, run.id)))
        return access

    def signed(self, ticket: Ticket) -> str:
        claims = base64.urlsafe_b64encode(orjson.dumps([*ticket])).rstrip(b"=").decode()
        return f"{claims}.{self._signature(claims)}"

    def verified(self, text: str) -> Ticket | None:
        claims, _, signature = text.partition(".")
        if not (self._key and hmac.compare_digest(signature.encode(), self._signature(claims).encode())):
            return None
        return Ticket(*orjson.loads(base64.urlsafe_b64decode(claims + "==")))

    def _signature(self, claims: str) -> str:
        return hmac.digest(self._key, claims.encode(), "sha256").hex()

    def register(self, session_id: str, blob: Blob, is_upload: bool = False, may_be_known: bool = False) -> None:
        name = f"{folder_of(session_id)}/{blob['$blob']}"
        self._writer.require_reader(PARKING_VERSION)
        self._writer.put_document(BLOB, name, orjson.dumps({"blob": blob, "session": session_id, "upload": is_upload}))
        self.look_later(UNUSED_UPLOAD_MS if is_upload else FIRST_LOOK_MS, name)
        if not may_be_known:
            self.count(session_id, name, blob["size"])

    async def find(self, session_id: str, blob_id: str) -> Blob | None:
        stored = await self._store.document(BLOB, f"{folder_of(session_id)}/{blob_id}")
        blob: Blob | None = orjson.loads(stored)["blob"] if stored else None
        return blob

    def hold(self, run: Run, blob_ids: Iterable[str]) -> None:
        """With no await since the change that names them, so that both are committed together."""
        folder = folder_of(run.session_id)
        for blob_id in blob_ids:
            self.doomed.discard(f"{folder}/{blob_id}")
            self._writer.put_document(HOLDER, f"{folder}/{blob_id}/{run.id}", b"{}")
            self._writer.put_document(HELD, f"{folder}/{run.id}/{blob_id}", b"{}")

    @asynccontextmanager
    async def requiring(self, session_id: str, json: bytes, place: str) -> AsyncIterator[None]:
        """The blobs that it names exist, and stay for as long as this lasts. Raises BadInput."""
        if len(blob_ids := ids_in(json)) > MAX_BLOBS_IN_A_START:
            raise BadInput.at(place, f"it names more than {MAX_BLOBS_IN_A_START} blobs")
        names = Counter(f"{folder_of(session_id)}/{blob_id}" for blob_id in blob_ids)
        self.pinned.update(names)
        self.doomed.difference_update(names)
        try:
            await self._writer.confirm(self._writer.latest)  # One may just have been deleted.
            for blob_id in sorted(blob_ids):
                if await self.find(session_id, blob_id) is None:
                    raise BadInput.at(place, f"the blob {blob_id!r} is not found in session {session_id!r}")
            yield
        finally:
            self.pinned -= names
