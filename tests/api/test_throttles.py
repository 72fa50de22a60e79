"""Throttles as a part of the limits document, and what the API says of them."""

import pytest

from tests.support.server import chain, delay, eventually, session
from yukta.contracts.errors import BadInput
from yukta.contracts.setting_keys import settings_from_keys

LIMITS, THROTTLES = "/api/scheduler/limits", "/api/scheduler/throttles"
KEYS = {
    "yukta.api-key": "admin",
    "yukta.api-keys": [{"name": "own", "role": "VIEWER", "key": "own", "sessions": ["shop"]}],
}


def calling(throttle, delay_ms=600_000):
    return chain(delay(delay_ms) | {"config": {"delayMs": delay_ms, "engine": {"throttle": throttle}}})


async def in_force(api):
    """Without the fields that have their defaults."""
    return [{name: value for name, value in each.items() if value} for each in (await api.limits())["throttles"]]


async def override(api, lasts="1h", **fields):
    return await api.post(f"{LIMITS}?for={lasts}", {"throttles": [{"name": "vendor", **fields}]})


async def test_an_override_lies_on_a_throttle_field_by_field_and_lapses(serve):
    server = await serve()
    api, vendor = server.api, {"name": "vendor", "maxConcurrent": 5, "adaptive": True}
    await api.set_limits(throttles=[vendor, {"name": "llm"}], sessions=[{"sessionId": "vendor", "weight": 2}])
    both = {
        "throttles": [{"name": "vendor", "sessions": ["shop"]}],
        "sessions": [{"sessionId": "vendor", "hold": True}],
    }
    assert (await api.post(f"{LIMITS}?for=1h", both)).data["sessions"][0]["hold"]
    assert (await override(api, hold=True)).data
    await server.restart()
    assert await in_force(api) == [vendor | {"hold": True, "sessions": ["shop"]}, {"name": "llm"}]
    assert [each["held"] for each in (await api.get(THROTTLES)).data] == [False, True]

    # What is read and sent back does not make the override last.
    assert (await api.put(LIMITS, await api.limits())).data
    assert (await api.post(LIMITS, {"lift": ["throttles[vendor].hold", "throttles[vendor].sessions"]})).data
    assert await in_force(api) == [vendor, {"name": "llm"}]

    preview = (await api.post(f"{LIMITS}/preview", {"remove": ["throttles[llm]"]})).data
    assert [(name, change["after"]) for name, change in preview["changes"].items()] == [("throttles[llm]", None)]
    assert (await api.post(LIMITS, {"remove": ["throttles[llm]"]})).data
    assert (await override(api, "50ms", hold=True)).data

    async def lapse():
        [entry] = (await api.get("/api/control/audit?limit=1")).data
        return entry["action"] == "limits.override.lapse" and entry["detail"]["changes"]

    change = (await eventually(lapse))["throttles[vendor]"]
    assert (change["before"]["hold"], change["after"]["hold"]) == (True, False)
    assert await in_force(api) == [vendor]


async def test_a_throttle_is_judged_by_the_document_that_results(serve):
    api, adaptive = (await serve()).api, {"throttles": [{"name": "vendor", "adaptive": True}]}
    for reply in (
        await api.put(LIMITS, adaptive),
        await api.post(LIMITS, adaptive),
        await api.post(f"{LIMITS}/preview", adaptive),
        await override(api, adaptive=True),
    ):
        assert reply.status == 400 and "throttles[vendor]: adaptive needs a maxConcurrent" in reply.json["message"]
    assert "2 throttles named 'a'" in (await api.put(LIMITS, {"throttles": [{"name": "a"}] * 2})).json["message"]
    crowd = [{"name": str(number)} for number in range(1000)]
    assert (await api.limits())["revision"] == 0

    await api.set_limits(throttles=[{"name": "vendor", "maxConcurrent": 5}])
    assert (await override(api, adaptive=True)).status == 200
    assert (await override(api, maxConcurrent=0)).status == 400
    assert "at most 1000 throttles" in (await api.post(f"{LIMITS}?for=1h", {"throttles": crowd})).json["message"]
    # An override blocks no edit of the document, and the throttle can still be held.
    await api.set_limits(throttles=[{"name": "vendor"}])
    assert (await override(api, hold=True)).status == 200


def test_the_settings_take_throttles():
    given = {"yukta.execution.throttles[0].name": "vendor", "yukta.execution.throttles[0].adaptive": "true"}
    with pytest.raises(BadInput, match="throttle 'vendor': adaptive needs a maxConcurrent"):
        settings_from_keys(given)
    settings = settings_from_keys(given | {"yukta.execution.throttles[0].max-concurrent": "5"})
    assert settings.execution.limits().throttles[0].max_concurrent == 5


async def test_names_that_do_not_match_are_pointed_out(serve):
    server = await serve()
    api = server.api
    await api.set_limits(throttles=[{"name": "llm", "sessions": ["ml"]}, {"name": "small", "maxUnitsPerMinute": 5}])
    work = calling(["vendr", "llm", {"name": "small", "units": 6}])
    expected = ["no limits define the throttle 'vendr'", "does not list session 'shop'", "attempts of 6 units fail"]

    def found(answer):
        return [next(text for text in expected if text in warning["message"]) for warning in answer["warnings"]]

    applied = (await api.post("/api/sessions", session("shop", work=work))).data
    assert found(applied) == expected
    assert applied["warnings"][0]["field"] == "workflows.work.nodes[step1].config.engine.throttle"
    assert found((await api.post("/api/sessions/validate?sessionId=shop", work)).data) == expected
    assert found((await api.post("/api/sessions/validate", work)).data) == expected[::2]
    await server.restart()
    assert found(await api.limits()) == expected

    await api.set_limits(throttles=[{"name": name} for name in ("llm", "small")])
    assert found(await api.limits()) == found((await api.get("/api/sessions/shop")).data) == expected[:1]
    await api.apply(session("shop", work=calling("gone")))
    assert [(each["sessionId"], each["throttle"]) for each in (await api.limits())["warnings"]] == [("shop", "gone")]
    await api.delete("/api/sessions/shop")
    assert (await api.limits())["warnings"] == []


async def test_each_throttle_says_what_it_holds_and_a_key_sees_only_its_own_sessions(serve):
    api = (await serve(KEYS)).api
    await api.set_limits(
        throttles=[
            {"name": "vendor", "maxConcurrent": 1, "sessions": ["shop", "secret"]},
            {"name": "hosts", "maxConcurrent": 2, "perKey": True},
            {"name": "private", "maxConcurrent": 50, "adaptive": True, "sessions": ["secret"]},
        ]
    )
    await override(api, sessions=["secret", "shop"])
    await api.apply(session("secret", work=calling("vendor"), typo=calling("nowhere")))
    await api.apply(session("shop", work=calling("vendor"), fetch=calling({"name": "hosts", "key": "payload"})))
    holder, waiter = await api.started("secret", "work"), await api.started("shop", "work")
    for host in "aaab":
        await api.started("shop", "fetch", host)

    async def listed():
        rows = (await api.get(THROTTLES)).data
        return sum(row["waiting"] for row in rows) == 2 and rows[0]["inFlight"] == 3 and rows

    quiet = {"held": False, "pausedUntil": None, "keys": None}
    assert await eventually(listed) == [
        quiet | {"name": "hosts", "inFlight": 3, "waiting": 1, "limit": 2, "keys": 2},
        quiet | {"name": "private", "inFlight": 0, "waiting": 0, "limit": 4},
        quiet | {"name": "vendor", "inFlight": 1, "waiting": 1, "limit": 1},
    ]
    for metric, value in {"in_flight": 3, "waiting": 1, "limit": 2, "attempts_total": 3}.items():
        assert await api.metric(f"yukta_throttle_{metric}", throttle="hosts") == value
    [blocker] = (await api.run(waiter))["waiting"]["blockedBy"]
    assert (blocker["limit"], blocker["name"], blocker["holders"]) == ("throttle", "vendor", [holder])

    own = api.with_key("own")
    assert [each["sessions"] for each in (await own.limits())["throttles"]] == [["shop"], []]
    for path in (LIMITS, THROTTLES, "/api/control/audit", f"/api/executions/{waiter}"):
        seen = str((await own.get(path)).data)
        assert not [word for word in ("secret", "private", "nowhere", holder) if word in seen], path
    assert await own.metric("yukta_throttle_limit", throttle="private") is None
    assert (await own.post("/api/sessions/validate?sessionId=other", calling("vendor"))).data["warnings"] == []
