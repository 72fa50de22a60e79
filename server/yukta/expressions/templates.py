"""Handlebars templates over the names of `workflow.names`."""

import re
from collections.abc import Iterator
from math import inf
from typing import Any

from yukta.expressions.handlebars.rendering import Rendering
from yukta.expressions.handlebars.tags import Call, Literal, place
from yukta.expressions.handlebars.tree import Tree
from yukta.expressions.handlebars.values import BLOCK_HELPERS, HELPERS
from yukta.workflow.names import Path
from yukta.workflow.protocol import NodeError

MAX_TEMPLATE_CHARACTERS = 65_536
_LOOP_WEIGHT = 16
_PLACEHOLDER = re.compile(r"\$\{([A-Za-z_][^{}]{0,80})\}")
_AFTER_THE_PAYLOAD = ("start", "nodes", "run")
"""A field of the payload hides these."""


class Template:
    """Raises ValueError if the source does not compile."""

    is_certain = False
    """`{{nodes.x}}` may be a field of the payload, or of an item in a loop."""

    def __init__(self, source: str, max_result_bytes: int) -> None:
        if len(source) > MAX_TEMPLATE_CHARACTERS:
            raise ValueError(f"a template has at most {MAX_TEMPLATE_CHARACTERS} characters")
        try:
            tree, self.objection = _read(source)
        except RecursionError:
            raise ValueError("the template is nested too deeply") from None
        self._source = source
        self._body = tree.body
        self._max_result_bytes = max_result_bytes
        self.paths = frozenset(_paths(tree, source))
        self.warning: str | None = None
        if found := _PLACEHOLDER.search(source):
            self.warning = f"{found[0]} is printed as it stands; a template has " + "{{" + found[1] + "}}"
        self.weight = _weight(tree, source)

    def __reduce__(self) -> tuple[Any, ...]:
        return Template, (self._source, self._max_result_bytes)

    def evaluate(self, variables: dict[str, Any]) -> str:
        # `{{name}}` is short for `{{payload.name}}`; it would otherwise be silently empty.
        fields = variables["payload"] if isinstance(variables["payload"], dict) else {}
        context = {**fields, **variables, **{name: fields[name] for name in _AFTER_THE_PAYLOAD if name in fields}}
        try:
            return Rendering(self._max_result_bytes).render(self._body, context)
        except RecursionError:
            raise NodeError("the template is nested too deeply") from None
        except (ValueError, TypeError, OverflowError) as error:
            raise NodeError(str(error)[:300]) from None


def _read(source: str) -> tuple[Tree, str | None]:
    """The tree, and the first mistake that does not keep it from running."""
    try:
        tree = Tree(source)
    except ValueError as error:
        objection = f"the template does not compile: {error}"
        try:
            return Tree(source, loosely=True), objection
        except ValueError:
            raise ValueError(objection) from None
    for call in tree.calls:
        if misuse := _misuse(call):
            return tree, f"{place(source, call.position)}: {misuse}"
    return tree, None


def _paths(tree: Tree, source: str) -> Iterator[Path]:
    if "metadata" in source or any(path.parts in ((), ("root",)) for path in tree.paths):
        yield ("metadata",)
    for path in tree.paths:
        parts = path.parts[1:] if path.is_data else path.parts
        if parts and parts[0] in _AFTER_THE_PAYLOAD:
            yield parts


def _misuse(call: Call) -> str | None:
    name = call.name
    if name in BLOCK_HELPERS and call.opens_block:
        if len(call.arguments) == 1:
            return None
        return f"#{name} takes one argument; a helper inside it needs parentheses, as in (eq a b)"
    if not call.names_helper:
        return None
    if name in BLOCK_HELPERS:
        return f"{name} opens a block: write " + "{{#" + name + " ...}}"
    if name not in HELPERS:
        return f"unknown helper {name[:80]!r}; the helpers are {', '.join((*BLOCK_HELPERS, *HELPERS))}"
    if call.opens_block:
        return f"{name} opens no block: write " + "{{#if (" + name + " ...)}}"
    return "lookup takes two arguments" if name == "lookup" and len(call.arguments) != 2 else None


def _weight(tree: Tree, source: str) -> float:
    """As `weights.weight_of` is for an expression."""
    weight = 1 + len(tree.calls) + len(tree.paths) + len(source) / 64
    if any(map(_multiplies, tree.calls)):
        return inf
    if not any(call.opens_block and call.name not in ("if", "unless", "with") for call in tree.calls):
        return weight
    # With `../`, `@root` or a block parameter, each turn of a loop can read more than its own item.
    reads_outside = any(path.up or (path.is_data and path.parts[:1] == ("root",)) for path in tree.paths)
    return inf if reads_outside or re.search(r"\bas\s*\|", source) else weight * _LOOP_WEIGHT


def _multiplies(call: Call) -> bool:
    """It enlarges what another helper is given, or repeats a part of the input."""
    if call.name == "join" and not all(isinstance(separator, Literal) for separator in call.arguments[1:]):
        return True
    return call.in_parentheses and call.name in ("join", "json")
