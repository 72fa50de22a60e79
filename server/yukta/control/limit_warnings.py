"""Points out exceptions for sessions and workflows that do not exist: allowed, but often a typo."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice

from yukta.contracts.limits import Limits
from yukta.control.definitions import Definition
from yukta.control.sessions import Sessions
from yukta.store.interface import StoreUnavailable

MAX_WARNINGS = 1000
_LOAD_TIMEOUT_S = 1.0


async def warnings_about(
    limits: Limits, sessions: Sessions, sees: Callable[[str], bool]
) -> list[dict[str, str | None]]:
    # A new leader loads a session when it is first needed. The limits must stay readable while the store is away.
    with suppress(TimeoutError, StoreUnavailable):
        async with asyncio.timeout(_LOAD_TIMEOUT_S):
            for entry in limits.workflows:
                definition = _definition(sessions, entry.session_id)
                if definition and not definition.loaded and not definition.lock.locked():
                    await asyncio.shield(sessions.definitions.load(definition))
    return [
        {"sessionId": session_id, "workflowId": workflow_id, "message": message}
        for session_id, workflow_id, message in islice(
            (unknown for unknown in _unknown(limits, sessions) if sees(unknown[0])), MAX_WARNINGS
        )
    ]


def _unknown(limits: Limits, sessions: Sessions) -> Iterator[tuple[str, str | None, str]]:
    for session in limits.sessions:
        if _definition(sessions, session.session_id) is None:
            yield session.session_id, None, f"sessions[{session.name}]: there is no such session yet"
    for entry in limits.workflows:
        definition = _definition(sessions, entry.session_id)
        if definition is None or (definition.loaded and entry.workflow_id not in definition.outlines):
            missing = "workflow" if definition else "session"
            yield entry.session_id, entry.workflow_id, f"workflows[{entry.name}]: there is no such {missing} yet"


def _definition(sessions: Sessions, session_id: str) -> Definition | None:
    session = sessions.stored.get(session_id)
    return None if session is None or session.deleted else session.definition
