"""What the servers of one installation ask of each other."""

import asyncio
from functools import partial

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from yukta.api.call import Call, disconnection, not_leader
from yukta.api.routing import Routes
from yukta.election.peers import WATCH_PATH

routes = Routes("monitoring")

_MAX_WATCHERS = 64


# The function's name is public: it is part of the OpenAPI operation id.
@routes.add("GET", WATCH_PATH, None, gives=str, errors=(410, 503))
async def keep_vigil(call: Call, identity: str) -> ASGIApp:
    """For standbys, which know the leader's identity from the lease. The answer ends when it gives the lease up."""
    leadership = call.leadership
    if identity != leadership.identity:
        raise HTTPException(410, "this is another process")
    if leadership.term is None or len(leadership.watchers) >= _MAX_WATCHERS:
        raise not_leader()
    return partial(_hold_open, leadership.watchers)


async def _hold_open(watchers: list[asyncio.Future[None]], scope: Scope, receive: Receive, send: Send) -> None:
    released = asyncio.get_running_loop().create_future()
    watchers.append(released)
    gone = asyncio.create_task(disconnection(receive))
    try:
        await send({"type": "http.response.start", "status": 200, "headers": [(b"content-type", b"text/plain")]})
        await send({"type": "http.response.body", "body": b"leading\n", "more_body": True})
        await asyncio.wait([released, gone], return_when=asyncio.FIRST_COMPLETED)
        await send({"type": "http.response.body", "body": b"released\n"})
    finally:
        gone.cancel()
        if released in watchers:
            watchers.remove(released)
