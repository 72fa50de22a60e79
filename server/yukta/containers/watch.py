"""Follows the objects of one kind, across broken connections."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import aclosing
from http import HTTPStatus
from typing import NoReturn

from yukta.kubernetes_api import Json, KubeError, KubernetesApi

log = logging.getLogger(__name__)

_PAGE = 200
_WATCH_S = 120
_PAUSE_S = 1.0


class Watch:
    def __init__(self, path: str, selector: str, on_change: Callable[[Json, bool], None]) -> None:
        """`on_change` gets an object, and whether it exists."""
        self._path, self._query, self._on_change = path, {"labelSelector": selector}, on_change
        self._known: dict[str, Json] = {}
        self.listed = asyncio.Event()
        self.trouble: str | None = None

    async def run(self, api: KubernetesApi) -> NoReturn:
        version = None
        while True:
            try:
                version = await self._follow(api, version or await self._list(api))
            except KubeError as error:
                version = None
                if error.status != HTTPStatus.GONE and self.trouble != str(error):
                    self.trouble = str(error)
                    log.warning("Container steps cannot be watched: %s", error)
            await asyncio.sleep(_PAUSE_S)

    async def _list(self, api: KubernetesApi) -> str:
        missing, more = self._known.copy(), ""
        while True:
            page = await api.request("GET", self._path, query=self._query | {"limit": str(_PAGE), "continue": more})
            for item in page["items"]:
                missing.pop(item["metadata"]["uid"], None)
                self._tell(item, True)
            if not (more := page["metadata"].get("continue")):
                break
        for item in missing.values():
            self._tell(item, False)
        self.trouble = None
        self.listed.set()
        return str(page["metadata"]["resourceVersion"])

    async def _follow(self, api: KubernetesApi, version: str) -> str:
        query = self._query | {"resourceVersion": version, "allowWatchBookmarks": "true"}
        async with aclosing(api.watch(self._path, query, _WATCH_S)) as events:
            async for event in events:
                version = event["object"]["metadata"]["resourceVersion"]
                if event["type"] != "BOOKMARK":
                    self._tell(event["object"], event["type"] != "DELETED")
        return version

    def _tell(self, item: Json, exists: bool) -> None:
        metadata = item["metadata"]
        metadata.pop("managedFields", None)
        # A spec is large, and the server wrote it.
        item = {
            "metadata": metadata,
            "status": item.get("status", {}),
            "spec": {"suspend": item["spec"].get("suspend")},
        }
        if exists:
            self._known[metadata["uid"]] = item
        else:
            self._known.pop(metadata["uid"], None)
        self._on_change(item, exists)
