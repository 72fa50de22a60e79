"""The sessions in examples/, served as `make run` serves them."""

from collections import Counter
from datetime import datetime, timedelta

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer


@pytest.fixture
async def examples(serve):
    async def start(**env):
        api = (await serve(nodes=["examples.nodes"], arguments=["--sessions", "examples/sessions"], env=env)).api

        async def run(session_id, workflow_id, payload, status="SUCCESS"):
            ended = await api.finished(await api.started(session_id, workflow_id, payload))
            assert ended["status"] == status, ended
            return ended, await api.results(session_id, ended["executionId"])

        return run

    return start


async def test_orders_are_retried_and_then_become_dead_letters(examples):
    calls = Counter()

    async def carrier(request):
        order_id, key = (await request.json())["id"], request.headers["Idempotency-Key"]
        calls[key] += 1
        if order_id == 2 or (order_id == 1 and calls[key] == 1):
            return web.Response(status=503)
        return web.json_response({"order": order_id})

    run = await examples()
    async with RawTestServer(carrier, host="127.0.0.1") as site:
        payload = {"url": str(site.make_url("/shipments")), "orders": [{"id": n} for n in (1, 2, 3, 4)]}
        _, results = await run("orders", "ship", payload)
        assert (await run("orders", "ship", payload | {"orders": []}))[1] == [{"items": [], "count": 0}]

    dead, shipped = sorted(results, key=lambda result: "items" in result)
    assert shipped == {"items": [{"shipment": {"order": n}} for n in (1, 3, 4)], "count": 3}
    assert dead["deadLetter"] == {"id": 2}
    assert "HTTP 503" in dead["cause"]
    assert calls == {"order-1": 2, "order-2": 3, "order-3": 1, "order-4": 1}


async def test_logs_go_through_a_pipeline_of_programs(examples):
    run = await examples(YUKTA_PROCESS_ALLOWED_COMMANDS="grep,sort,uniq")
    _, results = await run("logs", "errors", {"log": "1 ERROR net\n2 ERROR disk\n3 INFO up\n4 ERROR net\n"})
    assert results == [{"errors": ["1 ERROR disk", "2 ERROR net"]}]
    assert (await run("logs", "errors", {"log": "INFO up\n"}))[1] == [{"errors": []}]


async def test_no_program_runs_by_default(examples):
    ended, _ = await (await examples())("logs", "errors", {"log": ""}, status="FAILURE")
    assert "'grep' is not in yukta.process.allowed-commands" in str(ended)


async def test_sensors_lose_previews_but_no_alarm(examples):
    ended, results = await (await examples())("sensors", "ingest", {"readings": list(range(100))})
    assert [result["alarm"] for result in results if "alarm" in result] == list(range(91, 100))
    previews = [result["preview"] for result in results if "preview" in result]
    [throttle] = [task for task in ended["tasks"] if task["nodeId"] == "throttle"]
    assert len(previews) + throttle["metadata"]["dropped"] == 100
    assert previews[-2:] == [98, 99]


async def test_a_reminder_waits_with_no_slot(serve):
    api = (await serve(nodes=["examples.nodes"], arguments=["--sessions", "examples/sessions"])).api
    await api.post("/api/scheduler/limits?maxConcurrent=1")
    later = await api.started("reminders", "remind", {"name": "Ada"})
    soon = await api.started("reminders", "remind", {"name": "Grace", "after": "10ms"})
    await api.finished(soon)
    assert await api.results("reminders", soon) == [{"reminder": "Grace, your basket is still waiting"}]
    run = (await api.get(f"/api/executions/{later}")).data
    sleeps = datetime.fromisoformat(run["waiting"]["until"]) - datetime.fromisoformat(run["startTime"])
    assert run["parked"] and timedelta(days=3) <= sleeps < timedelta(days=3, minutes=1)


async def test_words_are_counted_in_python(examples):
    _, results = await (await examples())("words", "library", {"documents": ["to be or not to be", "so it goes"]})
    assert results == [{"document": 0, "words": 6}, {"document": 1, "words": 3}]
