"""Start rules through the API, a client and the CLI."""

from datetime import UTC, datetime

from tests.cli.test_parked import NAP
from tests.cli.test_parked import shop as shop
from tests.support.server import session
from yukta.client import AsyncClient


async def test_a_start_is_held_and_the_next_is_skipped(shop):
    api, said = shop
    await api.apply(session("shop", nap=NAP | {"start": {"onConflict": "SKIP"}}))
    async with AsyncClient(api.url) as client:
        first = await client.start("shop", "nap", "0", start_at=datetime(2900, 1, 1, tzinfo=UTC))
        assert first.keys() == {"executionId", "status"}
        assert await client.start("shop", "nap") == first | {"skipped": True}
    run_id = first["executionId"]
    assert (await api.run(run_id))["waiting"]["until"] == "2900-01-01T00:00:00.000Z"
    assert "its startAt holds it" in await said(f"workflow status {run_id}")
    assert "Skipped" in await said("workflow start shop nap")
    body = {"sessionId": "shop", "workflowId": "nap"}
    assert (await api.post("/api/workflow/start?wait=1ms", body)).data["skipped"]
    assert "QUEUED" in await said("workflow start shop nap --concurrency-key b --start-at 2h")
    assert "options.startAt" in await said("workflow start shop nap --start-at soon", code=1)
