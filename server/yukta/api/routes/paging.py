"""What every list has in common."""

from bisect import bisect_right
from collections.abc import Sequence

from pydantic import Field
from starlette.responses import Response

from yukta.api.answers import success
from yukta.contracts.base import Model

MAX_PAGE = 1000


class PageQuery(Model):
    limit: int = Field(default=100, ge=1, le=MAX_PAGE)
    cursor: str | None = Field(default=None, max_length=4096, pattern="^[0-9a-f-]+$")
    """The X-Next-Cursor of the page before."""


def page(message: str, items: Sequence[object], next_cursor: str | None) -> Response:
    return success(message, items, headers={"X-Next-Cursor": next_cursor} if next_cursor else None)


def page_of_names(names: Sequence[str], query: PageQuery) -> tuple[Sequence[str], str | None]:
    """`names` are sorted. A cursor is a name in hexadecimal, which is safe in a header and sorts as names do."""
    first = bisect_right(names, query.cursor or "", key=_cursor_of)
    chosen = names[first : first + query.limit]
    return chosen, _cursor_of(chosen[-1]) if first + query.limit < len(names) else None


def _cursor_of(name: str) -> str:
    return name.encode().hex()
