"""Lets whole numbers and fractions meet in an expression, since JSON has one kind of number and CEL has two.

The library refuses to check an expression against operators that have been added to, though it will run one with
them. So one environment checks, and another runs.
"""

import json
import math
import operator
from collections.abc import Callable

from cel_expr_python import cel  # type: ignore[import-untyped]

_INT, _DOUBLE = cel.Type.INT, cel.Type.DOUBLE


def _divide(left: float, right: float) -> float:
    return left / right if right else left * math.inf


def _remainder(left: float, right: float) -> float:
    return math.fmod(left, right) if right and math.isfinite(left) else math.nan


_ARITHMETIC: dict[str, Callable[[float, float], float]] = {
    "_+_": operator.add,
    "_-_": operator.sub,
    "_*_": operator.mul,
    "_/_": _divide,
    "_%_": _remainder,
}
_COMPARISONS = ("_<_", "_<=_", "_>_", "_>=_", "_==_", "_!=_")

MIXED_ARITHMETIC = [
    cel.FunctionDecl(
        name,
        [
            cel.Overload(f"{name}{number}", _DOUBLE, types, impl=function)
            for number, types in enumerate([[_INT, _DOUBLE], [_DOUBLE, _INT]] + [[_DOUBLE, _DOUBLE]] * (name == "_%_"))
        ],
    )
    for name, function in _ARITHMETIC.items()
]
"""For the environment that runs."""


def _untyped(name: str) -> dict[str, object]:
    gives = {"type_name": "dyn" if name in _ARITHMETIC else "bool"}
    return {"name": name, "overloads": [{"id": f"{name}any", "args": [{"type_name": "dyn"}] * 2, "return": gives}]}


UNTYPED_OPERATORS = cel.NewEnvConfigFromYaml(
    json.dumps(
        {
            "stdlib": {"exclude_functions": [{"name": name} for name in (*_ARITHMETIC, *_COMPARISONS)]},
            "functions": [_untyped(name) for name in (*_ARITHMETIC, *_COMPARISONS)],
        }
    )
)
"""For checking an expression that mixes the two kinds in its own text."""


def are_mixed(check_error: str) -> bool:
    return any(f"applied to '({types})'" in check_error for types in ("int, double", "double, int")) or (
        "'_%_' applied to '(d" in check_error
    )
