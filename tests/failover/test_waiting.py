"""Waits and crash counts across kill -9 of real servers."""

import asyncio
from contextlib import suppress

import aiohttp
import pytest

from tests.support.ledger import NODES
from tests.support.server import chain, eventually, session
from tests.support.term import ms, sleep

RESUMING = {"yukta.restart.auto-resume": True, "yukta.ha.lease": "2s"}


async def test_a_sleep_ends_at_its_time_across_two_kills(serve, postgres):
    async def on(database_url, auto_resume):
        server = await serve(RESUMING | {"yukta.restart.auto-resume": auto_resume}, database_url=database_url)
        await server.api.apply(session("shop", work=chain(sleep("10s"))))
        run_id = await server.api.started("shop", "work", {"n": 1})

        async def waiting():
            run = await server.api.run(run_id)
            return run["parked"] and run["waiting"]

        until = (await eventually(waiting))["until"]
        for _ in range(2):
            await server.restart()
        back = (await server.api.get("/api/whoami")).json["timestamp"]
        run = await server.api.finished(run_id)
        assert (run["status"], await server.api.results("shop", run_id)) == ("SUCCESS", [{"n": 1}])
        assert ms(until) == ms(run["tasks"][1]["startTime"]) + 10_000 <= ms(run["endTime"])
        # A sleep that began again would end ten seconds after the server was back.
        assert ms(run["endTime"]) < max(ms(until), ms(back)) + (ms(back) - ms(run["startTime"])) / 2 + 1000

    urls = [None, None, *(postgres.url(postgres.create_database()) for _ in range(2))]
    await asyncio.gather(*map(on, urls, [False, True] * 2))


async def test_three_attempts_are_three_failed_calls_however_many_takeovers(serve, ledger, database_url):
    server = await serve(RESUMING, nodes=[NODES], database_url=database_url)
    await server.api.apply(session("shop", work=chain(ledger.gate(retry={"maxAttempts": 3, "backoffMs": 50}))))
    run_id = await server.api.started("shop", "work")
    for _ in range(2):
        ledger.release((await ledger.holding(1))[0], "refused")
        await ledger.holding(1)
        await server.kill()
        await ledger.holding(0)
        await server.restart()
    ledger.release((await ledger.holding(1))[0], "refused")
    assert "after 3 attempts" in (await server.api.finished(run_id))["error"]
    assert [visit.attempt for visit in ledger.visits] == [1, 2, 2, 3, 3]


@pytest.mark.parametrize("in_a_child", [False, pytest.param(True, marks=pytest.mark.long)])
async def test_a_run_that_kills_its_server_is_aborted_and_those_beside_it_are_not(serve, ledger, in_a_child):
    server = await serve(RESUMING, nodes=[NODES])
    calls = chain({"type": "SUB_WORKFLOW", "config": {"workflowId": "deadly"}})
    await server.api.apply(session("shop", work=chain(ledger.gate()), deadly=chain(ledger.gate("bomb")), calls=calls))
    innocent = [await server.api.started("shop", "work")]
    guilty = await server.api.started("shop", "calls" if in_a_child else "deadly")
    innocent.append(await server.api.started("shop", "work"))
    await ledger.holding(3)
    crashes = 0

    async def aborted():
        nonlocal crashes
        if any(visit.node_id == "bomb" for visit in ledger.inside):
            crashes += 1
            await server.kill()
            await ledger.holding(0)
            await server.restart()
        with suppress(aiohttp.ClientError):
            return (run := await server.api.run(guilty))["status"] == "ABORTED" and run

    run = await eventually(aborted)
    assert crashes == 3 and "node 'bomb'" in run["error"] and "yukta.restart.max-resumes" in run["error"]
    assert await server.api.metric("yukta_executions_crash_aborted_total") == 1
    ledger.open()
    assert [(await server.api.finished(run_id))["status"] for run_id in innocent] == ["SUCCESS"] * 2
    recovered = (await server.api.post(f"/api/executions/{guilty}/recover")).data["executionId"]
    assert (await server.api.finished(recovered))["status"] == "SUCCESS"
