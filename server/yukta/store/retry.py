"""Waiting out a database that is away, for work that has no client to report to."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import TypeVar

from yukta.store.interface import StoreUnavailable

log = logging.getLogger(__name__)

_FIRST_WAIT_S = 0.02
_LONGEST_WAIT_S = 0.5

T = TypeVar("T")


async def retry_until_available(
    operation: Callable[[], Awaitable[T]], on_failure: Callable[[StoreUnavailable], None] = lambda error: None
) -> T:
    wait_s = _FIRST_WAIT_S
    while True:
        try:
            return await operation()
        except StoreUnavailable as error:
            log.debug("The store is unavailable (%s); trying again", error)
            on_failure(error)
        await asyncio.sleep(wait_s)
        wait_s = min(2 * wait_s, _LONGEST_WAIT_S)
