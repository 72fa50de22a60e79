"""Every route against every kind of caller. The rules are written here, apart from the routes' own declarations."""

import hashlib
import re
from dataclasses import dataclass, replace

import aiohttp
import pytest

from tests.support.ports import free_port
from tests.support.server import Reply, chain, delay, eventually, session
from yukta.api.app import TOPICS
from yukta.contracts import frames

ROLES = ["VIEWER", "OPERATOR", "ADMIN"]
STORED_DIGEST = "sha256:" + hashlib.sha256(b"VIEWER-secret").hexdigest()
SETTINGS = {
    "yukta.api-key": "ADMIN-secret",
    "yukta.api-keys": [
        {"name": "viewer", "role": "VIEWER", "key": STORED_DIGEST},
        {"name": "runner", "role": "OPERATOR", "key": "OPERATOR-secret"},
        {"name": "owner", "role": "ADMIN", "key": "owner-secret", "sessions": ["bank"]},
        {"name": "tenant", "role": "ADMIN", "key": "tenant-secret", "sessions": ["shop"]},
    ],
    "yukta.workers.token": "workers-secret",
    "yukta.rate-limit-per-minute": 0,
}
NO_KEYS = [None, "wrong", STORED_DIGEST, "workers-secret"]

# What a key that is limited to other sessions gets.
HIDDEN = "404, as if the session did not exist"
FILTERED = "the answer, without the session"
SAME = "the answer, which names no session"
FORBIDDEN = "403"

RULES = {
    # Route: the least role, the rule for a limited key, and the status for a caller who may.
    "GET /api/sessions": ("VIEWER", FILTERED, 200),
    "POST /api/sessions": ("ADMIN", HIDDEN, 200),
    "POST /api/sessions/validate": ("VIEWER", SAME, 200),
    "GET /api/sessions/{session_id}": ("VIEWER", HIDDEN, 200),
    "DELETE /api/sessions/{session_id}": ("ADMIN", HIDDEN, 409),
    "GET /api/sessions/{session_id}/config": ("VIEWER", HIDDEN, 200),
    "GET /api/sessions/{session_id}/hooks": ("VIEWER", HIDDEN, 200),
    "POST /api/sessions/{session_id}/blobs": ("OPERATOR", HIDDEN, 201),
    "GET /api/sessions/{session_id}/blobs/{blob_id}": ("VIEWER", HIDDEN, 200),
    "GET /api/sessions/{session_id}/blobs/{blob_id}/link": ("VIEWER", HIDDEN, 200),
    "GET /api/managed-sessions": ("ADMIN", FORBIDDEN, 200),
    "PUT /api/managed-sessions/{name}": ("ADMIN", FORBIDDEN, 404),
    "DELETE /api/managed-sessions/{name}": ("ADMIN", FORBIDDEN, 404),
    "GET /auth/issuers": (None, SAME, 200),
    "POST /auth/token": (None, SAME, 404),
    "GET /api/plugins": ("VIEWER", SAME, 200),
    "POST /api/workflow/start": ("OPERATOR", HIDDEN, 202),
    "POST /api/workflow/start-batch": ("OPERATOR", SAME, 200),
    "GET /api/workflow/{session_id}/history": ("VIEWER", HIDDEN, 200),
    "POST /api/workflow/{session_id}/{workflow_id}/stop": ("OPERATOR", HIDDEN, 200),
    "GET /api/executions": ("VIEWER", FILTERED, 200),
    "POST /api/executions/stop": ("OPERATOR", SAME, 200),
    "POST /api/executions/restart": ("OPERATOR", SAME, 200),
    "GET /api/executions/{execution_id}": ("VIEWER", HIDDEN, 200),
    "GET /api/executions/{execution_id}/nodes/{node_id}/messages": ("OPERATOR", HIDDEN, 200),
    "GET /api/executions/{execution_id}/timeline": ("VIEWER", HIDDEN, 200),
    "POST /api/executions/{execution_id}/stop": ("OPERATOR", HIDDEN, 200),
    "POST /api/executions/{execution_id}/priority": ("OPERATOR", HIDDEN, 200),
    "POST /api/executions/{execution_id}/pause": ("OPERATOR", HIDDEN, 200),
    "POST /api/executions/{execution_id}/resume": ("OPERATOR", HIDDEN, 200),
    "POST /api/executions/{execution_id}/restart": ("OPERATOR", HIDDEN, 200),
    "POST /api/executions/{execution_id}/restart/{node_id}": ("OPERATOR", HIDDEN, 200),
    "POST /api/executions/{execution_id}/recover": ("OPERATOR", HIDDEN, 409),
    "POST /api/executions/{execution_id}/signals/{name}": ("OPERATOR", HIDDEN, 202),
    "POST /api/executions/{execution_id}/nodes/{node_id}/signal": ("OPERATOR", HIDDEN, 202),
    "POST /api/sessions/{session_id}/signals/{name}": ("OPERATOR", HIDDEN, 202),
    "GET /api/sessions/{session_id}/approvals": ("VIEWER", HIDDEN, 200),
    "GET /api/schedules": ("VIEWER", FILTERED, 200),
    "POST /api/schedules/{session_id}/{workflow_id}/pause": ("OPERATOR", HIDDEN, 200),
    "POST /api/schedules/{session_id}/{workflow_id}/resume": ("OPERATOR", HIDDEN, 200),
    "POST /api/schedules/{session_id}/{workflow_id}/backfill": ("OPERATOR", HIDDEN, 200),
    "GET /api/approvals": ("VIEWER", FILTERED, 200),
    "GET /api/executions/{execution_id}/status/stream": ("VIEWER", HIDDEN, 200),
    "GET /api/sessions/{session_id}/executions/{execution_id}/logs": ("VIEWER", HIDDEN, 200),
    "GET /api/sessions/{session_id}/executions/{execution_id}/results": ("VIEWER", HIDDEN, 200),
    "GET /api/scheduler/limits": ("VIEWER", FILTERED, 200),
    "POST /api/scheduler/limits": ("ADMIN", FORBIDDEN, 200),
    "PUT /api/scheduler/limits": ("ADMIN", FORBIDDEN, 200),
    "DELETE /api/scheduler/limits": ("ADMIN", FORBIDDEN, 200),
    "DELETE /api/scheduler/limits/override": ("ADMIN", FORBIDDEN, 200),
    "POST /api/scheduler/limits/preview": ("VIEWER", FORBIDDEN, 200),
    "GET /api/scheduler/queue": ("VIEWER", FILTERED, 200),
    "GET /api/scheduler/usage": ("VIEWER", FILTERED, 200),
    "GET /api/scheduler/usage/keys": ("VIEWER", SAME, 200),
    "GET /api/scheduler/throttles": ("VIEWER", SAME, 200),
    "GET /api/workers": ("VIEWER", SAME, 200),
    "GET /api/workers/pools": ("VIEWER", SAME, 200),
    "GET /api/admin/drain": ("VIEWER", SAME, 200),
    "POST /api/admin/drain": ("ADMIN", FORBIDDEN, 200),
    "DELETE /api/admin/drain": ("ADMIN", FORBIDDEN, 200),
    "GET /api/control/audit": ("VIEWER", FILTERED, 200),
    "GET /api/control/leader": ("VIEWER", SAME, 200),
    "GET /api/whoami": ("VIEWER", SAME, 200),
    "GET /metrics": ("VIEWER", FILTERED, 200),
    "GET /actuator/prometheus": ("VIEWER", FILTERED, 200),
    "GET /actuator/metrics": ("ADMIN", SAME, 200),
    "GET /actuator/metrics/{name}": ("ADMIN", FILTERED, 200),
    "GET /actuator/health": (None, FILTERED, 200),
    "GET /livez": (None, SAME, 200),
    "GET /readyz": (None, SAME, 200),
    "GET /peer/vigil/{identity}": (None, SAME, 410),
    "GET /openapi.json": (None, SAME, 200),
    "GET /": (None, SAME, 307),
    "GET /ui": (None, SAME, 307),
    "GET /ui/": (None, SAME, 200),
    "GET /ui/{name}": (None, SAME, 200),
    "GET /ui/{folder}/{name}": (None, SAME, 404),
}
DELIVERY = "POST /hooks/{session_id}/{path}"
"""Each hook has its own rule, which test_hooks.py covers."""
TRANSFERS = {"POST /transfers/blobs", "GET /transfers/blobs/{blob_id}"}
"""They take a ticket, which blobs/test_routes.py covers."""
ON_THE_METRICS_PORT = {"GET /metrics", "GET /actuator/prometheus", "GET /actuator/health", "GET /livez", "GET /readyz"}

ASK = {"type": "WAIT_FOR_SIGNAL"}
SLOW = chain(delay(3_600_000), ASK)
SLOW["nodes"].append({"nodeId": "tick", "type": "SCHEDULE_TRIGGER", "config": {"cron": "0 0 29 2 *"}})
SLOW["edges"].append({"source": "tick", "target": "step1"})


@dataclass(frozen=True)
class Target:
    session_id: str
    workflow_id: str
    execution_id: str
    blob_id: str


class Scene:
    """A run of `bank` holds the only slot, and one of each session waits. Limits, audit and metrics all name `bank`."""

    def __init__(self, server, http):
        self.server, self.api, self._http = server, server.api, http

    async def set_up(self):
        await self.api.delete("/api/admin/drain")
        await self.api.apply(session("bank", vault=SLOW, holder=SLOW, asker=chain(ASK)))
        asker = await self.api.started("bank", "asker", idempotency_key="asks")
        await eventually(lambda: self._is_parked(asker))
        await self.api.apply(session("shop", till=SLOW))
        await self.api.set_limits(
            maxConcurrent=1, workflows=[{"sessionId": "bank", "workflowId": "gone", "hold": True}]
        )
        await self.api.set_limits(sessions=[{"sessionId": "bank", "weight": 2}], **{"for": "1h"})
        self.holder = await self.api.started("bank", "holder", idempotency_key="once")
        self.bank = Target("bank", "vault", await self.api.started("bank", "vault"), await self._blob_of("bank"))
        self.shop = Target("shop", "till", await self.api.started("shop", "till"), await self._blob_of("shop"))

    async def _blob_of(self, session_id):
        return (await self.api.post(f"/api/sessions/{session_id}/blobs", {})).data["$blob"]

    async def _is_parked(self, run_id):
        return (await self.api.run(run_id))["parked"]

    async def ask(self, route, key, target=None, query="", url=None):
        """A request that is valid for the route. Of a stream it reads the start: one event, if it is a status."""
        target = target or self.bank
        method, path = route.split()
        name = "yukta.session.running" if "actuator" in path else "app.js"
        node_id, name = ("step2", "step2") if "/signal" in path else ("in", name)
        path = path.format(**vars(target), node_id=node_id, identity="other", folder="none", name=name)
        body = {
            "POST /api/sessions": session(target.session_id, **{target.workflow_id: SLOW}),
            "POST /api/sessions/validate": SLOW,
            "PUT /api/managed-sessions/{name}": {"version": "1"},
            "POST /auth/token": {"issuer": "https://example.com", "refreshToken": "a"},
            "POST /api/workflow/start": {"sessionId": target.session_id, "workflowId": target.workflow_id},
            "POST /api/workflow/start-batch": {"starts": []},
            "POST /api/sessions/{session_id}/signals/{name}": {"key": "a"},
            "POST /api/schedules/{session_id}/{workflow_id}/backfill": {
                "from": "2021-01-01T00:00:00Z",
                "to": "2021-01-02T00:00:00Z",
            },
            "POST /api/scheduler/limits": {"queueCapacity": 5000},
            "PUT /api/scheduler/limits": {"maxConcurrent": 1},
            "POST /api/scheduler/limits/preview": {"maxConcurrent": 2},
        }.get(route)
        if path in ("/api/executions/stop", "/api/executions/restart"):
            query = f"{query or '?sessionId=bank'}&dryRun=true"
        path += "?priority=1" if path.endswith("/priority") else query
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        request = self._http.request(
            method, (url or self.api.url) + path, json=body, headers=headers, allow_redirects=False
        )
        async with request as response:
            if response.content_type != "text/event-stream":
                return Reply(response.status, response.headers, await response.text())
            blocks = [await response.content.readuntil(b"\n\n") for _ in range(1 + path.endswith("/stream"))]
            return Reply(response.status, response.headers, b"".join(blocks).decode())

    def names_the_bank(self, reply):
        words = ("bank", "vault", self.holder, self.bank.execution_id)
        return any(word in reply.text + str(reply.headers) for word in words)

    async def state(self):
        """Every change is audited, or shows in the bank's runs."""
        runs = (await self.api.get("/api/executions?sessionId=bank")).data
        return [(run["executionId"], run["status"]) for run in runs], (await self.api.get("/api/control/audit")).data


@pytest.fixture
async def scene(serve, tmp_path):
    (folder := tmp_path / "sessions").mkdir()
    (folder / "bank.json").write_text("{")
    server = await serve(SETTINGS | {"yukta.metrics.port": free_port()}, arguments=["--sessions", folder])
    async with aiohttp.ClientSession() as http:
        scene = Scene(server, http)
        await scene.set_up()
        yield scene
    assert "-secret" not in server.log


async def test_every_route_has_a_rule_and_turns_away_those_without_its_role(scene):
    paths = (await scene.api.get("/openapi.json")).json["paths"]
    described = {f"{method.upper()} {path}": it.get("x-role") for path in paths for method, it in paths[path].items()}
    served = {f"{route.method} {route.path}" for topic in TOPICS for route in topic}
    assert served | described.keys() | {"GET /openapi.json"} == RULES.keys() | {DELIVERY} | TRANSFERS
    assert described.pop(DELIVERY) is None
    assert described == {route: RULES[route][0] for route in described}

    before = await scene.state()
    metrics_url = f"http://127.0.0.1:{scene.server.settings['yukta.metrics.port']}"
    for route, (role, _, status) in RULES.items():
        refusals = dict.fromkeys(NO_KEYS, 401 if role else status)
        refusals |= {f"{lower}-secret": 403 for lower in ROLES[: ROLES.index(role or "VIEWER")]}
        for key, expected in refusals.items():
            reply = await scene.ask(route, key)
            assert reply.status == expected, (route, key, reply.text)
            assert role or not scene.names_the_bank(reply), (route, key)
        reply = await scene.ask(route, None, url=metrics_url)
        assert reply.status == (200 if route in ON_THE_METRICS_PORT else 404), route
    assert await scene.state() == before


async def test_every_route_serves_its_role_and_a_key_of_its_session(scene):
    for route, (role, rule, status) in RULES.items():
        for name in [*ROLES[ROLES.index(role or "VIEWER") :], *(["owner"] if rule != FORBIDDEN else [])]:
            reply = await scene.ask(route, f"{name}-secret")
            assert reply.status == status, (route, name, reply.text)
            if not route.startswith("GET"):
                await scene.set_up()


async def test_no_route_shows_or_changes_a_session_for_a_key_of_another(scene):
    before, bank = await scene.state(), scene.bank
    absent = Target("nowhere", "vault", "0" * len(bank.execution_id), bank.blob_id)

    def without_names(reply, target):
        text = re.sub('"timestamp":"[^"]*"', "", reply.text)
        return reply.status, text.replace(target.session_id, "").replace(target.execution_id, "")

    for route, (_, rule, status) in RULES.items():
        reply = await scene.ask(route, "tenant-secret")
        assert reply.status == {HIDDEN: 404, FORBIDDEN: 403}.get(rule, status), (route, reply.text)
        if rule == HIDDEN:
            unknown = await scene.ask(route, "tenant-secret", absent)
            assert without_names(reply, bank) == without_names(unknown, absent), route
        else:
            assert not scene.names_the_bank(reply), (route, reply.text)
        if rule in (FILTERED, SAME):
            assert scene.names_the_bank(await scene.ask(route, "ADMIN-secret")) == (rule == FILTERED), route
            assert not scene.names_the_bank(await scene.ask(route, "tenant-secret", query="?sessionId=bank")), route
        if "{session_id}" in route and "{execution_id}" in route:
            assert (await scene.ask(route, "tenant-secret", replace(bank, session_id="shop"))).status == 404, route
    assert await scene.state() == before

    # Its own run waits for the bank's, and is not told whose that is.
    assert scene.names_the_bank(await scene.ask("GET /api/executions/{execution_id}", "ADMIN-secret", scene.shop))
    for route, (_, rule, status) in RULES.items():
        if rule == HIDDEN:
            reply = await scene.ask(route, "tenant-secret", scene.shop)
            assert (reply.status, scene.names_the_bank(reply)) == (status, False), (route, reply.text)
            await scene.set_up()


async def test_the_worker_socket_opens_to_the_token_alone(scene):
    async with aiohttp.ClientSession(scene.api.url, headers={frames.PROTOCOL_HEADER: frames.PROTOCOL}) as http:
        for key in (None, "wrong", "tenant-secret", *(f"{role}-secret" for role in ROLES)):
            for headers in ({"Authorization": f"Bearer {key}"}, {"X-API-Key": key}) if key else ({},):
                with pytest.raises(aiohttp.WSServerHandshakeError) as refusal:
                    await http.ws_connect(frames.SOCKET_PATH, headers=headers)
                assert refusal.value.status == 401, key
        async with http.ws_connect(frames.SOCKET_PATH, headers={"Authorization": "Bearer workers-secret"}) as socket:
            assert not socket.closed


async def test_a_batch_starts_no_run_that_its_key_could_not_start_alone(scene):
    before, bank = await scene.state(), scene.bank
    starts = [{"sessionId": name, "workflowId": bank.workflow_id} for name in ("bank", "nowhere")]
    reply = await scene.server.api.post(
        "/api/workflow/start-batch", {"starts": starts}, headers={"Authorization": "Bearer tenant-secret"}
    )
    assert reply.data[0] == reply.data[1] | {"message": "There is no session 'bank'"}
    assert await scene.state() == before
