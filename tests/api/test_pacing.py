import asyncio
import itertools
from collections import Counter
from types import SimpleNamespace

import pytest

from yukta.api.http import pacing as module
from yukta.api.http.pacing import PER_SECOND, PER_TURN, RequestPacer


async def flood(count, cancelled=()):
    """Which request began in which turn of the event loop, in their order."""
    pacer, begun, turn = RequestPacer(), {}, 0

    async def request(number):
        if not pacer.try_begin():
            await pacer.wait()
        begun[number] = turn

    requests = [asyncio.create_task(request(number)) for number in range(count)]
    while not all(each.done() for each in requests):
        await asyncio.sleep(0)
        turn += 1
        assert turn <= count
        for number in cancelled:
            requests[number].cancel()
    return begun


@pytest.fixture
def turns_take(monkeypatch):
    def set_clock(seconds):
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=itertools.count(0, seconds).__next__))

    return set_clock


async def test_a_flood_begins_a_few_at_a_time_and_in_order(turns_take):
    turns_take(0)
    begun = await flood(100)
    assert list(begun) == list(range(100))
    assert max(Counter(begun.values()).values()) == PER_TURN


async def test_long_turns_let_more_requests_in(turns_take):
    turns_take(0.125)
    assert max(Counter((await flood(500)).values()).values()) == PER_TURN + PER_SECOND // 8


async def test_a_request_that_is_cancelled_while_it_waits_holds_nobody_up(turns_take):
    turns_take(0)
    assert list(await flood(30, cancelled=range(10, 20))) == [*range(10), *range(20, 30)]
