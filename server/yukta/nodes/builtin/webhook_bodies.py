"""The body and the query of a delivery, as JSON values."""

from base64 import b64encode
from collections.abc import Iterable, Iterator
from email.message import Message
from email.parser import HeaderParser
from email.utils import collapse_rfc2231_value
from typing import Any
from urllib.parse import parse_qsl

from yukta.contracts import payloads
from yukta.contracts.errors import BadInput
from yukta.nodes.builtin import content
from yukta.nodes.builtin.http_bodies import FORM, ContentType

MAX_FIELDS = 1000
_MAX_HEAD_BYTES = 1024
"""Of one part of a form. The parser's time grows with the square of a header's length."""


def read_body(data: bytes, content_type: str) -> dict[str, Any]:
    """The payload's `body`, and its `bodyEncoding` if it is base64. Raises BadInput."""
    kind = ContentType(content_type)
    if not data:
        return {"body": None}
    if kind.is_json:
        try:
            return {"body": content.read_json(data, kind.charset())}
        except payloads.NotJson as error:
            raise BadInput.at("body", f"its Content-Type says JSON, but it is not: {error}") from None
    if kind.name == FORM:
        return {"body": read_fields("body", data, kind.charset())}
    if kind.name == "multipart/form-data":
        return {"body": _gathered(_parts(data, content_type))}
    return _text(data, kind)


def read_fields(place: str, data: bytes, charset: str = content.UTF8) -> dict[str, Any]:
    try:
        return _gathered(
            parse_qsl(data.decode(charset), True, encoding=charset, errors="strict", max_num_fields=MAX_FIELDS)
        )
    except ValueError:
        raise BadInput.at(place, f"expected at most {MAX_FIELDS} URL-encoded fields, in {charset}") from None


def _gathered(fields: Iterable[tuple[str, object]]) -> dict[str, Any]:
    """A name that comes more than once has a list."""
    found: dict[str, list[object]] = {}
    for name, value in fields:
        found.setdefault(name, []).append(value)
    return {name: values if len(values) > 1 else values[0] for name, values in found.items()}


def _text(data: bytes, kind: ContentType) -> dict[str, Any]:
    try:
        return {"body": content.decode(data, kind.charset(data))}
    except UnicodeError:
        return {"body": b64encode(data).decode(), "bodyEncoding": content.BASE64}


def _parts(data: bytes, content_type: str) -> Iterator[tuple[str, object]]:
    whole = Message()
    whole["Content-Type"] = content_type[:_MAX_HEAD_BYTES]
    boundary = whole.get_boundary("").encode(errors="replace")
    pieces = (b"\r\n" + data).split(b"\r\n--" + boundary, MAX_FIELDS + 1)
    if not boundary or len(pieces) < 2 or not pieces[-1].startswith(b"--"):
        raise BadInput.at("body", f"expected a form of at most {MAX_FIELDS} parts that ends with its boundary")
    for number, piece in enumerate(pieces[1:-1], 1):
        head, blank_line, value = piece.partition(b"\r\n\r\n")
        part = HeaderParser().parsestr(head[:_MAX_HEAD_BYTES].lstrip().decode(errors="replace"))
        name = part.get_param("name", header="Content-Disposition")
        if name is None or not blank_line or len(head) > _MAX_HEAD_BYTES:
            raise BadInput.at("body", f"part {number} needs a name, in at most {_MAX_HEAD_BYTES} bytes of headers")
        kind, filename = ContentType(part.get("Content-Type", "")), part.get_filename()
        read = _text(value, kind)
        is_plain = filename is None and "bodyEncoding" not in read
        field = read["body"] if is_plain else {"filename": filename, "contentType": kind.name} | read
        yield collapse_rfc2231_value(name), field
