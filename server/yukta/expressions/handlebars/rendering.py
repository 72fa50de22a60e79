"""Runs a template's tree on one message."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from yukta.expressions.handlebars.tags import Call, Literal, Path, Term, Text
from yukta.expressions.handlebars.tree import Block, Statement
from yukta.expressions.handlebars.values import BLOCK_HELPERS, HELPERS, TEXT_HELPERS, is_true, member, text_of

MAX_STEPS = 500_000
"""Nested loops can spin without printing anything."""
_CHARACTERS_PER_STEP = 64


class _Scope(NamedTuple):
    contexts: tuple[Any, ...]
    """`this`, then what each `../` reaches."""
    data: tuple[Mapping[str, Any], ...]
    """The `@` variables of each loop, from the innermost."""
    named: Mapping[str, Any]
    """Block parameters."""

    def inside(self, context: Any, names: Sequence[str], *values: Any) -> "_Scope":
        # A block that keeps the context is no level for `../`.
        outer = self.contexts[0]
        is_same = context is outer or (not isinstance(context, dict | list) and context == outer)
        contexts = (context, *self.contexts[is_same:])
        named = {**self.named, **dict(zip(names, values, strict=False))} if names else self.named
        return _Scope(contexts, self.data, named)


class Rendering:
    """Raises ValueError."""

    def __init__(self, max_size: int) -> None:
        self._max_size = max_size
        self._size = self._steps = 0
        self._printed: list[str] = []

    def render(self, body: Sequence[Statement], context: Any) -> str:
        self._run(body, _Scope((context,), ({"root": context},), {}))
        return "".join(self._printed)

    def _run(self, body: Sequence[Statement], scope: _Scope) -> None:
        for statement in body:
            if isinstance(statement, Text):
                self._print(statement.printed)
            elif isinstance(statement, Call):
                self._print(text_of(self._call(statement, scope)))
            else:
                self._block(statement, scope)

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise ValueError(f"the template takes more than {MAX_STEPS} steps")

    def _print(self, text: str) -> None:
        if text:
            self._size += len(text)
            if self._size > self._max_size:
                raise ValueError(f"the result's size is over yukta.limits.max-message ({self._max_size} bytes)")
            self._printed.append(text)

    def _block(self, block: Block, scope: _Scope) -> None:
        call, name, this = block.call, block.call.name, scope.contexts[0]
        if name in HELPERS and call.names_helper:
            self._print(text_of(self._help(name, [this, *self._arguments(call, scope)])))
            return
        if name in BLOCK_HELPERS:
            value = self._value(call.arguments[0], scope) if call.arguments else this
        else:
            value = self._value(call.head, scope)
            name = "each" if isinstance(value, list) else "if" if value is None or isinstance(value, bool) else ""
        is_zero = value == 0 and value is not False
        if name in ("if", "unless"):
            counts_zero = "includeZero" in call.named and is_true(self._value(call.named["includeZero"], scope))
            holds = is_true(value) or (is_zero and counts_zero)
            self._run(block.body if holds == (name == "if") else block.otherwise, scope)
        elif name == "each" and value and isinstance(value, dict | list):
            self._each(block, value, scope)
        elif not name or (name == "with" and (is_true(value) or is_zero)):
            self._run(block.body, scope.inside(value, block.names, value))
        else:
            self._run(block.otherwise, scope)

    def _each(self, block: Block, items: dict[str, Any] | list[Any], scope: _Scope) -> None:
        data = dict(scope.data[0])
        scope = scope._replace(data=(data, *scope.data))
        for index, (key, item) in enumerate(items.items() if isinstance(items, dict) else enumerate(items)):
            self._spend(1)
            data.update(key=key, index=index, first=index == 0, last=index == len(items) - 1)
            self._run(block.body, scope.inside(item, block.names, item, key))

    def _value(self, term: Term, scope: _Scope) -> Any:
        if isinstance(term, Literal):
            return term.value
        return self._read(term, scope) if isinstance(term, Path) else self._call(term, scope)

    def _arguments(self, call: Call, scope: _Scope) -> list[Any]:
        return [self._value(argument, scope) for argument in call.arguments]

    def _call(self, call: Call, scope: _Scope) -> Any:
        name, this = call.name, scope.contexts[0]
        if not call.names_helper:
            # Only an object can have a field of the helper's name.
            if name in TEXT_HELPERS and not isinstance(this, dict | None) and name not in scope.named:
                return self._help(name, [this])
        elif name in HELPERS:
            return self._help(name, self._arguments(call, scope))
        elif name in BLOCK_HELPERS:
            return ""
        elif call.in_parentheses:
            raise ValueError(f"unknown helper {name!r}")
        return self._value(call.head, scope)

    def _help(self, name: str, arguments: list[Any]) -> Any:
        """What one helper hands to another is not printed, so it counts as steps."""
        if name == "join" and len(arguments) > 1 and isinstance(arguments[0], list):
            self._spend(len(arguments[0]) * len(text_of(arguments[1])) // _CHARACTERS_PER_STEP)
        result = HELPERS[name](*arguments)
        self._spend(len(result) // _CHARACTERS_PER_STEP if isinstance(result, str) else 0)
        return result

    def _read(self, path: Path, scope: _Scope) -> Any:
        levels, parts = scope.data if path.is_data else scope.contexts, path.parts
        value = levels[path.up] if path.up < len(levels) else None
        if path.is_data or (not path.is_scoped and parts[0] in scope.named):
            variables = value if path.is_data else scope.named
            value, parts = member(variables, parts[0]) if parts else None, parts[1:]
        for part in parts:
            if value is None:
                break
            self._spend(isinstance(value, dict | list))
            value = member(value, part)
        return value
