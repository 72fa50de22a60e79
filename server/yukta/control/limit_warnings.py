"""Points out names in the limits and in sessions that do not match: allowed, but often a typo."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice

from yukta.contracts.limits import Limits
from yukta.contracts.patterns import is_pattern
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
        {"sessionId": session_id, "workflowId": workflow_id, "throttle": throttle, "message": message}
        for session_id, workflow_id, throttle, message in islice(
            (unknown for unknown in _unknown(limits, sessions) if sees(unknown[0])), MAX_WARNINGS
        )
    ]


def _unknown(limits: Limits, sessions: Sessions) -> Iterator[tuple[str, str | None, str | None, str]]:
    for session_id, throttle, objection in sessions.throttle_users.objections(limits):
        yield session_id, None, throttle, f"throttles[{throttle}], used by session {session_id!r}: {objection}"
    for session in limits.sessions:
        if _definition(sessions, session.session_id) is None and not is_pattern(session.session_id):
            yield session.session_id, None, None, f"sessions[{session.name}]: there is no such session yet"
    for entry in (each for each in limits.workflows if not is_pattern(each.session_id)):
        definition = _definition(sessions, entry.session_id)
        if definition is None or (definition.loaded and entry.workflow_id not in definition.outlines):
            missing = "workflow" if definition else "session"
            message = f"workflows[{entry.name}]: there is no such {missing} yet"
            yield entry.session_id, entry.workflow_id, None, message


def _definition(sessions: Sessions, session_id: str) -> Definition | None:
    session = sessions.stored.get(session_id)
    return None if session is None or session.deleted else session.definition
