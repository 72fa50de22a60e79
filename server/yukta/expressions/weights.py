"""Tells from the syntax alone whether an expression's work grows no faster than its input.

The library cannot be interrupted, so whatever is not shown here to be small runs in a process that can be killed.
"""

import re
from collections.abc import Mapping
from math import inf, prod

from yukta.expressions.syntax import SO_FAR, Call, Collection, Constant, Loop, Select, Term, Variable

_LINEAR = re.compile(
    r"[-!@].*|_\W.*|size|bool|int|uint|double|string|bytes|dyn|type|timestamp|duration|get[A-Z]\w+"
    r"|startsWith|endsWith|charAt|substring|trim|lowerAscii|upperAscii|reverse"
)
"""Operators, and the functions that read their arguments once and give no more than those hold."""
_REPEAT = re.compile(r"([0-9]{1,4}),?\}")


def weight_of(term: Term, item: str | None = None) -> float:
    """About how often it can read or copy its input, or infinity. `item` is the variable of the loop around it."""
    match term:
        case Constant(text):
            return 1 + len(text or "") / 16
        case Variable(name):
            return 1 if item is None or name in (item, SO_FAR) else inf
        case Select(operand, _):
            return weight_of(operand, item)
        case Collection(keys, values):
            return 1 + sum(weight_of(part, item) for part in keys + values)
        case Loop(variable, over, step):
            return weight_of(over, item) * weight_of(step, variable)
        case Call(function, arguments):
            return (1 + sum(weight_of(part, item) for part in arguments)) * _factor(function, arguments)


def _factor(function: str, arguments: list[Term]) -> float:
    match function, arguments:
        case "contains" | "indexOf" | "lastIndexOf" | "split", [_, sought, *_]:
            return 2 if isinstance(sought, Constant) else 32
        case ("replace", [_, Constant(), Constant(text), *_]) | ("join", [_, Constant(text)]):
            return 1 + len(text or "")
        case "matches", [_, Constant(str(pattern))] if "\\p" not in pattern.lower():
            return prod(max(float(count), 1) for count in _REPEAT.findall(pattern))
        case "format", [Constant(str(text)), _] if not re.search(r"%\.[0-9]{2}", text):
            return 8
        case "join", [_]:
            return 1
    return 1 if _LINEAR.fullmatch(function) else inf


def type_parts(term: Term, variables: Mapping[str, int]) -> int:
    """The most parts that the type of it, or of a term in it, can have.

    The type checker copies types without a bound, and each `.map(a, {a: a})` doubles one.
    """
    match term:
        case Constant():
            return 1
        case Variable(name):
            return variables.get(name, 1)
        case Select(operand, _):
            return type_parts(operand, variables)
        case Collection(keys, values):
            return 1 + sum(max((type_parts(part, variables) for part in side), default=0) for side in (keys, values))
        case Call(function, arguments):
            return (function == "type") + max((type_parts(part, variables) for part in arguments), default=1)
        case Loop(variable, over, step):
            of_range = type_parts(over, variables)
            return max(of_range, type_parts(step, {**variables, variable: max(of_range - 1, 1)}))
