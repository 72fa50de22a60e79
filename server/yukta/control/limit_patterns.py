"""Spells the limits out for the sessions that exist, so that whatever enforces them needs only exact names. Pure."""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import NamedTuple

from yukta.contracts.limits import TEAM, Limits, SessionLimits, ThrottleLimits, WorkflowLimits
from yukta.contracts.managed import OwnLimits
from yukta.contracts.patterns import Patterns, is_pattern

_COUNTS = ("max_concurrent", "queue_capacity", "max_parked")


class Member(NamedTuple):
    team: str | None
    own: OwnLimits | None


def has_patterns(limits: Limits) -> bool:
    names = chain(
        (each.session_id for each in limits.sessions),
        (each.session_id for each in limits.workflows),
        *(throttle.sessions for throttle in limits.throttles),
    )
    return any(map(is_pattern, names))


def spelled_out(limits: Limits, sessions: Mapping[str, Member]) -> Limits:
    """Of several exceptions that match, the most specific stands. A team gets an exception of its own."""
    lists = {
        "sessions": tuple(_sessions(limits, sessions)),
        "workflows": tuple(_workflows(limits, sessions)),
        "throttles": tuple(_throttle(throttle, sessions) for throttle in limits.throttles),
    }
    return limits.model_copy(update=lists)


def _sessions(limits: Limits, sessions: Mapping[str, Member]) -> Iterator[SessionLimits]:
    written = {entry.session_id: entry for entry in limits.sessions}
    names = Patterns(written)
    for team in {member.team for member in sessions.values() if member.team is not None}:
        entry = written.get(names.closest(team) or "") or SessionLimits.model_construct(session_id=team)
        yield entry.model_copy(update={"session_id": TEAM + team})
    yield from (entry for name, entry in written.items() if name not in sessions and not is_pattern(name))
    for session_id, member in sessions.items():
        closest = names.closest(session_id)
        if member.team is not None:
            is_narrower = closest not in set(names.matching(member.team))
            yield _within_a_team(session_id, written[closest] if closest and is_narrower else None, member.own)
        elif closest is not None:
            yield written[closest].model_copy(update={"session_id": session_id})


def _within_a_team(session_id: str, *given: SessionLimits | OwnLimits | None) -> SessionLimits:
    """The team has the defaults, so a session within it has only what is said of it, and of that the least."""
    entries = [entry for entry in given if entry is not None]
    counts = {name: min(filter(None, (getattr(each, name) for each in entries)), default=0) for name in _COUNTS}
    return SessionLimits.model_construct(None, session_id=session_id, hold=any(each.hold for each in entries), **counts)


def _workflows(limits: Limits, sessions: Mapping[str, Member]) -> Iterator[WorkflowLimits]:
    written: dict[str, list[WorkflowLimits]] = {}
    for entry in limits.workflows:
        written.setdefault(entry.session_id, []).append(entry)
    names = Patterns(written)
    yield from (entry for entry in limits.workflows if entry.session_id not in sessions)
    for session_id in sessions:
        matching = (entry for name in reversed([*names.matching(session_id)]) for entry in written[name])
        for entry in {entry.workflow_id: entry for entry in matching}.values():
            yield entry.model_copy(update={"session_id": session_id})


def _throttle(throttle: ThrottleLimits, sessions: Mapping[str, Member]) -> ThrottleLimits:
    if (names := Patterns(throttle.sessions)).are_exact:
        return throttle
    return throttle.model_copy(update={"sessions": (*throttle.sessions, *filter(names.__contains__, sessions))})
