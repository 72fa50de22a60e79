"""From dotted keys, as flags, variables and files give them, to `Settings`."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from functools import cache
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic.alias_generators import to_camel

from yukta.contracts import payloads
from yukta.contracts.errors import BadInput, Problem
from yukta.contracts.limits import EXCEPTION_LISTS
from yukta.contracts.problems import problems_of
from yukta.contracts.settings import Settings

ROOT_KEY = "yukta"

_MAX_PROBLEMS = 20
"""Each suggestion costs a millisecond."""
_LISTS_OF_RECORDS = frozenset(
    {
        "yukta.api-keys",
        "yukta.auth.issuers",
        "yukta.grants",
        "yukta.workers.tokens",
        *(f"yukta.execution.{name}" for name in EXCEPTION_LISTS),
    }
)
_INDEXED_KEY = re.compile(r"([^\[]+)\[([0-9]{1,5})\](?:\.(.+))?")


@cache
def setting_keys() -> tuple[str, ...]:
    def walk(model: type[BaseModel], prefix: str) -> Iterator[str]:
        for name, field in model.model_fields.items():
            key = f"{prefix}.{_kebab(name)}"
            if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
                yield from walk(field.annotation, key)
            else:
                yield key

    return tuple(walk(Settings, ROOT_KEY))


def flatten_keys(document: Mapping[str, object]) -> dict[str, object]:
    """One entry for each setting, whether it was written nested, dotted, or as `list[0].field`."""
    flat: dict[str, object] = {}
    indexed: dict[str, dict[int, Any]] = {}
    seen = set()
    problems = []
    for key, value in _leaves(document, ""):
        match = _INDEXED_KEY.fullmatch(key)
        name = match[1] if match else key
        if name not in setting_keys():
            problems.append(Problem(name[:200], f"unknown setting; did you mean {_nearest_key(name)}?"))
        elif name in flat or (not match and name in indexed):
            problems.append(Problem(name, "it is given twice"))
        elif not match:
            flat[name] = value
        elif (name in _LISTS_OF_RECORDS) != bool(match[3]):
            problems.append(Problem(key, f"expected {name}[{match[2]}]{'' if match[3] else '.FIELD'}"))
        elif key in seen:
            problems.append(Problem(key[:200], "it is given twice"))
        elif match[3]:
            indexed.setdefault(name, {}).setdefault(int(match[2]), {})[match[3]] = value
        else:
            indexed.setdefault(name, {})[int(match[2])] = value
        seen.add(key)
        if len(problems) == _MAX_PROBLEMS:
            break
    if problems:
        raise BadInput(problems)
    return flat | {name: [items[index] for index in sorted(items)] for name, items in indexed.items()}


def settings_from_keys(values: Mapping[str, object]) -> Settings:
    """Values may be text, as they are in flags and variables. None is the default. Raises BadInput."""
    tree: dict[str, Any] = {}
    for key, value in flatten_keys(values).items():
        if value is not None:
            *parents, leaf = map(_field_alias, key.split(".")[1:])
            section = tree
            for parent in parents:
                section = section.setdefault(parent, {})
            section[leaf] = _records(key, value) if key in _LISTS_OF_RECORDS else value
    try:
        return Settings.model_validate(tree)
    except ValidationError as error:
        raise BadInput([Problem(_kebab(p.field), p.message) for p in problems_of(error, ROOT_KEY)]) from None


def _leaves(document: Mapping[str, object], prefix: str) -> Iterator[tuple[str, object]]:
    for name, value in document.items():
        key = prefix + _kebab(str(name))
        if isinstance(value, Mapping) and key not in setting_keys():
            yield from _leaves(value, f"{key}.")
        elif value is not None or not any(known.startswith(f"{key}.") for known in setting_keys()):
            yield key, value


def _nearest_key(wrong: str) -> str:
    same_ending = [key for key in setting_keys() if key.endswith("." + wrong.removeprefix(f"{ROOT_KEY}."))]
    return get_close_matches(wrong[:200], same_ending or setting_keys(), n=1, cutoff=0)[0]


def _field_alias(name: str) -> str:
    return to_camel(_kebab(name).replace("-", "_"))


def _records(key: str, value: object) -> list[dict[str, object]]:
    try:
        records = payloads.decode(value.encode(errors="replace")) if isinstance(value, str) else value
    except payloads.NotJson as error:
        raise BadInput.at(key, f"expected a JSON list of objects: {error}") from None
    if not isinstance(records, list | tuple) or not all(isinstance(record, Mapping) for record in records):
        raise BadInput.at(key, "expected a list of objects")
    for index, record in enumerate(records):
        for name, count in Counter(_kebab(str(name)) for name in record).items():
            if count > 1:
                raise BadInput.at(f"{key}[{index}].{name[:200]}", "it is given twice")
    return [{_field_alias(str(name)): item for name, item in record.items()} for record in records]


def _kebab(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|_", "-", name).lower()
