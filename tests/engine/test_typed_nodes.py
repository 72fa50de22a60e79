"""Python nodes with types, config models, progress, and errors that are not retried."""

import asyncio
import logging
import sys
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from uuid import UUID

import pytest
from pydantic import BaseModel, Field

from tests.engine.test_reach import RESUMING, SPLIT, results_of
from tests.support.server import eventually
from tests.support.term import Valve, both_ways, graph
from yukta import PermanentError
from yukta.contracts.errors import BadInput

QUICK = {"maxAttempts": 3, "backoffMs": 1}


class Item(BaseModel):
    unit_price: Decimal = Field(alias="unitPrice")


@dataclass
class Order:
    items: list[Item]


class Options(BaseModel):
    token: str
    limit: int = Field(default=5, ge=1)


@both_ways
async def test_a_payload_is_validated_and_what_is_returned_becomes_json(leader):
    async def total(order: Order, ctx):
        return {
            "order": order,
            "at": datetime(2030, 1, 2, tzinfo=UTC),
            "id": UUID(int=1),
            "sum": order.items[0].unit_price,
        }

    work = graph("in>a>out", a=leader.step(total, retry=QUICK))
    order = {"items": [{"unitPrice": "9.50"}]}
    [result] = (await results_of(leader, work, order))[1]
    assert result == {"order": order, "at": "2030-01-02T00:00:00Z", "id": str(UUID(int=1)), "sum": "9.50"}
    run, _ = await results_of(leader, work, {"items": [{"unitPrice": "a lot"}]}, "FAILURE")
    assert run["error"].endswith("does not fit Order: payload.items[0].unitPrice: Input should be a valid decimal")


@both_ways
async def test_a_config_model_takes_placeholders_and_its_secrets_never_show(leader, monkeypatch, capsys, caplog):
    async def call(payload, ctx):
        assert (type(ctx.config), ctx.config.token) == (Options, "Bearer hunter2")
        print(ctx.config)
        logging.getLogger("shop").warning("sent %s", ctx.config.token)
        if ctx.config.limit == 2:
            raise ValueError(ctx.config.token)
        return ctx.config

    monkeypatch.setenv("YUKTA_SECRET_KEY", "hunter2")
    node = leader.step(call, model=Options)
    node["config"] |= {"token": "Bearer ${secret.key}", "limit": "${start.n}"}
    work = graph("in>a>out", a=node)
    assert (await results_of(leader, work, {"n": 1}))[1] == [{"token": "Bearer [secret]", "limit": 1}]
    run, _ = await results_of(leader, work, {"n": 2}, "FAILURE")
    log = await leader.log(run["executionId"])
    assert log[:2] == ["token='Bearer [secret]' limit=2", "sent Bearer [secret]"]
    assert "hunter2" not in f"{run}{log}{capsys.readouterr()}{caplog.text}"
    run, _ = await results_of(leader, work, {"n": 0}, "FAILURE")
    assert "config.limit: Input should be greater than or equal to 1" in run["error"]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"limit": "${payload.n}"}, r"config.token: Field required"),
        ({"token": "${secret.key}", "limit": 0}, r"config.limit: Input should be greater"),
        ({"token": "t", "limt": 1}, r"config.limt: unknown option; did you mean 'limit'"),
        ({"token": "t", "retry": {}}, r"config.retry: unknown option: to steer the engine, set config.engine.retry"),
        ({"token": "${nodes.out.x}"}, r"config.token: 'out' is not before this node"),
    ],
)
async def test_a_config_model_is_checked_when_applied(leader, config, message):
    node = leader.step(Valve().step, model=Options)
    with pytest.raises(BadInput, match=message):
        await leader.apply(graph("in>a>out", a=node | {"config": config}))
    assert leader.services.registry.get(node["type"]).options_schema()["required"] == ["token"]


@both_ways
async def test_concurrency_handles_that_many_at_once_and_keeps_their_order(leader):
    gates = {}

    async def hold(payload, ctx):
        await gates.setdefault(payload, asyncio.Event()).wait()
        return payload

    work = graph("in>split>a>out", split=SPLIT, a=leader.step(hold, concurrency=3))
    run_id = await leader.start(work, {"items": list(range(6))})
    for batch in ([2, 1, 0], [5, 4, 3]):
        await eventually(lambda: len(gates) == batch[0] + 1)  # noqa: B023
        for number in batch:
            gates[number].set()
    await leader.finished(run_id)
    assert await leader.results(run_id) == list(range(6))


@both_ways
@pytest.mark.parametrize(
    ("error", "when", "attempts"),
    [
        (PermanentError("no"), "true", 1),
        (KeyError("no"), "error.type == 'KeyError' && error.status == 0 && start.n == 1", 3),
        (KeyError("no"), "error.message.contains('busy')", 1),
        (KeyError("no"), "error.nothing", 1),
        (None, "error.type == 'Timeout'", 3),
        (None, "error.type != 'Timeout'", 1),
    ],
)
async def test_only_some_failures_are_retried(leader, error, when, attempts):
    async def fail(payload, ctx):
        if error is None:
            await asyncio.Event().wait()
        raise error

    node = leader.step(fail, retry=QUICK | {"when": when}, elementTimeoutMs=0 if error else 20)
    run, _ = await results_of(leader, graph("in>a>out", a=node), {"n": 1}, "FAILURE")
    assert run["tasks"]["a"]["metadata"].get("retries", 0) + 1 == attempts
    assert ("not retried: engine.retry.when" in run["error"]) == (when == "error.nothing")


@both_ways
@pytest.mark.parametrize("sets", ["before its output", "after its output", "for each page"])
@pytest.mark.parametrize("interrupted_by", ["failure", "crash"])
async def test_a_generator_goes_on_from_its_progress_with_each_output_once(leader, sets, interrupted_by):
    began_at, stuck = [], asyncio.Event()

    async def rows(payload, ctx):
        began_at.append(first := ctx.progress or 0)
        for number in range(first, 9):
            if sets == "before its output":
                ctx.progress = number + 1
            elif sets == "for each page":
                ctx.progress = number - number % 3
            if number == 5 and len(began_at) == 1:
                if interrupted_by == "failure":
                    raise OSError("lost")
                await stuck.wait()
            yield "the same" if number % 2 else number
            if sets == "after its output":
                ctx.progress = number + 1

    leader.settings |= RESUMING
    run_id = await leader.start(graph("in>a>out", a=leader.step(rows, retry=QUICK)))
    if interrupted_by == "crash":

        async def has_five():
            return len(await leader.results(run_id)) == 5

        await eventually(has_five)
        await leader.take_over()
        stuck.set()
    await leader.finished(run_id)
    assert await leader.results(run_id) == ["the same" if number % 2 else number for number in range(9)]
    outlasts_the_leader = leader.places and interrupted_by == "crash"
    again = {"before its output": 5, "after its output": 4, "for each page": 3}[sets]
    assert began_at == ([0] if outlasts_the_leader else [0, again])


@both_ways
async def test_a_function_s_last_progress_reaches_its_next_attempt(leader):
    async def count(payload, ctx):
        for _ in range(1000):
            ctx.progress = (ctx.progress or 0) + 1
        if ctx.attempt < 3:
            raise OSError("lost")
        with pytest.raises(ValueError, match="at most 4096 bytes"):
            ctx.progress = "x" * 5000
        return ctx.progress

    assert (await results_of(leader, graph("in>a>out", a=leader.step(count, retry=QUICK))))[1] == [3000]


@both_ways
async def test_logging_and_print_reach_the_log_of_their_own_run_once(leader):
    both = asyncio.Barrier(2)
    logger = logging.Logger("shop")

    async def talk(payload, ctx):
        print("from", end=" ")
        await both.wait()
        print(payload["who"])
        logger.warning("to %s", payload["who"])
        print("unfinished", end="", file=sys.stderr)

    await leader.apply(graph("in>a>out", a=leader.step(talk)))
    run_ids = {who: await leader.start(payload={"who": who}) for who in ("ada", "bo")}
    for who, run_id in run_ids.items():
        await leader.finished(run_id)
        assert await leader.log(run_id) == [f"from {who}", f"to {who}", "unfinished"]


@both_ways
async def test_needs_names_what_the_function_s_own_code_does_not(leader):
    def elsewhere(ctx):
        return [ctx.nodes["in"], ctx.start]

    async def look(payload, ctx):
        return elsewhere(ctx)

    without, named = leader.step(look), leader.step(look, needs=["nodes.in", "start"])
    run, _ = await results_of(leader, graph("in>a>out", a=without), status="FAILURE")
    assert "add nodes.in to config.engine.needs" in run["error"]
    assert (await results_of(leader, graph("in>a>out", a=named), {"n": 1}))[1] == [[{"n": 1}] * 2]
