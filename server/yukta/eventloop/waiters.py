"""A list of futures stands in for `asyncio.Event` where many runs each hold one: it is smaller and quicker."""

import asyncio


def wake(waiters: list[asyncio.Future[None]]) -> None:
    for waiter in waiters:
        if not waiter.done():
            waiter.set_result(None)
    waiters.clear()
