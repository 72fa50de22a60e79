"""What all operations share: the servers to ask, and reading one answer or all pages of a list."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from yukta.client.errors import InvalidRequest
from yukta.client.servers import Servers
from yukta.client.steps import Steps
from yukta.contracts.labels import API_PORT

PAGE = 1000


class Calls:
    def __init__(
        self,
        url: str | Sequence[str] | None = None,
        token: str | Callable[[], str | None] | None = None,
        *,
        timeout_s: float = 30,
        retries: int = 0,
        ca_file: str | os.PathLike[str] | None = None,
        token_file: str | os.PathLike[str] | None = None,
    ) -> None:
        """`url` and `token` default to YUKTA_SERVER_URL and YUKTA_TOKEN. `timeout_s` is for each request.

        A `token` that is a function is asked for each request. So is `token_file`, by default YUKTA_TOKEN_FILE.
        """
        if url is None:
            url = os.environ.get("YUKTA_SERVER_URL") or f"http://127.0.0.1:{API_PORT}"
        if token is None and token_file is None:
            token, token_file = os.environ.get("YUKTA_TOKEN", "").strip() or None, os.environ.get("YUKTA_TOKEN_FILE")
        source = token if callable(token) else partial(read_token, token_file) if token_file and token is None else None
        self._servers = Servers(url, source or (lambda: token if isinstance(token, str) else None), timeout_s, retries)
        self._ca_file = ca_file

    def _data(self, *request: Any, **options: Any) -> Steps[Any]:
        return (yield from self._servers.ask(*request, **options)).data

    def _list(self, route: str, query: Mapping[str, object] = {}, limit: int | None = None) -> Steps[list[Any]]:
        if limit is not None and limit < 1:
            raise InvalidRequest("limit must be 1 or more, or None for all")
        items: list[Any] = []
        cursor = None
        while True:
            size = PAGE if limit is None else min(PAGE, limit - len(items))
            page, cursor = yield from self._servers.ask("GET", route, {**query, "limit": size, "cursor": cursor})
            items += page
            if cursor is None or len(items) == limit:
                return items


def read_token(file: str | os.PathLike[str]) -> str:
    """The first line: during a rotation, a key's file has the old value and the new."""
    try:
        with open(file, encoding="utf-8-sig") as stream:
            lines = stream.read(65_536).strip().splitlines()
    except OSError as error:
        raise InvalidRequest(f"{file}: cannot read it: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InvalidRequest(f"{file}: it is not UTF-8 text") from None
    if not 0 < len(lines) <= 2:
        raise InvalidRequest(f"{file}: {'it must have one key, or an old and a new' if lines else 'it is empty'}")
    return lines[0].strip()
