"""The calls that read and change limits, and tell what waits for them."""

from collections.abc import Mapping, Sequence
from typing import Any

from yukta.client import answers
from yukta.client.calls import Calls
from yukta.client.steps import Steps, operation

_LIMITS = "/api/scheduler/limits"


class SchedulerCalls(Calls):
    @operation
    def limits(self) -> Steps[answers.LimitsInForce]:
        return self._data("GET", _LIMITS)

    @operation
    def set_limits(
        self,
        fields: Mapping[str, Any],
        *,
        lasts: str | None = None,
        revision: int | None = None,
        lift: Sequence[str] = (),
        remove: Sequence[str] = (),
    ) -> Steps[answers.LimitsInForce]:
        """Change these fields. With `lasts`, such as "30m", as an override; with `revision`, only if it is current.

        `lift` takes fields out of the override, such as "sessions[shop].hold". `remove` removes exceptions, such as
        "sessions[shop]".
        """
        body, headers = _edit(fields, lift, remove), _if_match(revision)
        return self._data("POST", _LIMITS, {"for": lasts}, body, headers=headers, repeatable=not (lift or remove))

    @operation
    def replace_limits(
        self, document: Mapping[str, Any], *, revision: int | None = None
    ) -> Steps[answers.LimitsInForce]:
        """Fields that are left out fall back to the settings."""
        return self._data("PUT", _LIMITS, body=document, headers=_if_match(revision))

    @operation
    def reset_limits(self) -> Steps[answers.LimitsInForce]:
        return self._data("DELETE", _LIMITS)

    @operation
    def end_override(self, part: int | None = None) -> Steps[answers.LimitsInForce]:
        """All of it, or the part with this id."""
        return self._data("DELETE", f"{_LIMITS}/override", {"part": part}, repeatable=part is None)

    @operation
    def preview_limits(self, document: Mapping[str, Any]) -> Steps[answers.LimitsPreview]:
        """What `replace_limits` would do."""
        return self._data("POST", f"{_LIMITS}/preview", body=document)

    @operation
    def preview_set_limits(
        self,
        fields: Mapping[str, Any],
        *,
        lasts: str | None = None,
        lift: Sequence[str] = (),
        remove: Sequence[str] = (),
    ) -> Steps[answers.LimitsPreview]:
        """What `set_limits` would do."""
        return self._data("POST", f"{_LIMITS}/preview", {"partial": True, "for": lasts}, _edit(fields, lift, remove))

    @operation
    def queue(self, *, session_id: str | None = None, limit: int | None = 100) -> Steps[list[answers.QueuedRun]]:
        return self._list("/api/scheduler/queue", {"sessionId": session_id}, limit)

    @operation
    def usage(
        self, *, session_id: str | None = None, idle: bool = False, sort: str | None = None
    ) -> Steps[list[answers.Usage]]:
        """Sessions and workflows that have an unfinished run. `idle` adds the sessions that have none.

        With `sort`, which is "load", "cpu", "memory" or "stored": the 1,000 sessions that use most, idle ones too.
        """
        return self._list("/api/scheduler/usage", {"sessionId": session_id, "idle": idle or None, "sort": sort})

    @operation
    def key_usage(self) -> Steps[list[answers.KeyUsage]]:
        """What each API key's reads use, the heaviest first."""
        return self._data("GET", "/api/scheduler/usage/keys")

    @operation
    def throttles(self) -> Steps[list[answers.Throttle]]:
        """What is in flight and what waits at each throttle."""
        return self._data("GET", "/api/scheduler/throttles")


def _edit(fields: Mapping[str, Any], lift: Sequence[str], remove: Sequence[str]) -> dict[str, Any]:
    return {**fields, **{name: names for name, names in (("lift", lift), ("remove", remove)) if names}}


def _if_match(revision: int | None) -> dict[str, str]:
    return {} if revision is None else {"If-Match": f'"{revision}"'}
