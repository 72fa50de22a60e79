"""Makes a checked expression ready to run. Its loops are rewritten, to mend two things that have no option.

Its order of a map's keys differs between processes, and a node that runs again must give the same bytes. So a loop is
given the sorted keys in place of the map.

At each turn of `map` or `filter` it copies the whole list so far and frees nothing, which for 10,000 items takes
1.6 GB. So the list is kept as two: the last few items, and the rest, which is seldom copied.
"""

from typing import Any

from cel_expr_python import cel  # type: ignore[import-untyped]
from cel_expr_python.ext import ext_bindings, ext_lists, ext_strings  # type: ignore[import-untyped]

from yukta.expressions.numbers import MIXED_ARITHMETIC
from yukta.expressions.syntax import VARIABLES, LoopParts, with_loop_parts


def _text_keys(values: dict[Any, Any]) -> list[str] | None:
    """Sorting here takes none of the 10,000 turns. Other keys would lose their type, or end at a NUL."""
    return sorted(values) if all(isinstance(key, str) and "\0" not in key for key in values) else None


_TEXT_KEYS = cel.Overload("text_keys", cel.Type.DYN, [cel.Type.Map(cel.Type.DYN, cel.Type.DYN)], impl=_text_keys)
_CEL = cel.NewEnv(
    variables=dict.fromkeys(VARIABLES, cel.Type.DYN),
    extensions=[ext_strings.ExtStrings(), ext_bindings.ExtBindings(), ext_lists.ExtLists()],
    functions=[cel.FunctionDecl("textKeys", [_TEXT_KEYS]), *MIXED_ARITHMETIC],
)
_PARSER = cel.NewEnv(extensions=[ext_bindings.ExtBindings()])
_OTHER_KEYS = " + ".join(f"r.filter(k, type(k) == type({like})).sort()" for like in ("true", "0", "0u", "''"))
_IN_ORDER = f"cel.bind(keys, textKeys(r), keys != null ? keys : {_OTHER_KEYS})"


def _parsed(source: str) -> bytes:
    return bytes(_PARSER.compile(source, disable_check=True).serialize())


_PARTS = LoopParts(
    range=_parsed(f"cel.bind(r, RANGE, type(r) != type({{}}) ? r : {_IN_ORDER})"),
    empty=_parsed("[[], []]"),
    append=_parsed(
        "[size(SO_FAR[1]) < 100 ? SO_FAR[0] : SO_FAR[0] + SO_FAR[1], (size(SO_FAR[1]) < 100 ? SO_FAR[1] : []) + ADDED]"
    ),
    result=_parsed("SO_FAR[0] + SO_FAR[1]"),
)
_SHALLOW_PARTS = _PARTS._replace(empty=_parsed("[]"), append=_parsed("SO_FAR + ADDED"), result=_parsed("SO_FAR"))
"""For an expression that has no room for another level in each loop. It gives the same results."""


def runnable(program: cel.Expression) -> cel.Expression:
    return _CEL.deserialize(program.serialize())


def with_mended_loops(program: cel.Expression) -> cel.Expression:
    """Raises RuntimeError if the result is nested more deeply than the library reads."""
    try:
        return _CEL.deserialize(with_loop_parts(program.serialize(), _PARTS))
    except RuntimeError:
        return _CEL.deserialize(with_loop_parts(program.serialize(), _SHALLOW_PARTS))
