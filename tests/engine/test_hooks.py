"""A delivery's id is remembered for three days, whatever happens to its run."""

import asyncio

from tests.support.hooks import hooked
from tests.support.term import wait_for_signal
from yukta.runtime.hooks import target_of

HOUR_MS = 3_600_000


async def deliver(leader, delivery_id):
    target = target_of(await leader.term.sessions.startable("shop"), "work")
    return await leader.term.hooks.deliver(target, b"{}", delivery_id)


async def clean_after(leader, hours):
    leader.step_clock(hours * HOUR_MS)
    leader.term.cleaner.look_for_work()
    while await leader.term.cleaner.step():
        await leader.committed()
    await leader.committed()


async def test_a_redelivery_gets_the_first_run_for_three_days_even_once_it_is_deleted(leader):
    leader.settings["yukta.execution-log.retained-runs"] = 1
    await leader.apply(hooked(idempotencyHeader="X-Id"))
    first, *others = await asyncio.gather(*(deliver(leader, "a") for _ in range(3)))
    assert [(each.run_id, each.replayed) for each in others] == [(first.run_id, True)] * 2
    await leader.finished(first.run_id)
    await leader.finished((await deliver(leader, "b")).run_id)
    await leader.take_over()
    assert (await deliver(leader, "a")).status == "SUCCESS"

    await clean_after(leader, 71)
    assert await leader.store.run(first.run_id) is None
    assert (await deliver(leader, "a"))[:3] == (first.run_id, None, True)
    await clean_after(leader, 2)
    assert await leader.store.documents("receipt", 9) == []
    assert not (await deliver(leader, "a")).replayed


async def test_a_delivery_that_was_skipped_starts_no_run_when_it_comes_again(leader):
    await leader.apply(hooked(wait_for_signal(), idempotencyHeader="X-Id") | {"start": {"onConflict": "SKIP"}})
    first, second = await deliver(leader, "a"), await deliver(leader, "b")
    assert (second.run_id, second.skipped) == (first.run_id, True)
    await leader.stop(first.run_id, "KILL")
    await leader.finished(first.run_id)
    assert (await deliver(leader, "b")).run_id == first.run_id
