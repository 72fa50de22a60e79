"""Turns a file and flags into the fields of a limits document."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from yukta.client.answers import LimitsInForce
from yukta.contracts.errors import BadInput
from yukta.contracts.sizes import SIZE_PATTERN

Bounds = dict[str, dict[str, Any]]
"""Fields of the entries of one list, by session or throttle."""

_ID_FIELDS = {"sessions": "sessionId", "throttles": "name"}
_THROTTLE_COUNTS = ("maxConcurrent", "maxPerSecond", "maxPerMinute", "maxUnitsPerMinute")
_THROTTLE_SWITCHES = ("perKey", "adaptive", "hold")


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


def throttle_bounds(texts: Sequence[str]) -> Bounds:
    """From the flag that takes NAME.FIELD=VALUE."""
    bounds: Bounds = {}
    fields = (*_THROTTLE_COUNTS, *_THROTTLE_SWITCHES, "sessions")
    for text in texts:
        if not (match := re.fullmatch(rf"(.+?)\.({'|'.join(fields)})=(.*)", text)):
            expected = f"NAME.FIELD=VALUE, such as vendor.hold=true, with one of {', '.join(fields)}"
            raise BadInput.at("--throttle", f"expected {expected}; not {text[:80]!r}")
        bounds.setdefault(match[1], {})[match[2]] = _throttle_value(match[2], match[3])
    return bounds


def _throttle_value(field: str, text: str) -> object:
    if field == "sessions":
        return text.split(",") if text else []
    if field in _THROTTLE_SWITCHES and text in ("true", "false"):
        return text == "true"
    if field in _THROTTLE_COUNTS and re.fullmatch("[0-9]{1,10}", text):
        return int(text)
    expected = "a whole number" if field in _THROTTLE_COUNTS else "true or false"
    raise BadInput.at("--throttle", f"{field} takes {expected}, not {text[:80]!r}")


def with_bounds(lists: Mapping[str, Any], bounds: Mapping[str, Bounds]) -> dict[str, Any]:
    """Each list that `bounds` names, with those fields laid over its entries."""
    changed = {}
    for listed_in, by_name in bounds.items():
        entries = _entries(lists, listed_in)
        for name, fields in by_name.items():
            entries[name] = {**entries.get(name, {}), _ID_FIELDS[listed_in]: name, **fields}
        changed[listed_in] = list(entries.values())
    return changed


def lasting_edit(state: LimitsInForce, bounds: Mapping[str, Bounds]) -> dict[str, Any]:
    """A lasting edit replaces a list whole, so its other entries are sent back with the new bounds.

    The server keeps the values of the override that it is given out of the document. A new bound is none of those.
    """
    overridden = {
        listed_in: [
            {field: value for field, value in entry.items() if field not in by_name.get(name, ())}
            for name, entry in _entries(_overridden(state), listed_in).items()
        ]
        for listed_in, by_name in bounds.items()
    }
    return with_bounds(state, bounds) | {"override": {"fields": overridden}}


def still_overridden(state: LimitsInForce, fields: Mapping[str, Any], bounds: Mapping[str, Bounds]) -> list[str]:
    """The names of those that the override sets too."""
    top = _overridden(state)
    return sorted(fields.keys() & top.keys()) + [
        f"{listed_in}[{name}].{field}"
        for listed_in, by_name in bounds.items()
        for name, entry in _entries(top, listed_in).items()
        for field in by_name.get(name, ())
        if field in entry
    ]


def _overridden(state: LimitsInForce) -> Mapping[str, Any]:
    return state["override"]["fields"] if state["override"] else {}


def _entries(lists: Mapping[str, Any], listed_in: str) -> dict[str, Mapping[str, Any]]:
    return {entry[_ID_FIELDS[listed_in]]: entry for entry in lists.get(listed_in, ())}
