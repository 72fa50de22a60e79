"""`/livez` and `/readyz`, for a worker that is given `yukta.metrics.port`."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from aiohttp import web

from yukta.contracts.errors import YuktaError


@asynccontextmanager
async def serving_probes(host: str, port: int, is_connected: Callable[[], bool]) -> AsyncIterator[None]:
    async def live(_: web.Request) -> web.Response:
        return web.Response(text="ok")

    async def ready(_: web.Request) -> web.Response:
        return web.Response(text="ok") if is_connected() else web.Response(status=503, text="no leader")

    app = web.Application()
    app.add_routes([web.get("/livez", live), web.get("/readyz", ready)])
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            # Either wildcard is every address of each family that the machine has: a kubelet may use either.
            await web.TCPSite(runner, None if host in ("0.0.0.0", "::") else host, port).start()
        except OSError as error:
            raise YuktaError(f"cannot listen on {host} port {port}: {error}") from None
        yield
    finally:
        await runner.cleanup()
