"""Reads the structure of a workflow's `input`, to refuse what is unsafe and to weigh the rest."""

from collections.abc import Iterator
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import islice
from math import inf
from typing import Any
from urllib.parse import unquote

from yukta.contracts.errors import BadInput, Problem
from yukta.contracts.problems import MAX_PROBLEMS, place
from yukta.workflow.validation import suggestion

MAX_DEPTH = 32
MAX_PARTS = 2000

Path = tuple[str | int, ...]

_DRAFTS = (
    "https://json-schema.org/draft/2020-12/schema",
    "https://json-schema.org/draft/2019-09/schema",
    "http://json-schema.org/draft-07/schema",
)
_DEFINITIONS = {"$defs", "definitions"}
_BY_NAME = {"properties", "patternProperties", "dependentSchemas", "dependencies", *_DEFINITIONS}
_ON_THE_SAME_VALUE = {"allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas", "dependencies"}
_UNBOUNDED = {"unevaluatedItems", "unevaluatedProperties", "contentSchema", "contentMediaType", "contentEncoding"}
_WITH_SCHEMAS = {
    *_BY_NAME,
    *_ON_THE_SAME_VALUE,
    *("items", "prefixItems", "additionalItems", "contains", "additionalProperties", "propertyNames"),
    *("unevaluatedItems", "unevaluatedProperties", "contentSchema"),
}
_NOTES = {"title", "description", "default", "examples", "deprecated", "readOnly", "writeOnly", "$comment"}
_WEIGHTS = {
    **dict.fromkeys(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "format"), 10),
    **dict.fromkeys(("pattern", "patternProperties", "uniqueItems"), 100),
    "multipleOf": 500,
}
_KNOWN = {
    *_WITH_SCHEMAS,
    *_UNBOUNDED,
    *_NOTES,
    *_WEIGHTS,
    *("$ref", "$schema", "$id", "type", "enum", "const", "required", "dependentRequired"),
    *(bound + what for bound in ("min", "max") for what in ("Length", "Items", "Properties", "Contains")),
}
_PLAIN_FORMATS = {"date", "date-time", "time", "duration", "email", "uri", "uuid", "ipv4", "ipv6"}
_LOCAL_ONLY = "a reference must point into this schema, as #/$defs/name does; nothing is ever fetched"


@dataclass(frozen=True, slots=True)
class Survey:
    weight: float
    """The keywords that one byte of a payload may meet, with references written out. Infinite if there is no bound."""
    patterns: dict[str, str]
    """The place of each."""
    warnings: list[Problem]


def survey(schema: dict[str, Any]) -> Survey:
    """Raises BadInput. It takes any JSON: whether each keyword has a value of its kind is checked afterwards."""
    parts = dict(islice(_parts(schema, (), 0), MAX_PARTS + 1))
    if len(parts) > MAX_PARTS:
        raise BadInput.at("input", f"it holds more than {MAX_PARTS} schemas")
    by_pointer = {tuple(map(str, path)): path for path in parts}
    uses: dict[Path, list[Path]] = {path: [] for path in parts}
    uses_on_same_value: dict[Path, list[Path]] = {path: [] for path in parts}
    patterns: dict[str, str] = {}
    problems: list[Problem] = []
    warnings: list[Problem] = []
    for path, part in parts.items():
        for keyword, child, _ in _children(part, path):
            if keyword not in _DEFINITIONS:
                uses[path].append(child)
            if keyword in _ON_THE_SAME_VALUE:
                uses_on_same_value[path].append(child)
        for keyword, value in part.items():
            at = place((*path, keyword), "input")
            if keyword == "$ref" and (target := by_pointer.get(_pointer(value))) is not None:
                uses[path].append(target)
                uses_on_same_value[path].append(target)
            elif keyword in ("$ref", "$dynamicRef", "$recursiveRef"):
                problems.append(Problem(at, _LOCAL_ONLY))
            elif keyword in ("$id", "$schema") and path:
                problems.append(Problem(at, "it is allowed only at the top of the schema"))
            elif keyword == "$schema" and str(value).removesuffix("#") not in _DRAFTS:
                problems.append(Problem(at, f"leave it out, or give one of {', '.join(_DRAFTS)}"))
            elif keyword == "pattern" and isinstance(value, str):
                patterns[value] = at
            elif keyword == "patternProperties" and isinstance(value, dict):
                patterns |= dict.fromkeys(value, at)
            elif keyword not in _KNOWN and not keyword.startswith("x-") and len(warnings) < 20:
                warnings.append(Problem(at, f"this keyword checks nothing{suggestion(keyword, _KNOWN)}"))
    try:
        TopologicalSorter(uses_on_same_value).prepare()
    except CycleError as error:
        problems.append(Problem(place(error.args[1][0], "input"), "its references go round in a circle"))
    if problems:
        raise BadInput(problems[:MAX_PROBLEMS])
    return Survey(_weight(parts, uses), patterns, warnings)


def _parts(schema: Any, path: Path, depth: int) -> Iterator[tuple[Path, dict[str, Any]]]:
    if depth > MAX_DEPTH:
        raise BadInput.at(place(path, "input"), f"schemas may be nested at most {MAX_DEPTH} deep")
    yield path, (part := schema if isinstance(schema, dict) else {})
    for _, child_path, child in _children(part, path):
        yield from _parts(child, child_path, depth + 1)


def _children(part: dict[str, Any], path: Path) -> Iterator[tuple[str, Path, Any]]:
    for keyword, value in part.items():
        if keyword in _BY_NAME and isinstance(value, dict):
            yield from ((keyword, (*path, keyword, name), each) for name, each in value.items())
        elif keyword in _WITH_SCHEMAS and isinstance(value, list):
            yield from ((keyword, (*path, keyword, index), each) for index, each in enumerate(value))
        elif keyword in _WITH_SCHEMAS:
            yield keyword, (*path, keyword), value


def _pointer(reference: object) -> tuple[str, ...]:
    if not isinstance(reference, str) or not f"{reference}/".startswith("#/"):
        return ("nowhere",)
    return tuple(step.replace("~1", "/").replace("~0", "~") for step in unquote(reference).split("/")[1:])


def _weight(parts: dict[Path, dict[str, Any]], uses: dict[Path, list[Path]]) -> float:
    weights: dict[Path, float] = {}
    depths: dict[Path, int] = {}
    try:
        for path in TopologicalSorter(uses).static_order():
            depths[path] = 1 + max((depths[used] for used in uses[path]), default=0)
            own = 1.0 + sum(_keyword_weight(*each) for each in parts[path].items())
            weights[path] = own + sum(weights[used] for used in uses[path])
    except CycleError:
        return inf
    return weights[()] if depths[()] <= MAX_DEPTH else inf


def _keyword_weight(keyword: str, value: object) -> float:
    if keyword in _UNBOUNDED or (keyword == "format" and str(value) not in _PLAIN_FORMATS):
        return inf
    if keyword in _NOTES or keyword in _DEFINITIONS:
        return 0
    if keyword == "patternProperties" and isinstance(value, dict):
        return _WEIGHTS[keyword] * len(value)
    is_data = keyword not in _WITH_SCHEMAS or keyword == "dependencies"
    return _WEIGHTS.get(keyword, 1) + (len(str(value)) // 8 if is_data else 0)
