"""How the soak judges a trend, against a mock whose use of resources follows a given curve."""

import asyncio
import time

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Mock

from tests.load.support import k6

DURATION_S = 4


def mock_server(rss_mib=lambda _: 100, threads=lambda _: 5, cpu_s=lambda _: 0):
    """Each curve takes the share of the test that has passed."""
    began = time.monotonic()
    curves = {
        "process.memory.rss": lambda share: rss_mib(share) * 2**20,
        "process.threads": threads,
        "process.cpu": cpu_s,
    }

    async def answer(request):
        nonlocal began
        if request.path == "/api/sessions":
            began = time.monotonic()
        if request.path == "/api/executions":
            return web.json_response({"data": []})
        value = curves.get(request.path.rpartition("/")[2], lambda _: 0)((time.monotonic() - began) / DURATION_S)
        body = {"data": {"executionId": "run", "status": "SUCCESS"}, "measurements": [{"value": value}]}
        return web.json_response(body, status=202 if request.path == "/api/workflow/start" else 200)

    app = web.Application()
    app.router.add_route("*", "/{path:.*}", answer)
    return Mock(app)


@pytest.mark.long
async def test_only_steady_growth_after_the_warm_up_fails(tmp_path):
    async def failed_checks(name, duration_s=DURATION_S, **curves):
        (tmp_path / name).mkdir()
        async with mock_server(**curves) as mock:
            result = await k6("soak", str(mock.make_url("")), tmp_path / name, DURATION=f"{duration_s}s", RATE="2")
        return result.failed_checks

    assert await asyncio.gather(
        failed_checks("cache", rss_mib=lambda share: 100 + 400 * min(share, 0.3)),
        failed_checks("jump", rss_mib=lambda share: 100 + 50 * (share > 0.7), threads=lambda share: 5 + share),
        failed_checks("cpu", cpu_s=lambda share: 10 * share**2),
        failed_checks("short", duration_s=1),
    ) == [set(), set(), {"growing_cpuCores"}, {"trends_judged"}]
