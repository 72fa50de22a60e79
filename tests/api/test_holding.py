import asyncio
from types import SimpleNamespace

import pytest
from starlette.exceptions import HTTPException

from yukta.api.http.exchange import Exchange


@pytest.mark.parametrize("before_it_waits", [False, True])
async def test_a_client_that_disconnects_leaves_no_waiter(before_it_waits):
    cycle = SimpleNamespace(transport=None, response_complete=False, message_event=asyncio.Event())
    exchange, loop = Exchange(cycle), asyncio.get_running_loop()
    exchange.lose() if before_it_waits else loop.call_soon(exchange.lose)
    waiter = loop.create_future()
    with pytest.raises(HTTPException, match="disconnected"):
        await exchange.while_connected(waiter)
    assert waiter.cancelled()
    assert cycle.disconnected
    assert not asyncio.current_task().cancelling()
