"""An admin's drain: new starts are refused and parked runs stay parked, while queued runs still run."""

from collections.abc import Callable

from yukta.control.audit import Audit
from yukta.engine.host import Host

_KIND, _KEY = "state", "drain"


class Drain:
    def __init__(self, host: Host, audit: Audit, on_change: Callable[[bool], None]) -> None:
        self.active = False
        self._host = host
        self._audit = audit
        self._on_change = on_change

    async def load(self, took_over: bool) -> None:
        """A drain survives a takeover. A lone server's restart is usually what the drain was for, and ends it."""
        if await self._host.store.document(_KIND, _KEY) is not None:
            self.active = took_over
            self._on_change(took_over)
            if not took_over:
                self._host.writer.put_document(_KIND, _KEY, None)

    async def set(self, active: bool, actor: str) -> None:
        writer = self._host.writer
        writer.require_available()
        if active != self.active:
            self.active = active
            self._on_change(active)
            writer.put_document(_KIND, _KEY, b"{}" if active else None)
            self._audit.record(actor, "drain.start" if active else "drain.stop")
        await writer.confirm(writer.latest)
