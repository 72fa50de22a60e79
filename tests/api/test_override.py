"""The on-call override, the audit, and what a limits document is refused or warned for."""

import pytest

from tests.api.test_access import KEYS
from tests.support.server import eventually
from yukta.contracts.errors import BadInput
from yukta.contracts.setting_keys import settings_from_keys
from yukta.control.override import MAX_PARTS, Override, Part, values_of

LIMITS, AUDIT = "/api/scheduler/limits", "/api/control/audit"
MANAGED = f"{LIMITS}?managedBy=ops/main"
BAD = [
    ({"maxConcurrent": -1}, "maxConcurrent"),
    ({"sessions": [{"sessionId": "a"}, {"sessionId": "a"}]}, "sessions"),
    ({"sessions": [{"sessionId": "a", "weight": 0}]}, "weight"),
    ({"sessions": [{"sessionId": "a", "wieght": 2}]}, "wieght"),
    ({"timeout": "99999d"}, "timeout"),
]


def by_session(limits, field):
    return {entry["sessionId"]: entry[field] for entry in limits["sessions"]}


async def actions(api, query=""):
    return [entry["action"] for entry in (await api.get(f"{AUDIT}?{query}")).data]


async def test_an_override_lies_on_a_managed_document_and_waiters_start_when_it_lapses(api):
    exceptions = [{"sessionId": "shop", "weight": 3}, {"sessionId": "bank", "weight": 2}]
    await api.put(MANAGED, {"maxConcurrent": 5, "sessions": exceptions})
    refused = await api.post(LIMITS, {"maxConcurrent": 1})
    assert refused.status == 409
    assert "ops/main" in refused.text
    assert "for=30m" in refused.text

    hold = {"sessions": [{"sessionId": "shop", "hold": True}]}
    await api.post(f"{LIMITS}?for=1h", hold)
    limits = await api.set_limits(maxConcurrent=1, **{"for": "1h"})
    assert limits["override"]["fields"] == hold | {"maxConcurrent": 1}
    assert (limits["source"], limits["revision"]) == ("kubernetes", 3)
    assert by_session(limits, "weight") == {"shop": 3, "bank": 2}
    run_id = await api.started("shop", "echo")

    limits = (await api.put(MANAGED, {"maxConcurrent": 7, "queueCapacity": 9})).data
    assert (limits["maxConcurrent"], limits["queueCapacity"], limits["queued"]) == (1, 9, 1)

    await api.post(f"{LIMITS}?for=50ms")
    assert (await api.finished(run_id))["status"] == "SUCCESS"
    limits = await api.limits()
    assert (limits["maxConcurrent"], limits["sessions"], limits["override"]) == (7, [], None)
    [lapse] = (await api.get(f"{AUDIT}?limit=1")).data
    assert lapse["action"] == "limits.override.lapse"
    assert lapse["detail"]["changes"]["maxConcurrent"] == {"before": 1, "after": 7}


async def test_an_override_survives_a_takeover_and_lapses_under_a_later_leader(serve, postgres_url, shop):
    first = await serve(database_url=postgres_url)
    second = await serve(database_url=postgres_url, until="ready")
    await first.api.apply(shop)
    held = {"workflows": [{"sessionId": "shop", "workflowId": "typo", "hold": True}]}
    await first.api.post(f"{LIMITS}?for=1h&maxConcurrent=2", held)
    before = (await first.api.post(f"{LIMITS}?for=15m&maxConcurrent=3")).data
    assert len({part["until"] for part in before["override"]["parts"]}) == 2
    await first.terminate()
    await second.leading()
    assert await second.api.limits() == before
    assert [warning["workflowId"] for warning in before["warnings"]] == ["typo"]

    await second.api.post(f"{LIMITS}?for=300ms")
    await second.restart()

    async def lapsed():
        return await actions(second.api, "action=limits") == ["limits.override.lapse", *["limits.override"] * 3]

    await eventually(lapsed)
    assert (await second.api.limits())["maxConcurrent"] == 0


async def test_each_part_keeps_its_own_end(api):
    hold = {"maxConcurrent": 5, "sessions": [{"sessionId": "shop", "hold": True}]}
    day = (await api.post(f"{LIMITS}?for=1d", hold)).data["override"]
    brief = (await api.post(f"{LIMITS}?for=50ms&maxConcurrent=8")).data["override"]
    assert (brief["fields"], brief["until"]) == (hold | {"maxConcurrent": 8}, day["until"])
    assert [part["fields"] for part in brief["parts"]] == [hold, {"maxConcurrent": 8}]
    await eventually(lambda: actions(api, "action=limits.override.lapse"))
    limits = await api.limits()
    assert (limits["maxConcurrent"], limits["override"]) == (5, day)

    longer = (await api.post(f"{LIMITS}?for=2d&maxConcurrent=9")).data["override"]["parts"][1]
    assert (await api.delete(f"{LIMITS}/override?part={longer['id']}")).data["override"] == day
    assert (await api.delete(f"{LIMITS}/override?part={longer['id']}")).status == 404
    await api.post(f"{LIMITS}?for=1m&timeout=1s")
    moved = (await api.post(f"{LIMITS}?for=2h")).data["override"]
    assert [part["until"] for part in moved["parts"]] == [moved["until"]] * 2
    assert moved["until"] < day["until"]


def test_parts_are_bounded_and_an_override_stored_without_them_loads():
    old = {"fields": {"maxConcurrent": 1, "sessions": [{"sessionId": "a"}]}, "actor": "ada", "untilMs": 10}
    override = Override.from_stored(old)
    assert override.stored() == old | {"parts": [old | {"id": 0}]}
    renewed = override.joined(Part(1, values_of(old["fields"]), "ada", 20))
    assert [part.id for part in renewed.parts] == [1]

    full = Override(tuple(Part(n, values_of({"maxConcurrent": n}), "ada", 9000 - n) for n in range(MAX_PARTS)))
    with pytest.raises(BadInput, match="at most 1000 parts"):
        full.joined(Part(MAX_PARTS, values_of({"timeout": "1s"}), "ada", 9000))
    outlasted = full.joined(Part(MAX_PARTS, values_of({"maxConcurrent": 7}), "bob", 8999))
    assert [part.id for part in outlasted.parts] == [0, MAX_PARTS]


async def test_lifting_and_removing(api):
    odd = {"sessionId": "a].hold", "workflowId": "w"}
    await api.set_limits(sessions=[{"sessionId": "shop", "weight": 3}], workflows=[odd | {"timeout": "1s"}])
    for span in ("1d", "1h"):
        await api.post(f"{LIMITS}?for={span}", {"sessions": [{"sessionId": "shop", "hold": True, "maxConcurrent": 1}]})
    before = await api.limits()
    for body in ({"lift": ["timeout"]}, {"remove": ["sessions[shpo]"]}, {"lift": ["sessions[shop].weight"]}):
        reply = await api.post(LIMITS, body | {"queueCapacity": 1})
        assert (reply.status, next(iter(body.values()))[0] in reply.text) == (400, True)
    assert await api.limits() == before

    limits = await api.set_limits(lift=["sessions[shop].hold"])
    assert limits["override"]["fields"] == {"sessions": [{"sessionId": "shop", "maxConcurrent": 1}]}
    limits = await api.set_limits(remove=["workflows[a].hold/w]"], **{"for": "1m"})
    assert [entry["timeout"] for entry in limits["workflows"]] == [None]
    limits = await api.set_limits(remove=["sessions[shop]"], lift=["workflows"])
    assert (limits["sessions"], limits["workflows"], limits["override"]) == ([], before["workflows"], None)

    await api.put(MANAGED, {"maxConcurrent": 1, "sessions": [{"sessionId": "shop", "weight": 3}]})
    await api.post(f"{LIMITS}?for=1h&maxConcurrent=2")
    assert (await api.post(LIMITS, {"remove": ["sessions[shop]"], "lift": ["maxConcurrent"]})).status == 409
    limits = await api.set_limits(lift=["maxConcurrent"])
    assert (limits["maxConcurrent"], limits["source"]) == (1, "kubernetes")


async def test_an_edit_and_its_lift_come_into_force_together(api):
    await api.set_limits(maxConcurrent=1)
    await api.set_limits(maxConcurrentPerSession=5, **{"for": "1h"})
    for _ in range(4):
        await api.started("shop", "slow")
    limits = await api.set_limits(maxConcurrent=9, maxConcurrentPerSession=2, lift=["maxConcurrentPerSession"])
    assert (limits["running"], limits["queued"]) == (2, 2)


async def test_sending_back_what_was_read_keeps_the_override_temporary(api):
    await api.set_limits(maxConcurrent=5, sessions=[{"sessionId": "shop", "weight": 3}])
    holds = [{"sessionId": name, "hold": True} for name in ("shop", "bank")]
    for method, ends_first in (("PUT", False), ("POST", False), ("PUT", True)):
        read = (await api.post(f"{LIMITS}?for=1h", {"maxConcurrent": 1, "sessions": holds})).data
        capacity = read["queueCapacity"] + 1
        if ends_first:
            await api.delete(f"{LIMITS}/override")
        sent = await api.request(method, LIMITS, json=read | {"queueCapacity": capacity})
        assert sent.data["maxConcurrent"] == (5 if ends_first else 1)
        limits = (await api.delete(f"{LIMITS}/override")).data
        assert (limits["maxConcurrent"], limits["queueCapacity"]) == (5, capacity)
        assert by_session(limits, "hold") == {"shop": False}

    overridden = (await api.post(f"{LIMITS}?for=1h", limits | {"timeout": "1m"})).data
    assert overridden["override"]["fields"] == {"timeout": "1m"}
    stale = {"If-Match": f'"{limits["revision"]}"'}
    assert (await api.delete(f"{LIMITS}/override", headers=stale)).status == 412
    assert (await api.post(f"{LIMITS}?for=1m", headers=stale)).status == 412


async def test_a_bad_document_is_refused_whole_and_the_last_good_one_stays(api):
    good = await api.set_limits(queueCapacity=3)
    for document, field in BAD:
        for method, query in (("PUT", ""), ("POST", ""), ("POST", "?for=1h")):
            reply = await api.request(method, LIMITS + query, json=document | {"queueCapacity": 8})
            assert (reply.status, field in reply.text) == (400, True), reply.text
    for query, body in (("for=1h", {}), ("for=0", {"timeout": "1s"}), ("for=1h&timeout=1s", {"for": "2h"})):
        reply = await api.post(f"{LIMITS}?{query}", body)
        assert (reply.status, "for" in reply.json["message"]) == (400, True), reply.text
    assert (await api.put(LIMITS, {"for": "1h"})).status == 400
    assert (await api.delete(f"{LIMITS}/override")).data == good


@pytest.mark.parametrize(("document", "field"), BAD)
def test_bad_settings_are_refused_naming_the_field(document, field):
    [(name, value)] = document.items()
    key, field = (text.replace("maxConcurrent", "max-concurrent") for text in (name, field))
    with pytest.raises(BadInput, match=field):
        settings_from_keys({f"yukta.execution.{key}": value})


async def test_the_audit_pages_and_a_limited_key_sees_only_its_sessions(serve, shop):
    api = (await serve(KEYS)).api
    tenant = api.with_key("tenant-secret")
    await tenant.apply(shop)
    exceptions = {"sessions": [{"sessionId": "bank", "hold": True}, {"sessionId": "shop", "weight": 2}]}
    [warning] = (await api.post(f"{LIMITS}?for=1h", exceptions)).data["warnings"]
    assert warning["message"] == "sessions[bank]: there is no such session yet"
    assert "bank" not in (await tenant.get(LIMITS)).text
    assert (await tenant.delete(f"{LIMITS}/override")).status == 403
    await api.apply(shop | {"sessionId": "bank"})
    assert (await api.limits())["warnings"] == []
    for cap in range(1, 121):
        await api.set_limits(maxConcurrent=cap)

    ids, query = [], {"limit": 41}
    while True:
        reply = await api.get(AUDIT, params=query)
        ids += [entry["id"] for entry in reply.data]
        if "X-Next-Cursor" not in reply.headers:
            break
        query["cursor"] = reply.headers["X-Next-Cursor"]
    assert ids == list(range(123, 0, -1))
    [own] = (await tenant.get(AUDIT)).data
    assert (own["actor"], own["action"], own["sessionId"]) == ("tenant", "session.apply", "shop")
    assert await actions(tenant, "sessionId=bank") == []
    assert await actions(api, "sessionId=bank") == await actions(api, "actor=tenant") == ["session.apply"]
