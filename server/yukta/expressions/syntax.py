"""The tree of a parsed CEL expression. The library gives it only as a protocol buffer, cel.expr.ParsedExpr."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from yukta.workflow.names import NAMES, Path

VARIABLES = (*NAMES, "error")
SO_FAR = "@result"
"""The variable in which a loop keeps its result."""

_INNER_MESSAGES = {
    "Expr": {5: "Select", 6: "Call", 7: "List", 8: "Struct", 9: "Loop"},
    "Select": {1: "Expr"},
    "Call": {1: "Expr", 3: "Expr"},
    "List": {1: "Expr"},
    "Struct": {2: "Entry"},
    "Entry": {3: "Expr", 4: "Expr"},
    "Loop": {2: "Range", 4: "Expr", 5: "Expr", 6: "Expr", 7: "Expr"},
    "Any": {2: "Checked"},
    "Checked": {4: "Expr"},
}
"""The fields that lead to expressions, by their numbers in syntax.proto and checked.proto."""
_INNER_MESSAGES["Range"] = _INNER_MESSAGES["Expr"]


@dataclass(slots=True)
class Constant:
    text: str | None
    """None unless it is text or bytes."""


@dataclass(slots=True)
class Variable:
    name: str


@dataclass(slots=True)
class Select:
    operand: "Term"
    field: str


@dataclass(slots=True)
class Call:
    """Operators too, such as `_+_`. A method's target is its first argument."""

    function: str
    arguments: list["Term"]


@dataclass(slots=True)
class Collection:
    """A list has no keys."""

    keys: list["Term"]
    values: list["Term"]


@dataclass(slots=True)
class Loop:
    """What a macro such as `map` or `all` stands for."""

    variable: str
    over: "Term"
    step: "Term"


Term = Constant | Variable | Select | Call | Collection | Loop


def tree_of(serialized: bytes) -> Term:
    """Takes what the library serializes: the message inside a google.protobuf.Any."""
    return _term(_root(serialized))


def paths_in(term: Term, hidden: frozenset[str] = frozenset()) -> Iterator[Path]:
    """What it reads of the variables. A loop's own variable hides one of the same name."""
    if (path := _path_of(term)) is not None:
        if path[0] in VARIABLES and path[0] not in hidden:
            yield path
        return
    match term:
        case Select(operand, _):
            yield from paths_in(operand, hidden)
        case Call(_, parts):
            yield from (path for part in parts for path in paths_in(part, hidden))
        case Collection(keys, values):
            yield from (path for part in keys + values for path in paths_in(part, hidden))
        case Loop(variable, over, step):
            yield from paths_in(over, hidden)
            yield from paths_in(step, hidden | {variable})


def _path_of(term: Term) -> Path | None:
    match term:
        case Variable(name):
            return (name,)
        case Select(operand, field) | Call("_[_]", [operand, Constant(str(field))]):
            return (path := _path_of(operand)) and (*path, field)
    return None


def _may_be_map(term: Term) -> bool:
    match term:
        case Collection(keys, _):
            return bool(keys)
        case Call("_?_:_", [_, *choices]) | Call("dyn", choices):
            return any(map(_may_be_map, choices))
        case Call(function, _):
            return function == "_[_]"
    return isinstance(term, Variable | Select)


class LoopParts(NamedTuple):
    """Parsed expressions that replace parts of loops. A variable in capitals stands for what the loop had there."""

    range: bytes
    """For a RANGE that may be a map."""
    empty: bytes
    """The value with which a loop that builds a list begins."""
    append: bytes
    """Its value SO_FAR, with the list ADDED."""
    result: bytes
    """The list that its value SO_FAR stands for."""


def with_loop_parts(checked: bytes, parts: LoopParts) -> bytes:
    def change(kind: str, message: bytes) -> bytes:
        fields = _fields(message)
        if kind == "Range" and _may_be_map(_term(message)):
            return _filled(parts.range, RANGE=message)
        if kind == "Expr" and 6 in fields and SO_FAR.encode() in message:
            match _term(message):
                case Call("_+_", [Variable(name), Collection()]) if name == SO_FAR:
                    so_far, added = _fields(fields[6][0])[3]
                    return _filled(parts.append, SO_FAR=so_far, ADDED=added)
        if kind == "Loop" and isinstance(_term(fields[4][0]), Collection):
            fields |= {4: [_filled(parts.empty)], 7: [_filled(parts.result, SO_FAR=fields[7][0])]}
            return b"".join(_field(number, body) for number, (body,) in fields.items())
        return message

    return _rewritten(checked, "Any", change)


def _filled(parsed: bytes, **holes: bytes) -> bytes:
    def fill(kind: str, message: bytes) -> bytes:
        if kind not in ("Expr", "Range"):
            return message
        number, (body,) = _fields(message).popitem()
        if number == 4 and (hole := holes.get(_fields(body)[1][0].decode())):
            return hole
        # The id is left out, or the checker's notes on the term of that id would count for this one.
        return _field(number, body)

    return _rewritten(_root(parsed), "Expr", fill)


def _root(serialized: bytes) -> bytes:
    return _fields(_fields(serialized)[2][0])[2][0]


def _rewritten(message: bytes, kind: str, change: Callable[[str, bytes], bytes]) -> bytes:
    """`change` is given each message and its kind, the innermost first."""
    inner, fields = _INNER_MESSAGES[kind], []
    for number, body, whole in _each_field(message):
        is_inner = body is not None and number in inner
        fields.append(_field(number, _rewritten(body or b"", inner[number], change)) if is_inner else whole)
    return change(kind, b"".join(fields))


def _term(message: bytes) -> Term:
    """The numbers are those of the fields in CEL's syntax.proto."""
    kind, (body,) = _fields(message).popitem()
    fields = _fields(body)
    match kind:
        case 3:
            texts = fields.get(6) or fields.get(7)
            return Constant(texts[0].decode(errors="replace") if texts else None)
        case 4:
            return Variable(fields[1][0].decode().removeprefix("."))
        case 5:
            return Select(_term(fields[1][0]), b"".join(fields.get(2, [])).decode())
        case 6:
            return Call(fields[2][0].decode(), [_term(part) for part in fields.get(1, []) + fields.get(3, [])])
        case 7:
            return Collection([], [_term(item) for item in fields.get(1, [])])
        case 8:
            entries = [_fields(entry) for entry in fields.get(2, [])]
            keys = [_term(entry[3][0]) if 3 in entry else Constant(None) for entry in entries]
            return Collection(keys, [_term(entry[4][0]) for entry in entries])
        case _:
            return Loop(fields[1][0].decode(), _term(fields[2][0]), _term(fields[6][0]))


def _fields(message: bytes) -> dict[int, list[bytes]]:
    """Those that hold text or messages. Numbers are skipped."""
    fields: dict[int, list[bytes]] = {}
    for number, body, _ in _each_field(message):
        if body is not None:
            fields.setdefault(number, []).append(body)
    return fields


def _each_field(message: bytes) -> Iterator[tuple[int, bytes | None, bytes]]:
    """Its number, its text or message if it holds one, and all of its bytes."""
    position = 0
    while (start := position) < len(message):
        tag, position = _varint(message, position)
        body = None
        if tag & 7 == 1:  # A double.
            position += 8
        else:
            length, position = _varint(message, position)
            if tag & 7 == 2:
                body, position = message[position : position + length], position + length
        yield tag >> 3, body, message[start:position]


def _field(number: int, body: bytes) -> bytes:
    head, length = [number << 3 | 2], len(body)
    while length > 0x7F:
        head.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes([*head, length]) + body


def _varint(message: bytes, position: int) -> tuple[int, int]:
    number = shift = 0
    while message[position] & 0x80:
        number |= (message[position] & 0x7F) << shift
        position, shift = position + 1, shift + 7
    return number | message[position] << shift, position + 1
