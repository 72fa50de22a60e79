"""Makes CEL's macros visit the keys of a map in sorted order.

The library's order differs between processes, and a node that runs again must give the same bytes. It has no option
for this, so each loop of the compiled expression is given the sorted keys in place of the map.
"""

from typing import Any

from cel_expr_python import cel  # type: ignore[import-untyped]
from cel_expr_python.ext import ext_bindings, ext_lists, ext_strings  # type: ignore[import-untyped]

from yukta.expressions.syntax import VARIABLES, with_ranges_inside


def _text_keys(values: dict[Any, Any]) -> list[str] | None:
    """Sorting here takes none of the 10,000 turns. Other keys would lose their type, or end at a NUL."""
    return sorted(values) if all(isinstance(key, str) and "\0" not in key for key in values) else None


_TEXT_KEYS = cel.Overload("text_keys", cel.Type.DYN, [cel.Type.Map(cel.Type.DYN, cel.Type.DYN)], impl=_text_keys)
_CEL = cel.NewEnv(
    variables=dict.fromkeys(VARIABLES, cel.Type.DYN),
    extensions=[ext_strings.ExtStrings(), ext_bindings.ExtBindings(), ext_lists.ExtLists()],
    functions=[cel.FunctionDecl("textKeys", [_TEXT_KEYS])],
)
_OTHER_KEYS = " + ".join(f"r.filter(k, type(k) == type({like})).sort()" for like in ("true", "0", "0u", "''"))
_IN_ORDER: bytes = _CEL.compile(
    f"cel.bind(r, RANGE, type(r) != type({{}}) ? r : cel.bind(keys, textKeys(r), keys != null ? keys : {_OTHER_KEYS}))",
    disable_check=True,
).serialize()


def in_key_order(program: cel.Expression) -> cel.Expression:
    """Raises RuntimeError if the result is nested more deeply than the library reads."""
    return _CEL.deserialize(with_ranges_inside(program.serialize(), _IN_ORDER, "RANGE"))
