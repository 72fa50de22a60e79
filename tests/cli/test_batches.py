"""`yukta workflow start-batch`."""

from tests.cli.test_parked import shop as shop

STARTS = """\ufeffstarts:\r
  - {sessionId: shop, workflowId: nap, payload: 1ms, idempotencyKey: a}\r
  - {sessionId: shop, workflowId: absent}\r
"""


async def test_a_file_of_starts_gives_a_line_for_each(shop, tmp_path):
    api, said = shop
    (file := tmp_path / "starts.yaml").write_text(STARTS)
    first = await said(f"workflow start-batch {file}", code=1)
    [run] = (await api.get("/api/executions")).data
    assert f"1 {run['executionId']} " in first and "2 - 404: " in first and "1 of 2 starts were not accepted" in first
    file.write_text(STARTS.rsplit("  - ", 1)[0])
    assert "(replayed)" in await said(f"workflow start-batch {file}")
    file.write_text("[1]")
    assert "start 1 is not an object" in await said(f"workflow start-batch {file}", code=1)
