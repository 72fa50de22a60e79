"""Which sessions name which throttles, and where the limits will not do what they expect. Pure."""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache

from yukta.contracts.errors import Problem
from yukta.contracts.limits import Limits, ThrottleLimits
from yukta.contracts.patterns import Patterns
from yukta.workflow.plan import Plan

Uses = Mapping[str, int]
"""By the name of a throttle, the most units that a node is sure to ask of it."""


_patterns = lru_cache(maxsize=16)(Patterns)


def uses_of(plans: Iterable[Plan]) -> Uses:
    uses: dict[str, int] = {}
    for _, name, units in _named(plans):
        uses[name] = max(uses.get(name, 0), units)
    return uses


def throttle_warnings(plans: Iterable[Plan], session_id: str | None, limits: Limits) -> Iterator[Problem]:
    defined = {throttle.name: throttle for throttle in limits.throttles}
    for place, name, units in _named(plans):
        if objection := _objection(name, defined.get(name), session_id, units):
            yield Problem(place, objection)


class ThrottleUsers:
    def __init__(self) -> None:
        self._by_name: dict[str, dict[str, int]] = {}

    def replace(self, session_id: str, before: Uses, after: Uses) -> None:
        for name in before:
            del self._by_name[name][session_id]
            if not self._by_name[name]:
                del self._by_name[name]
        for name, units in after.items():
            self._by_name.setdefault(name, {})[session_id] = units

    def objections(self, limits: Limits) -> Iterator[tuple[str, str, str]]:
        """Each with its session and its throttle."""
        defined = {throttle.name: throttle for throttle in limits.throttles}
        for name, users in self._by_name.items():
            throttle = defined.get(name)
            if throttle is None or throttle.sessions or throttle.max_units_per_minute:
                for session_id, units in users.items():
                    if objection := _objection(name, throttle, session_id, units):
                        yield session_id, name, objection


def _named(plans: Iterable[Plan]) -> Iterator[tuple[str, str, int]]:
    for plan in plans:
        for node in plan.nodes:
            for use in node.options.throttle or ():
                place = f"workflows.{plan.workflow_id}.nodes[{node.node_id}].config.engine.throttle"
                yield place, use.name, use.units if isinstance(use.units, int) else 0


def _objection(name: str, throttle: ThrottleLimits | None, session_id: str | None, units: int) -> str | None:
    if throttle is None:
        return f"no limits define the throttle {name!r}, so it limits nothing"
    if throttle.sessions and session_id is not None and session_id not in _patterns(throttle.sessions):
        return f"the throttle {name!r} does not list session {session_id!r}, so its attempts fail"
    if 0 < (most := throttle.max_units_per_minute) < units:
        return f"the throttle {name!r} has a maxUnitsPerMinute of {most}, so attempts of {units} units fail"
    return None
