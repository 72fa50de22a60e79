"""One run, as `client.run(...)` gives it."""

from collections.abc import AsyncIterator, Iterator, Mapping
from typing import Any, TypeVar

from yukta.client import answers
from yukta.client.errors import Conflict
from yukta.client.operations import Operations
from yukta.client.servers import path
from yukta.client.steps import Awaiting, Blocking, Emit, Feed, Steps, iteration, operation
from yukta.contracts.statuses import Status

T = TypeVar("T")


class _RunOperations:
    def __init__(self, client: Operations, run: str | Mapping[str, Any]) -> None:
        self.id: str = run if isinstance(run, str) else run["executionId"]
        self._client = client

    @operation
    def wait(self, timeout_s: int | None = None) -> Steps[answers.Run]:
        """The run once it has ended, or as it is after about `timeout_s`."""
        return self._client._wait(self.id, timeout_s)

    @operation
    def results(self, timeout_s: int | None = None) -> Steps[list[Any]]:
        """The payloads that reached its terminals, once it has ended. Raises `Conflict` unless it succeeds."""
        run = yield from self._client._wait(self.id, timeout_s)
        if run["status"] != Status.SUCCESS:
            raise Conflict(": ".join(filter(None, [f"run {self.id} is {run['status']}", run["error"]])))
        page = yield from self._client._results(run)
        return [event.get("payload") for event in page["events"] if event["kind"] == "RESULT"]

    @operation
    def payload(self) -> Steps[Any]:
        """What it was started with."""
        return (yield from self._client._data("GET", path("/api/executions/{}", self.id), {"payload": True}))["payload"]

    @iteration
    def messages(self, node_id: str, *, failed: bool = False) -> Feed[answers.Message]:
        """A node's inputs, oldest first. One with very many outputs comes in parts: all but the last `continues`."""
        return self._pages(path("/api/executions/{}/nodes/{}/messages", self.id, node_id), {"failed": failed})

    @iteration
    def timeline(self) -> Feed[answers.Span]:
        """When it was queued, running and parked, and then each attempt."""
        return self._pages(path("/api/executions/{}/timeline", self.id), {})

    def _pages(self, route: str, query: Mapping[str, object]) -> Feed[Any]:
        cursor = None
        while True:
            items, cursor = yield from self._client._servers.ask(
                "GET", route, {**query, "limit": 500, "cursor": cursor}
            )
            for item in items:
                yield Emit(item)
            if cursor is None:
                return


class RunHandle(_RunOperations):
    def __init__(self, client: Operations, driver: Blocking, run: str | Mapping[str, Any]) -> None:
        super().__init__(client, run)
        self._driver = driver

    def _run(self, steps: Steps[T]) -> T:
        return self._driver._run(steps)

    def _iterate(self, feed: Feed[T]) -> Iterator[T]:
        return self._driver._iterate(feed)


class AsyncRunHandle(_RunOperations):
    def __init__(self, client: Operations, driver: Awaiting, run: str | Mapping[str, Any]) -> None:
        super().__init__(client, run)
        self._driver = driver

    async def _run(self, steps: Steps[T]) -> T:
        return await self._driver._run(steps)

    def _iterate(self, feed: Feed[T]) -> AsyncIterator[T]:
        return self._driver._iterate(feed)
