import asyncio
import json

import pytest

from tests.cli.test_client import assert_is
from tests.support.parcels import HEAVY, NODES, PARCELS, weighing
from tests.support.server import session
from yukta.client import AsyncClient, Client, Conflict, answers


async def test_the_input_that_failed_among_a_thousand_is_found_and_run_again(yukta, serve):
    server = await serve(nodes=[NODES])
    api = server.api
    yukta.aim_at(server)
    await api.apply(session("shop", weigh=weighing()))
    run_id = (await api.finished(await api.started("shop", "weigh", PARCELS)))["executionId"]

    shown = (await yukta("executions show", run_id, "--node", "step2", "--failed")).text
    assert shown.count("Received:") == 1 and json.dumps(HEAVY) in shown and shown.count("too heavy") == 2
    assert (await yukta("executions show --payload", run_id)).data == PARCELS
    timeline = await yukta("executions show --timeline --limit 5", run_id)
    assert "QUEUED" in timeline.text and "ATTEMPT" in timeline.text and "raise --limit" in timeline.err
    assert "needs --node" in (await yukta("executions show --failed", run_id)).error

    await api.apply(session("shop", weigh=weighing(most=100)))
    again = await yukta.data("executions restart --from-failure --wait", run_id)
    assert (again["status"], again["tasks"][2]["metadata"]["processed"]) == ("SUCCESS", 1000)


async def test_both_clients_give_a_runs_results_and_messages(serve):
    server = await serve(nodes=[NODES])
    await server.api.apply(session("shop", weigh=weighing()))
    light, heavy = {"parcels": PARCELS["parcels"][:2]}, {"parcels": [HEAVY]}

    def blocking():
        client = Client(server.url)
        run = client.run(client.start("shop", "weigh", light))
        return run.results(), run.payload(), [*run.messages("step2")], [*run.timeline()], run.id

    results, payload, messages, spans, run_id = await asyncio.to_thread(blocking)
    assert (results, payload, len(messages)) == ([{"weighed": 0}, {"weighed": 1}], light, 2)
    assert_is(messages, list[answers.Message])
    assert_is(spans, list[answers.Span])
    async with AsyncClient(server.url) as client:
        assert await client.run(run_id).results() == results
        run = client.run(await client.start("shop", "weigh", heavy))
        with pytest.raises(Conflict, match="too heavy"):
            await run.results()
        assert [each["received"]["payload"] async for each in run.messages("step2", failed=True)] == [HEAVY]
