"""Compiles a workflow's `input`, and checks payloads against it."""

import re
from collections.abc import Generator, Sequence
from functools import cached_property
from itertools import islice
from typing import Any

import jsonschema_rs

from yukta.contracts import payloads
from yukta.contracts.errors import BadInput, Problem
from yukta.contracts.problems import place
from yukta.nodes.builtin.evaluation import MAX_INLINE_BYTES, MAX_INLINE_WORK, Evaluator
from yukta.nodes.builtin.formulas import before_run
from yukta.nodes.environment import NodeEnvironment
from yukta.nodes.formula_pool import MAX_CPU_S
from yukta.workflow.input_schema import survey
from yukta.workflow.protocol import NodeError, Output, output

MAX_SCHEMA_BYTES = 64 * 1024
MAX_PATTERNS = 100
MAX_PATTERN_CHARS = 1000
MAX_MISFITS = 20

_MAX_INLINE_WEIGHT = 2000
_EXPLAINING_WEIGHT = 50
"""Saying what is wrong costs this many times as much as finding that something is."""
_LINEAR = jsonschema_rs.RegexOptions(size_limit=2**15, dfa_size_limit=2**16)
_BACKTRACKING = jsonschema_rs.FancyRegexOptions(size_limit=2**20)
_TYPES = "object, array, string, number, integer, boolean or null"


class Input(Evaluator):
    """What is provably little work is checked in place, and the rest in a process of the pool."""

    def __init__(self, schema: dict[str, Any], weight: float | None, environment: NodeEnvironment) -> None:
        """`weight` is None for a schema that is not even compiled outside the pool."""
        super().__init__({}, environment)
        self._schema = schema
        self._is_light = weight is not None
        self._max_quick_bytes = min(MAX_INLINE_BYTES, MAX_INLINE_WORK / weight) if weight else 0
        self._max_inline_bytes = self._max_quick_bytes / _EXPLAINING_WEIGHT

    async def check(self, json: bytes, session_id: str, workflow_id: str) -> None:
        if len(json) <= self._max_quick_bytes and self.validator.is_valid(payloads.decode(json)):
            return
        try:
            [result] = await self.process(json, before_run(session_id, workflow_id))
        except NodeError:
            cause = (
                f"checking it against the workflow's input fails, or takes more than {MAX_CPU_S}s or too much memory"
            )
            raise BadInput.at("payload", cause) from None
        if misfits := payloads.decode(result.json):
            raise BadInput([Problem(*misfit) for misfit in misfits])

    @cached_property
    def validator(self) -> jsonschema_rs.Validator:
        patterns = _LINEAR if self._is_light else _BACKTRACKING
        # A payload's values may be secret, and a refusal may be logged.
        return jsonschema_rs.validator_for(
            self._schema, validate_formats=True, offline=True, mask="it", pattern_options=patterns
        )

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "validator"}

    def _evaluate(self, json: bytes, variables: dict[str, Any]) -> Sequence[Output]:
        try:
            errors = islice(self.validator.iter_errors(variables["payload"]), MAX_MISFITS)
            return (output([_misfit(error) for error in errors]),)
        except ValueError as error:
            raise NodeError(str(error)[:300]) from None


def compile_input(
    document: dict[str, Any], environment: NodeEnvironment
) -> Generator[bool, None, tuple[Input, list[Problem]]]:
    """Gives the warnings too, or raises BadInput. Before each step it says that this may take long."""
    yield True
    if len(payloads.encode_stored(document)) > MAX_SCHEMA_BYTES:
        raise BadInput.at("input", f"it is larger than {MAX_SCHEMA_BYTES} bytes")
    schema = {keyword: value for keyword, value in document.items() if keyword != "$id"}
    found = survey(schema)
    if len(found.patterns) > MAX_PATTERNS:
        raise BadInput.at("input", f"it has more than {MAX_PATTERNS} patterns")
    is_light = found.weight <= _MAX_INLINE_WEIGHT
    for pattern, at in found.patterns.items():
        yield True
        _check_pattern(pattern, at)
        is_light = is_light and _compiles(pattern, _LINEAR)
    yield True
    compiled = Input(schema, found.weight if is_light else None, environment)
    try:
        jsonschema_rs.meta.validate(schema)
        if is_light:
            compiled.validator.is_valid(None)
    except jsonschema_rs.ValidationError as error:
        is_type = error.instance_path[-1:] == ["type"] and error.instance_path[-2:-1] != ["properties"]
        message = f"expected {_TYPES}, or a list of them" if is_type else error.message[:300]
        raise BadInput.at(place(error.instance_path, "input"), message) from None
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        raise BadInput.at("input", str(error)[:300]) from None
    return compiled, found.warnings


def _check_pattern(pattern: str, at: str) -> None:
    if len(pattern) > MAX_PATTERN_CHARS:
        raise BadInput.at(at, f"a pattern has at most {MAX_PATTERN_CHARS} characters")
    # Ignoring case can make a short pattern take a second to compile.
    if re.search(r"\(\?[^:=!<]", re.sub(r"(?s)\\.", "_", pattern)):
        raise BadInput.at(at, "JSON Schema's patterns have no flags such as (?i): write [Aa] for either case")
    if not _compiles(pattern, _BACKTRACKING):
        raise BadInput.at(at, f"{pattern[:80]!r} is not a regular expression, or repeats too much")


def _compiles(pattern: str, options: jsonschema_rs.RegexOptions | jsonschema_rs.FancyRegexOptions) -> bool:
    try:
        jsonschema_rs.validator_for({"pattern": pattern}, pattern_options=options)
    except ValueError:
        return False
    return True


def _misfit(error: jsonschema_rs.ValidationError) -> tuple[str, str]:
    path, message = error.instance_path, error.message[:300]
    if error.kind.name == "required":
        path, message = [*path, str(error.kind.as_dict()["property"])], "it is required"
    return place(path, "payload"), message
