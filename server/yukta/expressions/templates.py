"""Handlebars templates over `payload` and `metadata`."""

import time
from typing import Any

from yukta.expressions.handlebars.rendering import Rendering
from yukta.expressions.handlebars.tags import Call, place
from yukta.expressions.handlebars.tree import Tree
from yukta.expressions.handlebars.values import BLOCK_HELPERS, HELPERS
from yukta.workflow.protocol import NodeError

MAX_TEMPLATE_CHARACTERS = 65_536
MAX_STEPS = 500_000
MAX_CPU_S = 5
_CALLS_PER_CLOCK_CHECK = 32


class Template:
    """Raises ValueError if the source does not compile."""

    def __init__(self, source: str, max_result_bytes: int) -> None:
        if len(source) > MAX_TEMPLATE_CHARACTERS:
            raise ValueError(f"a template has at most {MAX_TEMPLATE_CHARACTERS} characters")
        try:
            tree, self.objection = _read(source)
        except RecursionError:
            raise ValueError("the template is nested too deeply") from None
        self._body = tree.body
        self._max_result_bytes = max_result_bytes
        self.uses_metadata = "metadata" in source or any(path.parts in ((), ("root",)) for path in tree.paths)
        # A helper that is given what another has enlarged multiplies as a loop does.
        self.loops = any(
            call.opens_block or (call.in_parentheses and call.name in ("join", "json")) for call in tree.calls
        )
        self._parts = len(tree.body) + len(tree.calls) + sum(len(path.parts) for path in tree.paths)
        self._joins = sum(call.name == "join" for call in tree.calls)
        self._characters = len(source)

    def steps(self, json_bytes: int) -> float:
        """The most for a payload of that size if it does not loop, in the steps of expressions."""
        return self._parts * (5000 + 30 * json_bytes) + self._joins * json_bytes * (json_bytes + self._characters) / 8

    def evaluate(self, variables: dict[str, Any]) -> str:
        # `{{name}}` is short for `{{payload.name}}`; it would otherwise be silently empty.
        context = {**variables["payload"], **variables} if isinstance(variables["payload"], dict) else variables
        try:
            return Rendering(_Meter().spend, self._max_result_bytes).render(self._body, context)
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


class _Meter:
    """Nested loops can spin without printing anything."""

    def __init__(self) -> None:
        self._steps = self._calls = 0
        self._deadline = 0.0

    def spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise NodeError(f"the template takes more than {MAX_STEPS} steps")
        self._calls += 1
        if not self._calls % _CALLS_PER_CLOCK_CHECK:  # The body of a loop can be long and read nothing.
            self._deadline = self._deadline or time.thread_time() + MAX_CPU_S
            if time.thread_time() > self._deadline:
                raise NodeError(f"the template takes more than {MAX_CPU_S}s")
