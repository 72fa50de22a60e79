import asyncio
import re

from tests.support.server import chain, eventually, session
from yukta.contracts import wire

LIMITS = "/api/scheduler/limits"


def conforming(model, reply):
    """The answer has the fields that OpenAPI promises, and no others."""
    wire.Success[model].model_validate(reply.json, extra="forbid")
    return reply.data


async def test_a_session_is_applied_read_replaced_and_deleted(api, shop):
    assert conforming(wire.Session, await api.get("/api/sessions/shop"))["workflowIds"] == ["echo", "slow"]
    assert (await api.get("/api/sessions/shop/config")).data == shop
    await api.apply(session("a b é", one=chain()))
    first = await api.get("/api/sessions?limit=1")
    rest = await api.get("/api/sessions", params={"cursor": first.headers["X-Next-Cursor"]})
    assert (first.data, rest.data, rest.headers.get("X-Next-Cursor")) == (["a b é"], ["shop"], None)

    run_id = await api.started("shop", "slow")
    await api.apply(session("shop", other=chain()))
    assert (await api.start("shop", "echo")).status == 404
    assert (await api.delete("/api/sessions/shop")).status == 409
    await api.stop(run_id, "CANCEL")
    await api.finished(run_id)
    assert (await api.delete("/api/sessions/shop")).status == 200
    assert (await api.get("/api/sessions/shop")).status == 404


async def test_validation_is_200_either_way_and_applying_is_not(api):
    broken = chain({"type": "NO_SUCH_TYPE"})
    assert conforming(wire.Validation, await api.post("/api/sessions/validate", chain()))["valid"] is True
    verdict = conforming(wire.Validation, await api.post("/api/sessions/validate", broken))
    assert verdict["valid"] is False
    assert "NO_SUCH_TYPE" in verdict["message"]
    assert (await api.post("/api/sessions", session("new", w=broken))).status == 400


async def test_a_start_is_followed_to_its_results(serve, database_url, shop):
    api = (await serve(database_url=database_url)).api
    await api.apply(shop)
    accepted = await api.start("shop", "echo", {"n": 1})
    assert accepted.status == 202
    run_id = conforming(wire.Accepted, accepted)["executionId"]
    run = conforming(wire.Run, await api.get(f"/api/executions/{run_id}?wait=1m"))
    assert [(task["module"], task["status"]) for task in run["tasks"]] == [
        ("API_TRIGGER", "SUCCESS"),
        ("CONSOLE_TERMINAL", "SUCCESS"),
    ]
    assert run["endTime"].endswith("Z")
    assert accepted.json["timestamp"].endswith("Z")

    path = f"/api/sessions/shop/executions/{run_id}/results"
    results = (await api.get(path)).json
    wire.Results.model_validate(results, extra="forbid")
    assert (results["complete"], results["events"][-1]["kind"]) == (True, "EXECUTION_END")
    assert await api.results("shop", run_id) == [{"n": 1}]
    assert (await api.get(f"{path}?afterCursor={results['nextCursor']}")).json["events"] == []


async def test_wait_gives_the_whole_run_when_it_ends_or_time_passes(api):
    ended, unfinished = await api.start("shop", "echo", wait="1m"), await api.start("shop", "slow", wait="50ms")
    assert (ended.status, conforming(wire.Run, ended)["status"]) == (202, "SUCCESS")
    assert (unfinished.status, conforming(wire.Run, unfinished)["status"]) == (202, "RUNNING")
    run_id = unfinished.data["executionId"]
    leaver, stayer = asyncio.create_task(api.finished(run_id)), asyncio.create_task(api.finished(run_id))
    await api.run(run_id)
    leaver.cancel()
    await api.stop(run_id, "KILL")
    assert (await stayer)["status"] == "CANCELLED"


async def test_an_idempotency_key_replays_or_is_422(api):
    first = await api.start("shop", "echo", {"a": 1, "b": 2}, idempotency_key="k")
    again = await api.start("shop", "echo", {"b": 2, "a": 1}, idempotency_key="k")
    assert "Idempotency-Replayed" not in first.headers
    assert (again.status, again.headers["Idempotency-Replayed"]) == (202, "true")
    assert again.data["executionId"] == first.data["executionId"]
    assert (await api.start("shop", "echo", {"a": 2}, idempotency_key="k")).status == 422


async def test_lists_are_newest_first_filtered_and_paged(serve, database_url, shop):
    api = (await serve(database_url=database_url)).api
    await api.apply(shop)
    done = [(await api.start("shop", "echo", wait="1m")).data["executionId"] for _ in range(4)]
    slow = await api.started("shop", "slow")

    async def ids(path, **params):
        reply = await api.get(path, params=params)
        found = [run["executionId"] for run in conforming(list[wire.Run], reply)]
        cursor = reply.headers.get("X-Next-Cursor")
        return found + (await ids(path, **params | {"cursor": cursor}) if cursor else [])

    assert await ids("/api/executions", limit=2) == [slow, *reversed(done)]
    assert await ids("/api/workflow/shop/history", workflowId="echo", limit=2) == done[::-1]
    assert await ids("/api/executions", sessionId="shop", status="RUNNING") == [slow]
    assert await ids("/api/executions", since="2999-01-01T00:00:00Z") == []
    assert await ids("/api/executions", until="2020-01-01T02:00:00+02:00") == []
    assert (await api.get("/api/workflow/nope/history")).status == 404


async def test_priority_and_stopping(api):
    await api.set_limits(maxConcurrent=1)
    running, early, late = [await api.started("shop", "slow") for _ in range(3)]
    assert (await api.post(f"/api/executions/{running}/priority?priority=9")).status == 400
    assert conforming(wire.Run, await api.post(f"/api/executions/{late}/priority?priority=9"))["priority"] == 9
    conforming(wire.Run, await api.post(f"/api/executions/{running}/stop?mode=cancel"))

    async def late_runs():
        return (await api.run(late))["status"] == "RUNNING"

    await eventually(late_runs)
    assert (await api.stop(running))["status"] == "CANCELLED"
    stopped = conforming(wire.StoppedRuns, await api.post("/api/workflow/shop/slow/stop?mode=KILL"))
    assert set(stopped["executionIds"]) == {early, late}
    assert [(await api.finished(run_id))["status"] for run_id in (early, late)] == ["CANCELLED"] * 2


async def test_limits_are_changed_replaced_and_reset(serve):
    api = (await serve({"yukta.execution.queue-capacity": 7})).api
    original = await api.get(LIMITS)
    assert conforming(wire.LimitsInForce, original)["source"] == "settings"

    changed = (await api.post(f"{LIMITS}?maxPerWorkflow=2", {"timeout": "90s"})).data
    assert (changed["maxConcurrentPerWorkflow"], changed["timeout"], changed["source"]) == (2, "1m30s", "api")
    assert (await api.put(LIMITS, {}, headers={"If-Match": original.headers["ETag"]})).status == 412
    current = await api.get(LIMITS)
    sent_back = await api.put(LIMITS, current.data, headers={"If-Match": current.headers["ETag"]})
    assert sent_back.data == current.data

    replaced = (await api.put(LIMITS, {"maxConcurrent": 3})).data
    assert (replaced["maxConcurrent"], replaced["maxPerWorkflow"], replaced["queueCapacity"]) == (3, 0, 7)
    assert (await api.delete(f"{LIMITS}?managedBy=team/main")).data == replaced
    reset = (await api.delete(LIMITS)).data
    assert (reset["maxConcurrent"], reset["source"]) == (0, "settings")


async def test_limits_that_kubernetes_owns_name_their_resource(api):
    assert (await api.put(f"{LIMITS}?managedBy=team/main", {"maxConcurrent": 3})).data["source"] == "kubernetes"
    for reply in (await api.post(LIMITS, {"maxConcurrent": 1}), await api.put(LIMITS, {}), await api.delete(LIMITS)):
        assert reply.status == 409
        assert "team/main" in reply.json["message"]
    assert (await api.delete(f"{LIMITS}?managedBy=team/main")).data["source"] == "settings"


async def test_a_drain_refuses_starts_and_the_metrics_count_it(api):
    drained = conforming(wire.DrainState, await api.post("/api/admin/drain"))
    assert drained == {"draining": True, "running": 0, "queued": 0, "parked": 0, "idle": True}
    refused = await api.start("shop", "echo")
    assert (refused.status, refused.json["reason"]) == (429, "draining")
    assert int(refused.headers["Retry-After"]) >= 1
    assert await api.metric("yukta_executions_rejected_total", reason="draining") == 1

    meter = "/actuator/metrics/yukta.executions.rejected"
    assert (await api.get(f"{meter}?tag=reason:draining")).json["measurements"] == [{"statistic": "COUNT", "value": 1}]
    assert (await api.get(f"{meter}?tag=reason:limit")).json["measurements"][0]["value"] == 0
    assert "draining" in (await api.get(meter)).json["availableTags"][0]["values"]
    assert (await api.get(f"{meter}?tag=reason:nope")).status == 404
    for name in (await api.get("/actuator/metrics")).json["names"]:
        wire.Meter.model_validate((await api.get(f"/actuator/metrics/{name}")).json, extra="forbid")

    await api.delete("/api/admin/drain")
    assert (await api.get("/api/admin/drain")).data["draining"] is False
    assert (await api.start("shop", "echo")).status == 202


async def test_the_server_describes_itself(api):
    plugins = {plugin["type"]: plugin for plugin in conforming(list[wire.Plugin], await api.get("/api/plugins"))}
    assert "delayMs" in plugins["DELAY"]["optionsSchema"]["properties"]

    reply = await api.get("/openapi.json")
    references = set(re.findall(r'"\$ref": ?"#/components/schemas/([^"]+)"', reply.text))
    assert references <= reply.json["components"]["schemas"].keys()
    start = reply.json["paths"]["/api/workflow/start"]["post"]
    assert {"202", "400", "404", "413", "422", "429", "503"} <= start["responses"].keys()
    assert {parameter["name"] for parameter in start["parameters"]} == {"wait", "Idempotency-Key"}
    assert "StartRequest" in references


async def test_validation_says_which_calls_it_could_not_check(api):
    caller = chain({"type": "SUB_WORKFLOW", "config": {"workflowId": "other"}})
    verdict = (await api.post("/api/sessions/validate", caller)).data
    assert verdict["valid"] is True
    assert "calls to 'other' are not checked" in verdict["message"]
    verdict = (await api.post("/api/sessions/validate", caller | {"workflowId": "other"})).data
    assert verdict["valid"] is False
    assert "may not call itself" in verdict["errors"][0]["message"]
