from datetime import date
from itertools import combinations, islice, pairwise
from pathlib import Path

import pytest
import yaml
from pydantic import ValidationError

from tests.support.nodes import new_environment, result
from yukta.contracts.documents import SessionDocument, WorkflowDocument
from yukta.contracts.errors import BadInput
from yukta.contracts.problems import MAX_PROBLEMS
from yukta.nodes.compiler import Compiler
from yukta.nodes.registry import load_registry
from yukta.workflow.plan import Link

EXAMPLES = Path(__file__).parents[2] / "examples" / "sessions"


@pytest.fixture
def compiler():
    return Compiler(load_registry(["examples.nodes"]), new_environment())


def node(node_id, node_type, **config):
    return {"nodeId": node_id, "type": node_type, "config": config}


def edge(source, target, port=None):
    return {"source": source, "target": target, "sourcePort": port}


def delay(node_id="mid", **config):
    return node(node_id, "DELAY", **{"delayMs": 1, **config})


IN, OUT = node("in", "API_TRIGGER"), node("out", "CONSOLE_TERMINAL")


def workflow(middle=None, nodes=(), edges=()):
    return {"nodes": [IN, middle or delay(), OUT, *nodes], "edges": [edge("in", "mid"), edge("mid", "out"), *edges]}


def plan_of(compiler, document):
    return compiler.workflow(WorkflowDocument.model_validate(document), "w")


@pytest.mark.parametrize(
    ("option", "advice"),
    [
        ("concurrency", "config.engine.concurrency"),
        ("retry", "config.engine.retry"),
        ("on_error", "config.engine.onError"),
        ("maxAttempts", "config.engine.retry.maxAttempts"),
        ("timeout_seconds", "config.timeoutSeconds"),
    ],
)
def test_an_option_that_only_seems_to_steer_the_engine_gets_a_warning(compiler, option, advice):
    only_on_workers = node("mid", "REMOTE", width=3, timeoutSeconds=1, engine={"placement": {}}, **{option: 10})
    [warning] = plan_of(compiler, workflow(only_on_workers)).warnings
    assert warning.field == f"workflows.w.nodes[mid].config.{option}"
    assert advice in warning.message
    assert plan_of(compiler, workflow(node("mid", "SUB_WORKFLOW", workflowId="c", concurrency=4))).warnings == ()


def test_edges_between_two_nodes_make_one_link(compiler):
    middle = node("mid", "FILTER", condition="true", discardPort="rest", engine={"onError": "ROUTE"})
    edges = [edge("mid", "out", "error"), edge("mid", "out", "*"), edge("mid", "bin", "rest"), edge("in", "out")]
    plan = plan_of(compiler, workflow(middle, [node("bin", "CONSOLE_TERMINAL")], edges))
    assert plan.nodes[1].links == (Link(2, frozenset({"error"}), True), Link(3, frozenset({"rest"}), False))
    assert [planned.parents for planned in plan.nodes] == [(), (0,), (0, 1), (1,)]


@pytest.mark.parametrize(
    ("element_ms", "seconds", "expected_ms"), [(0, 0, 0), (500, 0, 500), (0, 2, 2000), (500, 0.25, 250), (5, 1, 5)]
)
def test_the_lesser_timeout_holds(compiler, element_ms, seconds, expected_ms):
    plan = plan_of(compiler, workflow(delay(timeoutSeconds=seconds, engine={"elementTimeoutMs": element_ms})))
    assert plan.nodes[1].attempt_timeout_ms == expected_ms


@pytest.mark.parametrize(
    ("document", "place", "message"),
    [
        (workflow(node("mid", "maper")), "nodes[mid].type", "did you mean 'MAPPER'?"),
        (workflow(node("mid", "ZZZ")), "nodes[mid].type", "--nodes"),
        ({**workflow(), "nodes": [node("in", "API_TRIGER"), delay(), OUT]}, "nodes[in].type", "'API_TRIGGER'"),
        (workflow(node("mid", "DELAY")), "nodes[mid].config.delayMs", "required"),
        (workflow(delay(delayMs=-1)), "nodes[mid].config.delayMs", "greater than"),
        (workflow(delay(engin={})), "nodes[mid].config.engin", "did you mean 'engine'?"),
        (workflow(delay(zzz=1)), "nodes[mid].config.zzz", "the options are delayMs"),
        (
            workflow(delay(engine={"retry": {"maxAtempts": 1}})),
            "nodes[mid].config.engine.retry.maxAtempts",
            "'maxAttempts'",
        ),
        (
            workflow(node("mid", "AGGREGATE", size=2, engine={"placement": {}})),
            "nodes[mid].config.engine.placement",
            "cannot run on a worker",
        ),
        (workflow(delay(timeoutSeconds="1")), "nodes[mid].config.timeoutSeconds", "number"),
        (workflow(nodes=[delay()]), "nodes[mid].nodeId", "duplicate"),
        (workflow(nodes=[delay("lost")]), "nodes[lost]", "unreachable"),
        (workflow(edges=[edge("mid", "outt")]), "edges[2].target", "did you mean 'out'?"),
        (workflow(edges=[edge("mid", "out", "defualt")]), "edges[2].sourcePort", "did you mean 'default'?"),
        (workflow(edges=[edge("mid", "out", "error")]), "edges[2].sourcePort", "onError: ROUTE"),
        (workflow(nodes=[delay("x")], edges=[edge("out", "x")]), "edges[2].source", "terminal"),
        (workflow(nodes=[node("x", "API_TRIGGER")], edges=[edge("mid", "x")]), "edges[2].target", "trigger"),
        (workflow(edges=[edge("mid", "mid")]), "edges", "mid -> mid"),
        (
            workflow(nodes=[delay("a"), delay("b")], edges=[edge("mid", "a"), edge("a", "b"), edge("b", "mid")]),
            "edges",
            "mid -> a -> b -> mid",
        ),
        ({"nodes": [IN]}, "nodes", "no terminal"),
        ({"nodes": [OUT]}, "nodes", "no trigger"),
        ({**workflow(), "workflowId": "other"}, "workflowId", "differs from its key"),
    ],
)
def test_one_mistake_is_one_problem_with_its_place(compiler, document, place, message):
    with pytest.raises(BadInput) as refusal:
        plan_of(compiler, document)
    [problem] = refusal.value.problems
    assert problem.field == f"workflows.w.{place}"
    assert message in problem.message


def test_every_problem_of_a_session_is_reported(compiler):
    broken = node("mid", "MAPPER", mapping={"a": "1 +", "b": "("}, engine={"onError": "NO"})
    workflows = {"one": workflow(broken), "fine": workflow(), "two": {"nodes": [IN]}}
    with pytest.raises(BadInput) as refusal:
        compiler.session(SessionDocument.model_validate({"sessionId": "s", "workflows": workflows}))
    assert [problem.field for problem in refusal.value.problems] == [
        "workflows.one.nodes[mid].config.engine.onError",
        "workflows.one.nodes[mid].config.mapping.a",
        "workflows.one.nodes[mid].config.mapping.b",
        "workflows.two.nodes",
    ]


def test_the_largest_workflow_compiles_and_its_problems_are_bounded(compiler):
    nodes = [IN, *(node(f"n{i}", "MAPPER", mapping={"n": f"payload.n + {i}"}) for i in range(498)), OUT]
    ids = [each["nodeId"] for each in nodes]
    pairs = [*pairwise(ids), *islice(combinations(ids, 2), 1501)]
    assert len(plan_of(compiler, {"nodes": nodes, "edges": [edge(*pair) for pair in pairs]}).nodes) == 500
    with pytest.raises(BadInput) as refusal:
        plan_of(compiler, {"nodes": nodes, "edges": [edge(f"{a}?", f"{b}?") for a, b in pairs]})
    assert len(refusal.value.problems) == MAX_PROBLEMS


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"nodes": [IN] * 501}, "at most 500"),
        ({"nodes": [IN], "edges": [edge("a", "b")] * 2001}, "at most 2000"),
        ({"nodes": [node("a/b", "DELAY")]}, "may not contain"),
        ({"nodes": [{**IN, "colour": "red"}]}, "Extra inputs"),
        ({"nodes": [delay(when=date(2020, 1, 1))]}, "not JSON"),
        ({"nodes": [delay(ratio=float("nan"))]}, "not JSON"),
    ],
)
def test_documents_are_bounded_and_json(document, message):
    with pytest.raises(ValidationError, match=message):
        WorkflowDocument.model_validate(document)


async def test_the_examples(compiler):
    documents = [SessionDocument.model_validate(yaml.safe_load(path.read_text())) for path in EXAMPLES.glob("*.yaml")]
    plans = {document.session_id: compiler.session(document) for document in documents}
    assert await result(plans["hello"]["greet"].nodes[1].processor, {"name": "Ada"}) == {"greeting": "Hello, Ada"}
    counted = await result(plans["words"]["count"].nodes[1].processor, {"text": "to be or not to be"})
    assert counted == {"words": 6, "top": {"to": 2, "be": 2}}
