"""A workflow's `input`: what is refused when applied, and which starts are checked."""

import asyncio
import socket

import pytest

from tests.support.server import chain, eventually, session
from yukta.contracts.errors import BadInput
from yukta.nodes import formula_pool

ORDER = {
    "type": "object",
    "required": ["sku"],
    "properties": {
        "sku": {"type": "string", "pattern": "^[A-Z]+$"},
        "lines": {"type": "array", "items": {"$ref": "#/$defs/line"}},
    },
    "$defs": {"line": {"properties": {"qty": {"type": "integer", "minimum": 1, "maximum": 10**30}}}},
}
TREE = {"type": "object", "properties": {"kids": {"items": {"$ref": "#"}}, "pin": {"pattern": r"^(?=.*\d).{4}$"}}}
DOUBLING = {
    "$ref": "#/$defs/0",
    "$defs": {f"{n}": {"anyOf": [{"$ref": f"#/$defs/{n + 1}"}] * 2} for n in range(60)} | {"60": {"type": "string"}},
}


def taking(schema, *steps, **more):
    return chain(*steps) | {"input": schema, **more}


def nested(levels):
    return {"items": nested(levels - 1)} if levels else {}


async def misfits(start):
    with pytest.raises(BadInput) as refusal:
        await start
    return {problem.field: problem.message for problem in refusal.value.problems}


async def test_a_bad_schema_is_refused_with_its_place_and_nothing_is_fetched(leader):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/schema.json"
        for schema, place, advice in [
            ({"properties": {"a": {"type": "strin"}}}, ".properties.a.type", "object, array, string"),
            ({"properties": {"a": {"required": True}}}, ".properties.a.required", '"array"'),
            ({"items": {"$ref": url}}, ".items.$ref", "nothing is ever fetched"),
            ({"$ref": "#/$defs/absent"}, ".$ref", "must point into this schema"),
            ({"$ref": "#/default", "default": {"$ref": url}}, ".$ref", "must point into this schema"),
            ({"$schema": url}, ".$schema", "leave it out"),
            ({"items": {"$id": url}}, ".items.$id", "only at the top"),
            ({"allOf": [{"$ref": "#"}]}, "", "circle"),
            ({"pattern": "("}, ".pattern", "not a regular expression"),
            ({"pattern": "((a{1000}){1000}){1000}"}, ".pattern", "repeats too much"),
            ({"pattern": "(?i)a"}, ".pattern", "no flags"),
            ({"description": "x" * 70_000}, "", "larger than"),
            ({"anyOf": [{}] * 2000}, "", "more than 2000 schemas"),
            (nested(40), ".items" * 33, "nested at most"),
        ]:
            [(field, message)] = (await misfits(leader.apply(taking(schema)))).items()
            assert (field, advice in message) == (f"workflows.work.input{place}", True), message
        await leader.start(taking(ORDER | {"$id": url, "requird": []}), {"sku": "A"})
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    [warning] = leader.term.sessions.get("shop").definition.plans["work"].warnings
    assert "did you mean 'required'?" in warning.message


async def test_it_holds_after_a_takeover_for_payloads_of_any_size_and_for_restarts(leader):
    earlier = await leader.start(chain(), {"sku": "secret"})
    await leader.finished(earlier)
    await leader.apply(taking(ORDER), tree=taking(TREE))
    await leader.take_over()

    for count in (1, 10_000):
        lines = [{"qty": 1}] * count
        assert (await leader.finished(await leader.start_of("work", {"sku": "A", "lines": lines})))[
            "status"
        ] == "SUCCESS"
        assert await misfits(leader.start_of("work", {"lines": [*lines, {"qty": 0}]})) == {
            "payload.sku": "it is required",
            f"payload.lines[{count}].qty": "it is less than the minimum of 1",
        }
    assert len(await misfits(leader.start_of("work", {"lines": [{"qty": 0}] * 1000}))) == 20
    await leader.start_of("tree", {"kids": [{"pin": "abc1"}]})
    assert list(await misfits(leader.start_of("tree", {"kids": [{"pin": "abcd"}]}))) == ["payload.kids[0].pin"]
    restart = leader.term.restarts.restart(await leader.term.runs.find(earlier), None, "ada")
    assert await misfits(restart) == {"payload.sku": 'it does not match "^[A-Z]+$"'}


async def test_a_child_is_checked_but_not_what_runs_last(leader):
    call = {"type": "SUB_WORKFLOW", "config": {"workflowId": "child", "engine": {"retry": {"backoffMs": 10**7}}}}
    good = await leader.start(chain(call) | {"finally": "child"}, {"sku": "A"}, child=taking(ORDER))
    ended = await leader.finished(good)
    assert (ended["status"], ended["compensation"]) == ("SUCCESS", "DONE")
    failed = await leader.finished(await leader.start_of("work", {"sku": 7}))
    assert "does not fit the input of 'child': payload.sku" in failed["error"]


async def test_a_check_that_never_ends_holds_up_nothing_else(leader, monkeypatch):
    monkeypatch.setattr(formula_pool, "MAX_CPU_S", 1)
    await leader.apply(taking(DOUBLING), plain=taking(ORDER), slow=taking({"pattern": r"^(a|a)*\1b$"}))
    endless = asyncio.create_task(misfits(leader.start_of("work", 7)))
    assert (await leader.finished(await leader.start_of("plain", {"sku": "A"})))["status"] == "SUCCESS"
    assert not endless.done()
    assert "takes more than" in (await endless)["payload"]
    assert list(await misfits(leader.start_of("slow", "a" * 60))) == ["payload"]


async def test_the_api_shows_it_and_checks_starts_hooks_and_ticks(serve):
    def begun_by(kind, **config):
        workflow = taking(ORDER)
        workflow["nodes"][0] |= {"type": kind, "config": config}
        return workflow

    api = (await serve()).api
    held = taking(ORDER, start={"debounce": "1h"})
    hook = begun_by("WEBHOOK_TRIGGER") | {"input": {"properties": {"body": {"required": ["sku"]}}}}
    await api.apply(
        session("shop", held=held, hook=hook, tick=begun_by("SCHEDULE_TRIGGER", intervalMs=1000), any=chain())
    )
    assert (await api.get("/api/sessions/shop")).data["inputs"] == {"held": ORDER, "hook": hook["input"], "tick": ORDER}

    await api.started("shop", "held", {"sku": "A"})
    refused = await api.start("shop", "held", {})
    assert (refused.status, refused.json["errors"]) == (400, [{"field": "payload.sku", "message": "it is required"}])
    assert (await api.post("/hooks/shop/hook", {"sku": "A"})).status == 202
    refused = await api.post("/hooks/shop/hook", {})
    assert (refused.status, refused.json["errors"][0]["field"]) == (400, "payload.body.sku")

    async def tick_refused():
        return "payload.sku: it is required" in str((await api.get("/api/schedules")).data)

    await eventually(tick_refused)
