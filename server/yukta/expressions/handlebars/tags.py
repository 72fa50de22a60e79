"""Cuts a template into text and tags.

It also takes some forms that Handlebars refuses and that have one plain meaning, such as `a.0` and `{"a":{{a}}}`.
"""

import re
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

_LETTER = r"""[^\s!"#%&'()*+,./;<=>@\[\\\]^`{|}~]"""
_AFTER_LONE_DOT = r"[=~}\s/.)|]"

_OPEN = re.compile(rf"\{{\{{(~?)(\{{~?|[#/^&!>]|\s*else(?!{_LETTER})|)")
_RAW_OPEN = re.compile(rf"\{{{{4}}\s*({_LETTER}+)\s*\}}{{4}}")
_CLOSE = re.compile(r"~?\}\}")
_TRIPLE_CLOSE = re.compile(r"~?\}\}\}|\}~\}\}")
_LONG_COMMENT_CLOSE = re.compile(r"--~?\}\}")
_SPACE = re.compile(r"\s*")
_STRING = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|"[^"]*"|'[^']*'""", re.DOTALL)
_ESCAPE = re.compile(r"""\\([nrt\\"'])""")
_CONSTANT = re.compile(rf"(?:true|false|null|undefined|-?[0-9]+(?:\.[0-9]+)?)(?!{_LETTER}|[./=])")
_SEGMENT = re.compile(rf"\[(?:\\\]|[^\]])*\]|\.\.|\.(?={_AFTER_LONE_DOT})|{_LETTER}+")
_PLAIN_BRACKETS = re.compile(r"\[[^\]]*\]")
_SEPARATOR = re.compile(rf"/|\.(?!{_AFTER_LONE_DOT})")
_NAMES_OPEN = re.compile(r"as\s*\|")
_CALL_END = re.compile(rf"[~}})]|{_NAMES_OPEN.pattern}|\Z")

_ESCAPED = {"n": "\n", "r": "\r", "t": "\t"}
_WORDS = {"true": True, "false": False, "null": None, "undefined": None}


@dataclass(slots=True)
class Literal:
    value: Any
    name: str
    """The field that it stands for at the start of a tag."""


@dataclass(slots=True)
class Path:
    name: str
    """As written, without brackets."""
    parts: tuple[str, ...]
    up: int = 0
    """How many `../` it begins with."""
    is_data: bool = False
    """It begins with `@`."""
    is_scoped: bool = False
    """It begins with `this`, `.` or `..`, so it names no block parameter."""


@dataclass(slots=True)
class Call:
    """The inside of a tag or of parentheses. Without arguments, a tag only names a value."""

    head: "Path | Call"
    position: int
    in_parentheses: bool
    arguments: list["Term"] = field(default_factory=list)
    named: dict[str, "Term"] = field(default_factory=dict)
    opens_block: bool = False

    @property
    def name(self) -> str:
        return self.head.name if isinstance(self.head, Path) else ""

    @property
    def names_helper(self) -> bool:
        return bool(self.arguments or self.named or self.in_parentheses)


Term = Literal | Path | Call


@dataclass(slots=True)
class Text:
    written: str
    printed: str
    """Without the white space that the tags beside it take."""


class Kind(Enum):
    VALUE = auto()
    OPEN = auto()
    OPEN_INVERTED = auto()
    ELSE = auto()
    CLOSE = auto()
    COMMENT = auto()
    RAW = auto()


_KINDS = {"#": Kind.OPEN, "^": Kind.OPEN_INVERTED, "/": Kind.CLOSE, "else": Kind.ELSE, "!": Kind.COMMENT}


@dataclass(slots=True)
class Tag:
    kind: Kind
    position: int
    call: Call | None = None
    names: list[str] = field(default_factory=list)
    """Its block parameters: `as |item index|`."""
    text: str = ""
    """What a raw block holds."""
    trims_before: bool = False
    trims_after: bool = False


def place(source: str, position: int) -> str:
    line, column = source.count("\n", 0, position) + 1, position - source.rfind("\n", 0, position)
    return f"line {line}, column {column}"


class Scanner:
    """Raises ValueError. `loosely` reads backslashes and comments by the rules that a stored template may rely on."""

    def __init__(self, source: str, loosely: bool) -> None:
        self.pieces: list[Text | Tag] = []
        self.calls: list[Call] = []
        self.paths: list[Path] = []
        self._source = source
        self._loosely = loosely
        self._at = start = 0
        while (opening := source.find("{{", self._at)) >= 0:
            text = source[start:opening]
            backslashes = len(text) - len(text.rstrip("\\"))
            dropped = (backslashes + 1) // 2 if loosely else min(backslashes, 1)
            self._add_text(text[: len(text) - dropped])
            if backslashes % 2 if loosely else backslashes == 1:
                start, self._at = opening, opening + 2
            else:
                self._at = opening
                self.pieces.append(self._raw_block() or self._tag())
                start = self._at
        self._add_text(source[start:])

    def _add_text(self, text: str) -> None:
        if text:
            self.pieces.append(Text(text, text))

    def _raw_block(self) -> Tag | None:
        position = self._at
        if (opening := _RAW_OPEN.match(self._source, position)) is None:
            return None
        closing = "{{{{/" + opening[1] + "}}}}"
        if (end := self._source.find(closing, opening.end())) < 0:
            raise self._error("the raw block is not closed")
        self._at = end + len(closing)
        return Tag(Kind.RAW, position, text=self._source[opening.end() : end])

    def _tag(self) -> Tag:
        opening = _OPEN.match(self._source, self._at)
        assert opening is not None
        sign = opening[2].strip()
        if sign == ">":
            raise self._error("there are no partials")
        tag = Tag(_KINDS.get(sign, Kind.VALUE), self._at, trims_before="~" in opening[0])
        self._at = opening.end()
        if tag.kind is Kind.COMMENT:
            tag.trims_after = "~" in self._comment_close()
            return tag
        if sign not in ("^", "/", "else") or not self._sees(_CLOSE):
            tag.call = self._call(in_parentheses=False)
            tag.call.opens_block = tag.kind in (Kind.OPEN, Kind.OPEN_INVERTED, Kind.ELSE)
            tag.names = self._names() if tag.call.opens_block else []
        elif sign == "^":
            tag.kind = Kind.ELSE
        is_triple = sign.startswith("{")
        if not (closing := self._take(_TRIPLE_CLOSE if is_triple else _CLOSE)):
            raise self._expected("}}}" if is_triple else "}}")
        tag.trims_after = "~" in closing
        return tag

    def _comment_close(self) -> str:
        is_long = self._source.startswith("--", self._at)
        start = self._at + (2 if is_long and self._loosely else 0)
        if (closing := (_LONG_COMMENT_CLOSE if is_long else _CLOSE).search(self._source, start)) is None:
            raise self._error("the comment is not closed")
        self._at = closing.end()
        return closing[0]

    def _call(self, in_parentheses: bool) -> Call:
        position, head = self._at, self._term()
        call = Call(Path(head.name, (head.name,)) if isinstance(head, Literal) else head, position, in_parentheses)
        self.calls.append(call)
        while not self._sees(_CALL_END):
            start = self._at
            if (key := self._segment()) and self._take_sign("="):
                call.named[_unbracketed(key)] = self._term()
            else:
                self._at = start
                call.arguments.append(self._term())
        return call

    def _term(self) -> Term:
        if self._take_sign("("):
            call = self._call(in_parentheses=True)
            if not self._take_sign(")"):
                raise self._expected(")")
            return call
        if quoted := self._take(_STRING):
            text = _ESCAPE.sub(lambda escape: _ESCAPED.get(escape[1], escape[1]), quoted[1:-1])
            return Literal(text, text)
        if word := self._take(_CONSTANT):
            return Literal(_WORDS[word] if word in _WORDS else float(word) if "." in word else int(word), word)
        return self._path()

    def _path(self) -> Path:
        is_data = self._take_sign("@")
        name, up, is_scoped = "@" * is_data, 0, False
        parts: list[str] = []
        while True:
            segment = self._segment()
            if not segment and (parts or not is_scoped):
                raise self._expected("a name")
            if not parts and segment in ("this", ".", "..", ""):
                up, is_scoped = up + (segment == ".."), True
            else:
                parts.append(_unbracketed(segment))
            separator = self._take(_SEPARATOR)
            name += _unbracketed(segment) + separator
            if not separator:
                self.paths.append(Path(name, tuple(parts), up, is_data, is_scoped))
                return self.paths[-1]

    def _segment(self) -> str:
        return (self._take(_PLAIN_BRACKETS) if self._loosely else "") or self._take(_SEGMENT)

    def _names(self) -> list[str]:
        names = []
        if self._take(_NAMES_OPEN):
            while name := self._segment():
                names.append(_unbracketed(name))
            if not self._take_sign("|"):
                raise self._expected("|")
        return names

    def _sees(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        self._skip_space()
        return pattern.match(self._source, self._at)

    def _take(self, pattern: re.Pattern[str]) -> str:
        if (found := self._sees(pattern)) is None:
            return ""
        self._at = found.end()
        return found[0]

    def _take_sign(self, sign: str) -> bool:
        self._skip_space()
        found = self._source.startswith(sign, self._at)
        self._at += found
        return found

    def _skip_space(self) -> None:
        if space := _SPACE.match(self._source, self._at):
            self._at = space.end()

    def _expected(self, what: str) -> ValueError:
        found = self._source[self._at : self._at + 10]
        return self._error(f"expected {what}, but found {repr(found) if found else 'the end'}")

    def _error(self, message: str) -> ValueError:
        return ValueError(f"{place(self._source, self._at)}: {message}")


def _unbracketed(segment: str) -> str:
    return re.sub(r"\\([\\\]])", r"\1", segment[1:-1]) if segment.startswith("[") else segment
