import json

import pytest

from tests.support.server import chain, session

TEXT = "é 語 😀"


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
async def test_json_stays_json_in_any_encoding(serve, yukta, encoding):
    server = await serve()
    yukta.aim_at(server)
    await server.api.apply(session("shop", work=chain()))
    run_id = (await server.api.finished(await server.api.started("shop", "work", TEXT)))["executionId"]
    env = {"PYTHONIOENCODING": encoding}
    events = (await yukta("result -o json", run_id, env=env)).data["events"]
    assert [event["payload"] for event in events if event["kind"] == "RESULT"] == [TEXT]
    assert json.loads((await yukta("result", run_id, env=env)).text) == TEXT
