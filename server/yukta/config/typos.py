"""Names what editors, web pages and chat programs do to a file, which its author often cannot see."""

import re

_UNSEEN = "\u00a0\u2000-\u200b\u202f\u2060\u3000\ufeff"
CURLY_QUOTES = "\u2018\u2019\u201c\u201d\u201e"
_RETYPE_SPACE = "there is a no-break or invisible space: type it again"
_RETYPE_QUOTES = "there are curly quotes: type straight ones"

_IN_A_LINE = {
    r"\A```": "remove the ``` lines around the content",
    f"[{_UNSEEN}]": _RETYPE_SPACE,
    f"[{CURLY_QUOTES}]": _RETYPE_QUOTES,
}
_IN_BARE_TEXT = {
    re.compile(rf"\A-?[{_UNSEEN}]|:[{_UNSEEN}]|[{_UNSEEN}]\Z"): _RETYPE_SPACE,
    re.compile(rf"\A[{CURLY_QUOTES}][^{CURLY_QUOTES}]*+[{CURLY_QUOTES}]\Z"): _RETYPE_QUOTES,
}


def typo_in_line(line: str) -> str | None:
    """A likely reason why this line does not parse."""
    return next((advice for pattern, advice in _IN_A_LINE.items() if re.search(pattern, line)), None)


def typo_in_bare_text(text: str) -> str | None:
    """For an unquoted key or value, which parses but has swallowed what was meant as syntax."""
    if text.isascii():
        return None
    return next((advice for pattern, advice in _IN_BARE_TEXT.items() if pattern.search(text)), None)
