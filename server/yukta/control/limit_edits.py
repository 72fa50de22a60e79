"""Laying limits over others, and telling them apart. Pure.

A `Limits` stands for the fields that were set in it. Exceptions are matched by their ids, then field by field, so that
holding one session keeps its weight and every other session's exception. Throttles are matched by name.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

from yukta.contracts.base import Model
from yukta.contracts.limits import EXCEPTION_LISTS, Limits, SessionLimits, ThrottleLimits, WorkflowLimits

_IDS = frozenset({"session_id", "workflow_id", "name"})

ModelT = TypeVar("ModelT", bound=Model)
_Exception = SessionLimits | WorkflowLimits | ThrottleLimits


@dataclass(frozen=True, slots=True)
class Edit:
    """A change to some limits. With `lasts`, it is an override."""

    fields: Limits
    lasts: timedelta | None
    lift: frozenset[str]
    """What the override is to set no longer, by names such as `sessions[shop].hold`."""
    remove: frozenset[str]
    """Exceptions, by names such as `sessions[shop]`."""

    @property
    def is_lasting(self) -> bool:
        return self.lasts is None and bool(self.fields.model_fields_set or self.remove or not self.lift)


def exception_names(limits: Limits) -> set[str]:
    return {f"{name}[{entry.name}]" for name in EXCEPTION_LISTS for entry in getattr(limits, name)}


def lists_without(limits: Limits, removed: Collection[str]) -> dict[str, Any]:
    """Each list that has one of these exceptions, as JSON has it once they are gone."""
    lists = {}
    for name in EXCEPTION_LISTS:
        kept = [entry for entry in getattr(limits, name) if f"{name}[{entry.name}]" not in removed]
        if len(kept) < len(getattr(limits, name)):
            lists[name] = [entry.model_dump(mode="json") for entry in kept]
    return lists


def defaults_for(limits: Limits, removed: Collection[str]) -> dict[str, Any]:
    """These exceptions with every field at its default, which undoes them while it lies on top."""
    return {
        name: [_blank(e).model_dump(mode="json") for e in getattr(limits, name) if f"{name}[{e.name}]" in removed]
        for name in EXCEPTION_LISTS
    }


def set_fields(limits: Limits) -> dict[str, Any]:
    return limits.model_dump(mode="json", exclude_unset=True)


def overlaid(under: Limits, top: Limits) -> Limits:
    values = _set_values(top)
    for name in values.keys() & EXCEPTION_LISTS:
        entries = _by_name(getattr(under, name))
        for key, entry in _by_name(values[name]).items():
            entries[key] = entries[key].model_copy(update=_set_values(entry)) if key in entries else entry
        values[name] = tuple(entries.values())
    return under.model_copy(update=values)


def without_override(sent_back: Limits, override: Limits, document: Limits) -> Limits:
    """For limits that were read during an override: what still has the override's value gets the document's again."""
    values = {}
    for name in sent_back.model_fields_set & override.model_fields_set & set(EXCEPTION_LISTS):
        tops, unders = _by_name(getattr(override, name)), _by_name(getattr(document, name))
        entries = []
        for key, entry in _by_name(getattr(sent_back, name)).items():
            restored = _restored(entry, tops[key], unders.get(key) or _blank(entry)) if key in tops else entry
            if key in unders or key not in tops or vars(restored) != vars(_blank(entry)):
                entries.append(restored)
        values[name] = tuple(entries)
    return _restored(sent_back, override, document).model_copy(update=values)


def edits(sent_back: Limits, in_force: Limits) -> Limits:
    """Only what differs from the limits in force."""
    values = _differing(sent_back, in_force)
    for name in values.keys() & EXCEPTION_LISTS:
        known = _by_name(getattr(in_force, name))
        values[name] = tuple(
            _blank(entry).model_copy(update=differing)
            for key, entry in _by_name(values[name]).items()
            if (differing := _differing(entry, known.get(key) or _blank(entry)))
        )
    return Limits().model_copy(update={name: value for name, value in values.items() if value != ()})


def changes(before: Limits, after: Limits) -> dict[str, Any]:
    """Each field or single exception that differs."""
    old, new = dict(_parts(before)), dict(_parts(after))
    return {
        name: {"before": old.get(name), "after": new.get(name)} for name in old | new if old.get(name) != new.get(name)
    }


def _parts(limits: Limits) -> Iterator[tuple[str, Any]]:
    for name, value in limits.model_dump(mode="json").items():
        if name in EXCEPTION_LISTS:
            yield from zip((f"{name}[{entry.name}]" for entry in getattr(limits, name)), value, strict=True)
        else:
            yield name, value


def _by_name(entries: tuple[_Exception, ...]) -> dict[str, _Exception]:
    return {entry.name: entry for entry in entries}


def _set_values(model: Model) -> dict[str, Any]:
    return {name: getattr(model, name) for name in model.model_fields_set}


def _differing(model: Model, other: Model) -> dict[str, Any]:
    return {name: value for name, value in _set_values(model).items() if value != getattr(other, name)}


def _blank(entry: _Exception) -> _Exception:
    return type(entry).model_validate(entry.model_dump(include=set(_IDS)))


def _restored(sent_back: ModelT, top: Model, under: Model) -> ModelT:
    untouched = (top.model_fields_set & sent_back.model_fields_set) - _differing(top, sent_back).keys()
    return sent_back.model_copy(update={name: getattr(under, name) for name in untouched})
