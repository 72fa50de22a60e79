"""Runs a reconciler for each server in a task of its own, so that one slow server delays no other."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress

from prometheus_client import Counter, Gauge, Histogram

from yukta.kubernetes_api import KubeError
from yukta_operator.objects import Kind, ServerKey

_DEADLINE_S = 120
_FIRST_BACKOFF_S = 0.1
_LONGEST_BACKOFF_S = 15.0

_DURATION = Histogram("yukta_operator_reconcile_seconds", "How long a reconciliation took.", ["kind"])
_ERRORS = Counter("yukta_operator_reconcile_errors", "Reconciliations that failed and are retried.", ["kind"])
_SERVERS = Gauge("yukta_operator_servers", "Servers for which this kind is being reconciled.", ["kind"])
_WATCHED = Gauge("yukta_operator_watched", "1 for each of those servers.", ["kind", "namespace", "yukta_server"])

log = logging.getLogger(__name__)


Reconcile = Callable[[], Awaitable[float | None]]
"""Returns the seconds until it wants to run again, or None when nothing is left to look after."""


class Loops:
    """Wake-ups that arrive during a reconciliation fold into one more."""

    def __init__(self, kind: Kind, new_reconciler: Callable[[ServerKey], Reconcile]) -> None:
        self._kind = kind.name
        self._new_reconciler = new_reconciler
        self._running: dict[ServerKey, tuple[asyncio.Event, asyncio.Task[None]]] = {}
        self._duration = _DURATION.labels(kind.name)
        self._errors = _ERRORS.labels(kind.name)
        _SERVERS.labels(kind.name).set_function(lambda: len(self._running))

    def wake(self, key: ServerKey) -> None:
        if key in self._running:
            self._running[key][0].set()
        else:
            woken = asyncio.Event()
            self._running[key] = (woken, asyncio.create_task(self._loop(key, woken), name=f"{self._kind} {key}"))

    async def close(self) -> None:
        tasks = [task for _, task in self._running.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _loop(self, key: ServerKey, woken: asyncio.Event) -> None:
        reconcile = self._new_reconciler(key)
        _WATCHED.labels(self._kind, key.namespace, key.name).set(1)
        backoff_s = _FIRST_BACKOFF_S
        while True:
            woken.clear()
            try:
                with self._duration.time():
                    delay_s = await asyncio.wait_for(reconcile(), _DEADLINE_S)
                backoff_s = _FIRST_BACKOFF_S
            except Exception as error:
                self._errors.inc()
                is_a_bug = not isinstance(error, KubeError)
                log.warning("%s %s: retrying in %.1f s: %s", self._kind, key, backoff_s, error, exc_info=is_a_bug)
                delay_s, backoff_s = backoff_s, min(2 * backoff_s, _LONGEST_BACKOFF_S)
            if delay_s is not None:
                with suppress(TimeoutError):
                    await asyncio.wait_for(woken.wait(), delay_s)
            elif not woken.is_set():
                del self._running[key]
                _WATCHED.remove(self._kind, key.namespace, key.name)
                return
