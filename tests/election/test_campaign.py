"""The cases that need an answer lost at just the right moment."""

import asyncio

import pytest

from tests.support.candidates import until
from yukta.election.campaign import Campaign, Deposed
from yukta.election.elector import Elector
from yukta.election.folder import UncontestedLease
from yukta.election.lease import Holder, LeaseUnavailable

ME = Holder("main-0_a", "", 0.06)
RIVAL = Holder("main-1_b", "", 60)


class LossyLease(UncontestedLease):
    writes = 0

    async def swap(self, seen, holder):
        record = await super().swap(seen, holder)
        if record and holder == ME:
            self.writes += 1
            raise LeaseUnavailable("the answer was lost")
        return record


async def reachable():
    return True


async def test_a_claim_whose_answer_was_lost_is_released():
    lease = LossyLease()
    campaign = Campaign(lease, ME, Elector(ME.identity), peers=None)
    winning = asyncio.create_task(campaign.win(reachable))
    await until(lambda: lease.writes)
    winning.cancel()
    await campaign.release()
    assert (await lease.read()).holder is None


async def test_a_conflict_with_its_own_renewal_does_not_depose_a_leader_but_a_rival_does():
    lease, elector = LossyLease(), Elector(ME.identity)
    elector.observe(await lease.read(), 0)
    campaign = Campaign(lease, ME, elector, peers=None)
    keeping = asyncio.create_task(campaign.keep(lambda: True))
    await until(lambda: lease.writes > 3 or keeping.done())
    assert not keeping.done()

    await lease.swap(await lease.read(), RIVAL)
    with pytest.raises(Deposed, match=RIVAL.identity):
        await keeping
    await campaign.release()
    assert (await lease.read()).holder == RIVAL
