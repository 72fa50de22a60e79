"""Session files are checked with no server, and every way of checking names the same line and column."""

import asyncio
import json
import os
import sys
from pathlib import Path

import pytest
import yaml

from tests.docs.pages import follow, steps
from yukta.contracts.errors import BadInput
from yukta.control.offline import load_session
from yukta.nodes.registry import load_registry

EXAMPLES = Path(__file__).parents[2] / "examples"
GOOD = """\
# The shop.
sessionId: shop
workflows:
  v1.order:
    nodes:
      - {nodeId: "2", type: API_TRIGGER}
      - nodeId: a.b[0]
        type: DELAY
        config: &slow
          delayMs: 5
          engine: {retry: {maxAttempts: 2}}
      - nodeId: "0"
        type: DELAY
        config: {<<: *slow, timeoutSeconds: 9}
      - {nodeId: out, type: CONSOLE_TERMINAL}
    edges:
      - {source: "2", target: "a.b[0]"}
      - {source: "a.b[0]", target: "0"}
      - {source: "0", target: out}
"""
MISTAKES = [
    ("type: API_TRIGGER", "type: API_TRIGER", "6:23", "did you mean 'API_TRIGGER'?"),
    ("type: API_TRIGGER", "type: API_TRIGGER, colour: red", "6:42", "did you mean 'color'?"),
    ("maxAttempts", "maxAtempts", "11:28", "did you mean 'maxAttempts'?"),
    ("timeoutSeconds: 9", "timeoutSeconds: -1", "14:29", "greater than or equal to 0"),
    ("target: out}", "target: ouy}", "19:23", "did you mean 'out'?"),
    (", type: CONSOLE_TERMINAL", "", "15:9", "type: Field required"),
    ("    edges:", "    zzz:", "16:5", "the fields are workflowId, description, input, nodes, edges"),
    ("    edges:", "      - {nodeId: out, type: CONSOLE_TERMINAL}\n    edges:", "16:10", "duplicate node id"),
    ("delayMs: 5", "delayMs: 5: 6", "10:21", "mapping values are not allowed"),
]


def problems(file):
    with pytest.raises(BadInput) as caught:
        load_session(file, load_registry([]))
    return list(map(str, caught.value.problems))


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
@pytest.mark.parametrize(("right", "wrong", "place", "advice"), MISTAKES)
def test_a_mistake_has_its_place_and_advice(tmp_path, encoding, newline, right, wrong, place, advice):
    (file := tmp_path / "shop.yaml").write_text(GOOD.replace(right, wrong), encoding=encoding, newline=newline)
    assert any(line.startswith(f"{file}:{place}: ") and advice in line for line in problems(file)), problems(file)


def test_json_with_comments_and_tabs_has_places_too(tmp_path):
    document = {"$schema": "yukta.schema.json", "name": 'é \\" [{'} | yaml.safe_load(GOOD)
    text = "/* {\n */" + json.dumps(document, indent="\t")[:-2] + ", // }\n}"
    (file := tmp_path / "shop.json").write_text(text)
    assert list(load_session(file, load_registry([])).plans) == ["v1.order"]

    file.write_text(text.replace("timeoutSeconds", "timeoutSecs"))
    [(number, line)] = [each for each in enumerate(text.split("\n"), 1) if "timeoutSeconds" in each[1]]
    [problem] = problems(file)
    assert problem.startswith(
        f"{file}:{number}:{line.count(chr(9)) + 1}: workflows.v1.order.nodes[0].config.timeoutSecs"
    )


async def test_every_file_is_checked_offline_with_the_users_types(yukta, tmp_path):
    (tmp_path / "mine.py").write_text("from yukta import node\n@node('MINE')\ndef mine(payload, ctx): ...\n")
    (own := tmp_path / "own.yaml").write_text(GOOD.replace("DELAY", "MINE").replace("delayMs", "concurrency"))
    (bad := tmp_path / "bad.yaml").write_text(GOOD.replace("target: out}", "target: out, port: a}"))
    (lone := tmp_path / "lone.yaml").write_text("edges: []\nnodes:\n- {nodeId: a, type: NOPE}")
    yukta.env |= {"YUKTA_SERVER_URL": "not a server", "PYTHONPATH": f"{tmp_path}:{yukta.env.get('PYTHONPATH', '')}"}
    examples = [EXAMPLES / "sessions/hello.yaml", EXAMPLES / "saga/session.yaml"]
    good, mixed, unloaded = await asyncio.gather(
        yukta("session validate --offline --nodes mine", own, *examples),
        yukta("session validate --offline --nodes mine", bad, tmp_path / "absent.yaml", lone, own),
        yukta("session validate --offline -o json", own),
    )
    assert good.text.count("is valid") == len(examples) + 1
    assert good.err.startswith(f"Warning: {own}:10:11: ")
    assert (mixed.code, mixed.out) == (1, f"{own}: The session is valid\n")
    errors = [line.split(": ")[1] for line in mixed.err.splitlines() if line.startswith("yukta: ")]
    assert errors == [f"{bad}:19:36", f"{tmp_path}/absent.yaml", f"{lone}:3:15"]
    first = json.loads(unloaded.out)["errors"][0]
    assert (unloaded.code, first["file"], first["line"], first["column"]) == (1, str(own), 8, 9)


@pytest.mark.parametrize("mistake", MISTAKES[:2])
async def test_a_server_and_its_folder_say_the_same(serve, yukta, tmp_path, mistake):
    (folder := tmp_path / "sessions").mkdir()
    (file := folder / "shop.yaml").write_text(GOOD.replace(*mistake[:2]))
    yukta.aim_at(server := await serve(arguments=["--sessions", folder]))
    [expected] = problems(file)
    for outcome in await asyncio.gather(yukta("session validate", file), yukta("session apply", file)):
        assert outcome.error == f"yukta: {expected}"
    assert (await server.api.get("/actuator/health")).json["sessionFiles"] == {"shop.yaml": expected}


def test_the_manuals_commands_run(yukta, tmp_path):
    (tmp_path / "examples").symlink_to(EXAMPLES)
    env = yukta.env | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{yukta.env['PATH']}"}
    checked, _ = follow(steps("docs/checking.md"), tmp_path, env, {})
    assert "words.yaml: The session is valid" in checked
    assert "COUNT_WORDS" in (tmp_path / "yukta.schema.json").read_text()
