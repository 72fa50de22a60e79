"""Keeps the Service pointing at the leader, with no help from the operator."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn, Protocol

from yukta.election.campaign import Timing
from yukta.election.failure_log import FailureLog
from yukta.election.lease import LeaseUnavailable


class RoleLabels(Protocol):
    """Both calls raise LeaseUnavailable."""

    async def set_own(self, leader: bool) -> None: ...

    async def clear_others(self) -> None: ...


async def keep_labels(
    labels: RoleLabels, serving: Callable[[], bool | None], changed: asyncio.Event, timing: Timing
) -> NoReturn:
    """Also checks now and then, since a deposed leader's last patch may land late.

    `serving` is None during a handover: the label stays until the successor, which by then has its own, clears it.
    """
    failures = FailureLog("label the leader's pod")
    others_cleared = False
    while True:
        if changed.is_set():
            changed.clear()
            others_cleared = False
        pause_s = timing.lease_s
        try:
            # In this order the Service is never left without an endpoint.
            if (leader := serving()) is not None:
                await labels.set_own(leader)
            if serving() and not others_cleared and not changed.is_set():
                await labels.clear_others()
                others_cleared = True
            failures.clear()
        except LeaseUnavailable as error:
            failures.report(error)
            pause_s = timing.poll_s
        with suppress(TimeoutError):
            async with asyncio.timeout(pause_s):
                await changed.wait()
