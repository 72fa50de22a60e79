"""Reads a blob as records, for SPLITTER: lines, JSON Lines or CSV. It blocks."""

import csv
import io
from collections.abc import Iterator
from enum import StrEnum
from typing import IO, Any

from yukta.contracts import payloads
from yukta.workflow.protocol import NodeError

_PAGE_RECORDS, _PAGE_BYTES = 2000, 2**18
_DELIMITERS = ",;\t"
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"

csv.field_size_limit(2**31 - 1)  # A record's size is bounded here instead.


class Format(StrEnum):
    LINES = "LINES"
    JSONL = "JSONL"
    CSV = "CSV"


class Records:
    """Raises NodeError. A place is the offset and the number of the next line, and the index of the next record."""

    def __init__(
        self,
        file: IO[bytes],
        form: Format,
        charset: str,
        delimiter: str | None,
        max_bytes: int,
        place: list[int] | None,
    ) -> None:
        self._charset, self._max_bytes = charset, max_bytes
        # Latin-1 gives a character for each byte, so that every kind of line ending is found, and offsets are exact.
        self._text = io.TextIOWrapper(file, "latin-1", newline="")
        self._offset = self._line_number = self._index = self._record_at = 0
        lines = self._lines()
        self._values = {Format.LINES: self._texts, Format.JSONL: self._json_values}.get(form, self._rows)(lines)
        if form is Format.CSV:
            self._delimiter, self._names = self._header(lines, delimiter)
        if place is not None:
            self._offset, self._line_number, self._index = place
            self._text.seek(self._offset)
        self._record_at = self._offset

    def page(self) -> list[tuple[bytes, list[int]]]:
        """Each record's JSON, with the place after it. Empty at the end."""
        page: list[tuple[bytes, list[int]]] = []
        began_at = self._offset
        for value in self._values:
            self._index, self._record_at = self._index + 1, self._offset
            page.append((payloads.encode_stored(value), [self._offset, self._line_number, self._index]))
            if len(page) == _PAGE_RECORDS or self._offset - began_at > _PAGE_BYTES:
                break
        return page

    def _lines(self) -> Iterator[str]:
        while line := self._text.readline(self._max_bytes + 1).encode("latin-1"):
            is_first = not self._offset
            self._offset, self._line_number = self._offset + len(line), self._line_number + 1
            if self._offset - self._record_at > self._max_bytes:
                raise self._fault(f"a record is larger than yukta.limits.max-message ({self._max_bytes} bytes)")
            if is_first and line.startswith((b"\xff\xfe", b"\xfe\xff")):
                raise self._fault("it is in UTF-16 or UTF-32: save it as UTF-8")
            try:
                yield (line.removeprefix(_BYTE_ORDER_MARK) if is_first else line).decode(self._charset)
            except UnicodeError:
                raise self._fault(f"it is not {self._charset} text: set charset, as to windows-1252") from None

    def _texts(self, lines: Iterator[str]) -> Iterator[Any]:
        return (line.rstrip("\r\n") for line in lines)

    def _json_values(self, lines: Iterator[str]) -> Iterator[Any]:
        for line in filter(str.strip, lines):
            try:
                yield payloads.decode_checked(line.encode())
            except payloads.NotJson as error:
                raise self._fault(f"it is not JSON: {str(error).replace('at line 1 ', 'at ')}") from None

    def _header(self, lines: Iterator[str], delimiter: str | None) -> tuple[str, list[str]]:
        first = next(filter(str.strip, lines), "")
        unquoted = "".join(first.split('"')[::2])
        if delimiter is None and len(found := [each for each in _DELIMITERS if each in unquoted]) > 1:
            raise self._fault(f"the header has both {found[0]!r} and {found[1]!r}: set delimiter")
        delimiter = delimiter or (found or [","])[0]
        names = next(self._fields((line for source in ([first], lines) for line in source), delimiter), [])
        if len(set(names)) < len(names):
            twice = next(name for index, name in enumerate(names) if names.index(name) < index)
            raise self._fault(f"the header names {twice[:80]!r} twice")
        return delimiter, names

    def _rows(self, lines: Iterator[str]) -> Iterator[Any]:
        for row in self._fields(lines, self._delimiter):
            if len(row) != len(self._names):
                raise self._fault(f"it has {len(row)} fields, and the header has {len(self._names)}")
            yield dict(zip(self._names, row, strict=True))

    def _fields(self, lines: Iterator[str], delimiter: str) -> Iterator[list[str]]:
        try:
            yield from filter(None, csv.reader(lines, delimiter=delimiter, strict=True))
        except csv.Error as error:
            raise self._fault(f"it is not CSV: {error}") from None

    def _fault(self, cause: str) -> NodeError:
        return NodeError(f"line {self._line_number} of the blob: {cause}", permanent=True)
