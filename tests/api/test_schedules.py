"""The routes of schedules, through both clients and the CLI."""

import asyncio

from tests.cli.test_parked import shop as shop
from tests.engine.test_schedules import scheduled
from tests.support.server import session
from yukta.client import AsyncClient, Client, answers

YEARLY = scheduled(cron="@yearly", zone="Europe/London")
YEARS = {"from": "2020-01-01", "to": "2023-01-01"}


async def test_a_key_sees_and_steers_only_what_it_may(serve):
    keys = [
        {"name": "ada", "key": "a" * 32, "role": "OPERATOR", "sessions": ["a", "a b"]},
        {"name": "bob", "key": "b" * 32, "role": "VIEWER"},
    ]
    api = (await serve({"yukta.api-key": "k" * 32, "yukta.api-keys": keys})).api
    ada, bob = api.with_key("a" * 32), api.with_key("b" * 32)
    for name in ("a", "a b", "c"):
        await api.apply(session(name, x=YEARLY, y=YEARLY))

    async def listed(caller):
        found, more = [], {}
        while True:
            reply = await caller.get("/api/schedules", params={"limit": 3, **more})
            found += [f"{each['sessionId']}/{each['workflowId']}" for each in reply.data]
            if "X-Next-Cursor" not in reply.headers:
                return found
            more = {"cursor": reply.headers["X-Next-Cursor"]}

    assert await listed(bob) == ["a b/x", "a b/y", "a/x", "a/y", "c/x", "c/y"]
    assert await listed(ada) == ["a b/x", "a b/y", "a/x", "a/y"]
    assert (await ada.get("/api/schedules?sessionId=c")).data == []
    for action, body in {"pause": None, "resume": None, "backfill": YEARS}.items():
        assert (await bob.post(f"/api/schedules/a/x/{action}", body)).status == 403
        for place in (f"c/x/{action}", f"a/z/{action}", f"a/x/{action}?nodeId=out"):
            assert (await ada.post(f"/api/schedules/{place}", body)).status == 404
        assert (await ada.post(f"/api/schedules/a/x/{action}", body)).status == 200
    audit = [(each["actor"], each["action"]) for each in (await api.get("/api/control/audit?limit=3")).data]
    assert audit == [("ada", f"schedule.{action}") for action in ("backfill", "resume", "pause")]
    for wrong in ({"to": "2019-01-01"}, {"to": "9999-12-31"}, {"to": "soon"}):
        reply = await ada.post("/api/schedules/a/x/backfill", YEARS | wrong)
        assert (reply.status, reply.json["errors"][0]["field"]) == (400, "to")


async def test_the_clients_and_the_cli(shop):
    api, said = shop
    assert "No workflow has a SCHEDULE_TRIGGER" in await said("schedules list")
    await api.apply(session("shop", work=YEARLY))
    async with AsyncClient(api.url) as client:
        assert await client.backfill("shop", "work", "2020-01-01", "2022-01-01") == {"started": 2, "alreadyStarted": 0}
    [schedule] = await asyncio.to_thread(Client(api.url).schedules)
    assert schedule.keys() == answers.Schedule.__annotations__.keys()
    assert schedule["last"][0].keys() == answers.Tick.__annotations__.keys()
    printed = await said("schedules backfill shop work --from 2020-01-01 --to 2023-01-01")
    assert "Runs started: 1. Ticks that already had one: 2." in printed
    assert "tick 2022-01-01T00:00:00.000Z STARTED (backfill)" in await said("schedules history shop work")
    assert "shop work tick @yearly (Europe/London) paused" in await said("schedules pause shop work")
    assert schedule["next"][0] in await said("schedules resume shop work --node tick")
    assert "has no SCHEDULE_TRIGGER" in await said("schedules pause shop nap", code=1)
