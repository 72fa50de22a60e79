import pytest

from tests.support.server import chain, delay, eventually, session
from yukta.api.auth.request_rate import STOPS_PER_MINUTE, Throttle, Throttled

KEYS = {
    "yukta.api-key": "admin-secret",
    "yukta.api-keys": [
        {"name": "runner", "role": "OPERATOR", "key": "runner-secret"},
        {"name": "tenant", "role": "ADMIN", "key": "tenant-secret", "sessions": ["shop"]},
    ],
}


async def test_only_an_admin_sets_a_priority_at_the_start(serve, shop):
    api = (await serve(KEYS)).api
    await api.apply(shop)
    runner = api.with_key("runner-secret")
    assert (await runner.start("shop", "echo", priority=5)).status == 403
    assert (await runner.start("shop", "echo")).status == 202
    assert (await api.run(await api.started("shop", "echo", priority=5)))["priority"] == 5
    whoami = await api.with_key(None).get("/api/whoami", headers={"X-API-Key": "runner-secret"})
    assert whoami.data == {"name": "runner", "role": "OPERATOR", "sessions": None}


async def test_a_key_limited_to_sessions_lists_its_own(serve, shop):
    api = (await serve(KEYS)).api
    await api.apply(shop)
    await api.apply(session("bank", slow=chain(delay(3_600_000))))
    await api.set_limits(sessions=[{"sessionId": "bank", "weight": 2}, {"sessionId": "shop", "weight": 3}])
    own, _ = await api.started("shop", "slow"), await api.started("bank", "slow")
    tenant = api.with_key("tenant-secret")

    assert (await tenant.get("/api/sessions")).data == ["shop"]
    assert [run["executionId"] for run in (await tenant.get("/api/executions")).data] == [own]
    assert [entry["sessionId"] for entry in (await tenant.limits())["sessions"]] == ["shop"]
    hidden, absent = await tenant.start("bank", "slow"), await api.start("nobank", "slow")
    assert (hidden.status, hidden.json["message"]) == (404, absent.json["message"].replace("nobank", "bank"))


async def test_a_key_file_is_rotated_and_revoked_without_a_restart(serve, tmp_path):
    file = tmp_path / "key"
    file.write_text("first\n")
    api = (await serve({"yukta.api-keys": [{"name": "a", "role": "VIEWER", "key-file": str(file)}]})).api

    async def accepts(*keys):
        return {key for key in ("first", "second") if (await api.with_key(key).get("/api/whoami")).status == 200} == {
            *keys
        }

    assert await accepts("first")
    file.write_text("second\r\n")
    await eventually(lambda: accepts("second"), interval_s=0.1)
    file.unlink()
    await eventually(accepts, interval_s=0.1)
    assert (await api.get("/api/whoami")).status == 401


async def test_the_request_rate_is_for_each_key_and_spares_the_operator(serve, tmp_path):
    (tmp_path / "key").write_text("operator-secret")
    api = (await serve(KEYS | {"yukta.rate-limit-per-minute": 3, "yukta.operator.key-file": tmp_path / "key"})).api
    replies = [await api.with_key("runner-secret").get("/api/whoami") for _ in range(5)]
    assert [reply.status for reply in replies] == [200, 200, 200, 429, 429]
    assert replies[-1].json["reason"] == "request_rate"
    assert 1 <= int(replies[-1].headers["Retry-After"]) <= 60
    assert (await api.get("/api/whoami")).status == 200
    for _ in range(5):
        assert (await api.with_key("operator-secret").get("/api/whoami")).data["name"] == "operator"
    assert await api.metric("yukta_requests_throttled_total") == 2


async def test_a_key_at_its_rate_is_named_once_and_can_still_stop_its_runs(serve, shop):
    server = await serve(KEYS | {"yukta.rate-limit-per-minute": 3})
    await server.api.apply(shop)
    runner, tenant = server.api.with_key("runner-secret"), server.api.with_key("tenant-secret")
    first, *others = [await runner.started("shop", "slow") for _ in range(3)]
    assert (await runner.start("shop", "slow")).status == 429
    assert (await runner.post(f"/api/executions/{first}/pause")).status == 429
    assert (await runner.post(f"/api/executions/{first}/stop?mode=KILL")).status == 200
    assert set((await runner.post("/api/workflow/shop/slow/stop")).data["executionIds"]) >= set(others)
    replies = [await runner.post(f"/api/executions/{first}/stop") for _ in range(STOPS_PER_MINUTE - 1)]
    assert [reply.status for reply in replies] == [200] * (STOPS_PER_MINUTE - 2) + [429]

    assert [(await tenant.get("/api/whoami")).status for _ in range(4)] == [200, 200, 200, 429]
    assert await server.api.metric("yukta_key_throttled_total", key="runner") == 3
    assert await server.api.metric("yukta_key_throttled_total", key="tenant") == 1
    await eventually(lambda: "Refused the key 'tenant'" in server.log)
    assert server.log.count("Refused the key 'runner'") == 1


def test_the_request_rate_holds_in_any_minute():
    throttle = Throttle(2)
    throttle.spend(0.5)
    throttle.spend(30)
    with pytest.raises(Throttled) as caught:
        throttle.spend(59)
    assert caught.value.retry_after_s == 2
    throttle.spend(61)
    with pytest.raises(Throttled):
        throttle.spend(89)


async def test_bad_session_files_are_shown_only_to_a_key_that_sees_every_session(serve, tmp_path):
    (tmp_path / "broken.json").write_text("{")
    api = (await serve(KEYS, arguments=["--sessions", tmp_path])).api
    assert "broken.json:1:" in (await api.get("/actuator/health")).json["sessionFiles"]["broken.json"]
    for key in (None, "wrong", "tenant-secret"):
        assert (await api.with_key(key).get("/actuator/health")).json == {"status": "UP"}


async def test_with_no_keys_a_foreign_host_or_origin_is_refused(api):
    for headers, status in [
        ({"Host": "localhost:1234"}, 200),
        ({"Host": "[::1]:1234"}, 200),
        ({"Origin": api.url}, 200),
        ({"Host": "shop.example"}, 403),
        ({"Host": "localhost.example"}, 403),
        ({"Host": "[oops"}, 403),
        ({"Origin": "https://shop.example"}, 403),
        ({"Origin": "null"}, 403),
    ]:
        assert (await api.get("/api/whoami", headers=headers)).status == status, headers
