"""What the servers of one installation ask of each other."""

import asyncio

from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from yukta.api.call import Call, disconnection, not_leader
from yukta.api.routing import Routes
from yukta.election.leadership import Leadership
from yukta.election.peers import VIGIL_PATH

routes = Routes("monitoring")

_MAX_VIGILS = 64


@routes.add("GET", VIGIL_PATH, None, gives=str, errors=(410, 503))
async def keep_vigil(call: Call, identity: str) -> Response:
    """For standbys, which know the leader's identity from the lease. The answer ends when it gives the lease up."""
    leadership = call.leadership
    if identity != leadership.identity:
        raise HTTPException(410, "this is another process")
    if leadership.term is None or len(leadership.vigils) >= _MAX_VIGILS:
        raise not_leader()
    return _Held(leadership)


class _Held(Response):
    def __init__(self, leadership: Leadership) -> None:
        self.background = None
        self._vigils = leadership.vigils

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        released = asyncio.get_running_loop().create_future()
        self._vigils.append(released)
        gone = asyncio.create_task(disconnection(receive))
        try:
            await send({"type": "http.response.start", "status": 200, "headers": [(b"content-type", b"text/plain")]})
            await send({"type": "http.response.body", "body": b"leading\n", "more_body": True})
            await asyncio.wait([released, gone], return_when=asyncio.FIRST_COMPLETED)
            await send({"type": "http.response.body", "body": b"released\n"})
        finally:
            gone.cancel()
            if released in self._vigils:
                self._vigils.remove(released)
