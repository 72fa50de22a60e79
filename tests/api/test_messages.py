"""A run's payload, its nodes' messages and its timeline."""

import pytest

from tests.support.parcels import HEAVY, NODES, PARCELS, SPLIT, weighing
from tests.support.server import chain, delay, eventually, session

FEW = {"parcels": [{"id": 0, "kg": 1}, HEAVY, {"id": 2, "kg": 1}]}
ECHO = "/bin/echo"


async def pages(api, run_id, node_id, **query):
    found = []
    while True:
        reply = await api.get(f"/api/executions/{run_id}/nodes/{node_id}/messages", params=query)
        found.append(reply.data)
        if "X-Next-Cursor" not in reply.headers:
            return found
        query["cursor"] = reply.headers["X-Next-Cursor"]


async def messages(api, run_id, node_id, **query):
    return [message for page in await pages(api, run_id, node_id, **query) for message in page]


def inputs(found):
    return [message["received"]["payload"] for message in found]


def outputs(found):
    return [each["payload"] for message in found for each in message["sent"]]


async def ran(api, workflow, payload):
    await api.apply(session("shop", work=workflow))
    return (await api.finished(await api.started("shop", "work", payload)))["executionId"]


async def test_every_input_is_shown_once_with_its_attempts_and_outputs(serve, database_url):
    server = await serve(nodes=[NODES], database_url=database_url)
    api = server.api
    run_id = await ran(api, weighing(onError="CONTINUE"), PARCELS)
    await server.restart()

    found = await messages(api, run_id, "step2", limit=300)
    assert inputs(found) == PARCELS["parcels"]
    assert outputs(found) == [{"weighed": number} for number in range(1000) if number != 731]
    assert {(each["status"], len(each["attempts"])) for each in found} == {("SUCCESS", 1), ("FAILURE", 2)}
    assert await messages(api, run_id, "step2", failed="true") == [found[731]]
    assert all("731 is too heavy" in attempt["error"] for attempt in found[731]["attempts"])

    parts = await messages(api, run_id, "step1", limit=300)
    assert outputs(parts) == PARCELS["parcels"] and inputs(parts) == [PARCELS] * len(parts)
    assert [part["continues"] for part in parts] == [True] * (len(parts) - 1) + [False]
    assert outputs(await messages(api, run_id, "in")) == [PARCELS]
    assert outputs(await messages(api, run_id, "out", limit=1000)) == outputs(found)


async def test_a_failed_node_shows_its_input_and_only_that_is_run_again(serve):
    api = (await serve(nodes=[NODES])).api
    run_id = await ran(api, weighing(), FEW)
    found = await messages(api, run_id, "step2", limit=1)
    assert [each["status"] for each in found] == ["SUCCESS", "FAILURE", "DISCARDED"]
    assert await messages(api, run_id, "step2", failed="true") == [found[1]]
    assert len(found[1]["attempts"]) == 2

    await api.apply(session("shop", work=weighing(most=100)))
    again = (await api.post(f"/api/executions/{run_id}/restart?fromFailure=true")).data["executionId"]
    await api.finished(again)
    assert await api.results("shop", again) == [{"weighed": number} for number in (0, 731, 2)]
    repeated = await messages(api, again, "step2")
    assert [each["status"] for each in repeated] == ["SUCCESS"] * 3
    assert repeated[0]["attempts"] == found[0]["attempts"]
    assert (await api.post(f"/api/executions/{again}/restart?fromFailure=true")).status == 409


async def test_an_outcome_that_lies_far_behind_its_input_takes_several_requests(serve):
    api = (await serve()).api
    copy = {"type": "MAPPER", "config": {"mapping": {"text": "start.text", "id": "payload.id"}}}
    workflow = chain(SPLIT, copy)
    gather = {"nodeId": "gather", "type": "AGGREGATE", "config": {"size": 100}}
    workflow["nodes"] += [gather, {"nodeId": "end", "type": "CONSOLE_TERMINAL"}]
    workflow["edges"] += [{"source": "step1", "target": "gather"}, {"source": "gather", "target": "end"}]
    parcels = PARCELS["parcels"][:100]
    run_id = await ran(api, workflow, {"parcels": parcels, "text": "x" * 100_000})

    paged = await pages(api, run_id, "gather")
    found = [message for page in paged for message in page]
    assert paged[0] == [] and inputs(found) == parcels
    assert {(each["status"], each["batchId"]) for each in found} == {("SUCCESS", found[0]["messageId"])}
    assert len(outputs(found)) == 1
    paged = await pages(api, run_id, "step2", limit=1000)
    assert max(map(len, paged)) < 50
    assert [each["id"] for page in paged for each in outputs(page)] == list(range(100))


@pytest.mark.parametrize("limit", [1, 100])
async def test_what_is_not_recorded_or_dropped_is_said_to_be(serve, limit):
    api = (await serve(nodes=[NODES])).api
    unrecorded = {"type": "SPLITTER", "config": {"itemsPath": "payload.parcels", "engine": {"checkpoint": "NONE"}}}
    run_id = await ran(api, weighing(split=unrecorded, onError="ROUTE"), FEW)
    assert [each["status"] for each in await messages(api, run_id, "step1", limit=limit)] == ["UNKNOWN"]
    found = await messages(api, run_id, "step2", limit=limit)
    assert [each["received"] for each in found if not each["continues"]] == [None] * 3
    assert [(one["port"], one["payload"]) for each in found for one in each["sent"]][1] == ("error", HEAVY)
    assert sum(len(each["attempts"]) for each in found) == 4

    slow = {"type": "DELAY", "config": {"delayMs": 20, "engine": {"edgeBuffer": {"size": 2}}}}
    run_id = await ran(api, chain(SPLIT, slow), {"parcels": list(range(60))})
    found = await messages(api, run_id, "step2", limit=limit)
    assert inputs(found) == list(range(60)) and "DROPPED" in {each["status"] for each in found}
    assert inputs(each for each in found if each["status"] == "SUCCESS") == await api.results("shop", run_id)


async def test_a_join_and_a_concurrent_node_are_paged_one_input_at_a_time(serve):
    api = (await serve(nodes=[NODES])).api
    workflow = weighing(onError="CONTINUE", concurrency=3)
    workflow["nodes"] += [{"nodeId": "join", "type": "JOIN", "config": {"onUnmatched": "EMIT"}}]
    workflow["edges"][-1:] = [
        {"source": source, "target": target}
        for source, target in (("step1", "join"), ("step2", "join"), ("join", "out"))
    ]
    run_id = await ran(api, workflow, FEW)
    found = await messages(api, run_id, "step2", limit=1)
    assert inputs(found) == FEW["parcels"] and [len(each["attempts"]) for each in found] == [1, 2, 1]
    found = await messages(api, run_id, "join", limit=1)
    assert sorted(each["source"] or "" for each in found) == ["", *["step1"] * 3, *["step2"] * 2]
    assert outputs(found) == await api.results("shop", run_id) and len(outputs(found)) == 3


async def test_running_and_parked_runs_show_what_waits_and_their_timeline(serve):
    api = (await serve()).api
    nap = {"type": "SLEEP", "config": {"duration": "${payload}"}}
    ask = {"type": "WAIT_FOR_SIGNAL", "config": {"signal": "go"}}
    # A run that ends in the millisecond in which it wakes has no last span, so this one stays a while.
    await api.apply(session("shop", nap=chain(nap), slow=chain(delay(3_600_000)), ask=chain(ask, delay(5))))
    for workflow, limit in {"nap": "sleep", "slow": "delay", "ask": "signal"}.items():
        run_id = await api.started("shop", workflow, "3d")

        async def waits(run_id=run_id, limit=limit):
            [found] = await messages(api, run_id, "step1")
            return (*inputs([found]), found["status"], found["waitingFor"]) == ("3d", "PENDING", limit)

        await eventually(waits)

    async def spans():
        return (await api.get(f"/api/executions/{run_id}/timeline")).data

    async def is_parked():
        return (await spans())[-1]["kind"] == "PARKED"

    await eventually(is_parked)
    await api.post(f"/api/executions/{run_id}/signals/go", {})
    run, timeline = await api.finished(run_id), await spans()
    assert [span["kind"] for span in timeline] == ["QUEUED", "RUNNING", "PARKED", "RUNNING", "ATTEMPT", "ATTEMPT"]
    assert [span["startTime"] for span in timeline[:4]] == [run["submitTime"], *(s["endTime"] for s in timeline[:3])]
    assert timeline[3]["endTime"] == run["endTime"]


async def test_data_needs_an_operator_and_a_session_that_shows_it_and_has_no_secrets(serve):
    keys = [
        {"name": "viewer", "role": "VIEWER", "key": "viewer"},
        {"name": "other", "role": "OPERATOR", "key": "other", "sessions": ["other"]},
    ]
    settings = {"yukta.api-key": "admin", "yukta.api-keys": keys, "yukta.process.allowed-commands": ECHO}
    api = (await serve(settings, env={"YUKTA_SECRET_WORD": "open-sesame"})).api
    echo = {"type": "PROCESS_EXECUTOR", "config": {"command": [ECHO, "${secret.word}"]}}
    run_id = await ran(api, chain(echo), {"big": 10**30})
    payload, listed = f"/api/executions/{run_id}?payload=true", f"/api/executions/{run_id}/nodes/step1/messages"

    async def statuses(key):
        return {(await api.with_key(key).get(path)).status for path in (payload, listed)}

    assert (await api.get(payload)).data["payload"] == {"big": 10**30}
    assert "payload" not in (await api.run(run_id)) | (await api.get("/api/executions")).data[0]
    text = (await api.get(listed)).text
    assert "[secret]" in text and "open-sesame" not in text
    assert (await statuses("viewer"), await statuses("other")) == ({403}, {404})
    assert (await api.with_key("viewer").get(f"/api/executions/{run_id}/timeline")).status == 200
    assert (await api.get(f"/api/executions/{run_id}/nodes/typo/messages")).status == 404
    assert (await api.get(f"{listed}?cursor=1-2")).status == 400

    await api.apply(session("shop", work=chain(echo)) | {"showData": False})
    assert await statuses("admin") == {403}
    hidden = (await api.finished(await api.started("shop", "work")))["executionId"]
    await api.apply(session("shop", work=chain(echo)))
    assert await statuses("admin") == {200}
    assert "showData" in (await api.get(f"/api/executions/{hidden}?payload=true")).json["message"]
