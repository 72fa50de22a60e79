"""The first release and today's server, taking turns on one store."""

import aiohttp
import pytest

from tests.store.versions.scene import RESUMING, Scene
from tests.support.first_release import FirstRelease, install_first_release
from tests.support.server import Server, chain, delay, eventually, session

pytestmark = [pytest.mark.long, pytest.mark.timeout(600)]

SETTINGS = RESUMING | {"yukta.ha.lease": "2s"}
REFUSAL = "the store has schema version 5, which needs a release that knows version 2"
ITEMS = {"items": [{"name": 1}, {"name": 2, "stalls": True}]}
SPLIT = {"type": "SPLITTER", "config": {"itemsPath": "payload.items"}}


def effect(node_id, **engine):
    return {"nodeId": node_id, "type": "EFFECT", "config": {"engine": engine}}


SHOP = session(
    "shop",
    echo=chain(),
    work=chain(effect("work")),
    delayed=chain(effect("before"), delay(10_000), effect("after")),
    insist=chain(effect("call", retry={"maxAttempts": 1000, "backoffMs": 1000, "maxBackoffMs": 1000})),
    bounded=chain(SPLIT, effect("bounded", deadlineMs=600_000)),
    gather=chain(SPLIT, effect("pick"), {"type": "AGGREGATE", "config": {"size": 2, "timeoutMs": 600_000}}),
    nest=chain({"type": "SUB_WORKFLOW", "config": {"workflowId": "work"}}),
)


@pytest.fixture
async def scene(tmp_path, database_url):
    """Its `start` takes FirstRelease or Server."""
    install_first_release()
    scene, servers = Scene(tmp_path / "scene", database_url), []

    def spawn(kind):
        servers.append(kind(http, tmp_path / f"server{len(servers)}", SETTINGS, **scene.server_options(shift_ms=0)))
        servers[-1].spawn()
        return servers[-1]

    async def lead(kind):
        server = spawn(kind)
        await server.leading()
        return server

    scene.spawn, scene.lead = spawn, lead
    async with aiohttp.ClientSession() as http:
        yield scene
    for server in servers:
        await server.kill()
        print(f"--- log of {type(server).__name__}\n{server.log[-5000:]}")


def versions(scene):
    return scene.column("SELECT schema_version || '/' || oldest_reader FROM yukta_epoch")[0]


async def results(api, run_id):
    assert (await api.finished(run_id))["status"] == "SUCCESS"
    return await api.results("shop", run_id)


async def test_ordinary_work_survives_a_rollback_and_the_next_upgrade(scene):
    today = await scene.lead(Server)
    api = today.api
    await api.apply(SHOP)
    await api.set_limits(maxConcurrent=20, sessions=[{"sessionId": name, "weight": 2} for name in ("shop", "old")])
    # Each of these spells out the fields that the release lacks, with values that mean no limit.
    assert (await api.put("/api/scheduler/limits", await api.limits())).data
    override = {
        "throttles": [],
        "maxParkedPerSession": 0,
        "workflows": [{"sessionId": "shop", "workflowId": "echo", "hold": True}],
    }
    override |= {"maxMemory": 0, "maxMemoryPerSession": "0", "maxChildrenPerRun": 256, "maxStoredBytesPerSession": 0}
    assert (await api.post("/api/scheduler/limits?for=1h", override)).data
    assert (await api.post("/api/scheduler/limits?for=2h", {"remove": ["sessions[old]"]})).data
    payloads = {
        "work": {"name": "done"},
        "echo": {"name": "queued"},
        "delayed": {"name": "delayed"},
        "insist": {"name": "retrying", "fails": True},
        "bounded": ITEMS,
        "gather": ITEMS,
        "nest": {"name": "child", "stalls": True},
    }
    runs = {workflow: await api.started("shop", workflow, payload) for workflow, payload in payloads.items()}
    await scene.begun("before delayed", "call retrying", "bounded 2", "pick 2", "work child")
    waiting = {runs[name] for name in ("delayed", "insist", "bounded", "gather")}
    await eventually(lambda: waiting <= set(scene.column("SELECT run_id FROM yukta_journal WHERE kinds >= 64")))
    await today.restart()  # A crash leaves its mark on the rows of the runs.
    await eventually(lambda: [name for name, _ in scene.effects].count("pick 2") == 2)
    await today.kill()
    assert versions(scene) == "5/1"

    release = await scene.lead(FirstRelease)
    api = release.api
    limits = await api.limits()
    assert {entry["sessionId"]: entry["weight"] for entry in limits["sessions"]} == {"shop": 2, "old": 1}
    assert (limits["maxConcurrent"], limits["queued"]) == (20, 1)
    assert await results(api, runs["work"]) == [payloads["work"]]
    assert (await api.delete("/api/scheduler/limits/override")).data
    assert await results(api, runs["echo"]) == [payloads["echo"]]
    assert await results(api, runs["delayed"]) == [payloads["delayed"]]
    scene.end_stalls()
    assert await results(api, runs["bounded"]) == ITEMS["items"]
    assert [batch["items"] for batch in await results(api, runs["gather"])] == [ITEMS["items"]]
    assert len(await results(api, runs["nest"])) == 1
    assert (await api.run(runs["insist"]))["status"] == "RUNNING"
    keyed = await api.started("shop", "echo", concurrencyKey="since the rollback")
    assert await release.terminate() == 0

    api = (await scene.lead(Server)).api
    found = (await api.get("/api/executions", params={"concurrencyKey": "since the rollback"})).data
    assert [run["executionId"] for run in found] == [keyed]
    calls = len(scene.effects)
    await eventually(lambda: len(scene.effects) > calls)
    assert scene.effects[-1][0] == "call retrying"
    assert await results(api, runs["bounded"]) == ITEMS["items"]
    names = [name for name, _ in scene.effects]
    assert [names.count(name) for name in ("before delayed", "after delayed", "bounded 1", "pick 1")] == [1, 1, 1, 1]
    assert len(set(map(tuple, scene.effects))) == len(set(names)), "a message's id has changed"


def sleep(**engine):
    return session("shop", nap=chain({"type": "SLEEP", "config": {"duration": "1h", "engine": engine}}))


NEW_FEATURES = {
    "sleep": ("/api/sessions", sleep()),
    "sleep on its slot": ("/api/sessions", sleep(slot="KEEP")),
    "slot": ("/api/sessions", session("shop", work=chain(effect("work", slot="KEEP")))),
    "maxParkedPerSession": ("/api/scheduler/limits", {"maxParkedPerSession": 5}),
    "override": ("/api/scheduler/limits?for=1h", {"maxParkedPerSession": 5}),
    "maxParked": ("/api/scheduler/limits", {"sessions": [{"sessionId": "shop", "maxParked": 0}]}),
    "engine.throttle": ("/api/sessions", session("shop", work=chain(effect("work", throttle="vendor")))),
    "input": ("/api/sessions", session("shop", work=chain() | {"input": {"type": "object"}})),
    "throttles": ("/api/scheduler/limits", {"throttles": [{"name": "vendor"}]}),
    "throttle override": ("/api/scheduler/limits?for=1h", {"throttles": [{"name": "vendor", "hold": True}]}),
    "maxMemory": ("/api/scheduler/limits", {"maxMemory": "1Gi"}),
    "maxStoredBytes": ("/api/scheduler/limits?for=1h", {"sessions": [{"sessionId": "shop", "maxStoredBytes": "1Gi"}]}),
}


@pytest.mark.parametrize("feature", NEW_FEATURES)
async def test_the_release_refuses_a_store_in_which_a_new_feature_was_used(scene, feature):
    today = await scene.lead(Server)
    assert (await today.api.post(*NEW_FEATURES[feature])).data
    await today.kill()
    epoch = scene.column("SELECT epoch FROM yukta_epoch")
    release = scene.spawn(FirstRelease)
    assert await release.exited() == 1
    assert REFUSAL in release.log
    assert scene.column("SELECT epoch FROM yukta_epoch") == epoch


@pytest.mark.parametrize("database_url", ["postgres"], indirect=True)
async def test_a_rolling_upgrade_and_its_rollback(scene):
    async def standby(kind):
        server = scene.spawn(kind)
        await eventually(lambda: "Watching the leader" in server.log)
        return server

    async def serves(server):
        return await results(server.api, await server.api.started("shop", "echo", {"a": 1})) == [{"a": 1}]

    async def hand_over(leader, successor):
        assert await leader.terminate() == 0
        await successor.leading()
        assert await serves(successor)

    old = await scene.lead(FirstRelease)
    await old.api.apply(SHOP)
    run_id = await old.api.started("shop", "gather", ITEMS)
    new = await standby(Server)
    assert await serves(old)
    assert versions(scene) == "1/1"
    await hand_over(old, new)
    assert versions(scene) == "5/1"

    old = await standby(FirstRelease)
    await hand_over(new, old)
    new = await standby(Server)
    assert await serves(old)
    await hand_over(old, new)
    scene.end_stalls()
    assert [batch["items"] for batch in await results(new.api, run_id)] == [ITEMS["items"]]

    # A standby that was there before the first parking must not take over either.
    old = await standby(FirstRelease)
    await new.api.apply(sleep())
    run_id = await new.api.started("shop", "nap")
    await eventually(lambda: scene.column("SELECT runs FROM yukta_parked") == ["1"])
    await new.kill()
    assert await old.exited() == 1
    assert REFUSAL in old.log
    assert (await (await scene.lead(Server)).api.run(run_id))["parked"]
