"""examples/github, as the manual shows it and with its server killed at each step."""

import asyncio
import os
import sys

import pytest
import yaml
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from tests.docs.pages import follow, steps
from tests.failover.test_schedules import RESUMING
from tests.support.hooks import SECRET, from_github
from tests.support.server import PATIENCE_S, eventually
from tests.support.tools import REPOSITORY

SESSION, HOOK = "examples/github/session.yaml", "/hooks/site/deploy"
ENV = {"YUKTA_SECRET_GITHUB": SECRET}
DEPLOYED = {"ref": "refs/heads/main", "commit": "c3"}


class Deployments:
    def __init__(self):
        self.calls, self.answers = asyncio.Queue(), asyncio.Event()

    async def handle(self, request):
        self.calls.put_nowait(await request.json())
        await self.answers.wait()
        return web.json_response({})

    async def next(self):
        return await asyncio.wait_for(self.calls.get(), PATIENCE_S)

    def session_text(self, debounce):
        text = (REPOSITORY / SESSION).read_text()
        return text.replace(":9000", f":{self.port}").replace("debounce: 30s", f"debounce: {debounce}")


@pytest.fixture
async def deployments():
    deployments = Deployments()
    async with RawTestServer(deployments.handle, host="127.0.0.1") as site:
        deployments.port = site.port
        yield deployments
        deployments.answers.set()


async def push(api, commit):
    answer = await api.post(HOOK, **from_github({"ref": "refs/heads/main", "after": commit}, commit))
    assert answer.status == 202
    return answer.data["executionId"]


async def test_the_manual_s_pushes_make_one_run_that_waits(serve, deployments, tmp_path):
    server = await serve(env=ENV)
    (file := tmp_path / "session.yaml").write_text(deployments.session_text("4m"))
    path = f"{os.path.dirname(sys.executable)}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | ENV | {"YUKTA_SERVER_URL": server.url, "PATH": path}
    replace = {SESSION: str(file), "http://127.0.0.1:9858": server.url}
    [output] = await asyncio.to_thread(follow, steps("docs/webhooks.md"), tmp_path, env, replace)
    [run] = (await server.api.get("/api/executions?sessionId=site")).data
    assert (run["status"], output.count(run["executionId"])) == ("QUEUED", 3)
    assert HOOK in output
    assert (await server.api.post(HOOK, **from_github({"zen": "Hi"}, event="ping"))).status == 204


@pytest.mark.long
async def test_a_kill_at_every_step_changes_no_outcome(serve, database_url, deployments):
    server = await serve(RESUMING, database_url=database_url, env=ENV)
    api = server.api
    # The quiet time must outlast a restart, which the lease makes slow on a busy machine.
    await api.apply(yaml.safe_load(deployments.session_text("20s")))
    run_ids = set()
    for commit in ("a1", "b2", "c3"):
        run_ids.add(await push(api, commit))
        await server.restart()
    run_ids.add(await push(api, "a1"))
    [run_id] = run_ids

    async def is_due():
        return not (await api.run(run_id))["parked"]

    await eventually(is_due)
    assert await deployments.next() == DEPLOYED
    await server.restart()
    assert await deployments.next() == DEPLOYED
    deployments.answers.set()
    assert (await api.finished(run_id))["status"] == "SUCCESS"
    await server.restart()
    assert await push(api, "c3") == run_id
    assert len((await api.get("/api/executions?sessionId=site")).data) == 1
    assert deployments.calls.empty()
