"""Schedules across kill -9 of real servers."""

import pytest

from tests.engine.test_schedules import scheduled
from tests.support.server import eventually, leader_of, session
from tests.support.term import ms

RESUMING = {"yukta.restart.auto-resume": True, "yukta.restart.max-resumes": 20, "yukta.ha.lease": "2s"}


async def ticks_of(api, session_id):
    """The tick of each of the session's runs, in order."""
    ticks = []
    for run in (await api.get("/api/executions", params={"sessionId": session_id, "limit": 1000})).data:
        assert (await api.finished(run["executionId"]))["status"] == "SUCCESS"
        ticks += [ms(result["scheduledTime"]) for result in await api.results(session_id, run["executionId"])]
    return sorted(ticks)


@pytest.mark.parametrize("store", ["postgres", pytest.param("sqlite", marks=pytest.mark.long)])
async def test_each_tick_has_one_run_through_five_takeovers(serve, request, store):
    url = request.getfixturevalue("postgres_url") if store == "postgres" else None
    servers = [await serve(RESUMING, database_url=url)]
    servers += [await serve(RESUMING, database_url=url, until="ready")] if url else []
    document = session("shop", work=scheduled(cron="* * * * * *", catchUp="NONE"))
    leader = servers[0]
    await leader.api.apply(document)
    first_ms = ms((await leader.api.get("/api/schedules")).data[0]["next"][0])

    async def has_ticked():
        return await leader.api.metric("yukta_ticks_total", outcome="STARTED")

    for _ in range(5):
        await eventually(has_ticked, interval_s=0.002)
        await leader.kill()
        await leader.start()
        leader = await leader_of(*servers)
        await leader.api.apply(document)
    await eventually(has_ticked)
    [schedule] = (await leader.api.post("/api/schedules/shop/work/pause")).data
    ticks = await ticks_of(leader.api, "shop")
    assert ticks[0] <= first_ms and ticks[-1] == ms(schedule["last"][0]["scheduledTime"])
    assert ticks == list(range(ticks[0], ticks[-1] + 1, 1000))
