"""What all operations share: the servers to ask, and reading one answer or all pages of a list."""

import os
from collections.abc import Mapping, Sequence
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
        token: str | None = None,
        *,
        timeout_s: float = 30,
        retries: int = 0,
        ca_file: str | os.PathLike[str] | None = None,
    ) -> None:
        """`url` and `token` default to YUKTA_SERVER_URL and YUKTA_TOKEN. `timeout_s` is for each request."""
        if url is None:
            url = os.environ.get("YUKTA_SERVER_URL") or f"http://127.0.0.1:{API_PORT}"
        if token is None:
            token = os.environ.get("YUKTA_TOKEN", "").strip()
        self._servers = Servers(url, token, timeout_s, retries)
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
