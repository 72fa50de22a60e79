"""The routes for signals and approvals, on both databases."""

from urllib.parse import quote

import pytest

from tests.api.test_access import KEYS
from tests.api.test_routes import conforming
from tests.support.server import eventually, session
from tests.support.term import graph, wait_for_signal
from yukta.contracts import wire
from yukta.contracts.signals import SignalSent

SPLIT = {"type": "SPLITTER", "config": {"itemsPath": "payload"}}
TOLD = {"type": "MAPPER", "config": {"mapping": {"signal": "metadata.signal"}}}
ASK = wait_for_signal(key="payload", message="Pay ${payload}?", onReject="CONTINUE")
PAY = graph("in>each>ask>told>out", each=SPLIT, ask=ASK, told=TOLD)
ODD_TEXT = 'nul \0 "quote" \\ \u2028 😀 <b> ${secret.token}'
DELIVERED, KEPT = {"delivered": 1, "kept": False}, {"delivered": 0, "kept": True}


@pytest.fixture
async def server(serve, database_url):
    settings = {"yukta.limits.max-message": "64Ki", "yukta.rate-limit-per-minute": 0, "yukta.ha.lease": "3s"}
    server = await serve(KEYS | settings, database_url=database_url)
    await server.api.apply(session("shop", pay=PAY))
    return server


async def waiting(api, keys, session_id="shop"):
    run_id = await api.started(session_id, "pay", keys)

    async def all_wait():
        run = await api.run(run_id)
        return run["parked"] and len(run["approvals"]) == len(keys)

    await eventually(all_wait)
    return run_id


async def told(api, run_id, *fields):
    assert (await api.finished(run_id))["status"] == "SUCCESS"
    return [tuple(each["signal"][field] for field in fields) for each in await api.results("shop", run_id)]


async def test_each_route_releases_a_message_with_its_data_whole_and_is_audited(server):
    api, runner = server.api, server.api.with_key("runner-secret")
    run_id = await waiting(api, ["a", "b", "c", 4, ODD_TEXT.replace("\0", "").replace("\u2028", "")])
    data = {"big": 10**40 + 1, "low": -(2**63) - 1, "half": 0.5, ODD_TEXT: [ODD_TEXT, None]}
    route, last = f"/api/executions/{run_id}", conforming(wire.Run, await api.get(f"/api/executions/{run_id}"))
    for path, body in [
        (f"{route}/signals/ask", {"approvalId": last["approvals"][4]["approvalId"], "data": False}),
        (f"{route}/signals/ask", None),
        (f"{route}/signals/ask", {"decision": "reject", "data": data}),
        (f"{route}/nodes/ask/signal?decision=REJECT&data={quote(ODD_TEXT)}", None),
        ("/api/sessions/shop/signals/ask", {"key": 4, "data": data}),
    ]:
        reply = await runner.post(path, body)
        assert (reply.status, conforming(SignalSent, reply)) == (202, DELIVERED), path
    assert await told(api, run_id, "decision", "data") == [
        ("APPROVE", None),
        ("REJECT", data),
        ("REJECT", ODD_TEXT),
        ("APPROVE", data),
        ("APPROVE", False),
    ]
    assert set(await told(api, run_id, "actor")) == {("runner",)}
    audit = [each for each in (await api.get("/api/control/audit")).data if each["action"] == "run.signal"]
    assert [(each["actor"], each["sessionId"]) for each in audit] == [("runner", "shop")] * 5
    assert audit[0]["detail"] == {"executionId": run_id, "signal": "ask", "key": "4", "decision": "APPROVE"}
    for path in (f"{route}/signals/ask", f"{route}/nodes/ask/signal"):
        assert (await api.post(path)).status == 409


async def test_what_is_refused_names_its_cause_and_releases_nothing(server):
    api = server.api
    await api.apply(session("bank", pay=PAY))
    run_id = await waiting(api, ["a"], "bank")
    run, keyed = f"/api/executions/{run_id}", "/api/sessions/bank/signals/ask"
    for path, body, status, cause in [
        (f"{run}/signals/asks", "", 404, "did you mean 'ask'"),
        (f"{run}/nodes/told/signal", "", 404, "'told'"),
        (f"{run}/nodes/ask/signal?name=other", "", 404, "'other'"),
        ("/api/executions/none/signals/ask", "", 404, "no run"),
        ("/api/sessions/none/signals/ask", '{"key": "a"}', 404, "'none'"),
        ("/api/sessions/bank/signals/a%00", '{"key": "a"}', 400, "path"),
        (f"{run}/signals/ask", '{"approvalId": "gone"}', 409, "no longer waits"),
        (f"{run}/signals/ask", '{"decision": "MAYBE"}', 400, "decision"),
        (f"{run}/signals/ask", '{"decison": "REJECT"}', 400, "decison"),
        (f"{run}/signals/ask?decision=REJECT", "", 400, "decision"),
        (f"{run}/signals/ask", "[]", 400, "JSON object"),
        (f"{run}/signals/ask", '{"data": 1e999}', 400, "JSON"),
        (f"{run}/signals/ask", '{"data": "\\ud800"}', 400, "JSON"),
        (f"{run}/signals/ask", f'{{"data": "{"x" * 70_000}"}}', 400, "max-message"),
        (f"{run}/nodes/ask/signal?decision=MAYBE", "", 400, "decision"),
        (f"{run}/nodes/ask/signal", '{"decision": "REJECT"}', 400, "body"),
        (keyed, "", 400, "JSON"),
        (keyed, "{}", 400, "key"),
        (keyed, '{"key": true}', 400, "key"),
        (keyed, '{"key": "a\\u0000"}', 400, "key"),
        (f"{keyed}?keep=31d", '{"key": "a"}', 400, "at most 30d"),
        (f"{keyed}?keep=soon", '{"key": "a"}', 400, "keep"),
    ]:
        reply = await api.post(path, data=body)
        assert (reply.status, cause in reply.text) == (status, True), (path, body[:40], reply.text)
    tenant = api.with_key("tenant-secret")
    for path in (f"{run}/signals/ask", keyed):
        assert (await tenant.post(path, {"key": "a"})).status == 404
    assert len((await api.run(run_id))["approvals"]) == 1
    assert not [each for each in (await api.get("/api/control/audit")).data if "signal" in each["action"]]


async def test_a_repeat_signals_once_and_a_kept_signal_waits_for_its_run_across_a_crash(server):
    api, once = server.api, {"Idempotency-Key": "k"}
    run_id = await waiting(api, ["a", "b"])
    keyed, data = "/api/sessions/shop/signals/ask", [10**40 + 1, ODD_TEXT]
    requests = [
        (f"/api/executions/{run_id}/signals/ask", {"data": {"a": 1, "b": 2}}, DELIVERED),
        (f"{keyed}?keep=1h", {"key": "later", "data": data}, KEPT),
    ]
    assert (await api.post(f"{keyed}?keep=0", {"key": "never"})).data == {"delivered": 0, "kept": False}
    for path, body, answer in requests:
        reply = await api.post(path, body, headers=once)
        assert (reply.data, reply.headers.get("Idempotency-Replayed")) == (answer, None)

    async def parked_again():
        run = await api.run(run_id)
        return run["parked"] and await api.results("shop", run_id)

    await eventually(parked_again)
    await server.restart()
    for path, body, answer in requests:
        reply = await api.post(path, body, headers=once)
        assert (reply.status, reply.data, reply.headers["Idempotency-Replayed"]) == (202, answer, "true")
        assert (await api.post(path, body | {"decision": "REJECT"}, headers=once)).status == 422
    assert [each["key"] for each in (await api.run(run_id))["approvals"]] == ["b"]
    assert await told(api, await api.started("shop", "pay", ["later"]), "data") == [(data,)]
    await waiting(api, ["later", "never"])


async def test_approvals_are_listed_by_session_newest_run_first_in_pages(server):
    api, runs = server.api, {}
    for name in ("shop", "shop-2", "shop é", "Shop", "shop😀"):
        await api.apply(session(name, pay=PAY))
        runs[name] = [await waiting(api, keys, name) for keys in (["a", "b/c", "d"], ["e"])]

    async def listed(api, path, **params):
        reply = await api.get(path, params=params)
        found = [(each["executionId"], each["key"]) for each in conforming(list[wire.Approval], reply)]
        cursor = reply.headers.get("X-Next-Cursor")
        assert len(found) == params["limit"] or not cursor
        return found + (await listed(api, path, **params | {"cursor": cursor}) if cursor else [])

    of = {name: [(new, "e"), (old, "a"), (old, "b/c"), (old, "d")] for name, (old, new) in runs.items()}
    everything = [each for name in sorted(of, key="{}/".format, reverse=True) for each in of[name]]
    for limit in (1, 3, 100):
        assert await listed(api, "/api/approvals", limit=limit) == everything
        assert await listed(api.with_key("tenant-secret"), "/api/approvals", limit=limit) == of["shop"]
        for name in runs:
            assert await listed(api, f"/api/sessions/{name}/approvals", limit=limit) == of[name]

    first = await api.get("/api/sessions/shop/approvals?limit=2")
    assert (first.data[1]["message"], first.data[1]["until"]) == ("Pay a?", None)
    await api.post("/api/sessions/shop/signals/ask", {"key": "a"})
    rest = await listed(api, "/api/sessions/shop/approvals", limit=2, cursor=first.headers["X-Next-Cursor"])
    assert rest == of["shop"][2:]
    for query in ("cursor=f", "cursor=ff", "cursor=00", "limit=0"):
        assert (await api.get(f"/api/approvals?{query}")).status == 400
    assert (await api.get("/api/sessions/none/approvals")).status == 404
