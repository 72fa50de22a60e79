"""Reads JSON and YAML files as people save them, into plain JSON values."""

import codecs
import json
import math
import re
import stat
from pathlib import Path
from typing import NamedTuple

import yaml

from yukta.config.spelling import keep_spelling
from yukta.config.typos import typo_in_bare_text, typo_in_line
from yukta.contracts import payloads
from yukta.contracts.errors import BadInput

MAX_FILE_BYTES = 4 * 2**20
MAX_VALUES = 1_000_000

_TAG = "tag:yaml.org,2002:"
_JSON_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|//[^\n]*+|/\*.*?(?:\*/|\Z)', re.DOTALL)
_JSON_STRING_OR_LAST_COMMA = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|[\[{]\s*+,|,(?=\s*+[\]}])')
_JSON_TOKEN = re.compile(r'("(?:[^"\\]|\\.)*+")(\s*+:)?|[{}]|(NaN|Infinity|[0-9][0-9.eE+-]*+)')


class Document(NamedTuple):
    line: int
    value: object


class _Fault(Exception):
    def __init__(self, offset: int, cause: str) -> None:
        super().__init__(cause)
        self.offset = offset


def read_document(path: Path, if_empty: object = None) -> object:
    """The one document of a file. An empty file, as a failed export leaves, is an error unless `if_empty` is given."""
    return parse_document(path, read_text(path), if_empty)


def parse_document(path: Path, text: str, if_empty: object = None) -> object:
    documents = _parse(path, text)
    if len(documents) > 1:
        raise BadInput.at(f"{path}:{documents[1].line}:1", "a second document begins here; a file holds one")
    if not documents and if_empty is None:
        raise BadInput.at(str(path), "it is empty")
    return documents[0].value if documents else if_empty


def read_documents(path: Path) -> list[Document]:
    """A `.json` file is JSON, with comments and trailing commas; any other is YAML. Raises BadInput that names it."""
    return _parse(path, read_text(path))


def is_json(path: Path) -> bool:
    return path.suffix.lower() == ".json"


def position(text: str, offset: int) -> tuple[int, int]:
    """The line and the column, both from 1."""
    return text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)


def _bad_at(path: Path, text: str, offset: int, cause: str) -> BadInput:
    line, column = position(text, offset)
    return BadInput.at(f"{path}:{line}:{column}", cause)


def _parse(path: Path, text: str) -> list[Document]:
    try:
        documents = _parse_json(text) if is_json(path) else _parse_yaml(text)
        if sum(len(payloads.encode(document.value)) for document in documents) > MAX_FILE_BYTES:
            raise ValueError(f"it is larger than {MAX_FILE_BYTES} bytes")
    except _Fault as fault:
        raise _bad_at(path, text, fault.offset, str(fault)) from None
    except ValueError as error:
        raise BadInput.at(str(path), str(error)) from None
    except RecursionError:
        raise BadInput.at(str(path), f"it is nested deeper than {payloads.MAX_NESTING} levels") from None
    return documents


def read_text(path: Path) -> str:
    """UTF-8, or UTF-16 with a byte order mark as PowerShell writes it, with any line endings."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise BadInput.at(str(path), "it is not a regular file")
        with path.open("rb") as file:
            raw = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise BadInput.at(str(path), f"cannot read it: {error.strerror}") from None
    if len(raw) > MAX_FILE_BYTES:
        raise BadInput.at(str(path), f"it is larger than {MAX_FILE_BYTES} bytes")
    try:
        text = raw.decode("utf-16" if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(error.encoding, "replace")
        raise _bad_at(path, before, len(before), "it is not UTF-8 text; save it as UTF-8") from None
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        raise _bad_at(path, text, text.index("\0"), "it contains a NUL character; save it as UTF-8 text")
    return text


def _syntax_fault(text: str, offset: int, cause: str) -> _Fault:
    lines, (line, _) = text.split("\n"), position(text, offset)
    # A parser often notices a typo only on the next line.
    for number in (line, line - 1):
        if 0 < number <= len(lines) and (typo := typo_in_line(lines[number - 1])):
            return _Fault(offset, f"{cause} (on line {number}, {typo})")
    return _Fault(offset, cause)


def bare_json(text: str) -> str:
    """With spaces for its comments and trailing commas, so that everything else stays in its place."""
    bare = _JSON_STRING_OR_COMMENT.sub(lambda m: m[0] if m[0][0] == '"' else re.sub(r"[^\n]", " ", m[0]), text)
    return _JSON_STRING_OR_LAST_COMMA.sub(lambda m: " " if m[0] == "," else m[0], bare)


def _parse_json(text: str) -> list[Document]:
    bare = bare_json(text)
    if not bare.strip():
        return []
    try:
        document = json.loads(bare)
    except json.JSONDecodeError as error:
        raise _syntax_fault(bare, error.pos, error.msg.removesuffix(" at")) from None
    open_objects: list[set[str]] = []
    for token in _JSON_TOKEN.finditer(bare):
        if token[0] == "{":
            open_objects.append(set())
        elif token[0] == "}":
            open_objects.pop()
        elif token[2]:
            key = json.loads(token[1])
            if key in open_objects[-1]:
                raise _Fault(token.start(), f"the key {key[:80]!r} is repeated")
            open_objects[-1].add(key)
        elif token[3] and not token[3].isdecimal() and not math.isfinite(float(token[3])):
            raise _not_a_number(token[3], token.start())
    keep_spelling(document, json.loads(bare, parse_float=lambda text: _spelled(text, float(text))))
    return [Document(1, document)]


def _spelled(text: str, value: object) -> object:
    return value if not text or text == json.dumps(value) else text


class _Composer(yaml.SafeLoader):
    """Resolves scalars as JSON does, so `off`, `no`, `2026-01-01`, `1:30` and `007` stay text."""

    yaml_implicit_resolvers = {}  # noqa: RUF012 - PyYAML declares it


for _name, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9]*)",
    "float": r"[-+]?((0|[1-9][0-9]*)(\.[0-9]+)?|\.[0-9]+)([eE][-+]?[0-9]+)?",
    "merge": r"<<",
}.items():
    _Composer.add_implicit_resolver(_TAG + _name, re.compile(rf"(?:{_pattern})\Z"), None)


def yaml_roots(text: str) -> list[yaml.Node]:
    return [root for root in yaml.compose_all(text, _Composer) if root.value != ""]


def _parse_yaml(text: str) -> list[Document]:
    try:
        roots = yaml_roots(text)
    except yaml.MarkedYAMLError as error:
        offset = error.problem_mark.index if error.problem_mark else 0
        if "'\\t'" in (error.problem or ""):
            raise _Fault(offset, "YAML takes no tab here: use spaces") from None
        raise _syntax_fault(text, offset, ", ".join(filter(None, [error.context, error.problem]))) from None
    except yaml.reader.ReaderError as error:
        raise _Fault(error.position, "it contains a control character") from None
    builder, speller = _Builder(), _Speller()
    documents = [Document(root.start_mark.line + 1, builder.build(root, depth=0)) for root in roots]
    for document, root in zip(documents, roots, strict=True):
        keep_spelling(document.value, speller.build(root, depth=0))
    return documents


class _Builder:
    """Expands aliases into copies, within a budget."""

    def __init__(self) -> None:
        self._values = 0
        self._characters = 0

    def build(self, node: yaml.Node, depth: int) -> object:
        offset = node.start_mark.index
        self._values += 1
        self._characters += len(node.value)
        if self._values > MAX_VALUES or self._characters > MAX_FILE_BYTES:
            raise _Fault(offset, f"the document expands to more than {MAX_VALUES} values or {MAX_FILE_BYTES} bytes")
        if depth > payloads.MAX_NESTING:
            raise _Fault(offset, f"it contains itself, or is nested deeper than {payloads.MAX_NESTING} levels")
        match node, node.tag.removeprefix(_TAG):
            case yaml.MappingNode(), "map":
                return self._mapping(node, depth)
            case yaml.SequenceNode(), "seq":
                return [self.build(item, depth + 1) for item in node.value]
            case yaml.ScalarNode(), "str" | "merge":
                return _text(node)
            case yaml.ScalarNode(), "null":
                return None
            case yaml.ScalarNode(), "bool" if node.value.lower() in ("true", "false"):
                return node.value.lower() == "true"
            case yaml.ScalarNode(), "int" | "float" as kind:
                return _number(node.value, kind, offset)
        raise _Fault(offset, f"the tag {node.tag[:80]!r} has no meaning in JSON")

    def _mapping(self, node: yaml.Node, depth: int) -> dict[str, object]:
        merged: dict[str, object] = {}
        own: dict[str, object] = {}
        for key, value_node in node.value:
            offset = key.start_mark.index
            if not isinstance(key, yaml.ScalarNode):
                raise _Fault(offset, "a key must be text; quote a value that begins with '{' or '['")
            self._characters += len(key.value)
            value = self.build(value_node, depth + 1)
            if key.tag == f"{_TAG}merge":
                for source in value if isinstance(value, list) else [value]:
                    if not isinstance(source, dict):
                        raise _Fault(offset, "'<<' takes a mapping or a list of mappings")
                    merged = source | merged
            elif key.value in own:
                raise _Fault(offset, f"the key {key.value[:80]!r} is repeated")
            else:
                own[_text(key)] = value
        return merged | own


class _Speller(_Builder):
    def build(self, node: yaml.Node, depth: int) -> object:
        value = super().build(node, depth)
        return value if isinstance(value, str | list | dict) else _spelled(node.value, value)


def _text(node: yaml.Node) -> str:
    if isinstance(node, yaml.ScalarNode) and node.style is None and (typo := typo_in_bare_text(node.value)):
        raise _Fault(node.start_mark.index, f"{typo}, or put the text in straight quotes to keep it as it is")
    return str(node.value)


def _number(text: str, kind: str, offset: int) -> int | float:
    try:
        if kind == "int":
            return int(text)
        if math.isfinite(number := float(text)):
            return number
    except ValueError:
        pass
    raise _not_a_number(text, offset)


def _not_a_number(text: str, offset: int) -> _Fault:
    return _Fault(offset, f"{text[:40]!r} is not a number that JSON can hold; quote it if it is text")


def read_keys(path: Path) -> list[str]:
    """Raises BadInput."""
    from yukta.contracts.setting_values import check_secrets  # The command line reads documents, and must stay quick.

    try:
        return check_secrets(read_text(path))
    except ValueError as error:
        raise BadInput.at(str(path), str(error)) from None
