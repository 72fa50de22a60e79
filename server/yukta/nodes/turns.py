"""Shares a few places among sessions."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field


@dataclass(slots=True)
class _Session:
    cpu_s: float
    held: int = 0
    waiting: dict[asyncio.Future[None], None] = field(default_factory=dict)
    """In the order of arrival."""


class Turns:
    """A free place goes to the session that has used the least CPU, but the last one only to a session with none."""

    def __init__(self, places: int) -> None:
        self._free = places
        self._sessions: dict[str, _Session] = {}
        """Those that hold a place or wait for one."""

    @asynccontextmanager
    async def place(self, session_id: str) -> AsyncIterator[None]:
        if session_id not in self._sessions:
            # It starts level with the others, so that having been away earns it no long run of turns.
            self._sessions[session_id] = _Session(min((other.cpu_s for other in self._sessions.values()), default=0))
        session = self._sessions[session_id]
        turn: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        session.waiting[turn] = None
        try:
            self._give_out()
            await asyncio.shield(turn)
            yield
        finally:
            if turn.done():
                session.held -= 1
                self._free += 1
            else:
                del session.waiting[turn]
            if not session.held and not session.waiting:
                del self._sessions[session_id]
            self._give_out()

    def charge(self, session_id: str, cpu_s: float) -> None:
        """Call it while the session holds its place."""
        self._sessions[session_id].cpu_s += cpu_s

    def _give_out(self) -> None:
        while self._free:
            may_go = (each for each in self._sessions.values() if each.waiting and (self._free > 1 or not each.held))
            if (session := min(may_go, key=lambda each: (each.cpu_s, each.held), default=None)) is None:
                return
            turn = next(iter(session.waiting))
            del session.waiting[turn]
            session.held += 1
            self._free -= 1
            turn.set_result(None)
