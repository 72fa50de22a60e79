"""The operator's own probes and metrics."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web
from prometheus_client.aiohttp import make_aiohttp_handler


@asynccontextmanager
async def serve_probes(host: str | None, port: int, watching: asyncio.Event) -> AsyncIterator[None]:
    async def live(_: web.Request) -> web.Response:
        """An answer is enough: it comes from the reconcilers' event loop, and a dead watch ends the process."""
        return web.Response(text="ok\n")

    async def ready(_: web.Request) -> web.Response:
        return web.Response(text="ok\n") if watching.is_set() else web.Response(status=503, text="not watching yet\n")

    app = web.Application()
    app.add_routes([web.get("/livez", live), web.get("/readyz", ready), web.get("/metrics", make_aiohttp_handler())])
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await web.TCPSite(runner, host, port).start()
        yield
    finally:
        await runner.cleanup()
