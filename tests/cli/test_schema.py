"""`yukta schema`, read by a validator as an editor would."""

import json
import os

import jsonschema_rs
import pytest

from tests.support.server import chain, session
from tests.support.tools import REPOSITORY
from yukta.config.documents import read_documents
from yukta.control.editor_schema import session_schema
from yukta.nodes.registry import load_registry

TYPED = """\
from pydantic import BaseModel
from yukta import node
print("loading")

class Retry(BaseModel):
    cents: int

class Options(BaseModel):
    limit: Retry
    tries: list[int] = []

@node("CHARGE", config=Options)
def charge(payload, ctx): ...

@node("ANY")
def anything(payload, ctx): ...
"""


def with_node(kind, config=None, **more):
    return session("shop", work=chain({"type": kind, **({"config": config} if config else {}), **more}))


@pytest.fixture(scope="module")
def built_in():
    return jsonschema_rs.validator_for(session_schema(load_registry([])))


async def test_every_example_passes(yukta):
    async def check(file):
        modules = [
            each
            for each in (*file.parent.glob("*.py"), REPOSITORY / "examples/nodes.py")
            if "@node" in each.read_text()
        ]
        path = os.pathsep.join([*(str(each.parent) for each in modules), yukta.env.get("PYTHONPATH", "")])
        schema = await yukta("schema", *(f"--nodes={each.stem}" for each in modules), env={"PYTHONPATH": path})
        return jsonschema_rs.validator_for(schema.data)

    validators, checked = {}, 0
    for file in (REPOSITORY / "examples").rglob("*.yaml"):
        for _, document in read_documents(file):
            if "workflows" in document:
                key = file.parent if any(file.parent.glob("*.py")) else None
                validators[key] = validators.get(key) or await check(file)
                assert [(each.instance_path, each.message) for each in validators[key].iter_errors(document)] == []
                checked += 1
    assert checked >= 11


@pytest.mark.parametrize(
    "document",
    [
        with_node("MAPER", {"mapping": {}}),
        with_node("MAPPER"),
        with_node("MAPPER", {"mapping": {}, "mod": "TEMPLATE"}),
        with_node("MAPPER", {"mapping": {}, "mode": "TEMPLAT"}),
        with_node("DELAY", {"delayMs": "soon"}),
        with_node("DELAY", {"delayMs": 1, "engine": {"retry": {"maxAtempts": 2}}}),
        with_node("DELAY", {"delayMs": 1, "engin": {}}),
        with_node("DELAY", {"delayMs": 1}, colour="red"),
        with_node("ELSEWHERE", {"engine": {"placement": {"pol": "gpu"}}}),
        session("shop", work=chain() | {"edge": []}),
    ],
    ids=lambda document: json.dumps(document["workflows"]["work"]["nodes"][1])[:90],
)
def test_a_typo_does_not_pass(built_in, document):
    assert not built_in.is_valid(document)


def test_what_a_server_takes_passes(built_in):
    for document in (
        with_node("FILTER", {"condition": True, "timeoutSeconds": 3, "engine": {"throttle": "api"}}),
        with_node("HTTP_REQUEST", {"url": "http://localhost", "method": "post", "headers": {"x-version": 2}}),
        with_node("PROCESS_EXECUTOR", {"command": ["sleep", 1], "env": {"DEBUG": True}}),
        with_node("ELSEWHERE", {"any": 1, "engine": {"placement": {"pool": "gpu"}}}) | {"$schema": "yukta.json"},
    ):
        built_in.validate(document)


async def test_a_users_type_has_its_options_and_takes_placeholders(yukta, tmp_path):
    (tmp_path / "typed.py").write_text(TYPED)
    path = f"{tmp_path}{os.pathsep}{yukta.env.get('PYTHONPATH', '')}"
    schema = jsonschema_rs.validator_for((await yukta("schema --nodes typed", env={"PYTHONPATH": path})).data)
    schema.validate(with_node("ANY", {"what": "ever"}))
    schema.validate(with_node("CHARGE", {"limit": {"cents": 5}, "engine": {"retry": {"maxAttempts": 2}}}))
    schema.validate(with_node("CHARGE", {"limit": {"cents": "${payload.n}"}, "tries": ["${payload.n}", 2]}))
    for config in ({"limit": {"cents": "five"}}, {"limit": {"cents": 5}, "trys": []}, None):
        assert not schema.is_valid(with_node("CHARGE", config))
