import asyncio

from yukta.nodes.turns import Turns


async def test_the_last_place_is_kept_for_a_session_that_has_none():
    turns, holders, release = Turns(3), [], asyncio.Event()

    async def hold(session_id):
        async with turns.place(session_id):
            holders.append(session_id)
            await release.wait()

    tasks = [asyncio.create_task(hold(session_id)) for session_id in "aaaabc"]
    await asyncio.sleep(0)
    assert holders == ["a", "a", "b"]
    tasks[2].cancel()
    tasks[4].cancel()
    await asyncio.wait([tasks[2], tasks[4]])
    release.set()
    await asyncio.wait(tasks)
    assert holders == ["a", "a", "b", "c", "a"]


async def test_sessions_take_turns_by_the_cpu_that_they_have_used():
    turns, order = Turns(1), []

    async def work(session_id, cpu_s):
        async with turns.place(session_id):
            await asyncio.sleep(0)
            order.append(session_id)
            turns.charge(session_id, cpu_s)

    await asyncio.gather(*(work("a", 3) for _ in range(3)), *(work("b", 1) for _ in range(7)))
    assert "".join(order) == "abbbabbbab"
