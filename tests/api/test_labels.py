"""Labels, lists by label and key, and acting on many runs."""

import asyncio
from dataclasses import replace

import pytest

from tests.support.server import chain, eventually, session
from yukta.client import AsyncClient, InvalidRequest
from yukta.contracts.statuses import Status
from yukta.run.record import Run
from yukta.store.interface import RunFilter

NAP = chain({"type": "SLEEP", "config": {"duration": "1h"}})
SHOP = session(
    "shop",
    echo=chain(),
    nap=NAP,
    fail=chain({"type": "MAPPER", "config": {"mapping": {"id": "payload.absent"}}}),
    busy=chain({"type": "DELAY", "config": {"delayMs": 600_000}}),
    nest=chain({"type": "SUB_WORKFLOW", "config": {"workflowId": "nap"}}),
)
ODD = "it's é, a=b & 100%"


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request):
    return request.getfixturevalue("postgres_url") if request.param == "postgres" else None


async def found(api, *query):
    return [run["executionId"] for run in (await api.get("/api/executions", params=list(query))).data]


async def failed(api, count, **options):
    run_ids = [await api.started("shop", "fail", **options) for _ in range(count)]
    return [(await api.finished(run_id))["executionId"] for run_id in run_ids]


async def test_labels_are_shown_kept_and_found(serve, database_url):
    server = await serve(database_url=database_url)
    api, labels = server.api, {"team": ODD, "order": "17"}
    await api.apply(SHOP)
    plain = await api.finished(await api.started("shop", "echo"))
    assert (plain["labels"], plain["concurrencyKey"], plain["trigger"]["nodeId"]) == ({}, None, "in")
    busy = await api.started("shop", "busy", labels=labels, concurrencyKey=ODD, idempotency_key="once")
    later = await api.started("shop", "echo", labels={"team": ODD}, startAt="2900-01-01T00:00Z")
    await server.restart()
    await server.leading()
    recovery = (await api.post(f"/api/executions/{busy}/recover")).data["executionId"]
    restart = (await api.post(f"/api/executions/{recovery}/restart")).data["executionId"]
    run = await api.run(restart)
    assert (run["labels"], run["concurrencyKey"]) == (labels, ODD)
    parent = await api.started("shop", "nest", labels={"order": "18"})
    [child] = await eventually(lambda: found(api, ("parentExecutionId", parent), ("label", "order=18")))
    assert (await api.run(child))["labels"] == {"order": "18"}

    team = "label", f"team={ODD}"
    assert await found(api, team) == [restart, recovery, later, busy]
    assert await found(api, team, ("label", "order=17")) == await found(api, ("concurrencyKey", ODD))
    assert await found(api, team, ("status", "ABORTED")) == await found(api, ("idempotencyKey", "once")) == [busy]
    assert await found(api, team, ("workflowId", "echo"), ("until", run["submitTime"])) == [later]
    assert await found(api, team, ("sessionId", "bank")) == await found(api, team, ("label", "order=18")) == []
    first = await api.get("/api/workflow/shop/history", params=[team, ("limit", 3)])
    assert await found(api, team, ("cursor", first.headers["X-Next-Cursor"])) == [busy]


async def test_a_search_that_passes_over_many_runs_goes_on_in_the_next_page(leader, monkeypatch):
    monkeypatch.setattr("yukta.store.searching.WINDOW", 1)
    await leader.apply(chain())
    runs = [Run(f"{n:018x}-hidden", "shop", "echo" if n else "nap", 1, n, labels={"a": "b"}) for n in range(100)]
    for run in runs:
        run.status, run.tasks = Status.SUCCESS, []
        commit = leader.term.runs.host.writer.save_run(run, b"{}")
    await commit.wait()
    where = RunFilter(workflow_id="nap", labels=[("a", "b")])
    assert await leader.term.reads.search(where, 10) == ([], f"{36:018x}")
    [view], cursor = await leader.term.reads.search(replace(where, before_id=f"{36:018x}"), 10)
    assert (view["executionId"], cursor) == (runs[0].id, None)


async def test_bad_labels_and_filters_are_refused_with_their_place(serve):
    api = (await serve()).api
    await api.apply(SHOP)
    many = {f"n{number}": "v" for number in range(17)}
    for labels in ({"": "v"}, {"a=b": "v"}, {"a\n": "v"}, {"a": ""}, {"a": "\0"}, {"a": "v" * 257}, {"a": 1}, many, []):
        reply = await api.start("shop", "echo", labels=labels)
        assert reply.status == 400 and reply.json["errors"][0]["field"].startswith("options.labels"), labels
    assert await found(api) == []
    for query, cause in {"label=a": "NAME=VALUE", "label==k": "name", "concurrencyKey=": "concurrencyKey"}.items():
        assert cause in (await api.get(f"/api/executions?{query}")).json["message"]
    assert "at least one filter" in (await api.post("/api/executions/stop?dryRun=true&mode=KILL")).json["message"]
    assert "count the runs first" in (await api.post("/api/executions/restart?sessionId=shop")).json["message"]
    async with AsyncClient(api.url) as client:
        with pytest.raises(TypeError, match="'label'"):
            await client.stop_executions(session_id="shop", label="a=b")
        with pytest.raises(InvalidRequest):
            await client.executions(labels={"a=b": "c"})


async def test_many_runs_are_stopped_and_later_ones_are_left(serve, database_url):
    api = (await serve(database_url=database_url)).api
    await api.apply(SHOP)
    await api.set_limits(maxConcurrent=1)
    batch, other = {"batch": "7"}, await api.started("shop", "nap")
    await api.finished(await api.started("shop", "echo", labels=batch))
    runs = [await api.started("shop", name, labels=batch) for name in ("nap", "nest", "busy", "busy", "busy")]
    await eventually(lambda: found(api, ("status", "RUNNING"), ("workflowId", "busy")))
    async with AsyncClient(api.url) as client:
        counted = await client.stop_executions(labels=batch, dry_run=True)
        assert (counted["matched"], counted["accepted"]) == (5, 0)
        late = await client.start("shop", "nap", labels=batch)
        for accepted in (5, 0):
            outcome = await client.stop_executions(labels=batch, mode="KILL", cursor=counted["cursor"])
            assert (outcome["accepted"], outcome["refused"]) == (accepted, [])
    ends = [await api.finished(run_id) for run_id in runs]
    assert [(run["status"], bool(run["startTime"])) for run in ends] == [("CANCELLED", n < 3) for n in range(5)]
    assert await found(api, ("status", "QUEUED"), ("status", "RUNNING")) == [late["executionId"], other]
    [entry] = (await api.get("/api/control/audit?action=runs.stop")).data
    assert (entry["sessionId"], entry["detail"]["runs"], entry["detail"]["query"]["label"]) == ("shop", 5, ["batch=7"])


async def test_many_runs_are_restarted_once_and_under_admission(serve, database_url):
    server = await serve(database_url=database_url)
    api = server.api
    await api.apply(SHOP)
    runs = await failed(api, 105, labels={"batch": "7"})
    await api.finished(await api.started("shop", "echo", labels={"batch": "7"}))
    await api.set_limits(queueCapacity=3, sessions=[{"sessionId": "shop", "hold": True}])
    async with AsyncClient(api.url) as client:
        outcome = await client.restart_executions(labels={"batch": "7"})
        assert (outcome["matched"], outcome["accepted"]) == (105, 3)
        assert [each["executionId"] for each in outcome["refused"]] == runs[-4::-1]
        assert {each["reason"] for each in outcome["refused"]} <= {"queue_full", "session_queue_full"}
    await server.restart()
    await server.leading()
    await api.delete("/api/scheduler/limits")
    async with AsyncClient(api.url) as client:
        again = [client.restart_executions(labels={"batch": "7"}, cursor=outcome["cursor"]) for _ in range(2)]
        assert sum(each["accepted"] for each in await asyncio.gather(*again)) == 102
        last = await client.restart_executions(labels={"batch": "7"}, cursor=outcome["cursor"])
        assert (last["matched"], last["skipped"]) == (0, 105)
        listed = await client.executions(labels={"batch": "7"}, limit=None)
    assert sorted(run["restartOf"] for run in listed if run["restartOf"]) == runs
    assert (await api.get("/api/control/audit?action=runs.restart")).data


async def test_a_key_finds_and_changes_only_its_own_sessions(serve):
    keys = [
        {"name": "admin", "key": "a" * 32, "role": "ADMIN"},
        {"name": "bank", "key": "b" * 32, "role": "OPERATOR", "sessions": ["bank"]},
        {"name": "viewer", "key": "v" * 32, "role": "VIEWER"},
    ]
    api = (await serve({"yukta.api-keys": keys})).api
    admin, bank, viewer = (api.with_key(each["key"]) for each in keys)
    runs = {}
    for name in ("shop", "bank"):
        await admin.apply(session(name, nap=NAP))
        runs[name] = await admin.started(name, "nap", labels={"a": "b"}, concurrencyKey="k", idempotency_key="i")
    for query in [("label", "a=b"), ("concurrencyKey", "k"), ("idempotencyKey", "i")]:
        assert await found(bank, query) == [runs["bank"]]
        assert await found(bank, query, ("sessionId", "shop")) == []
    for action in ("stop", "restart"):
        assert (await viewer.post(f"/api/executions/{action}?label=a=b&dryRun=true")).status == 403
    async with AsyncClient(api.url, bank.key) as client:
        assert (await client.stop_executions(session_id="shop"))["matched"] == 0
        assert (await client.stop_executions(labels={"a": "b"}))["accepted"] == 1
    assert await found(admin, ("status", "RUNNING")) == [runs["shop"]]
