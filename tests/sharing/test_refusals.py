"""The pace of refusals under a flood."""

import asyncio

from yukta.sharing.refusals import BURST, MOST_HELD, RefusalPacer


async def test_past_a_burst_sessions_take_turns_and_only_so_many_are_held():
    pacer, answered = RefusalPacer(), []

    async def refuse(session_id):
        await pacer.wait(session_id)
        answered.append(session_id)

    for _ in range(2):  # It recovers its whole burst.
        names = ["flood"] * (BURST + MOST_HELD - 1) + ["quiet", "over"]
        refusals = [asyncio.create_task(refuse(name)) for name in names]
        await asyncio.sleep(0)
        assert answered == ["flood"] * BURST + ["over"]
        refusals[BURST + 10].cancel()
        await asyncio.wait(refusals)
        assert (answered.index("quiet"), len(answered)) == (BURST + 2, len(names) - 1)
        answered.clear()
        while pacer._allowance < BURST:
            await asyncio.sleep(0.01)
