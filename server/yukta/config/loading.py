"""Merges the sources of settings: flags beat the environment, which beats the file."""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import javaproperties

from yukta.config.documents import read_document, read_text
from yukta.config.typos import CURLY_QUOTES
from yukta.contracts.errors import BadInput, Problem
from yukta.contracts.setting_keys import flatten_keys, setting_keys, settings_from_keys
from yukta.contracts.settings import Settings

log = logging.getLogger(__name__)

_QUOTED = re.compile(f"[\"'{CURLY_QUOTES}].*[\"'{CURLY_QUOTES}]")


def variable_name(key: str) -> str:
    return key.upper().replace(".", "_").replace("-", "_")


def load_settings(config_file: Path | None, environment: Mapping[str, str], definitions: Sequence[str]) -> Settings:
    """`definitions` are the `key=value` of each flag. Raises BadInput that says where a wrong value came from."""
    sources = [(str(config_file), _read_file(config_file))] if config_file else []
    for key in setting_keys():
        if (name := variable_name(key)) in environment:
            sources.append((name, {key: environment[name]}))
    sources.append(("the command line", dict(map(_split_definition, definitions))))

    values: dict[str, object] = {}
    origins: dict[str, str] = {}
    for origin, document in sources:
        try:
            flat = flatten_keys(document)
        except BadInput as error:
            raise BadInput([_from(origin, problem) for problem in error.problems]) from None
        values |= flat
        origins |= dict.fromkeys(flat, origin)
    try:
        return settings_from_keys(values)
    except BadInput as error:
        raise BadInput([_from(origins.get(p.field.partition("[")[0]), p) for p in error.problems]) from None


def _from(origin: str | None, problem: Problem) -> Problem:
    return Problem(f"{problem.field} (from {origin})", problem.message) if origin else problem


def _split_definition(definition: str) -> tuple[str, str]:
    key, equals, value = definition.partition("=")
    if not equals:
        raise BadInput.at(f"-D {key[:200]}", "expected -D key=value")
    return key.strip(), value


def _read_file(path: Path) -> Mapping[str, object]:
    if path == Path():
        raise BadInput.at("--config", "expected a file's name, and got nothing or '.'")
    document = _read_properties(path) if path.suffix.lower() == ".properties" else read_document(path, if_empty={})
    if not isinstance(document, dict):
        raise BadInput.at(str(path), "expected YAML with 'key: value' lines; a key=value file must end in .properties")
    if not document:
        log.warning("The settings file %s sets nothing: it is empty, or has only comments", path)
    return document


def _read_properties(path: Path) -> dict[str, str]:
    values: dict[str, str] = {}
    line = 1
    elements: Iterable[javaproperties.PropertiesElement] = javaproperties.parse(read_text(path))
    try:
        for element in elements:
            if isinstance(element, javaproperties.KeyValue):
                key, value = element.key.strip(), element.value.strip()
                if key in values:
                    raise BadInput.at(str(path), f"line {line}: the key {key[:80]!r} is repeated")
                if _QUOTED.fullmatch(value):
                    raise BadInput.at(str(path), f"line {line}: remove the quotes, which would be part of the value")
                values[key] = value
            line += element.source.count("\n")
    except javaproperties.InvalidUEscapeError:
        raise BadInput.at(str(path), f"line {line}: \\u must be followed by four hexadecimal digits") from None
    return values
