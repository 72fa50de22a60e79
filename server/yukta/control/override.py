"""The on-call override: parts that lie on top of the document, each until its own end. Pure."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from yukta.contracts.errors import BadInput
from yukta.contracts.limits import ENTRY_IDS, EXCEPTION_LISTS, MAX_EXCEPTIONS, MAX_THROTTLES, Limits
from yukta.contracts.times import format_time

MAX_PARTS = 1000
MAX_VALUES = 200_000


class Place(NamedTuple):
    """Where a value is in a limits document."""

    field: str
    listed_in: str = ""
    ids: tuple[str, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        """Its own name, such as `sessions[shop].hold`, and those of what it is in."""
        entry = f"{self.listed_in}[{'/'.join(self.ids)}]"
        return (f"{entry}.{self.field}", entry, self.listed_in) if self.listed_in else (self.field,)


Values = Mapping[Place, Any]


def values_of(fields: Mapping[str, Any]) -> Values:
    """From some fields of a limits document, as JSON has them."""
    values = {Place(name): value for name, value in fields.items() if name not in EXCEPTION_LISTS}
    for listed_in, id_fields in ENTRY_IDS.items():
        for entry in fields.get(listed_in, ()):
            ids = tuple(entry[name] for name in id_fields)
            # An exception that sets nothing is kept by its id.
            for name in [name for name in entry if name not in id_fields] or id_fields[:1]:
                values[Place(name, listed_in, ids)] = entry[name]
    return values


def _fields_of(values: Values) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    entries: dict[tuple[str, tuple[str, ...]], dict[str, Any]] = {}
    for (name, listed_in, ids), value in values.items():
        if listed_in and (listed_in, ids) not in entries:
            entries[listed_in, ids] = dict(zip(ENTRY_IDS[listed_in], ids, strict=True))
            fields.setdefault(listed_in, []).append(entries[listed_in, ids])
        (entries[listed_in, ids] if listed_in else fields)[name] = value
    return fields


@dataclass(frozen=True, slots=True)
class Part:
    """What one request overrode."""

    id: int
    values: Values
    actor: str
    until_ms: int


@dataclass(frozen=True)
class Override:
    """Oldest part first: a later one wins while it lasts. With no parts, there is no override."""

    parts: tuple[Part, ...] = ()

    @classmethod
    def from_stored(cls, stored: dict[str, Any] | None) -> "Override":
        parts = stored.get("parts", [stored]) if stored else []
        return cls(tuple(Part(p.get("id", 0), values_of(p["fields"]), p["actor"], p["untilMs"]) for p in parts))

    def stored(self) -> dict[str, Any] | None:
        """A release that knows no parts reads the whole."""
        return self._written("untilMs", int)

    def view(self) -> dict[str, Any] | None:
        return self._written("until", format_time)

    @cached_property
    def fields(self) -> Limits:
        return Limits.model_validate(_fields_of(self._values))

    @cached_property
    def names(self) -> set[str]:
        return {name for place in self._values for name in place.names}

    def joined(self, part: Part) -> "Override":
        # Renewing a value replaces it. Other hidden values wait for the part above to be ended early, if there is room.
        joined = Override((*self.parts, part))._unhidden(
            lambda part, place: (place, repr(part.values[place]), part.actor)
        )
        if joined._is_too_large:
            joined = joined._unhidden(lambda _, place: place)
        if joined._is_too_large:
            raise BadInput.at("for", f"an override holds at most {MAX_PARTS} parts and {MAX_VALUES} values: end some")
        for name, entries in _fields_of(joined._values).items():
            most, what = (MAX_THROTTLES, "throttles") if name == "throttles" else (MAX_EXCEPTIONS, "exceptions")
            if name in EXCEPTION_LISTS and len(entries) > most:
                raise BadInput.at(name, f"an override holds at most {most} {what}")
        return joined

    def moved(self, actor: str, until_ms: int) -> "Override":
        return Override(tuple(replace(part, actor=actor, until_ms=until_ms) for part in self.parts))

    def split(self, goes: Callable[[Part, Place], bool]) -> tuple["Override", "Override"]:
        """What stays, and what goes."""
        return self._only(lambda part, place: not goes(part, place)), self._only(goes)

    def lifted(self, names: Collection[str]) -> tuple["Override", "Override"]:
        return self.split(lambda _, place: any(name in names for name in place.names))

    @cached_property
    def _values(self) -> Values:
        return {place: value for part in self.parts for place, value in part.values.items()}

    @property
    def _is_too_large(self) -> bool:
        sizes = (1 + len(each) if isinstance(each, list) else 1 for part in self.parts for each in part.values.values())
        return len(self.parts) > MAX_PARTS or sum(sizes) > MAX_VALUES

    def _unhidden(self, key_of: Callable[[Part, Place], Hashable]) -> "Override":
        """Without each value for which a later part has the same key, and lasts as long."""
        ends_ms: dict[Hashable, int] = {}

        def shows(part: Part, place: Place) -> bool:
            if ends_ms.get(key := key_of(part, place), 0) >= part.until_ms:
                return False
            ends_ms[key] = part.until_ms
            return True

        return Override(tuple(_narrowed(reversed(self.parts), shows))[::-1])

    def _only(self, keeps: Callable[[Part, Place], bool]) -> "Override":
        return Override(tuple(_narrowed(self.parts, keeps)))

    def _written(self, end: str, write: Callable[[int], object]) -> dict[str, Any] | None:
        if not self.parts:
            return None
        return {
            "fields": _fields_of(self._values),
            "actor": self.parts[-1].actor,
            end: write(max(part.until_ms for part in self.parts)),
            "parts": [
                {"id": part.id, "fields": _fields_of(part.values), "actor": part.actor, end: write(part.until_ms)}
                for part in self.parts
            ],
        }


def _narrowed(parts: Iterable[Part], keeps: Callable[[Part, Place], bool]) -> Iterator[Part]:
    for part in parts:
        if values := {place: value for place, value in part.values.items() if keeps(part, place)}:
            yield replace(part, values=values)
