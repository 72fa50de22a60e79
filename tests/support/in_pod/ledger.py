"""Runs in the client pod: a record, outside the server, of the runs that are really running.

A run posts its name to /hold and gets no answer until it is released.
"""

import asyncio
import time

from aiohttp import web

routes = web.RouteTableDef()
holding = {}
record = {"started": [], "startTimes": [], "peak": 0, "open": False}


@routes.post("/hold")
async def hold(request):
    name = (await request.json())["name"]
    released = asyncio.Event()
    holding[released] = name
    record["started"].append(name)
    record["startTimes"].append(time.time())
    record["peak"] = max(record["peak"], len(holding))
    try:
        # An open ledger still holds a run for a moment, so that runs beyond a cap would overlap.
        await (asyncio.sleep(0.05) if record["open"] else released.wait())
    finally:
        del holding[released]
    return web.json_response({})


@routes.post("/release")
async def release(request):
    order = await request.json()
    record["open"] = order["open"]
    for released in list(holding)[: order["count"]]:
        released.set()
    return web.json_response({})


@routes.get("/")
async def read(_):
    return web.json_response({**record, "holding": list(holding.values())})


application = web.Application()
application.add_routes(routes)
web.run_app(application, port=8080, handler_cancellation=True, shutdown_timeout=0.1)
