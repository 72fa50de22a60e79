"""The most that a CEL expression can cost, worked out before it runs.

The library counts only loops, and cannot be interrupted. A short expression can double a value at each step.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf, prod
from typing import Any

from yukta.expressions import text_costs
from yukta.expressions.syntax import Call, Collection, Constant, Loop, Select, Term, Variable, may_be_map
from yukta.expressions.text_costs import CELL_BYTES

MAX_ITERATIONS = 10_000
"""The library's bound, for all the loops of an expression together."""

_STEPS_PER_CALL = 200
_STEPS_PER_COPIED_BYTE = 4
_SO_FAR = "@result"
_MAX_MEASURED_BYTES = 128 * 2**20
"""Measuring has a cost too. Past this, the rest of the input counts as unknown."""

_COMPARISONS = frozenset({"_==_", "_!=_", "_<_", "_<=_", "_>_", "_>=_", "startsWith", "endsWith"})
_SEARCHES = frozenset({"contains", "indexOf", "lastIndexOf", "split", "replace"})
_BUILD_NOTHING = frozenset(
    {"_&&_", "_||_", "!_", "-_", "_-_", "_*_", "_/_", "_%_", "@in", "contains", "indexOf", "lastIndexOf", "matches"}
    | {"size", "int", "uint", "double", "bool", "timestamp", "duration", "charAt", *_COMPARISONS}
)


@dataclass(frozen=True, slots=True)
class Size:
    """Bounds on the values of one term, in bytes, with all that they contain."""

    each: float
    total: float
    """Of all its evaluations together. So one large item does not make every turn of a loop count as large."""
    length: float | None = None
    """Its items, where that is known to be less than what fits."""
    item: float | None = None
    """Its largest item, likewise."""
    values: Sequence[Any] | None = None
    """Every value that it can have, where that is known. A list stands for any list of those items."""
    type_parts: int = 1


def size_of(value: Any) -> int:
    parts, text_bytes = [value], 0
    for part in parts:
        if isinstance(part, str):
            text_bytes += len(part) if part.isascii() else 3 * len(part)
        elif isinstance(part, dict):
            parts += part
            parts += part.values()
        elif isinstance(part, list):
            parts += part
    return text_bytes + CELL_BYTES * len(parts)


class Cost:
    def __init__(self, tree: Term, variables: Mapping[str, Size]) -> None:
        self.memory_bytes = 0.0
        """Nothing is freed before the end."""
        self.steps = 0.0
        """Each takes about a nanosecond."""
        self.type_parts = 1
        """Of its most intricate type, which the type checker copies for every term that has it."""
        self._measured_bytes = 0.0
        self._measured: dict[tuple[int, str | None], tuple[Sequence[Any], Size]] = {}
        self._size(tree, {name: (size, 1) for name, size in variables.items()}, 1)

    @classmethod
    def at_most(cls, tree: Term, names: Sequence[str], input_bytes: float) -> "Cost":
        """For any input of that size."""
        return cls(tree, dict.fromkeys(names, Size(input_bytes, input_bytes)))

    @classmethod
    def on(cls, tree: Term, variables: Mapping[str, Any], input_bytes: float) -> "Cost":
        """Closer, and slower: it measures the parts of the input that the expression reads."""
        return cls(tree, {name: Size(input_bytes, input_bytes, values=[value]) for name, value in variables.items()})

    def _size(self, term: Term, scope: Mapping[str, tuple[Size, float]], runs: float) -> Size:
        """`runs` is how often the term is reached. `scope` has each variable, with the `runs` where it was bound."""
        self.steps += min(runs, MAX_ITERATIONS) * _STEPS_PER_CALL
        match term:
            case Constant(text):
                size = Size(CELL_BYTES, inf) if text is None else Size(size_of(text), inf, values=[text])
            case Variable(name):
                size, bound_runs = scope.get(name) or (Size(CELL_BYTES, CELL_BYTES), 1)
                size = replace(size, total=size.total * runs / bound_runs)
            case Select(operand, field):
                size = self._part(self._size(operand, scope, runs), field)
            case Collection(keys, values):
                size = self._collection([self._size(part, scope, runs) for part in keys + values], keys, runs)
            case Call(function, arguments):
                size = self._call(function, [self._size(part, scope, runs) for part in arguments], runs)
            case Loop():
                size = self._loop(term, scope, runs)
        self.type_parts = max(self.type_parts, size.type_parts)
        most = size.each * min(runs, MAX_ITERATIONS)
        return size if size.total <= most else replace(size, total=most)

    def _part(self, whole: Size, field: str | None) -> Size:
        """One field or, with None, any key or item."""
        each = whole.item or whole.each
        key = id(whole.values), field
        if key not in self._measured:
            if whole.values is None or self._measured_bytes > _MAX_MEASURED_BYTES:
                return Size(each, whole.total, type_parts=whole.type_parts)
            self._measured[key] = whole.values, self._measure(_parts(whole.values, field))  # Kept, to keep its id.
        part = self._measured[key][1]
        return replace(part, each=min(each, part.each), total=whole.total, type_parts=whole.type_parts)

    def _measure(self, values: list[Any]) -> Size:
        sizes = list(map(size_of, values))
        self._measured_bytes += sum(sizes)
        length = max((len(value) for value in values if isinstance(value, list | dict)), default=0)
        return Size(max(sizes, default=CELL_BYTES), sum(sizes), length, values=values)

    def _known(self, size: Size, kind: Any) -> list[Any] | None:
        """Its values, if they are known and all of that kind."""
        if size.values is None or self._measured_bytes > _MAX_MEASURED_BYTES:
            return None
        self._measured_bytes += len(size.values) * CELL_BYTES
        return list(size.values) if all(isinstance(value, kind) for value in size.values) else None

    def _texts(self, size: Size) -> list[str] | None:
        """The texts among its values. With any other, a function of text fails at no cost."""
        values = self._known(size, object)
        texts = None if values is None else [value for value in values if isinstance(value, str)]
        self._measured_bytes += sum(map(len, texts or ()))
        return texts

    def _collection(self, parts: list[Size], keys: list[Term], runs: float) -> Size:
        runs = min(runs, MAX_ITERATIONS)
        self.memory_bytes += runs * CELL_BYTES * (1 + len(parts))
        inner_type_parts = max((part.type_parts for part in parts), default=1)
        return Size(
            each=CELL_BYTES + sum(part.each for part in parts),
            total=CELL_BYTES * runs + sum(part.total for part in parts),
            length=len(parts),
            item=max((part.each for part in parts), default=CELL_BYTES),
            type_parts=1 + inner_type_parts * (1 if all(isinstance(key, Constant) for key in keys) else 2),
        )

    def _call(self, function: str, given: list[Size], runs: float) -> Size:
        runs = min(runs, MAX_ITERATIONS)
        type_parts = max((size.type_parts for size in given), default=1)
        match function, given:
            case "_[_]", [whole, key]:
                self.steps += key.total
                return self._part(whole, _only_text(key))
            case "_?_:_", [_, one, other]:
                return Size(max(one.each, other.each), one.total + other.total, type_parts=type_parts)
        self.steps += self._reading_steps(function, given, runs)
        if function in _BUILD_NOTHING or not given:
            return Size(CELL_BYTES, CELL_BYTES * runs)
        built = self._built(function, given)
        self.memory_bytes += built.total
        self.steps += built.total * 4
        return replace(built, type_parts=type_parts + (function == "type"))

    def _reading_steps(self, function: str, given: list[Size], runs: float) -> float:
        match function, given:
            case _, [one, other] if function in _COMPARISONS:
                return min(one.total, other.total)
            case _, [text, sought, *_] if function in _SEARCHES:
                return text.total * (1 + sought.each / 32)
            case "size", [whole] if whole.length or self._known(whole, list | dict) is not None:
                return 0
            case "@in", [key, whole] if self._known(whole, dict) is not None:
                return key.total
            case "matches", [text, pattern]:
                steps_per_byte, build_steps = text_costs.of_patterns(self._texts(pattern), pattern.each)
                return text.total * steps_per_byte + runs * build_steps
        return sum(size.total for size in given)

    def _built(self, function: str, given: list[Size]) -> Size:
        first, *rest = given
        if function == "join":
            growth = 1 + sum(separator.each for separator in rest) / CELL_BYTES
            return Size(first.each * growth, first.total * growth)
        if function not in ("replace", "split") or not rest:
            growth = text_costs.GROWTH.get(function, 1)
            each, total = sum(size.each for size in given) * growth, sum(size.total for size in given) * growth
            return Size(each, total, values=self._results(function, given, each))
        added_bytes = rest[:2][-1].each - CELL_BYTES if function == "replace" else CELL_BYTES
        growth = text_costs.growth_by_matches(self._texts(first), _only_text(rest[0]), added_bytes)
        item = first.each if function == "split" else None
        each = first.each * growth
        return Size(each, first.total * growth, None, item, self._results(function, given, each))

    def _results(self, function: str, given: list[Size], each_bytes: float) -> list[Any] | None:
        """Known texts stay known, or a chain of `replace` would count as if every character matched each time."""
        if not text_costs.can_predict(function, len(given)):
            return None
        arguments = [self._known(size, str) for size in given]
        if None in arguments:
            return None
        most_bytes = prod(len(values or ()) for values in arguments) * each_bytes
        if most_bytes > _MAX_MEASURED_BYTES / 8:
            return None
        self._measured_bytes += most_bytes * 2
        return text_costs.predict(function, [values or [] for values in arguments])

    def _loop(self, loop: Loop, scope: Mapping[str, tuple[Size, float]], runs: float) -> Size:
        over = self._size(loop.over, scope, runs)
        length = max(1, min(over.each / CELL_BYTES if over.length is None else over.length, MAX_ITERATIONS))
        if may_be_map(loop.over):
            self._sort_keys(over, min(runs, MAX_ITERATIONS))
        inner, turns = dict(scope), runs * length
        inner[loop.variable] = self._part(over, None), turns
        # `map` and `filter` step with `[condition ?] so_far + [added] [: so_far]`, and append in place.
        step = loop.step
        match step:
            case Call("_?_:_", [condition, step, _]):
                self._size(condition, inner, turns)
        match step:
            case Call("_+_", [Variable(name), Collection([], [term])]) if name == _SO_FAR:
                added = self._size(term, inner, turns)
            case _:
                self._size(step, inner, turns)
                return Size(CELL_BYTES, CELL_BYTES * runs)
        self.memory_bytes += min(turns, MAX_ITERATIONS) * CELL_BYTES * 3
        values = None if added.values is None else [list(added.values)]
        each = CELL_BYTES + min(length * added.each, added.total)
        return Size(each, CELL_BYTES * runs + added.total, length, added.each, values, added.type_parts + 1)

    def _sort_keys(self, over: Size, runs: float) -> None:
        """A map is copied out whole to have its keys sorted, and the list of them stays."""
        if (values := self._known(over, object)) is None:
            each = keys_bytes = over.each
        else:
            maps = [value for value in values if isinstance(value, dict)]
            each = self._measure(maps).each if maps else 0
            keys_bytes = max((size_of(list(value)) for value in maps), default=0)
        self.steps += min(over.total, each * runs) * _STEPS_PER_COPIED_BYTE
        self.memory_bytes += max(min(over.total, keys_bytes * runs), each)


def _parts(values: Sequence[Any], field: str | None) -> list[Any]:
    objects = [value for value in values if isinstance(value, dict)]
    if field is not None:
        return [value[field] for value in objects if field in value]
    items = [item for value in values if isinstance(value, list | dict) for item in value]
    return items + [item for value in objects for item in value.values()]


def _only_text(size: Size) -> str | None:
    match size.values:
        case [str(text)]:
            return text
    return None
