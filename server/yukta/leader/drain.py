"""An admin's drain: new starts are refused, and waiting runs still run."""

from typing import Any

from yukta.leader.audit import Audit
from yukta.leader.runs import Runs

_KIND, _KEY = "state", "drain"


class Drain:
    def __init__(self, runs: Runs, audit: Audit) -> None:
        self.active = False
        self._runs = runs
        self._audit = audit

    async def load(self, took_over: bool) -> None:
        """A drain survives a takeover. A lone server's restart is usually what the drain was for, and ends it."""
        host = self._runs.host
        if await host.store.document(_KIND, _KEY) is not None:
            self.active = took_over
            if not took_over:
                host.writer.put_document(_KIND, _KEY, None)

    async def set(self, active: bool, actor: str) -> None:
        writer = self._runs.host.writer
        writer.require_available()
        if active != self.active:
            self.active = active
            writer.put_document(_KIND, _KEY, b"{}" if active else None)
            self._audit.record(actor, "drain.start" if active else "drain.stop")
        await writer.confirm(writer.latest)

    def view(self) -> dict[str, Any]:
        running, queued = self._runs.scheduler.running, self._runs.scheduler.queued
        # A run leaves `live` once its end is committed; until then, stopping the server would interrupt it.
        idle = not (running or queued or self._runs.live)
        return {"draining": self.active, "running": running, "queued": queued, "idle": idle}
