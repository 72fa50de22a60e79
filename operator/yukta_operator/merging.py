"""Merges the SchedulerLimits of one server into one limits document. Pure."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from yukta.contracts.limits import Limits
from yukta.contracts.problems import problems_of
from yukta_operator.objects import Json, name_of
from yukta_operator.resources.conditions import Reason, Verdict

_EXCEPTION_KEYS = {"sessions": ("sessionId",), "workflows": ("sessionId", "workflowId")}


@dataclass(slots=True)
class Merged:
    document: Json = field(default_factory=dict)
    """Only what some resource sets, so that the server's settings decide the rest."""
    left_out: dict[str, list[Verdict]] = field(default_factory=dict)
    """By resource name: why each of its entries that is not in the document was left out."""


def merge(resources: Iterable[Json]) -> Merged:
    """The older resource stands. Kubernetes records whole seconds, so the name settles a tie."""
    merged = Merged()
    setters: dict[str, str] = {}
    for resource in sorted(resources, key=lambda each: (each["metadata"]["creationTimestamp"], name_of(each))):
        for entry, field_name, value in _entries(resource["spec"]):
            if objection := _conflict(entry, setters) or _invalid(entry, {field_name: value}):
                merged.left_out.setdefault(name_of(resource), []).append(objection)
                continue
            setters[entry] = name_of(resource)
            if field_name in _EXCEPTION_KEYS:
                merged.document.setdefault(field_name, []).extend(value)
            else:
                merged.document[field_name] = value
    return merged


def _entries(spec: Json) -> Iterator[tuple[str, str, Any]]:
    """Each thing that stands or falls alone: its name, its field, and that field's value with nothing else in it."""
    for field_name, value in spec.items():
        if keys := _EXCEPTION_KEYS.get(field_name):
            for exception in value:
                yield f"{field_name}[{'/'.join(exception[key] for key in keys)}]", field_name, [exception]
        elif field_name != "serverRef":
            yield field_name, field_name, value


def _conflict(entry: str, setters: dict[str, str]) -> Verdict | None:
    if entry not in setters:
        return None
    return Verdict(Reason.CONFLICT, f"{entry} is already set by the older SchedulerLimits {setters[entry]}")


def _invalid(entry: str, document: Json) -> Verdict | None:
    """The schema cannot check everything, such as a duration's range, and one team's slip must not block the others."""
    try:
        Limits.model_validate(document)
    except ValidationError as error:
        return Verdict(Reason.INVALID_SPEC, f"{entry}: {problems_of(error)[0].message}")
    return None
