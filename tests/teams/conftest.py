import json

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer


@pytest.fixture
async def service():
    """It answers with a redirect to `?to=`, or else with 200, and keeps the headers of each request."""

    async def answer(request):
        server.requests.append(request.headers)
        if "to" in request.query:
            raise web.HTTPFound(request.query["to"])
        return web.json_response({})

    app = web.Application()
    app.router.add_get("/", answer)
    async with TestServer(app) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.port}/"
        yield server


@pytest.fixture
def settings_file(tmp_path):
    """Writes it in one step, and gives the arguments that name it."""

    def write(settings):
        (tmp_path / "next.json").write_text(json.dumps(settings))
        return ["--config", (tmp_path / "next.json").replace(tmp_path / "yukta.json")]

    return write
