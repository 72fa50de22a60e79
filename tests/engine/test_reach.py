"""What a node sees beside its input: `nodes`, `start` and `run`, `engine.into`, and JOIN."""

import pytest

from tests.support.term import Valve, both_ways, graph, sleep
from yukta.contracts.errors import BadInput
from yukta.engine.journal import read_all
from yukta.run.facts import Kind

SPLIT = {"type": "SPLITTER", "config": {"itemsPath": "payload.items"}}
RESUMING = {"yukta.restart.auto-resume": True}


def mapper(engine=None, mode="PROJECTION", **mapping):
    return {"type": "MAPPER", "config": {"mapping": mapping, "mode": mode, "engine": engine or {}}}


def keep(condition):
    return {"type": "FILTER", "config": {"condition": condition}}


def join(**config):
    return {"type": "JOIN", "config": config}


async def results_of(leader, work, payload=None, status="SUCCESS"):
    run = await leader.finished(await leader.start(work, payload))
    assert run["status"] == status, run
    return run, await leader.results(run["executionId"])


async def steps(leader, run_id):
    return [entry async for entry in read_all(leader.store, run_id, Kind.STEP)]


@both_ways
async def test_each_message_of_a_fan_out_has_its_own_path_even_after_a_crash(leader):
    async def look(payload, ctx):
        return [ctx.nodes["split"], ctx.nodes["order"]["id"], ctx.start["who"], ctx.run["workflowId"]]

    leader.settings |= RESUMING
    valve = Valve()
    work = graph(
        "in>order>split>double>slow>look>last>out",
        order=mapper(id="7", items="payload.items"),
        split=SPLIT,
        double=mapper(n="payload * 2"),
        slow=leader.step(valve.step),
        look=leader.step(look),
        last=mapper(
            {"placement": {}} if leader.places else {}, seen="payload", double="nodes.double.n", who="start.who"
        ),
    )
    run_id = await leader.start(work, {"items": list(range(100)), "who": "ada"})
    valve.allow(40)
    await valve.reached(41)
    await leader.committed()
    await leader.take_over()
    valve.allow(100)
    assert (await leader.finished(run_id))["status"] == "SUCCESS"
    assert await leader.results(run_id) == [
        {"seen": [n, 7, "ada", "work"], "double": 2 * n, "who": "ada"} for n in range(100)
    ]


async def test_only_what_is_named_is_stored_and_a_fan_out_stores_it_once(leader):
    work = graph(
        "in>big>split>a>b>c>out",
        big=mapper(wanted="'needle'", other="'hay'", items="[1, 2, 3]"),
        split=SPLIT,
        a=mapper(),
        b=mapper(n="size(nodes.big.wanted)"),
        c=mapper({"into": "x"}),
    )
    run, results = await results_of(leader, work)
    assert results == [{"n": 6, "x": {}}] * 3
    carried = [
        (step["node"], step["carried"]) for step in await steps(leader, run["executionId"]) if step.get("carried")
    ]
    assert sorted(carried) == [("a", {"big": {"wanted": "needle"}}), ("split", {"big": {"wanted": "needle"}})]


async def test_templates_and_placeholders_see_the_same_names_and_the_payload_s_own_field_wins(leader):
    text = "{{nodes.a.n}} {{start.who}} {{run}} {{metadata.messageId}}"
    child = {
        "type": "SUB_WORKFLOW",
        "config": {"workflowId": "echo", "payload": ["${nodes.a.n}", "${run.id}", "${run}"]},
    }
    work = graph(
        "in>a>b>c>out", "b>d>out", a=mapper(n="1"), b=mapper(run="'mine'"), c=mapper(mode="TEMPLATE", t=text), d=child
    )
    run = await leader.finished(await leader.start(work, {"who": "ada"}, echo=graph("in>out")))
    template, placeholders = await leader.results(run["executionId"])
    assert template["t"].startswith("1 ada mine ") and len(template["t"].split()[-1]) == 36
    assert placeholders["results"] == [[1, run["executionId"], "${run}"]]


async def test_what_is_carried_outlasts_parking_and_a_batch_keeps_what_its_members_agree_on(leader):
    last = mapper(who="nodes.a.who", item="has(nodes.split)")
    gather = {"type": "AGGREGATE"}
    a = mapper(who="'ada'", items="[1, 2]")
    run_id = await leader.start(
        graph("in>a>split>nap>all>last>out", a=a, split=SPLIT, nap=sleep("1h"), all=gather, last=last)
    )
    await leader.parked(run_id)
    await leader.take_over()
    leader.step_clock(3_600_000)
    await leader.finished(run_id)
    assert await leader.results(run_id) == [{"who": "ada", "item": False}]


@pytest.mark.parametrize(
    ("node", "message"),
    [
        (mapper(x="nodes.out.x"), r"nodes\[b\].config.mapping.x: 'out' is not before this node"),
        (mapper(x="nodes.b"), "'b' is not before this node"),
        (mapper(x="nodes.frist"), "unknown node 'frist'; did you mean 'first'"),
        (mapper(mode="TEMPLATE", x="{{nodes.out.x}}"), "'out' is not before this node"),
        (sleep("${nodes.out.x}"), "config.duration: 'out' is not before"),
        (mapper(x="error.status"), "'error' cannot be read here"),
        (mapper(x="run.name"), "run has no field 'name'"),
        (sleep("1s", engine={"into": "x"}), "SLEEP does not make an output"),
        (mapper({"into": "a..b"}), "engine.into: a field's name"),
        (SPLIT | {"config": SPLIT["config"] | {"engine": {"concurrency": 2}}}, "SPLITTER takes one message at a time"),
        (join(engine={"checkpoint": "NONE"}), "must be recorded"),
        (join(engine={"placement": {}}), "JOIN cannot run on a worker"),
    ],
)
async def test_what_cannot_work_is_refused_when_applied(leader, node, message):
    with pytest.raises(BadInput, match=message):
        await leader.apply(graph("in>first>b>out", first=mapper(), b=node))


async def test_the_other_syntax_is_a_warning(leader):
    call = {"type": "HTTP_REQUEST", "config": {"url": "http://127.0.0.1/", "body": {"a": "{{name}}"}}}
    await leader.apply(graph("in>a>b>out", a=call, b=mapper(mode="TEMPLATE", x="${payload.name}", price="${{price}}")))
    plan = (await leader.term.sessions.startable("shop")).plan("work")
    assert [(each.field.split(".", 2)[2], each.message.split()[-1]) for each in plan.warnings] == [
        ("nodes[a].config.body", "${payload.name}"),
        ("nodes[b].config.mapping.x", "{{payload.name}}"),
    ]


async def test_too_much_to_carry_fails_with_the_cause(leader):
    leader.settings["yukta.limits.max-message"] = "64KB"
    copy = mapper(text="payload.text")
    work = graph("in>a>b>c>d>out", a=copy, b=copy, c=copy, d=mapper(n="size(nodes.a.text) + size(nodes.b.text)"))
    run, _ = await results_of(leader, work, {"text": "x" * 40_000}, "FAILURE")
    assert "later nodes read 80022 bytes of a, b" in run["error"]


@both_ways
async def test_into_sets_each_output_on_the_input_and_checks_that_first(leader):
    calls = []

    async def twice(payload, ctx):
        calls.append(payload)
        yield 1
        yield 2

    work = graph("in>a>out", a=leader.step(twice, into="x.y", retry={}))
    assert (await results_of(leader, work, {"x": {"z": 0}}))[1] == [{"x": {"z": 0, "y": n}} for n in (1, 2)]
    run, _ = await results_of(leader, work, [1], "FAILURE")
    assert run["error"].endswith("engine.into needs an input that is an object")
    assert len(calls) == 1


async def test_arithmetic_does_not_care_how_a_number_was_written(leader):
    work = graph("in>split>a>out", split=SPLIT, a=mapper(total="payload.qty * payload.price", half="payload.qty / 2"))
    items = [{"qty": 3, "price": 10}, {"qty": 3, "price": 9.5}]
    assert (await results_of(leader, work, {"items": items}))[1] == [
        {"total": 30, "half": 1},
        {"total": 28.5, "half": 1},
    ]


async def test_a_join_pairs_its_parents_messages_across_a_crash(leader):
    leader.settings |= RESUMING
    valve = Valve()
    last = mapper(pair="payload", item="nodes.split", a="nodes.a.n", index="metadata.index")
    nodes = {"split": SPLIT, "a": mapper(n="payload * 2"), "b": leader.step(valve.step), "join": join(), "last": last}
    run_id = await leader.start(graph("in>split>a>join>last>out", "split>b>join", **nodes), {"items": list(range(50))})
    valve.allow(10)
    await valve.reached(11)
    await leader.committed()
    await leader.take_over()
    valve.allow(50)
    assert (await leader.finished(run_id))["status"] == "SUCCESS"
    wanted = [{"pair": {"a": {"n": 2 * n}, "b": n}, "item": n, "a": 2 * n, "index": n} for n in range(50)]
    assert await leader.results(run_id) == wanted
    assert leader.term.runs.host.shares.memory.room("shop") == leader.term.runs.host.shares.memory.room("other")


def two_lists(**config):
    lists = {side: {"type": "SPLITTER", "config": {"itemsPath": f"payload.{side}"}} for side in "ab"}
    return graph("in>a>join>out", "in>b>join", join=join(key="payload", **config), **lists)


async def test_a_join_matches_by_key_and_says_what_is_left(leader):
    payload, pairs = {"a": [1, 2, 3], "b": [3, 1]}, [{"a": 1, "b": 1}, {"a": 3, "b": 3}]
    run, results = await results_of(leader, two_lists(), payload)
    assert (sorted(results, key=str), run["tasks"]["join"]["metadata"]["unmatched"]) == (pairs, 1)
    assert (await results_of(leader, two_lists(onUnmatched="EMIT"), payload))[1][2:] == [{"a": 2}]
    run, _ = await results_of(leader, two_lists(onUnmatched="FAIL"), payload, "FAILURE")
    assert "the oldest, with the key \"2\", lacks one from 'b'" in run["error"]
    many = {"a": list(range(300)), "b": []}
    assert (await results_of(leader, two_lists(onUnmatched="EMIT"), many))[1] == [{"a": n} for n in range(300)]
    assert "more than maxWaiting" in (await results_of(leader, two_lists(maxWaiting=299), many, "FAILURE"))[0]["error"]


async def test_a_join_keeps_its_messages_while_its_run_is_parked(leader):
    run_id = await leader.start(graph("in>nap>join>out", "in>join", nap=sleep("1d"), join=join()), {"n": 2**70})
    await leader.parked(run_id)
    leader.step_clock(86_400_000)
    await leader.finished(run_id)
    assert await leader.results(run_id) == [{"in": {"n": 2**70}, "nap": {"n": 2**70}}]


async def test_a_node_that_never_got_a_message_is_skipped(leader):
    run, _ = await results_of(leader, graph("in>a>b>out", a=keep("false"), b=mapper()))
    assert [name for name, task in run["tasks"].items() if task["metadata"].get("skipped")] == ["b", "out"]
    assert {task["status"] for task in run["tasks"].values()} == {"SUCCESS"}
