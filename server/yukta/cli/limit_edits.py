"""Turns a file and flags into the fields of a limits document."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from yukta.client.answers import LimitsInForce
from yukta.contracts.errors import BadInput
from yukta.contracts.sizes import SIZE_PATTERN

Bounds = dict[str, dict[str, int | str]]
"""Fields of exceptions, by session."""


def read_limits(file: Path) -> dict[str, Any]:
    """Manifests of other kinds, such as the server's own, are passed over."""
    from yukta.config.documents import read_documents

    documents = read_documents(file)
    match [document for document in documents if not _is_other_manifest(document.value)]:
        case [] if documents:
            kinds = [f"{value['kind']!r} (line {line})" for line, value in documents[:5] if isinstance(value, dict)]
            raise BadInput.at(str(file), f"expected kind: SchedulerLimits, but found {', '.join(kinds)}")
        case [(_, {"kind": _, "spec": dict(spec)})]:
            return {name: value for name, value in spec.items() if name != "serverRef"}
        case [(_, dict(fields))] if "kind" not in fields:
            return fields
        case [_, (line, _), *_]:
            raise BadInput.at(str(file), f"line {line}: a second set of limits begins here; give one at a time")
    raise BadInput.at(str(file), "expected a limits document, or a SchedulerLimits manifest with a spec")


def _is_other_manifest(document: object) -> bool:
    return isinstance(document, dict) and document.get("kind", "SchedulerLimits") != "SchedulerLimits"


def session_bounds(parked: Sequence[str], memory: Sequence[str], stored: Sequence[str]) -> Bounds:
    """From the flags that take SESSION=VALUE."""
    bounds: Bounds = {}
    for text in parked:
        if not (match := re.fullmatch("(.+)=([0-9]{1,10})", text)):
            raise BadInput.at("--max-parked", f"expected SESSION=N, such as shop=1000, not {text[:80]!r}")
        bounds.setdefault(match[1], {})["maxParked"] = int(match[2])
    for flag, field, texts in (
        ("--session-max-memory", "maxMemory", memory),
        ("--session-max-stored-bytes", "maxStoredBytes", stored),
    ):
        for text in texts:
            name, _, size = text.rpartition("=")
            if not name or not re.fullmatch(SIZE_PATTERN, size):
                raise BadInput.at(flag, f"expected SESSION=SIZE, such as shop=512Mi, not {text[:80]!r}")
            bounds.setdefault(name, {})[field] = size
    return bounds


def with_bounds(exceptions: Sequence[Mapping[str, Any]], bounds: Bounds) -> list[Mapping[str, Any]]:
    by_session = {entry["sessionId"]: entry for entry in exceptions}
    for name, fields in bounds.items():
        by_session[name] = {**by_session.get(name, {}), "sessionId": name, **fields}
    return list(by_session.values())


def lasting_edit(state: LimitsInForce, bounds: Bounds) -> dict[str, Any]:
    """A lasting edit replaces a list whole, so the other exceptions are sent back with the new bounds.

    The server keeps the values of the override that it is given out of the document. A new bound is none of those.
    """
    overridden = [
        {name: value for name, value in entry.items() if name not in bounds.get(entry["sessionId"], ())}
        for entry in overridden_sessions(state)
    ]
    return {"sessions": with_bounds(state["sessions"], bounds), "override": {"fields": {"sessions": overridden}}}


def overridden_sessions(state: LimitsInForce) -> Sequence[Mapping[str, Any]]:
    return state["override"]["fields"].get("sessions", ()) if state["override"] else ()
