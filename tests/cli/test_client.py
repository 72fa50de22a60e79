import asyncio
import inspect
import typing

import pytest

from tests.support.hooks import hooked
from tests.support.ledger import NODES
from tests.support.relay import relay_to
from tests.support.server import chain, eventually, session
from yukta.client import AsyncClient, Client, InvalidRequest, NotFound, Refused, Unreachable, answers
from yukta.client.servers import Servers
from yukta.client.steps import Reply, Sleep


async def test_retries_across_a_lost_reply_and_a_takeover_start_one_run(yukta, gated, serve, ledger, postgres_url):
    settings = {"yukta.ha.lease": "3s", "yukta.restart.auto-resume": True}
    leader = await gated(settings, postgres_url)
    standby = await serve(settings, nodes=[NODES], database_url=postgres_url, until="ready")
    async with relay_to(leader.url) as relay:
        relay.answers.clear()
        urls = f"{relay.url},{standby.url}"
        command = asyncio.create_task(yukta.data("workflow start shop work --retries 20 --timeout 1 --url", urls))
        first = await ledger.visit(0)
        await leader.kill()
        assert (await command)["executionId"] == first.run_id
    assert [run["executionId"] for run in (await standby.api.get("/api/executions")).data] == [first.run_id]


@pytest.fixture(params=[Client, AsyncClient])
async def call(request):
    """Calls a method of either client, as `await call(server, "limits")`."""

    async def call(server, method, *arguments, **options):
        client = request.param(server.url)
        if request.param is Client:
            return await asyncio.to_thread(getattr(client, method), *arguments, **options)
        async with client:
            return await getattr(client, method)(*arguments, **options)

    return call


def assert_is(value, kind):
    """An answer has the fields that its type declares, at any depth."""
    if typing.is_typeddict(kind):
        assert kind.__required_keys__ <= value.keys() <= kind.__annotations__.keys(), kind
        for name, item in value.items():
            assert_is(item, typing.get_type_hints(kind)[name])
    elif typing.get_origin(kind) is list:
        for item in value:
            assert_is(item, *typing.get_args(kind))
    elif type(None) in typing.get_args(kind):
        if value is not None:
            assert_is(value, typing.get_args(kind)[0])
    elif kind is not typing.Any:
        assert isinstance(value, typing.get_origin(kind) or kind), (value, kind)


async def test_both_clients_give_answers_of_the_declared_types(call, gated, worker, ledger):
    server = await gated(maxConcurrent=1)
    await worker(server)

    async def typed(method, *arguments, **options):
        value = await call(server, method, *arguments, **options)
        steps = inspect.signature(getattr(Client, method)).return_annotation
        assert value, method
        assert_is(value, typing.get_args(steps)[2])
        return value

    await typed(
        "apply_session", session("quick", greet=chain(), nap=chain({"type": "SLEEP", "config": {"duration": "3d"}}))
    )
    await typed("apply_session", session("ci", push=hooked()))
    assert (await typed("hooks", "ci"))[0]["url"] == f"{server.url}/hooks/ci/push"
    await typed("validate_workflow", chain({"type": "NO_SUCH"}))
    await typed("start", "shop", "work")
    waiting = await typed("start", "quick", "greet", {"name": "Ada"})
    await typed("execution", waiting["executionId"])
    await typed("preview_limits", {"maxConcurrent": 2, "sessions": [{"sessionId": "typo", "weight": 2}]})
    await typed("set_limits", {"queueCapacity": 1}, lasts="5m")
    [_, part] = (await typed("set_limits", {"timeout": "1h", "queueTimeout": "1h"}, lasts="1m"))["override"]["parts"]
    preview = await typed("preview_set_limits", {"maxConcurrent": 2}, lasts="1m", lift=["timeout"])
    assert (preview["wouldStartNow"]["count"], [*preview["changes"]]) == (1, ["maxConcurrent", "timeout"])
    assert (await typed("set_limits", {}, lift=["timeout"]))["timeout"] == "0"
    assert (await typed("end_override", part["id"]))["override"]["fields"] == {"queueCapacity": 1}
    await typed("set_limits", {"throttles": [{"name": "vendor"}]})
    assert [each["name"] for each in await typed("throttles")] == ["vendor"]
    for method in ("queue", "usage", "key_usage", "audit", "workers", "pools", "whoami", "node_types", "drain_status"):
        await typed(method)

    with pytest.raises(Refused) as refused:
        await call(server, "start", "shop", "work")
    assert (refused.value.status, refused.value.reason) == (429, "queue_full") and refused.value.retry_after_s
    with pytest.raises(InvalidRequest) as invalid:
        await call(server, "set_limits", {"maxConcurrent": -1})
    assert_is(invalid.value.errors, list[answers.FieldError])
    with pytest.raises(NotFound):
        await call(server, "session", "a?b#c%d")

    ledger.open()
    assert (await typed("wait", waiting["executionId"]))["status"] == "SUCCESS"
    assert (await typed("results", waiting["executionId"]))["events"][0]["payload"] == {"name": "Ada"}

    sleeper = (await typed("start", "quick", "nap"))["executionId"]
    await server.api.finished(await server.api.started("quick", "greet"))  # The only slot was given back.
    [parked] = await typed("executions", parked=True)
    assert (parked["executionId"], parked["waiting"]["limit"]) == (sleeper, "sleep")
    assert [run["workflowId"] for run in await typed("executions", session_id="quick", parked=False)] == ["greet"] * 2
    await server.kill()
    with pytest.raises(Unreachable) as unreachable:
        await call(server, "whoami")
    assert not unreachable.value.sent


async def test_both_clients_list_approvals_and_send_signals(call, serve):
    server = await serve()
    await server.api.apply(session("shop", ask=chain({"type": "WAIT_FOR_SIGNAL", "config": {"key": "payload"}})))
    first, second = [await server.api.started("shop", "ask", key) for key in (1, 2)]

    async def both():
        return len(found := await call(server, "approvals", session_id="shop")) == 2 and found

    found = await eventually(both)
    assert_is(found, list[answers.Approval])
    assert await call(server, "approvals", limit=1) == found[:1]
    assert_is(await call(server, "execution", first), answers.Run)

    answer = {"decision": "REJECT", "approval_id": found[1]["approvalId"], "idempotency_key": "k"}
    for _ in range(2):
        assert_is(await call(server, "signal", first, "step1", **answer), answers.SignalSent)
    assert await call(server, "signal_key", "shop", "step1", 2, data=[1]) == {"delivered": 1, "kept": False}
    assert await call(server, "signal_key", "shop", "step1", 3, keep="0") == {"delivered": 0, "kept": False}
    assert [(await server.api.finished(run_id))["status"] for run_id in (first, second)] == ["FAILURE", "SUCCESS"]


def play(steps, *replies):
    """The steps that a call takes when it gets these replies, and its result or error."""
    replies, taken, outcome = list(replies), [], None
    try:
        while True:
            taken.append(steps.send(outcome))
            outcome = None if isinstance(taken[-1], Sleep) else replies.pop(0)
    except StopIteration as stop:
        return taken, stop.value.data
    except Exception as error:
        return taken, error


OK = Reply(200, {}, b'{"status": 200, "data": "fine"}')


@pytest.mark.parametrize("status", [400, 401, 404, 409, 429, 500, 502, 503, 504])
def test_which_answers_are_retried(status):
    _, outcome = play(Servers("http://a", lambda: None, 1, retries=1).ask("GET", "/"), Reply(status, {}, b""), OK)
    assert (outcome == "fine") == (status in (429, 502, 503, 504))


def test_a_retry_waits_for_retry_after_and_retries_run_out():
    busy = Reply(429, {"retry-after": "7"}, b"{}")
    taken, outcome = play(Servers("http://a", lambda: None, 1, retries=2).ask("GET", "/"), busy, busy, busy)
    assert [int(step.seconds) for step in taken if isinstance(step, Sleep)] == [7, 7]
    assert isinstance(outcome, Refused)


def test_a_call_with_no_key_is_not_repeated_in_doubt():
    def restart(failure):
        return play(
            Servers("http://a,http://b", lambda: None, 1, retries=3).ask("POST", "/", repeatable=False), failure, OK
        )[1]

    assert restart(Unreachable("refused", sent=False)) == "fine"
    assert isinstance(restart(Unreachable("timed out", sent=True)), Unreachable)
