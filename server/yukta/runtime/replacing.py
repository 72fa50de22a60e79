"""Cancels the runs that a start with REPLACE has taken the place of."""

import asyncio
from collections.abc import Iterable
from functools import partial
from typing import NoReturn

from yukta.contracts.statuses import StopMode
from yukta.runtime.lifecycle import Lifecycle
from yukta.store.retry import retry_until_available


class Replacing:
    """Nothing here is stored: a new leader sees in the key lines what is left to cancel."""

    def __init__(self, lifecycle: Lifecycle) -> None:
        self._lifecycle = lifecycle
        self._runs = lifecycle.runs
        self._parked: dict[str, None] = {}
        """They must be read first."""
        self._news = asyncio.Event()

    def cancel(self, run_ids: Iterable[str]) -> None:
        """Give the newest first, so that none begins because the one before it has ended."""
        for run_id in run_ids:
            if (live := self._runs.live.get(run_id)) is None:
                self._parked[run_id] = None
                self._news.set()
            else:
                self._lifecycle.stop(live, StopMode.CANCEL)

    def cancel_found(self) -> None:
        """Those that the last leader has left, as far as the key lines have been read."""
        found, self._runs.key_lines.replaced = self._runs.key_lines.replaced, []
        self.cancel(found)

    async def run(self) -> NoReturn:
        while True:
            await self._news.wait()
            self._news.clear()
            run_ids, self._parked = self._parked, {}
            for run_id in run_ids:
                run = await self._runs.find_stored(run_id)
                if run and (live := await retry_until_available(partial(self._lifecycle.parked.load, run))):
                    self._lifecycle.stop(live, StopMode.CANCEL)
