"""Keeps stored limits readable by the first release, until a limit is used that it lacks. Pure.

That release passes over an unknown limit in the document. It refuses one in an exception or an override, even as null.
"""

from collections.abc import Mapping
from typing import Any

from yukta.contracts.limits import Limits

Fields = Mapping[str, Any]
"""Some fields of a limits document, as JSON has them."""

_FIRST_LIMITS = {
    *("maxConcurrent", "maxConcurrentPerSession", "maxConcurrentPerWorkflow", "maxStartsPerMinute", "timeout"),
    *("onLimit", "queueCapacity", "queueCapacityPerSession", "queueCapacityPerWorkflow", "queueTimeout"),
    *("priorityAging", "sessions", "workflows"),
}
_FIRST_EXCEPTIONS = {
    "sessions": {"sessionId", "maxConcurrent", "queueCapacity", "weight", "hold"},
    "workflows": {
        *("sessionId", "workflowId", "maxConcurrent", "maxConcurrentPerKey", "maxStartsPerMinute"),
        *("queueCapacity", "queueTimeout", "timeout", "hold"),
    },
}
_DEFAULTS = Limits().model_dump(mode="json")


def uses_later_limits(fields: Fields, from_settings: Fields) -> bool:
    """A default or a setting that is only written out, as when the limits are read and sent back, is no use."""
    return any(
        fields[name] not in (_DEFAULTS[name], from_settings[name]) for name in fields.keys() - _FIRST_LIMITS
    ) or any(
        entry[name] is not None
        for listed_in, known in _FIRST_EXCEPTIONS.items()
        for entry in fields.get(listed_in, ())
        for name in entry.keys() - known
    )


def without_later_nulls(fields: Fields) -> dict[str, Any]:
    return dict(fields) | {
        listed_in: [
            {name: value for name, value in entry.items() if value is not None or name in _FIRST_EXCEPTIONS[listed_in]}
            for entry in fields[listed_in]
        ]
        for listed_in in fields.keys() & _FIRST_EXCEPTIONS.keys()
    }


def for_first_release(fields: Fields) -> dict[str, Any]:
    return {name: value for name, value in without_later_nulls(fields).items() if name in _FIRST_LIMITS}
