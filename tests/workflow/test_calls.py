import pytest

from tests.support.nodes import new_environment
from tests.support.server import chain, session
from yukta.contracts.documents import SessionDocument
from yukta.contracts.errors import BadInput
from yukta.nodes.compiler import Compiler
from yukta.nodes.registry import load_registry


def compile_calls(calls):
    workflows = {
        caller: chain(*({"type": "SUB_WORKFLOW", "config": {"workflowId": callee}} for callee in callees))
        for caller, callees in calls.items()
    }
    document = SessionDocument.model_validate(session("s", **workflows))
    return Compiler(load_registry([]), new_environment()).session(document)


def test_five_levels_and_shared_children_are_fine():
    assert len(compile_calls({"a": "bf", "b": "cc", "c": "d", "d": "e", "e": "f", "f": ""})) == 6


@pytest.mark.parametrize(
    ("calls", "message"),
    [
        ({"a": ["chlid"], "child": ""}, "no workflow 'chlid'; did you mean 'child'?"),
        ({"a": "a"}, "in a cycle: a -> a"),
        ({"a": "b", "b": "c", "c": "a"}, "in a cycle: a -> b -> c -> a"),
        (
            {"z": "a", "a": "b", "b": "c", "c": "d", "d": "e", "e": "f", "f": "g", "g": ""},
            "at most 5 deep: a -> b -> c -> d -> e -> f -> g",
        ),
    ],
)
def test_bad_calls(calls, message):
    with pytest.raises(BadInput) as refusal:
        compile_calls(calls)
    [problem] = refusal.value.problems
    assert problem.field == "workflows.a.nodes[step1].config.workflowId"
    assert problem.message.endswith(message)
