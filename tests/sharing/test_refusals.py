"""The pace of refusals under a flood."""

import asyncio
import time
from types import SimpleNamespace

import pytest

from tests.support.server import eventually
from yukta.sharing import refusals
from yukta.sharing.refusals import BURST, MOST_HELD, RefusalPacer


@pytest.fixture
def core(monkeypatch):
    """Its `load` is the share of the time that the pacer finds used."""
    core = SimpleNamespace(load=0.0, used_s=0.0, read_at=time.monotonic())

    def monotonic():
        before, core.read_at = core.read_at, time.monotonic()
        core.used_s += core.load * (core.read_at - before)
        return core.read_at

    core.monotonic, core.thread_time = monotonic, lambda: core.used_s
    monkeypatch.setattr(refusals, "time", core)
    return core


async def flooded(core):
    pacer, core.load = RefusalPacer(), 1.0
    await pacer.wait("flood", 1)
    while pacer._lasting_load < 0.95:
        await pacer.wait("flood", 0)
        await asyncio.sleep(0.005)
    core.load = 0.0
    return pacer


async def test_none_waits_while_the_core_has_room(core):
    pacer, core.load = RefusalPacer(), 0.7
    for _ in range(40):
        waits = [asyncio.create_task(pacer.wait("flood", 1)) for _ in range(BURST + 1)]
        await asyncio.sleep(0)
        assert all(each.done() for each in waits)
        await asyncio.sleep(0.005)


async def test_past_a_burst_sessions_take_turns_and_only_so_many_are_held(core):
    pacer, answered = await flooded(core), []

    async def refuse(session_id, cost):
        await pacer.wait(session_id, cost)
        answered.append(session_id)

    names = ["flood"] * (BURST + MOST_HELD - 51) + ["batch", "quiet", "over"]
    waits = [asyncio.create_task(refuse(name, 50 if name == "batch" else 1)) for name in names]
    await asyncio.sleep(0)
    assert answered == ["flood"] * BURST + ["over"]
    waits[BURST + 100].cancel()
    await asyncio.wait(waits)
    assert (answered.index("quiet"), answered.index("batch")) == (BURST + 2, BURST + 52)
    assert len(answered) == len(names) - 1
    await eventually(lambda: (pacer._allowance, pacer._ticks_left) == (BURST, 0))
