"""The last minute's starts, which a new leader reads while it serves. Only a start under a rate limit waits for it."""

import asyncio
from functools import partial

from yukta.admission.rates import WINDOW_MS
from yukta.admission.rules import UNLIMITED
from yukta.admission.scheduler import Scheduler
from yukta.engine.host import Host
from yukta.runtime.unread import until_read
from yukta.store.retry import retry_until_available
from yukta.workflow.ids import ids_from

_PAGE = 2000


class EarlierStarts:
    def __init__(self, host: Host, scheduler: Scheduler) -> None:
        self.newest_id = ""
        """Of the earlier terms' runs."""
        self.all_read = asyncio.Event()
        self._host = host
        self._scheduler = scheduler

    async def read(self) -> None:
        after, read = ids_from(self._host.now_ms() - WINDOW_MS), self._host.store.starts_after
        while after < self.newest_id and (starts := await retry_until_available(partial(read, after, _PAGE))):
            for after, session_id, workflow_id, accepted_at_ms in starts:
                if after <= self.newest_id:
                    self._scheduler.restore_start(session_id, workflow_id, accepted_at_ms)
        self.all_read.set()

    async def wait_if_limited(self, session_id: str, workflow_id: str) -> None:
        if self._scheduler.rules.workflow(session_id, workflow_id).starts_per_minute != UNLIMITED:
            await until_read(self.all_read, "the last minute's starts")
