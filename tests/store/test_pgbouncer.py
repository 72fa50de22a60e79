"""What only a pooler could break. The tests that use `store` or `connect` also run through one."""

import asyncio

import pytest

from tests.support.rows import new_runs, run_row
from yukta.store.connect import open_store
from yukta.store.interface import Fenced, LeaseRow, RunFilter


async def test_migrations_commits_reads_and_the_lease_work_through_a_pooler(pooled_url, tmp_path):
    leader, standby = [await open_store(pooled_url, tmp_path) for _ in range(2)]
    await standby.offer_standby("standby", 600)
    epoch = await leader.take_epoch()
    for number in range(1, 30):
        row = run_row(number)
        await asyncio.gather(
            leader.commit(epoch, number, new_runs(row)),
            leader.swap_lease(LeaseRow(number - 1, "leader", "", 1)),
            *(standby.runs(RunFilter(session_ids=["shop"]), 5) for _ in range(4)),
        )
        assert await standby.run(row.id) == row
        beats = await standby.offer_standby("standby", 600)
        assert await leader.heartbeat(epoch) == (epoch, True)
        assert await standby.offer_standby("standby", 600) == beats + 1
    assert ((await standby.read_lease()).version, await leader.standing_by()) == (29, "standby")
    await standby.withdraw_standby("standby")
    assert await leader.heartbeat(epoch) == (epoch, False)
    await standby.take_epoch()
    assert await leader.heartbeat(epoch) == (epoch + 1, False)
    with pytest.raises(Fenced):
        await leader.commit(epoch, 30, new_runs(run_row(30)))
    await leader.close()
    await standby.close()
