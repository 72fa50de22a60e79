"""Blobs that come from outside a run."""

from collections.abc import AsyncIterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from yukta.blobs.storage import too_large
from yukta.contracts.blobs import Blob
from yukta.control.sessions import Sessions
from yukta.nodes.blobs import Blobs
from yukta.nodes.environment import NodeEnvironment
from yukta.runtime.blob_sweep import BlobSweep
from yukta.runtime.runs import Runs
from yukta.runtime.starts import Starts


@dataclass(frozen=True, slots=True)
class _Request:
    session_id: str

    def waiting(self, lack: tuple[str, str]) -> AbstractContextManager[object]:
        return nullcontext()


class Uploads:
    def __init__(
        self, runs: Runs, sessions: Sessions, starts: Starts, sweep: BlobSweep, environment: NodeEnvironment
    ) -> None:
        self._runs, self._host, self._sessions, self._starts = runs, runs.host, sessions, starts
        self._sweep, self._environment = sweep, environment

    def blobs(self, session_id: str, run_id: str = "") -> Blobs:
        """What is written through this is not registered."""
        return Blobs(self._host.blobs.access(session_id, run_id), _Request(session_id), self._environment)

    async def upload(
        self, session_id: str, data: bytes | AsyncIterable[bytes], content_type: str, announced_bytes: int = 0
    ) -> Blob:
        """Returns once the blob is durable. Raises BlobError, NotFound or Refused."""
        self._sessions.get(session_id)
        maker_id, writer = self._runs.ids.next(self._host.now_ms()), self._host.writer
        access = self._host.blobs.access(session_id, maker_id)
        if access.refusal is None and announced_bytes > access.max_bytes:
            raise too_large(access)
        with self._starts.counting_refusals(session_id):
            writer.require_available()
            if (full := await self._starts.storage.refusal(session_id)) is not None:
                raise full
        self._sweep.uploading.add(maker_id)
        try:
            blob = await self.blobs(session_id, maker_id).aput(data, content_type)
            self._runs.require_open()
            self._host.blobs.register(session_id, blob, is_upload=True)
            await writer.confirm(writer.latest)
            return blob
        finally:
            self._sweep.uploading.remove(maker_id)
