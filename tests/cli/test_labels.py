"""Labels, and stopping and restarting many runs, from the CLI."""

import io

from tests.cli.test_parked import shop as shop


async def test_runs_are_labelled_found_stopped_and_restarted(shop, monkeypatch):
    api, said = shop
    for number in (1, 2):
        start = f'workflow start shop nap --payload "1h" --label batch=7 --label n={number}'
        await said(f"{start} --concurrency-key k{number} --idempotency-key i{number}")
    for words in ("executions list --label batch=7 --label n=2", "history shop --concurrency-key k2"):
        [_, row] = (await said(f"workflow {words}")).splitlines()
        assert row.endswith("batch=7, n=2")
    assert "n=2" not in await said("workflow executions search --idempotency-key i1")
    assert "NAME=VALUE" in await said("workflow start shop nap --label batch", code=1)
    assert "two values" in await said("workflow executions stop-all --label n=1 --label n=2", code=1)
    assert "at least one filter" in await said("workflow executions stop-all --yes", code=1)

    stop = "workflow executions stop-all --label batch=7"
    assert await said(f"{stop} --dry-run") == "2 runs to stop\n"
    for typed, code, words in [("", 1, "--yes"), ("n\n", 1, "nothing was changed"), ("y\n", 0, "2 accepted")]:
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        printed = await said(stop, code)
        assert "Stop 2 runs?" in printed and words in printed

    restart = "workflow executions restart-all --label batch=7 --yes"
    await api.post("/api/admin/drain")
    assert (await said(restart, code=1)).count(" draining ") == 2
    await api.delete("/api/admin/drain")
    assert await said(restart) == "2 accepted, 0 refused\n"
    assert await said(restart) == "0 runs to restart, 2 done already\n"
