"""What is accepted with a warning, from the document to the user."""

import json

import pytest

from tests.cli.conftest import Cli
from tests.support.ledger import NODES
from tests.support.server import chain, session
from yukta.contracts import payloads
from yukta.contracts.errors import BadInput
from yukta.control import definitions


async def test_warnings_reach_the_answers_the_command_line_and_the_log(serve, tmp_path):
    workflow = chain({"type": "GATE", "config": {"concurrency": 10}})
    (folder := tmp_path / "sessions").mkdir()
    (folder / "filed.json").write_text(json.dumps(session("filed", w=workflow)))
    (file := tmp_path / "shop.json").write_text(json.dumps(session("shop", w=workflow)))
    server = await serve(nodes=[NODES], arguments=["--sessions", folder])
    yukta = Cli()
    yukta.aim_at(server)

    [warning] = (await server.api.get("/api/sessions/filed")).data["warnings"]
    assert warning["field"].endswith(".config.concurrency")
    line = f"{warning['field']}: {warning['message']}"
    column = file.read_text().index('"concurrency"') + 1
    assert f"filed.json is applied, but check {folder}/filed.json:1:{column + 1}: {line}" in server.log
    for command in ("session validate", "session apply"):
        outcome = await yukta(command, file)
        assert (outcome.code, outcome.err) == (0, f"Warning: {file}:1:{column}: {line}\n")


async def test_a_stored_definition_runs_though_applying_it_is_refused(leader):
    def greeting(template):
        return chain({"type": "MAPPER", "config": {"mode": "TEMPLATE", "mapping": {"v": template}}})

    misspelt = greeting("{{upcase name}}!{{name}}")
    with pytest.raises(BadInput, match=r"config\.mapping\.v: .*unknown helper 'upcase'") as refusal:
        await leader.apply(misspelt)

    await leader.apply(greeting("{{name}}"))
    stored = payloads.encode(session("shop", work=misspelt))
    leader.term.runs.host.writer.put_document(definitions.KIND, definitions.key_of("shop", 1), stored)
    await leader.committed()
    await leader.take_over()

    run_id = await leader.start(payload={"name": "Ada"})
    assert (await leader.finished(run_id))["status"] == "SUCCESS"
    assert await leader.results(run_id) == [{"v": "!Ada"}]
    sessions = leader.term.sessions
    assert sessions.warnings(sessions.get("shop").definition.plans.values(), "shop") == list(refusal.value.problems)
