"""Locks by name."""

import asyncio

import pytest

from yukta.eventloop.locks import Locks


@pytest.mark.parametrize("cancelled", ["while it waits", "as its turn comes"])
async def test_holders_follow_in_order_past_one_that_is_cancelled_and_nothing_is_left(cancelled):
    locks, events = Locks(), []

    async def hold(name, number):
        async with locks.holding(name):
            events.append(number)
            await asyncio.sleep(0)
            events.append(-number)

    await locks.acquire("a")
    tasks = [asyncio.create_task(hold("a", number)) for number in (1, 2, 3)]
    await hold("b", 9)
    assert (events, list(locks)) == ([9, -9], ["a"])
    steps = [tasks[0].cancel, lambda: locks.release("a")]
    for step in steps if cancelled == "while it waits" else reversed(steps):
        step()
    await asyncio.wait(tasks)
    assert (events[2:], list(locks)) == ([2, -2, 3, -3], [])
