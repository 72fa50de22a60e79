"""Who changed what. An entry is committed together with its change."""

import logging
from collections.abc import Callable, Mapping
from typing import Any

import orjson

from yukta.contracts.times import format_time
from yukta.engine.host import Host
from yukta.store.commit import Commit

log = logging.getLogger(__name__)

KIND = "audit"
KEPT_ENTRIES = 10_000
_READ_BATCH = 100
_PAGE_BYTES = 2**20


def _key(number: int) -> str:
    return f"{number:012d}"


class Audit:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._number = 0

    async def load(self) -> None:
        for key, _ in await self._host.store.documents(KIND, 1):
            self._number = int(key)

    async def page(
        self, limit: int, cursor: str | None, wanted: Callable[[Mapping[str, Any]], bool]
    ) -> tuple[list[dict[str, Any]], str | None]:
        """Newest first, and the next page's cursor. Large entries make a page shorter than `limit`."""
        entries: list[dict[str, Any]] = []
        size = 0
        while batch := await self._host.store.documents(KIND, _READ_BATCH, cursor):
            for key, body in batch:
                if wanted(entry := orjson.loads(body)):
                    if len(entries) == limit or size > _PAGE_BYTES:
                        return entries, _key(entries[-1]["id"])
                    entries.append({"id": int(key), **entry})
                    size += len(body)
            cursor = batch[-1][0]
        return entries, None

    def record(
        self, actor: str, action: str, session_id: str | None = None, detail: Mapping[str, object] | None = None
    ) -> Commit:
        self._number += 1
        entry = {
            "timestamp": format_time(self._host.now_ms()),
            "actor": actor,
            "action": action,
            "sessionId": session_id,
            "detail": detail or {},
        }
        log.info("%s by %r%s", action, actor, f" in session {session_id!r}" if session_id else "")
        if self._number > KEPT_ENTRIES:
            self._host.writer.put_document(KIND, _key(self._number - KEPT_ENTRIES), None)
        return self._host.writer.put_document(KIND, _key(self._number), orjson.dumps(entry))
