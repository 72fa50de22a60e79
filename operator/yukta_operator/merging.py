"""Merges the SchedulerLimits of one server into one limits document. Pure."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from yukta.contracts.limits import ENTRY_IDS, WholeLimits
from yukta.contracts.problems import problems_of
from yukta_operator.objects import Json, name_of


@dataclass(slots=True)
class Merged:
    document: Json = field(default_factory=dict)
    """Only what some resource sets, so that the server's settings decide the rest."""
    conflicts: dict[str, list[str]] = field(default_factory=dict)
    """By resource name: why each of its entries that is not in the document was left out."""
    good_specs: dict[str, Json] = field(default_factory=dict)
    """By resource name: the spec that was merged, which is an earlier one if today's is invalid."""
    invalid: dict[str, str] = field(default_factory=dict)
    """By resource name: what is wrong with today's spec."""
    setters: dict[str, str] = field(default_factory=dict)
    """By entry, such as `maxConcurrent` or `sessions[shop]`: the resource that it comes from."""

    def warnings_for(self, name: str, warnings: Sequence[Json]) -> list[str]:
        """Those of the leader's warnings that concern this resource.

        A throttle that no resource defines may be misspelt in any that has throttles.
        """
        suspect = name if self.good_specs[name].get("throttles") else None
        return [
            warning["message"]
            for warning in warnings
            if self.setters.get(_entry_of(warning), suspect if warning.get("throttle") else None) == name
        ]


def merge(resources: Iterable[Json]) -> Merged:
    """The older resource stands. Kubernetes records whole seconds, so the name settles a tie."""
    merged = Merged()
    for resource in sorted(resources, key=lambda each: (each["metadata"]["creationTimestamp"], name_of(each))):
        name = name_of(resource)
        spec = {field_name: value for field_name, value in resource["spec"].items() if field_name != "serverRef"}
        if problem := _problem(spec):
            merged.invalid[name] = problem
            spec = resource.get("status", {}).get("lastGoodSpec", {})
        merged.good_specs[name] = spec
        for entry, field_name, value in _entries(spec):
            if older := merged.setters.get(entry):
                conflict = f"{entry} is already set by the older SchedulerLimits {older}"
                merged.conflicts.setdefault(name, []).append(conflict)
                continue
            merged.setters[entry] = name
            if field_name in ENTRY_IDS:
                merged.document.setdefault(field_name, []).extend(value)
            else:
                merged.document[field_name] = value
    return merged


def _entries(spec: Json) -> Iterator[tuple[str, str, Any]]:
    """Each thing that can conflict by itself: its name, its field, and that field's value with nothing else in it."""
    for field_name, value in spec.items():
        if keys := ENTRY_IDS.get(field_name):
            for exception in value:
                yield f"{field_name}[{'/'.join(exception[key] for key in keys)}]", field_name, [exception]
        else:
            yield field_name, field_name, value


def _entry_of(warning: Json) -> str:
    if throttle := warning.get("throttle"):
        return f"throttles[{throttle}]"
    if warning["workflowId"] is None:
        return f"sessions[{warning['sessionId']}]"
    return f"workflows[{warning['sessionId']}/{warning['workflowId']}]"


def _problem(spec: Json) -> str | None:
    """The schema cannot check everything, such as a duration's range, and one bad spec must not block the others."""
    try:
        WholeLimits.model_validate(spec)
    except ValidationError as error:
        return str(problems_of(error, "spec")[0])
    return None
