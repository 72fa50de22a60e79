"""Keeps new runs waiting while their session, or the whole process, is out of memory."""

import asyncio
import ctypes
import logging
from collections.abc import Callable
from typing import NoReturn

from yukta.admission.bounds import Bound
from yukta.contracts.sizes import about_size
from yukta.nodes.subprocesses.memory import Container
from yukta.runtime.runs import Runs
from yukta.sharing.resource import Claim

log = logging.getLogger(__name__)

NEARLY_FULL = 0.85
_PERIOD_S = 0.1
_TRIM_EVERY = 10
_QUEUED_RUN_BYTES = 1024


class MemoryWatch:
    def __init__(self, runs: Runs, container: Container | None, advance: Callable[[], None]) -> None:
        self._scheduler = runs.scheduler
        self._shares = runs.host.shares
        self._memory = runs.host.shares.memory
        self._container = container
        self._advance = advance
        self._claims: dict[str, Claim] = {}
        self._memory.on_short = self._hold_session

    def limits_changed(self) -> None:
        is_known = self._container is not None or self._shares.limits.max_memory
        self._scheduler.queue_room = self._memory.most_bytes // _QUEUED_RUN_BYTES if is_known else None
        for session_id in self._claims:
            self._describe(session_id)

    def _hold_session(self, session_id: str) -> None:
        if session_id not in self._claims:
            claim = self._claims[session_id] = self._memory.claim(session_id)
            claim.ready.add_done_callback(lambda _: self._release_session(session_id))
            self._describe(session_id)

    def _describe(self, session_id: str) -> None:
        limit, value = self._memory.bound(session_id)
        self._scheduler.set_short(
            session_id, Bound(limit, value, f"session {session_id!r}", self._memory.lack(session_id).message)
        )

    def _release_session(self, session_id: str) -> None:
        self._claims.pop(session_id).release()
        if self._memory.has_room(session_id):
            self._scheduler.set_short(session_id, None)
            self._advance()
        else:
            self._hold_session(session_id)

    async def watch_container(self, container: Container) -> NoReturn:
        """For what no session's share covers: queued runs, users' own code, programs and the allocator's slack."""
        looks = 0
        while True:
            await asyncio.sleep(_PERIOD_S)
            used_bytes, was_full = container.used_bytes(), self._scheduler.short_everywhere is not None
            if is_full := used_bytes > NEARLY_FULL * container.limit_bytes:
                why = f"the server uses {about_size(used_bytes)} of its container's {about_size(container.limit_bytes)}"
                self._scheduler.short_everywhere = Bound("memory", container.limit_bytes, "the whole server", why)
                if not was_full:
                    log.warning("Each session's runs start one at a time, since %s", why)
                if not looks % _TRIM_EVERY:
                    await asyncio.to_thread(_give_back_free_memory)
                looks += 1
            self._memory.set_frozen(is_full)
            if was_full and not is_full:
                self._scheduler.short_everywhere, looks = None, 0
                self._advance()


def _give_back_free_memory() -> None:
    """The C library keeps what was freed, which would look like a shortage that never ends."""
    ctypes.CDLL(None).malloc_trim(0)
