"""Deliveries to real servers: on both ports, on a standby, and across a takeover."""

import asyncio
import time

import pytest
from slack_sdk.signature import SignatureVerifier

from tests.support.hooks import ENV, SECRET, SIGNED, from_github, hooked
from tests.support.ports import free_port
from tests.support.server import Api, delay, eventually, session
from yukta.api.app import TOPICS

KEYS = [
    {"name": "viewer", "role": "VIEWER", "key": "viewer-key"},
    {"name": "bank", "role": "OPERATOR", "key": "bank-key", "sessions": ["bank"]},
    {"name": "shop", "role": "OPERATOR", "key": "shop-key", "sessions": ["shop"]},
]
SHOP = session(
    "shop",
    push=hooked(
        **SIGNED,
        idempotencyHeader="X-GitHub-Delivery",
        headers=["X-GitHub-Event", "X-Absent"],
        condition="payload.body.n > 0",
    ),
    slow=hooked(delay(3_600_000), **SIGNED),
    keyed=hooked(path="by-key"),
    token=hooked(**SIGNED, scheme="TOKEN"),
    slack=hooked(**SIGNED, scheme="SLACK"),
    unset=hooked(secret="${secret.unset}"),
)
PUSH = "/hooks/shop/push"


@pytest.fixture
def start(serve, monkeypatch):
    async def start(settings=None, **options):
        own = {"yukta.api-key": "admin-key", "yukta.api-keys": KEYS, "yukta.hooks.port": free_port()}
        server = await serve(own | (settings or {}), env=ENV, **options)
        server.hooks = Api(server.api._http, f"http://127.0.0.1:{own['yukta.hooks.port']}")
        if "until" not in options:
            await server.api.apply(SHOP)
        return server

    return start


async def run_ids(server):
    return {run["executionId"] for run in (await server.api.get("/api/executions?limit=1000")).data}


async def test_a_delivery_is_answered_as_a_start_is(start):
    server = await start({"yukta.hooks.public-url": "https://hooks.example.com/"})
    api, hooks = server.api, server.hooks

    refusals = [
        (401, PUSH, from_github({"n": 1}, "d1", secret="another")),
        (401, PUSH, {"json": {"n": 1}, "headers": {"X-API-Key": "admin-key"}}),
        (204, PUSH, from_github({"n": 0})),
        (204, PUSH, from_github({"n": 0, "large": "x" * 100_000})),
        (400, PUSH, from_github({})),
        (400, PUSH + "?wait=1h", from_github({"n": 1})),
        (413, PUSH, from_github("x" * 2**20)),
        (404, "/hooks/shop/keyed", {}),
        (404, "/hooks/none/push", {}),
        (503, "/hooks/shop/unset", from_github({}, secret="")),
        (401, "/hooks/shop/by-key", {}),
        (401, "/hooks/shop/by-key", {"headers": {"X-API-Key": "wrong"}}),
        (403, "/hooks/shop/by-key", {"headers": {"X-API-Key": "viewer-key"}}),
        (404, "/hooks/shop/by-key", {"headers": {"X-API-Key": "bank-key"}}),
    ]
    for status, path, request in refusals:
        for port in (hooks, api.with_key(None)):
            assert (reply := await port.post(path, **request)).status == status, (path, reply.text)
    now, challenge = str(int(time.time())), '{"type": "url_verification", "challenge": "c"}'
    signature = SignatureVerifier(SECRET).generate_signature(timestamp=now, body=challenge)
    headers = {"Content-Type": "application/json", "X-Slack-Request-Timestamp": now, "X-Slack-Signature": signature}
    assert (await hooks.post("/hooks/shop/slack", data=challenge, headers=headers)).json == {"challenge": "c"}
    assert await run_ids(server) == set()

    run = (await hooks.post(PUSH + "?wait=30s&tag=a&tag=b", **from_github({"n": 1}, "d1"))).data
    assert (run["status"], run["trigger"]) == ("SUCCESS", {"type": "WEBHOOK_TRIGGER", "nodeId": "in"})
    assert await api.results("shop", run["executionId"]) == [
        {"body": {"n": 1}, "headers": {"x-github-event": "push"}, "query": {"tag": ["a", "b"]}}
    ]
    once = {"data": "text", "headers": {"Idempotency-Key": "k"}}
    first, again = [await hooks.with_key("shop-key").post("/hooks/shop/by-key?wait=30s", **once) for _ in range(2)]
    assert (again.data["executionId"], again.headers["Idempotency-Replayed"]) == (first.data["executionId"], "true")
    assert (await api.with_key(SECRET).post("/hooks/shop/token?wait=30s")).data["status"] == "SUCCESS"

    await api.set_limits(maxConcurrent=1, queueCapacity=1)
    *_, full = [await hooks.post("/hooks/shop/slow", **from_github({})) for _ in range(3)]
    assert (full.status, full.json["reason"], "Retry-After" in full.headers) == (429, "queue_full", True)
    assert (await hooks.post(PUSH, **from_github({"n": 1}, "d1"))).data["executionId"] == run["executionId"]
    assert (await hooks.post(PUSH, **from_github({"n": 1}, "d2"))).status == 429
    await api.set_limits(queueCapacity=2)
    assert "Idempotency-Replayed" not in (await hooks.post(PUSH, **from_github({"n": 1}, "d2"))).headers

    counts = {"accepted": 6, "replayed": 2, "ignored": 5, "unknown": 6, "unauthorized": 10, "invalid": 2, "refused": 4}
    assert {name: await api.metric("yukta_hook_deliveries_total", outcome=name) for name in counts} == counts
    assert await api.metric("yukta_session_hook_deliveries_total", session="shop", outcome="unknown") == 4
    listed = {hook["path"]: hook for hook in (await api.get("/api/sessions/shop/hooks")).data}
    assert (listed["by-key"]["url"], listed["by-key"]["scheme"]) == (
        "https://hooks.example.com/hooks/shop/by-key",
        None,
    )
    assert "YUKTA_SECRET_UNSET" in listed["unset"]["problem"] and listed["push"]["problem"] is None
    assert SECRET not in server.log

    for route in (route for topic in TOPICS for route in topic if not route.is_hook):
        path = route.path.format(**dict.fromkeys(route.pattern.groupindex, "shop"))
        for key in (None, "admin-key"):
            assert (await hooks.with_key(key).request(route.method, path)).status == 404, path


async def test_with_no_keys_only_a_signed_delivery_may_come_from_elsewhere(serve):
    api = (await serve(env=ENV)).api
    await api.apply(SHOP)
    request = from_github({"n": 1})
    request["headers"]["Host"] = "tunnel.example.com"
    assert [(await api.post(path, **request)).status for path in (PUSH, "/hooks/shop/by-key")] == [202, 403]
    assert (await api.post("/hooks/shop/by-key")).status == 202


async def test_a_standby_refuses_and_a_handover_loses_and_repeats_nothing(start, postgres_url):
    settings = {"yukta.ha.lease": "1h", "yukta.restart.auto-resume": True}
    leader = await start(settings, database_url=postgres_url)
    standby = await start(settings, database_url=postgres_url, until="spawned")
    await eventually(lambda: "Watching" in standby.log)
    refused = await standby.hooks.post(PUSH, **from_github({"n": 1}))
    assert (refused.status, refused.json["reason"], refused.headers["Connection"]) == (503, "not_leader", "close")
    replies = {}

    async def keep_delivering(sender):
        while sum(reply.headers.get("Connection") == "close" for reply in replies.values()) < 20:
            delivery = f"{sender}-{len(replies)}"
            assert (await leader.hooks.with_key("admin-key").get("/api/sessions")).status == 404
            replies[delivery] = await leader.hooks.post(PUSH, **from_github({"n": 1}, delivery))

    senders = asyncio.gather(*map(keep_delivering, range(4)))
    await eventually(lambda: len(replies) > 20)
    leader.process.terminate()
    await senders

    for delivery, reply in list(replies.items())[::10] + list(replies.items())[-30:]:
        again = await standby.hooks.post(PUSH, **from_github({"n": 1}, delivery))
        assert again.data["executionId"] == reply.data["executionId"]
    stored = await run_ids(standby)
    assert len(stored) == min(len(replies), 1000) and stored <= {each.data["executionId"] for each in replies.values()}
