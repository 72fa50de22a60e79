"""Nests a template's tags into blocks."""

from dataclasses import dataclass, field

from yukta.expressions.handlebars.spacing import Spacing
from yukta.expressions.handlebars.tags import Call, Kind, Scanner, Tag, Text, place


@dataclass(slots=True)
class Block:
    call: Call
    names: list[str]
    body: list["Statement"] = field(default_factory=list)
    otherwise: list["Statement"] = field(default_factory=list)


Statement = Text | Call | Block


@dataclass(slots=True)
class _Unclosed:
    opening: Tag
    name: str
    indexes: list[int]
    """Of its tags so far."""
    current: list[Statement]
    after_else: list[Statement] | None
    """None once it has had its last `else`."""


class Tree:
    """Raises ValueError. With `loosely`, an `else` or `^` ends a block that can take no further `else`."""

    def __init__(self, source: str, loosely: bool = False) -> None:
        scanner = Scanner(source, loosely)
        self.body: list[Statement] = []
        self.calls, self.paths = scanner.calls, scanner.paths
        self._source = source
        self._loosely = loosely
        self._spacing = Spacing(scanner.pieces)
        self._unclosed: list[_Unclosed] = []
        for index, piece in enumerate(scanner.pieces):
            if isinstance(piece, Text):
                self._add(piece)
            elif piece.kind is Kind.ELSE:
                self._else(piece, index)
            elif piece.kind is Kind.CLOSE:
                self._close(piece, index)
            elif piece.call and piece.call.opens_block:
                self._open(piece, piece.call, index)
            else:
                self._add(piece.call or Text(piece.text, piece.text))
                self._spacing.around_tag(index, takes_its_line=piece.kind is Kind.COMMENT)
        if self._unclosed:
            raise self._error(self._unclosed[-1].opening, f"the block {self._unclosed[-1].name[:80]!r} is not closed")

    def _add(self, statement: Statement) -> None:
        (self._unclosed[-1].current if self._unclosed else self.body).append(statement)

    def _open(self, tag: Tag, call: Call, index: int) -> None:
        if tag.kind is Kind.OPEN_INVERTED:
            self._end_full_blocks(index)
        self._add(block := Block(call, tag.names))
        if tag.kind is Kind.OPEN:
            self._unclosed.append(_Unclosed(tag, call.name, [index], block.body, block.otherwise))
        else:
            after_else = None if self._loosely else block.body
            self._unclosed.append(_Unclosed(tag, call.name, [index], block.otherwise, after_else))

    def _else(self, tag: Tag, index: int) -> None:
        self._end_full_blocks(index)
        if not self._unclosed:
            raise self._error(tag, "else is outside a block")
        unclosed = self._unclosed[-1]
        if unclosed.after_else is None:
            raise self._error(tag, f"the block {unclosed.name[:80]!r} has an else already")
        unclosed.indexes.append(index)
        unclosed.current, unclosed.after_else = unclosed.after_else, None
        if tag.call:
            self._add(block := Block(tag.call, tag.names))
            unclosed.current, unclosed.after_else = block.body, block.otherwise

    def _close(self, tag: Tag, index: int) -> None:
        if not self._unclosed:
            raise self._error(tag, "there is no block to close")
        name = self._unclosed[-1].name
        if tag.call and (tag.call.name != name or tag.call.names_helper):
            raise self._error(tag, "expected {{/" + name[:80] + "}}")
        self._end_block(index)

    def _end_full_blocks(self, index: int) -> None:
        while self._loosely and self._unclosed and self._unclosed[-1].after_else is None:
            self._end_block(index)

    def _end_block(self, index: int) -> None:
        block = self._unclosed.pop()
        self._spacing.around_block([*block.indexes, index], inverted=block.opening.kind is Kind.OPEN_INVERTED)

    def _error(self, tag: Tag, message: str) -> ValueError:
        return ValueError(f"{place(self._source, tag.position)}: {message}")
