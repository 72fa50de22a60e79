"""Each check of the k6 scripts fails on the fault that it is for, in a real server."""

import asyncio
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.load.support import KEYED, k6, session_file
from tests.support.server import chain, delay, eventually

ENDLESS = chain(delay(3_600_000))


async def test_a_healthy_server_passes_and_is_left_without_sessions(serve, tmp_path):
    server = await serve(KEYED)
    result = await k6("perf", server.url, tmp_path)
    assert result.failed_checks == set()
    summary, runs = result.summary, (await server.api.get("/api/executions")).data
    assert (summary["successPercent"], summary["stuckRuns"], summary["starts"]) == (100, 0, len(runs))
    workflows = ["passthrough", "mapper", "filter", "chain", "diamond"]
    assert {(run["sessionId"], run["workflowId"]) for run in runs} == set(
        zip(summary["sessions"], workflows, strict=True)
    )
    assert all(0 < row["p50"] <= row["p99"] <= row["max"] for row in summary["latencyMs"])
    assert summary["peakRssMiB"] > 0
    assert (await server.api.get("/api/sessions")).data == []


async def test_refusals_are_counted_by_reason_and_runs_that_never_end_fail(serve, tmp_path):
    limits = {"max-concurrent-per-workflow": 1, "queue-capacity-per-workflow": 1, "max-starts-per-minute": 3}
    server = await serve(KEYED | {f"yukta.execution.{name}": value for name, value in limits.items()})
    workflows = session_file(tmp_path, endless=ENDLESS, quick=chain())
    result = await k6("load", server.url, tmp_path, WORKFLOWS=workflows, RATE="20", PATIENCE="1s")
    assert result.failed_checks == {"stuck_runs", "starts_overdue"}
    assert result.summary["stuckRuns"] == 2  # One runs and one waits.
    refused = {
        reason: await server.api.metric("yukta_executions_rejected_total", reason=reason)
        for reason in ("rate_limit", "workflow_queue_full")
    }
    assert result.summary["refusedByReason"] == refused
    assert all(f"{reason} {count:.0f}" in result.output for reason, count in refused.items())
    assert result.summary["successPercent"] == 100 * 3 / result.summary["starts"]


async def test_a_server_that_loses_its_store_has_missing_runs(serve, tmp_path):
    server = await serve(KEYED)
    workflows = session_file(tmp_path, endless=ENDLESS)
    test = asyncio.create_task(k6("load", server.url, tmp_path, WORKFLOWS=workflows, VUS="2"))

    async def both_are_stored():
        with closing(sqlite3.connect(server.data_dir / "yukta.db")) as store:
            return store.execute("SELECT count(*) FROM yukta_runs").fetchone() == (2,)

    await eventually(both_are_stored)
    await server.api.set_limits(maxConcurrent=2)  # A later commit: its answer leaves after those to both starts.
    await server.kill()
    shutil.rmtree(server.data_dir)
    await server.start()
    result = await test
    assert {"starts_missing", "server_restarts", "starts_succeeded"} <= result.failed_checks
    assert result.summary["droppedIterations"] > 0


async def test_dropped_status_events_and_failed_runs_fail(serve, tmp_path):
    server = await serve(KEYED)
    with closing(sqlite3.connect(server.data_dir / "yukta.db")) as store:
        store.execute(
            "CREATE TRIGGER refuse BEFORE INSERT ON yukta_runs WHEN NEW.workflow_id = 'diamond' "
            "BEGIN SELECT RAISE(ABORT, 'no'); END"
        )
    # Without a name, the mapper fails.
    result = await k6("load", server.url, tmp_path, WORKFLOWS="passthrough,mapper,diamond", PAYLOAD="{}")
    assert result.failed_checks == {"dropped_status_events", "starts_errored", "starts_failed"}
    dropped = await server.api.metric("yukta_tracker_dropped_total", type="state")
    assert result.summary["droppedStatusEvents"] == dropped


async def test_the_request_rate_limit_ends_the_test_with_advice(serve, tmp_path):
    server = await serve(KEYED | {"yukta.rate-limit-per-minute": 5})
    result = await k6("load", server.url, tmp_path, WORKFLOWS="mapper", HOLD="10m")
    assert result.failed_checks == {"refused_request_rate", "final_checks", "full_length"}
    assert result.summary["stuckRuns"] is None
    assert "-Dyukta.rate-limit-per-minute=0" in result.summary["advice"][0]


@pytest.mark.long
async def test_the_soak_finds_a_node_that_leaks(serve, tmp_path):
    server = await serve(KEYED, nodes=["tests.load.leaky_nodes"])
    workflows = session_file(tmp_path, leak=chain({"type": "LEAK"}))
    result = await k6("soak", server.url, tmp_path, WORKFLOWS=workflows, DURATION="4s")
    assert result.failed_checks - {"growing_cpuCores"} == {"growing_rssMiB", "growing_threads"}
