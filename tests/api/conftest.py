import pytest

from tests.support.server import chain, delay, session

HOUR_MS = 3_600_000


@pytest.fixture
def shop():
    return session("shop", echo=chain(), slow=chain(delay(HOUR_MS)))


@pytest.fixture
async def api(serve, shop):
    """A server of the test's own, with no keys and the session `shop`."""
    server = await serve()
    await server.api.apply(shop)
    return server.api
