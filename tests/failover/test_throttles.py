"""A throttle as the service behind it sees it, with real workers and a kill -9 of the leader."""

from tests.support.server import chain, eventually, leader_of, session
from tests.support.vendor import SETTINGS, Vendor
from tests.support.worker import placed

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
        for standby in standbys:
            assert not await standby.api.metric("yukta_throttle_waiting", throttle="vendor")
        await (leader.kill() if standbys else leader.restart())
        successor = await leader_of(*standbys or [leader])
        assert {(await successor.api.finished(run))["status"] for run in runs} == {"SUCCESS"}
    assert vendor.most_in_flight <= 5 and vendor.most_in_a_second <= 50
    assert len(vendor.served) == 200


async def test_a_plain_function_on_a_worker_pushes_back_and_the_pause_outlives_the_leader(serve, worker, tmp_path):
    nodes = ["tests.support.throttled_nodes"]
    server = await serve(RESUMING, nodes=nodes)
    await worker(server, nodes=nodes)
    api = server.api
    await api.set_limits(throttles=[{"name": "vendor"}, {"name": "hosts", "perKey": True}])
    throttles = ["vendor", {"name": "hosts", "key": "'a'"}]
    await api.apply(session("shop", work=chain(placed({"type": "IMPATIENT"}, throttle=throttles))))

    run = await api.started("shop", "work", {"file": str(tmp_path / "brief"), "after": 0.01})
    assert (await api.finished(run))["status"] == "SUCCESS"
    assert await api.results("shop", run) == [{"attempt": 1}]
    assert await api.metric("yukta_throttle_push_backs_total", throttle="vendor") == 1

    async def pauses():
        ends = [each["pausedUntil"] for each in (await api.get("/api/scheduler/throttles")).data]
        return all(ends) and ends

    await api.started("shop", "work", {"file": str(tmp_path / "long"), "after": 600})
    before = await eventually(pauses)
    await api.set_limits(maxConcurrent=9)  # Its commit comes after the pause's.
    await server.restart()
    assert await pauses() == before
