"""The tree of a parsed CEL expression. The library gives it only as a protocol buffer, cel.expr.ParsedExpr."""

from dataclasses import dataclass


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
    """What a macro such as `map` or `all` stands for. `step` reads the result so far from a variable of its own."""

    variable: str
    over: "Term"
    step: "Term"


Term = Constant | Variable | Select | Call | Collection | Loop


def tree_of(serialized: bytes) -> Term:
    """Takes what the library serializes: the message inside a google.protobuf.Any."""
    return _term(_fields(_fields(serialized)[2][0])[2][0])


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
    position = 0
    while position < len(message):
        tag, position = _varint(message, position)
        if tag & 7 == 1:  # A double.
            position += 8
            continue
        number, position = _varint(message, position)
        if tag & 7 == 2:
            fields.setdefault(tag >> 3, []).append(message[position : position + number])
            position += number
    return fields


def _varint(message: bytes, position: int) -> tuple[int, int]:
    number = shift = 0
    while message[position] & 0x80:
        number |= (message[position] & 0x7F) << shift
        position, shift = position + 1, shift + 7
    return number | message[position] << shift, position + 1
