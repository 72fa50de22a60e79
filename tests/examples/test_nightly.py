"""The nightly job of docs/schedules.md, with its commands as the page has them."""

import asyncio
import re
import shlex
from contextlib import suppress

import aiohttp
import pytest

from tests.failover.test_schedules import RESUMING
from tests.support.server import eventually
from tests.support.tools import REPOSITORY
from yukta.cli.main import run

PAGE = (REPOSITORY / "docs/schedules.md").read_text()
COMMANDS = [shlex.split(line) for line in re.findall(r"^yukta (.+)$", PAGE, re.MULTILINE)]
# London has no 01:30 on 30 March 2025.
REPORTS = [f"leeds/2025-03-{time}:00.000Z" for time in ("29T01:30", "30T01:00", "31T00:30")]
STEPS = ["night", "export", "name", "out"]


@pytest.mark.parametrize("kills", ["none", "backfill", pytest.param("every step", marks=pytest.mark.long)])
async def test_a_backfill_makes_each_report_once(serve, kills):
    server = await serve(RESUMING)
    api = server.api

    async def runs():
        return (await api.get("/api/executions?sessionId=nightly")).data[::-1]

    async def cut_short_a_backfill():
        nights = {"from": "2025-03-29T00:00:00Z", "to": "2025-04-01T00:00:00Z"}
        sending = asyncio.create_task(api.post("/api/schedules/nightly/report/backfill", nights))
        await eventually(runs, interval_s=0)
        await server.restart()
        with suppress(aiohttp.ClientError):
            await sending

    async def has_begun(number, node_id):
        tasks = (await api.run((await runs())[number]["executionId"]))["tasks"]
        return any(task["nodeId"] == node_id and task["status"] != "PENDING" for task in tasks)

    for command in COMMANDS:
        if "backfill" in command and kills != "none":
            await cut_short_a_backfill()
        assert await asyncio.to_thread(run, [*command, "--url", server.url]) == 0, command
        if "backfill" in command and kills == "every step":
            for number, node_id in ((number, node_id) for number in range(3) for node_id in STEPS):
                await eventually(lambda: has_begun(number, node_id), interval_s=0)  # noqa: B023
                await server.restart()
        elif kills == "every step":
            await server.restart()

    reports = []
    for each in await runs():
        assert (await api.finished(each["executionId"]))["status"] == "SUCCESS"
        reports += [result["report"] for result in await api.results("nightly", each["executionId"])]
    assert [report for report in reports if "/2025-03" in report] == REPORTS
