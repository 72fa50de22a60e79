import pytest

from tests.support.nodes import FakeAttempt, build, process
from tests.support.server import chain, session
from yukta.contracts.errors import BadInput
from yukta.workflow.protocol import NodeError

SIZES = {"payload > 100": "large", "payload > 10": "medium", "payload > 50": "medium"}
BY_KEY = {"mode": "SELECT_KEY", "selector": "payload", "cases": {"a": "text", 404: "number", "true": "flag"}}
NUMBERS = {2: "two", 3.0: "three", "1e3": "thousand", "0.50": "half", "4": "int", "4.0": "float", "5e-05": "small"}
BY_NUMBER = {**BY_KEY, "cases": NUMBERS | {0: "zero", 1: "one", 2**70: "large"}, "defaultPort": "other"}


@pytest.mark.parametrize(
    ("config", "payload", "ports"),
    [
        ({"cases": SIZES}, 500, ["large"]),
        ({"cases": SIZES, "allowMultipleMatches": True}, 500, ["large", "medium"]),
        ({"cases": SIZES, "defaultPort": "small"}, 1, ["small"]),
        ({"cases": SIZES, "strictMode": False}, 1, []),
        ({"cases": {"true": "first", "payload.missing": "never"}}, {}, ["first"]),
        ({"cases": {"metadata.sessionId == 'shop'": "ours"}}, None, ["ours"]),
        (BY_KEY, "a", ["text"]),
        (BY_KEY, 404, ["number"]),
        (BY_KEY, True, ["flag"]),
        *(
            (BY_NUMBER, value, [port])
            for value, port in [(2.0, "two"), (3, "three"), (1000, "thousand"), (0.5, "half")]
        ),
        *(
            (BY_NUMBER, value, [port])
            for value, port in [(4, "int"), (4.0, "float"), (0.00005, "small"), (-0.0, "zero")]
        ),
        *((BY_NUMBER, value, ["other"]) for value in ("2.0", True, 2**70 + 1, 2.5)),
    ],
)
async def test_branch(environment, config, payload, ports):
    assert await process(build(environment, "BRANCH", config), payload) == [(port, payload) for port in ports]


async def test_splitter(environment):
    splitter, attempt = build(environment, "SPLITTER", {"itemsPath": "payload.rows"}), FakeAttempt()
    assert await process(splitter, {"rows": [{"a": 1}, None]}, attempt) == [("default", {"a": 1}), ("default", None)]
    assert [item.metadata for item in attempt.emitted] == [{"index": 0, "count": 2}, {"index": 1, "count": 2}]
    assert await process(splitter, {"rows": []}) == []


@pytest.mark.parametrize(
    ("node_type", "config", "payload", "error"),
    [
        ("BRANCH", {"cases": SIZES}, 1, "no case matches the message"),
        ("BRANCH", BY_KEY, "b", "no case matches the selector's value 'b'"),
        ("BRANCH", {"cases": {"payload": "p"}}, 1, r"cases\[payload\]: it must give true or false"),
        ("SPLITTER", {"itemsPath": "payload"}, "abc", "itemsPath: it must give a list"),
        ("SUB_WORKFLOW", {"workflowId": "c", "payload": ["${payload}"] * 3}, "x" * 400_000, "max-message"),
    ],
    ids=range(5),
)
async def test_bad_messages(environment, node_type, config, payload, error):
    with pytest.raises(NodeError, match=error):
        await process(build(environment, node_type, config), payload)


@pytest.mark.parametrize(
    ("node_type", "config", "places"),
    [
        ("BRANCH", {"cases": {"1 +": "a", "'text'": "b"}}, ["cases[1 +]", "cases['text']"]),
        ("BRANCH", {"cases": {"true": "a"}, "defaultPort": "error"}, ["defaultPort"]),
        ("BRANCH", {"cases": {"true": "a"}, "selector": "payload"}, ["selector"]),
        ("BRANCH", {"cases": {"a": "a"}, "mode": "SELECT_KEY"}, ["selector"]),
        ("SPLITTER", {"itemsPath": "rows"}, ["itemsPath"]),
        ("AGGREGATE", {"size": 0, "timeoutMs": "1"}, ["size", "timeoutMs"]),
        ("SUB_WORKFLOW", {"workflowId": "c", "concurrency": 17}, ["concurrency"]),
        ("SUB_WORKFLOW", {"workflowId": "c", "payload": {"key": "${secret.key}"}}, ["payload"]),
    ],
)
async def test_bad_options(environment, node_type, config, places):
    with pytest.raises(BadInput) as refusal:
        build(environment, node_type, config)
    assert [problem.field.partition(".config.")[2] for problem in refusal.value.problems] == places


async def test_in_a_server(serve):
    def step(node_type, **config):
        return {"type": node_type, "config": config}

    async def run(workflow_id, items):
        ended = await api.finished(await api.started("s", workflow_id, {"items": items}))
        return ended, await api.results("s", ended["executionId"])

    api, split = (await serve()).api, step("SPLITTER", itemsPath="payload.items")
    call = step("SUB_WORKFLOW", workflowId="child", payload={"items": "${payload}"}, concurrency=4)
    workflows = {
        "pairs": chain(split, step("AGGREGATE", size=2)),
        "all": chain(split, step("AGGREGATE")),
        "timed": chain(split, step("DELAY", delayMs=200), step("AGGREGATE", size=9, timeoutMs=1)),
        "parent": chain(split, call),
        "child": chain(split, step("DELAY", delayMs=20)),
    }
    await api.apply(session("s", **workflows))

    assert (await run("pairs", [1, 2, 3]))[1] == [{"items": [1, 2], "count": 2}, {"items": [3], "count": 1}]
    assert (await run("all", [1, 2, 3]))[1] == [{"items": [1, 2, 3], "count": 3}]
    assert (await run("all", []))[1] == []
    assert [batch["items"] for batch in (await run("timed", [1, 2]))[1]] == [[1], [2]]

    longest_first = [list(range(length)) for length in (9, 5, 1, 0)]
    _, children = await run("parent", longest_first)
    assert [child["results"] for child in children] == longest_first
    assert (await api.run(children[0]["executionId"]))["status"] == children[0]["status"] == "SUCCESS"

    failed, _ = await run("parent", ["no list"])
    assert failed["status"] == "FAILURE"
    assert "of 'child' ended FAILURE" in str(failed)
    assert "it must give a list" in str(failed)
