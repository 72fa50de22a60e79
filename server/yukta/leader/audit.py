"""Who changed what. An entry is committed together with its change."""

import logging
from collections.abc import Mapping

import orjson

from yukta.contracts.times import format_time
from yukta.engine.host import Host
from yukta.store.commit import Commit

log = logging.getLogger(__name__)

KIND = "audit"
KEPT_ENTRIES = 10_000


def _key(number: int) -> str:
    return f"{number:012d}"


class Audit:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._number = 0

    async def load(self) -> None:
        for key, _ in await self._host.store.documents(KIND, 1):
            self._number = int(key)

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
