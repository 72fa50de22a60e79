"""A throttle as the service behind it sees it, with real workers and a kill -9 of the leader."""

from tests.support.server import eventually, leader_of, session
from tests.support.vendor import SETTINGS, Vendor

RESUMING = SETTINGS | {"yukta.ha.lease": "3s", "yukta.restart.auto-resume": True}


async def test_a_service_sees_no_more_than_the_limits_across_workers_and_a_kill(serve, worker, database_url):
    leader = await serve(RESUMING, database_url=database_url)
    standbys = [await serve(RESUMING, database_url=database_url, until="ready")] if database_url else []
    for _ in range(2):
        await worker(leader, *standbys, settings=SETTINGS, capacity=10)
    async with Vendor(latency_s=0.05) as vendor:
        await leader.api.apply(session("shop", work=vendor.workflow(8, throttle="vendor", placement={})))
        await leader.api.put(
            "/api/scheduler/limits", {"throttles": [{"name": "vendor", "maxConcurrent": 5, "maxPerSecond": 50}]}
        )
        runs = [await leader.api.started("shop", "work", list(range(10))) for _ in range(20)]
        await eventually(lambda: len(vendor.served) >= 70)
        await (leader.kill() if standbys else leader.restart())
        successor = await leader_of(*standbys or [leader])
        assert {(await successor.api.finished(run))["status"] for run in runs} == {"SUCCESS"}
    assert vendor.most_in_flight <= 5 and vendor.most_in_a_second <= 50
    assert len(vendor.served) == 200
