"""examples/saga, as the manual shows it and with its server killed in the middle of its steps."""

import asyncio
import os
import sys
from itertools import groupby

import pytest
import yaml
from aiohttp import web
from aiohttp.test_utils import TestServer

from examples.saga.shop import shop
from tests.docs.pages import follow, steps
from tests.support.server import PATIENCE_S, eventually
from tests.support.tools import REPOSITORY

SESSION = "examples/saga/session.yaml"
SETTINGS = {"yukta.restart.auto-resume": True, "yukta.ha.lease": "3s"}
ORDER = {"id": 17, "total": 250}
RESERVE, CHARGE, SHIP, REPORT = (f"PUT /{service}/17" for service in ("stock", "payments", "shipments", "outcomes"))
REFUND, RELEASE = "DELETE /payments/17", "DELETE /stock/17"
ASKED, ANSWERED = "asked", "answered"
STORIES = {
    # The order, the decision, and the calls that follow.
    "shipped": (ORDER | {"address": "1 Main St"}, "APPROVE", [RESERVE, CHARGE, SHIP, REPORT]),
    "undeliverable": (ORDER, "APPROVE", [RESERVE, CHARGE, SHIP, REFUND, RELEASE, REPORT]),
    "rejected": (ORDER, "REJECT", [RESERVE, RELEASE, REPORT]),
}


class Services:
    """The first time of each call in `held` takes effect, and is never answered."""

    def __init__(self):
        self.records, self.calls, self.held, self.holding = {}, [], set(), asyncio.Queue()

    @web.middleware
    async def watch(self, request, handler):
        self.calls.append(call := f"{request.method} {request.path}")
        try:
            return await handler(request)
        finally:
            if call in self.held:
                self.held.remove(call)
                self.holding.put_nowait(call)
                await asyncio.Event().wait()


@pytest.fixture
async def services():
    services = Services()
    app = shop(services.records)
    app.middlewares.append(services.watch)
    async with TestServer(app, host="127.0.0.1") as site:
        services.session_text = (REPOSITORY / SESSION).read_text().replace(":9000", f":{site.port}")
        yield services


async def play(server, services, story, kills):
    (order, decision, calls), api = STORIES[story], server.api
    services.held = set(calls) & kills
    await api.apply(yaml.safe_load(services.session_text))
    run_id = await api.started("saga", "order", order)

    async def approvals():
        run = await api.run(run_id)
        return run["parked"] and run["approvals"]

    for step in [RESERVE, ASKED, ANSWERED, *calls[1:]]:
        if step == ASKED:
            assert [each["message"] for each in await eventually(approvals)] == ["Charge 250 for order 17?"]
        elif step == ANSWERED:
            # Under a hold the run cannot use its signal before the kill.
            await api.set_limits(sessions=[{"sessionId": "saga", "hold": True}])
            sent = await api.post("/api/sessions/saga/signals/approval", {"key": 17, "decision": decision})
            assert sent.data["delivered"] == 1
        elif step in kills:
            assert await asyncio.wait_for(services.holding.get(), PATIENCE_S) == step
        if step in kills:
            await server.restart()
        if step == ANSWERED:
            await api.set_limits(sessions=[])

    run, status = await api.finished(run_id), "SUCCESS" if story == "shipped" else "FAILURE"
    assert (run["status"], run["compensation"]) == (status, "DONE")
    kept = dict.fromkeys(["/stock/17", "/payments/17", "/shipments/17"] if story == "shipped" else [], order)
    assert services.records == kept | {"/outcomes/17": {"status": status}}
    made = [(call, len(list(times))) for call, times in groupby(services.calls)]
    assert made == [(call, 2 if call in kills else 1) for call in calls]


async def test_a_kill_while_it_is_undone_changes_no_outcome(serve, services):
    await play(await serve(SETTINGS), services, "undeliverable", {REFUND})


@pytest.mark.long
@pytest.mark.parametrize("story", STORIES)
async def test_a_kill_at_every_step_changes_no_outcome(serve, database_url, services, story):
    server = await serve(SETTINGS, database_url=database_url)
    await play(server, services, story, {ASKED, ANSWERED, *STORIES[story][2]})


async def test_the_manual_s_order_is_approved_fails_and_is_undone(serve, services, tmp_path):
    (file := tmp_path / "session.yaml").write_text(services.session_text)
    path = f"{os.path.dirname(sys.executable)}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"YUKTA_SERVER_URL": (await serve()).url, "PATH": path}
    start_the_shop, *rest = steps("docs/undoing.md")
    assert "examples/saga/shop.py" in start_the_shop.script
    await asyncio.to_thread(follow, rest, tmp_path, env, {SESSION: str(file)})
    assert services.calls == STORIES["undeliverable"][2]
