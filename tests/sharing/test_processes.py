import asyncio
from collections import Counter

import pytest

from yukta.sharing.processes import ProcessTime
from yukta.sharing.turns import Weights


@pytest.mark.parametrize("capacity", [2, 4])
@pytest.mark.parametrize("calls_s", [(0.02, 0.02), (0.01, 0.5), (0.5, 0.01)])
async def test_busy_sessions_get_cpu_by_weight(capacity, calls_s):
    places, used = ProcessTime("processes", capacity, Weights({"heavy": 3})), Counter()

    async def work(owner, cpu_s):
        while used.total() < 40:
            async with places.hold(owner):
                for _ in range(round(cpu_s / 0.01)):
                    await asyncio.sleep(0)
                places.turns.spend(owner, cpu_s)
                if used.total() < 40:  # What still stands in line at the end is served with no rival.
                    used[owner] += cpu_s

    await asyncio.gather(*(work(*each) for each in zip(("heavy", "light"), calls_s, strict=True) for _ in range(5)))
    assert used["heavy"] / used["light"] == pytest.approx(3, rel=0.15)


async def test_one_long_call_keeps_no_other_session_out():
    places = ProcessTime("processes", 2, Weights())
    held, waiting = await places.take("hog"), places.claim("hog")
    async with asyncio.timeout(30):
        for _ in range(4):
            async with places.hold("quiet"):
                places.turns.spend("quiet", 0.06)
    assert not waiting.granted
    places.give_back(held)
    assert waiting.granted
