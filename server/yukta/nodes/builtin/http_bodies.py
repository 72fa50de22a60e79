"""The bodies of requests and answers, as their content types have them."""

import re
import secrets
from collections.abc import Iterator
from contextlib import suppress
from email.message import Message
from typing import Any
from urllib.parse import quote, quote_plus
from xml.sax import saxutils

from yukta.blobs.storage import check_content_type
from yukta.contracts import payloads
from yukta.contracts.blobs import BINARY, is_reference
from yukta.expressions.placeholders import Escape, Fillable, Scope, as_text
from yukta.nodes.builtin import content
from yukta.workflow.protocol import NodeError

FORM = "application/x-www-form-urlencoded"
_JSON_STRING = re.compile(r'\\.|"', re.DOTALL)
_XML_SECTION = re.compile(r"<!\[CDATA\[|\]\]>")
_XML_DECLARATION = re.compile(rb"""<\?xml\s[^>]*?encoding\s*=\s*["']([\w.-]+)""")
_XML_ENTITIES = {'"': "&quot;", "'": "&apos;", "\t": "&#9;", "\n": "&#10;", "\r": "&#13;"}
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# Some servers put their default charset on every answer.
_NEVER_TEXT = re.compile(r"(image|audio|video|font)/[^+]*|application/(pdf|zip|gzip)")

Pieces = list[bytes | dict[str, Any]]
"""A body with blobs in it, each as its reference."""


class ContentType:
    def __init__(self, header: str) -> None:
        parsed = Message()
        parsed["Content-Type"] = header[:1024]  # The parser's time grows with the square of the length.
        self.name = parsed.get_content_type()
        self.is_json = self.name == "application/json" or self.name.endswith("+json")
        self.is_xml = self.name.endswith(("/xml", "+xml"))
        self._charset = None if _NEVER_TEXT.fullmatch(self.name) else parsed.get_content_charset()

    def charset(self, start: bytes = b"") -> str:
        """An XML document may name its own at its start."""
        name = self._charset
        if not name and self.is_xml and (declared := _XML_DECLARATION.match(start[:200])):
            name = declared[1].decode()
        return name if name and content.is_charset(name) else content.UTF8


def read_answer(data: bytes, kind: ContentType, encoding: content.OutputEncoding, scope: Scope) -> dict[str, Any]:
    """The output's `body`, and its `bodyEncoding` if it is base64."""
    charset = kind.charset(data)
    if kind.is_json and encoding != "BASE64":
        with suppress(payloads.NotJson):
            return {"body": scope.redact(content.read_json(data, charset))}
    text, is_base64 = content.read(data, charset, encoding, scope)
    return {"body": text, "bodyEncoding": content.BASE64} if is_base64 else {"body": text}


def quote_answer(data: bytes, kind: ContentType, scope: Scope, *, cut: bool) -> str:
    """The body as text for an error."""
    if kind.is_json:
        with suppress(payloads.NotJson):
            # A secret inside a JSON string that holds JSON is escaped twice, and is found only after parsing.
            value = content.read_json(data, kind.charset())
            if (redacted := scope.redact(value)) != value:
                return as_text(redacted)
    return content.read(data, kind.charset(data), "TEXT", scope, cut=cut).text


def write_request(
    body: Fillable, header: str | None, encoding: content.InputEncoding, escapes: bool, scope: Scope
) -> tuple[bytes | Pieces, str] | None:
    """The bytes to send and their content type, given the node's own `Content-Type` header."""
    kind = ContentType(header or "")
    try:
        value = body.fill_escaped(scope, _escape_for(kind)) if escapes and encoding == "TEXT" else body.fill(scope)
        if value is None:
            return None
        if is_reference(value):
            return [value], header or _type_of(value)
        if encoding == "BASE64":
            return content.from_base64("body", value, scope), header or "application/octet-stream"
        if kind.name == "multipart/form-data" and isinstance(value, dict):
            boundary = secrets.token_hex(16)
            pieces: Pieces = [
                content.from_text("body", piece, kind.charset(), scope) if isinstance(piece, str) else piece
                for piece in _multipart(value, boundary)
            ]
            texts = [piece for piece in pieces if isinstance(piece, bytes)]
            return b"".join(texts) if len(texts) == len(pieces) else pieces, f"{kind.name}; boundary={boundary}"
        if kind.name == FORM and isinstance(value, dict | list):
            escape = _escape_for(kind)
            text = "&".join(f"{escape('', name)}={escape('', item)}" for name, item in _fields(value))
        else:
            text = as_text(value)
    except payloads.NotJson as error:
        raise NodeError(f"body: {error}") from None
    except UnicodeError:
        raise NodeError(f"body: it has a character that the charset {kind.charset()} lacks") from None
    if header is None:
        header = "text/plain; charset=utf-8" if isinstance(value, str) else "application/json"
    return content.from_text("body", text, kind.charset(text[:200].encode(errors="replace")), scope), header


def _fields(form: object) -> Iterator[tuple[str, object]]:
    if not isinstance(form, dict):
        raise NodeError("body: a form is an object or text, not a list")
    for name, value in form.items():
        for item in value if isinstance(value, list) else [value]:
            yield name, "" if item is None else item


def _multipart(form: dict[str, Any], boundary: str) -> Iterator[str | dict[str, Any]]:
    for name, value in _fields(form):
        head = f'--{boundary}\r\nContent-Disposition: form-data; name="{_quoted(name)}"'
        if isinstance(value, dict) and is_reference(value):
            filename = _quoted(as_text(value.get("filename", name)))
            yield from (f'{head}; filename="{filename}"\r\nContent-Type: {_type_of(value)}\r\n\r\n', value, "\r\n")
        else:
            yield f"{head}\r\n\r\n{as_text(value)}\r\n"
    yield f"--{boundary}--\r\n"


def _quoted(name: str) -> str:
    return re.sub(r'["\r\n\\]', lambda match: quote(match[0]), name)


def _type_of(reference: dict[str, Any]) -> str:
    return check_content_type(as_text(reference.get("contentType", BINARY)))


def _escape_for(kind: ContentType) -> Escape:
    if kind.name == FORM:
        return lambda _, value: quote_plus(as_text(value), encoding=kind.charset())
    if kind.is_json or kind.name.endswith("ndjson"):
        return _JsonEscape()
    return _XmlEscape() if kind.is_xml else lambda _, value: as_text(value)


class _JsonEscape:
    def __init__(self) -> None:
        self._in_string = False

    def __call__(self, written: str, value: object) -> str:
        self._in_string ^= _JSON_STRING.findall(written).count('"') % 2 == 1
        text = as_text(value)
        if self._in_string:
            return payloads.encode(text).decode()[1:-1]
        try:
            payloads.decode(text.encode())
        except payloads.NotJson:
            return payloads.encode(text).decode()
        return text


class _XmlEscape:
    def __init__(self) -> None:
        self._in_cdata = False

    def __call__(self, written: str, value: object) -> str:
        if marks := _XML_SECTION.findall(written):
            self._in_cdata = marks[-1] != "]]>"
        if _NOT_IN_XML.search(text := as_text(value)):
            raise NodeError("body: a placeholder's value has a control character, which XML cannot hold")
        escaped = saxutils.escape(text, _XML_ENTITIES)
        # Nothing can be escaped inside a CDATA section, so it is closed where the value could end it.
        if self._in_cdata:
            return f"]]>{escaped}<![CDATA[" if re.search(r"\]\]>|^\]?>|\]$|\r", text) else text
        return escaped
