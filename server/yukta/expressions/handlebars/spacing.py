"""The white space that tags take from the text beside them: all of it for `~`, and its line for a tag that is alone."""

import re
from collections.abc import Sequence

from yukta.expressions.handlebars.tags import Tag, Text

_REST_OF_LINE = re.compile(r"\A[ \t]*\r?\n?")


class Spacing:
    """Tags are given by their index in `pieces`."""

    def __init__(self, pieces: Sequence[Text | Tag]) -> None:
        self._pieces = pieces

    def around_tag(self, index: int, takes_its_line: bool) -> None:
        tag = self._tag(index)
        self._trim(index - 1, index + 1, tag.trims_before, tag.trims_after)
        if takes_its_line:
            self._take_line(index - 1, index + 1)

    def around_block(self, indexes: Sequence[int], inverted: bool) -> None:
        """`indexes` has the opening tag, each `else` and the closing tag.

        With `else if`, and with `else` in an inverted block, Handlebars looks at other text than that beside a tag.
        The same is done here, so that a template prints the same in both.
        """
        *tags, closing = map(self._tag, indexes)
        starts, ends = [index + 1 for index in indexes[:-1]], [index - 1 for index in indexes[1:]]
        is_chain = len(tags) > 1 and tags[1].call is not None
        if inverted and not is_chain:
            starts.reverse()
            ends.reverse()
        for number, (tag, end, start) in enumerate(zip(tags, [indexes[0] - 1, *ends], starts, strict=False)):
            self._trim(end, start, tag.trims_before, tag.trims_after)
            self._take_line(end, start)
            if tag.call is not None and (closing if number < 2 else tag).trims_before:
                self._trim(ends[min(number + 1, len(ends) - 1)], start, True, False)
        self._trim(ends[-1], indexes[-1] + 1, False, closing.trims_after)
        self._take_line(ends[:2][-1], indexes[-1] + 1, keep_indent=is_chain)

    def _trim(self, before: int, after: int, trims_before: bool, trims_after: bool) -> None:
        if trims_before and (text := self._text(before)):
            text.printed = text.printed.rstrip()
        if trims_after and (text := self._text(after)):
            text.printed = text.printed.lstrip()

    def _take_line(self, before: int, after: int, keep_indent: bool = False) -> None:
        if not self._ends_blank(before) or not self._starts_blank(after):
            return
        if not keep_indent and (text := self._text(before)):
            text.printed = text.printed.rstrip(" \t")
        if text := self._text(after):
            text.printed = _REST_OF_LINE.sub("", text.printed, count=1)

    def _ends_blank(self, index: int) -> bool:
        if (text := self._text(index)) is None:
            return index < 0
        _, newline, line = text.written.rpartition("\n")
        return not line.strip() and (bool(newline) or index == 0)

    def _starts_blank(self, index: int) -> bool:
        if (text := self._text(index)) is None:
            return index == len(self._pieces)
        line, newline, _ = text.written.partition("\n")
        return not line.strip() and (bool(newline) or index == len(self._pieces) - 1)

    def _text(self, index: int) -> Text | None:
        piece = self._pieces[index] if 0 <= index < len(self._pieces) else None
        return piece if isinstance(piece, Text) else None

    def _tag(self, index: int) -> Tag:
        piece = self._pieces[index]
        assert isinstance(piece, Tag)
        return piece
