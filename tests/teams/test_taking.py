"""All that one team might take from another: a test for each row of the table in docs/teams.md."""

import re

import pytest

from tests.support.ledger import NODES
from tests.support.server import chain, eventually, session
from tests.support.tools import REPOSITORY
from tests.support.worker import placed
from yukta.contracts.setting_values import token_for_pool

TELL = "tests.teams.nodes"
KEYS = [{"name": team, "role": "ADMIN", "key": f"{team}-key", "sessions": [f"{team}.*"]} for team in ("ml", "web")]
SETTINGS = {
    "yukta.api-key": "admin",
    "yukta.api-keys": KEYS,
    "yukta.rate-limit-per-minute": 0,
    "yukta.process.allowed-commands": "true,false",
    "yukta.workers.token": "every-pool",
    "yukta.workers.tokens": [{"pool": "gpu", "token": "gpu-token"}],
}
ML = {"sessions": ["ml.*"], "secrets": ["ml.*", "web.db.*"], "hosts": ["localhost"], "pools": ["gpu"]}
ML |= {"commands": ["false"], "nodeTypes": ["TELL", "GATE"]}
WEB = {"sessions": ["web.*"], "secrets": ["web-*"], "hosts": ["127.0.0.1"], "pools": ["web"], "commands": ["true"]}
WEB |= {"nodeTypes": ["GATE"]}
SECRETS = {"YUKTA_SECRET_ML_KEY": "of ml", "YUKTA_SECRET_WEB_DB_KEY": "of ml too", "YUKTA_SECRET_WEB_KEY": "of web"}


def call(url, **config):
    return {"type": "HTTP_REQUEST", "config": {"url": url, **config}}


def program(name):
    return {"type": "PROCESS_EXECUTOR", "config": {"command": [name]}}


@pytest.fixture
async def server(serve, settings_file):
    server = await serve(
        SETTINGS, nodes=[NODES, TELL], arguments=settings_file({"yukta.grants": [ML, WEB]}), env=SECRETS
    )
    server.ml, server.web = (server.api.with_key(key["key"]) for key in KEYS)
    return server


async def refused(api, workflow, session_id="web.a"):
    reply = await api.post("/api/sessions", session(session_id, work=workflow))
    assert reply.status == 400, reply.text
    [error] = reply.json["errors"]
    return f"{error['field'].removeprefix('workflows.work.nodes')}: {error['message']}"


async def error_of(api, workflow, payload=None, session_id="web.a"):
    await api.apply(session(session_id, work=workflow))
    return (await api.finished(await api.started(session_id, "work", payload)))["error"]


def test_the_manual_has_a_row_for_each_of_these_tests():
    table = (REPOSITORY / "docs/teams.md").read_text().partition("## What one team cannot take")[2]
    rows = [row.lower().replace(" ", "_") for row in re.findall(r"^\| \*\*(.+?)\*\*", table, re.MULTILINE)]
    assert rows == [name.removeprefix("test_no_") for name in globals() if name.startswith("test_no_")]


async def test_no_secrets(server, service):
    def sending(name):
        return chain(call(service.url, headers={"X-Key": f"${{secret.{name}}}"}))

    assert (
        await refused(server.web, sending("ml.key"))
        == "[step1].config.headers: the secret 'ml.key' is not granted to this session"
    )
    hook = {"nodes": [{"nodeId": "in", "type": "WEBHOOK_TRIGGER", "config": {"secret": "${secret.ml.key}"}}]}
    assert "'ml.key' is not granted" in await refused(
        server.web, chain() | {"nodes": hook["nodes"] + chain()["nodes"][1:]}
    )
    assert "may be another session's" in await error_of(server.web, sending("web-db-key"))
    assert await error_of(server.web, sending("web-key")) is None
    assert [request["X-Key"] for request in service.requests] == ["of web"]


async def test_no_pools(server, worker):
    assert "placement.pool: the pool 'gpu' is not granted" in await refused(
        server.web, chain(placed(program("true"), "gpu"))
    )
    await worker(server, pool="gpu", settings={"yukta.workers.token": "gpu-token"})
    await worker(server, pool="web", settings={"yukta.workers.token": token_for_pool("every-pool", "web")})
    for token in (
        "gpu-token",
        token_for_pool("every-pool", "gpu"),
        token_for_pool("every-pool", "gpu").replace("gpu", "web"),
    ):
        intruder = await worker(server, pool="web", settings={"yukta.workers.token": token}, until="spawned")
        assert await intruder.exited() == 1
        assert "does not open the pool 'web'" in intruder.log or "missing or wrong" in intruder.log
    for route in ("/api/workers", "/api/workers/pools"):
        assert [each["pool"] for each in (await server.web.get(route)).data] == ["web"]
    assert 'pool="gpu"' not in (await server.web.get("/metrics")).text
    assert 'pool="gpu"' in (await server.ml.get("/metrics")).text


async def test_no_hosts(server, service, worker):
    await worker(server, pool="web", settings={"yukta.workers.token": "every-pool"})
    of_ml = service.url.replace("127.0.0.1", "localhost")
    assert "config.url: the host 'localhost' is not granted" in await refused(
        server.web, chain(call(of_ml + "${payload.a}"))
    )
    for step in (call("${payload}"), placed(call("${payload}"), "web")):
        for url in (of_ml, f"{service.url}?to={of_ml}"):
            assert "localhost is not granted" in await error_of(server.web, chain(step), url)
    assert {request["Host"].partition(":")[0] for request in service.requests} == {"127.0.0.1"}


async def test_no_programs_and_node_types(server):
    assert "config.command: the program 'false' is not granted" in await refused(server.web, chain(program("false")))
    assert "'false' is not granted" in await error_of(server.web, chain(program("${payload}")), "false")
    assert "[step1].type: the node type 'TELL' is not granted" in await refused(server.web, chain({"type": "TELL"}))
    assert "not granted" in await refused(server.api, chain(program("true")), "nobody")


async def test_no_blobs(server):
    await server.ml.apply(session("ml.a", work=chain()))
    await server.web.apply(session("web.a", work=chain()))
    blob = (await server.ml.post("/api/sessions/ml.a/blobs", {"of": "ml"})).data
    for session_id in ("ml.a", "web.a"):
        assert (await server.web.get(f"/api/sessions/{session_id}/blobs/{blob['$blob']}")).status == 404
    assert "is not found" in (await server.web.start("web.a", "work", blob)).json["message"]


async def test_no_runs_and_logs(server):
    await server.ml.apply(session("ml.a", work=chain({"type": "WAIT_FOR_SIGNAL"})))
    run_id = await server.ml.started("ml.a", "work")
    await eventually(lambda: _data(server.ml, "/api/approvals"))
    for route in ("/api/sessions", "/api/executions", "/api/approvals", "/api/scheduler/usage", "/api/control/audit"):
        assert (bool(await _data(server.ml, route)), await _data(server.web, route)) == (True, []), route
    replies = [
        await server.web.get(f"/api/executions/{run_id}"),
        await server.web.get(f"/api/sessions/ml.a/executions/{run_id}/logs"),
        await server.web.post(f"/api/executions/{run_id}/stop"),
        await server.web.start("ml.a", "work"),
        await server.web.post("/api/sessions", session("ml.b", work=chain())),
    ]
    assert {reply.status for reply in replies} == {404}


async def test_no_throttles(server):
    await server.api.set_limits(throttles=[{"name": "vendor", "maxConcurrent": 1, "sessions": ["ml.*"]}])
    step = {"type": "MAPPER", "config": {"mapping": {"a": "1"}, "engine": {"throttle": "vendor"}}}
    assert await error_of(server.ml, chain(step), session_id="ml.new") is None
    assert "does not list session 'web.a'" in await error_of(server.web, chain(step))
    assert await _data(server.web, "/api/scheduler/throttles") == []


async def test_no_capacity(server, ledger):
    await server.api.set_limits(
        maxConcurrent=4, queueCapacityPerSession=8, sessions=[{"sessionId": "web.*", "hold": True}]
    )
    for api, session_id in [(server.ml, "ml.a"), *((server.web, f"web.{number}") for number in range(4))]:
        await api.apply(session(session_id, work=chain(ledger.gate())))
    statuses = [(await server.web.start(f"web.{number % 4}", "work")).status for number in range(9)]
    assert statuses == [202] * 8 + [429]
    assert "the sessions 'web.*' together" in (await server.web.start("web.0", "work")).json["message"]

    await server.api.set_limits(sessions=[{"sessionId": "*", "hold": True}])
    for _ in range(4):
        await server.ml.started("ml.a", "work")
    await server.api.set_limits(sessions=[])
    assert sorted(visit.session_id[:2] for visit in await ledger.holding(4)) == ["ml", "ml", "we", "we"]


async def test_a_grant_is_withdrawn_with_no_restart_also_from_work_that_waits(server, settings_file):
    tell = {"type": "TELL", "config": {"secret": "${secret.ml.key}"}}
    await server.ml.apply(session("ml.a", here=chain(tell), there=chain(placed(tell, "gpu"))))
    assert (await server.ml.finished(await server.ml.started("ml.a", "here")))["status"] == "SUCCESS"
    waiting = await server.ml.started("ml.a", "there")

    settings_file({})
    await eventually(lambda: "that needs a restart" in server.log)
    assert "not granted" in await refused(server.web, chain(tell | {"type": "GATE", "config": {}}, program("false")))
    settings_file({"yukta.grants": [ML | {"secrets": []}]})
    for run_id in (waiting, None):
        run = await server.ml.finished(run_id or await server.ml.started("ml.a", "here"))
        assert "the secret 'ml.key' is not granted" in run["error"]
    shown = await _data(server.ml, "/api/sessions/ml.a")
    assert (shown["granted"]["secrets"], len(shown["warnings"])) == ([], 2)


async def _data(api, route):
    return (await api.get(route)).data
