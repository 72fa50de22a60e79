import asyncio

import pytest
from starlette.exceptions import HTTPException

from yukta.api.access import ANYONE
from yukta.api.call import Call


async def test_a_client_that_disconnects_leaves_no_waiter():
    messages = asyncio.Queue()
    messages.put_nowait({"type": "http.request", "body": b""})
    messages.put_nowait({"type": "http.disconnect"})
    waiter = asyncio.get_running_loop().create_future()
    with pytest.raises(HTTPException, match="disconnected"):
        await Call(None, None, ANYONE, "GET", "/", {}, b"", b"", messages.get, 0).while_connected(waiter)
    assert waiter.cancelled()
