"""Bytes from outside as JSON values, and back. Text stays text, and anything else travels as base64."""

import codecs
import json
from base64 import b64decode, b64encode
from contextlib import suppress
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BeforeValidator

from yukta.contracts import payloads
from yukta.expressions.placeholders import Scope
from yukta.workflow.protocol import NodeError

UTF8 = "utf-8"
BASE64 = "base64"
ANY_CASE = BeforeValidator(lambda name: name.upper() if isinstance(name, str) else name)

InputEncoding = Annotated[Literal["TEXT", "BASE64"], ANY_CASE]
OutputEncoding = Annotated[Literal["AUTO", "TEXT", "BASE64"], ANY_CASE]


class Content(NamedTuple):
    text: str
    is_base64: bool


def is_charset(name: str) -> bool:
    try:
        b"\xff".decode(name, "replace")
    except (LookupError, ValueError):
        return False
    return codecs.lookup(name).name != "punycode"  # It is for host names, and its time is the square of the size.


def read(data: bytes, charset: str, encoding: OutputEncoding, scope: Scope, *, cut: bool = False) -> Content:
    """Without secrets. Data that is `cut` may end inside a character or a secret."""
    redact = scope.redact_start if cut else scope.redact
    scope.conceal_in(charset)
    if encoding != "BASE64":
        with suppress(UnicodeError):
            return Content(redact(decode(data, charset, cut)), False)
    data = redact(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")
    if encoding == "TEXT":
        return Content(redact(data.decode(charset, "replace").encode(errors="replace").decode()), False)
    return Content(b64encode(data).decode(), True)


def read_json(data: bytes, charset: str) -> Any:
    """JSON is Unicode whatever its label says, so `charset` is the second choice. Raises NotJson."""
    try:
        try:
            value = json.loads(data)
        except ValueError:
            value = json.loads(data.decode(charset))
    except (ValueError, RecursionError) as error:
        raise payloads.NotJson("it is not text" if isinstance(error, UnicodeError) else str(error)) from None
    payloads.encode(value)  # It refuses what the parser lets through, such as NaN.
    return value


def from_text(place: str, text: str, charset: str, scope: Scope) -> bytes:
    scope.conceal_in(charset)
    try:
        return text.encode(charset)
    except UnicodeError:
        raise NodeError(f"{place}: it has a character that the charset {charset} lacks") from None


def from_base64(place: str, value: object, scope: Scope) -> bytes:
    scope.conceal_decoded()
    if isinstance(value, str):
        with suppress(ValueError):
            return b64decode("".join(value.split()), validate=True)
    raise NodeError(f"{place}: it must be base64 text")


def decode(data: bytes, charset: str, cut: bool = False) -> str:
    """Raises UnicodeError."""
    try:
        text = data.decode(charset)
    except UnicodeDecodeError as error:
        if not cut or error.end < len(data):
            raise
        text = data[: error.start].decode(charset)
    text.encode()  # A few charsets can give lone surrogates, which JSON cannot hold.
    return text
