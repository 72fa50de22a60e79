import pytest

from tests.support.pgbouncer import pooled_url  # noqa: F401
from yukta.store.connect import open_store


@pytest.fixture(params=["sqlite", "postgres", "pgbouncer"])
def database_url(request):
    fixture = {"postgres": "postgres_url", "pgbouncer": "pooled_url"}.get(request.param)
    return fixture and request.getfixturevalue(fixture)


@pytest.fixture
async def opened(tmp_path):
    """Opens a store by its URL, and closes it after the test."""
    stores = []

    async def opened(url):
        stores.append(await open_store(url, tmp_path))
        return stores[-1]

    yield opened
    for store in stores:
        await store.close()


@pytest.fixture
async def connect(database_url, tmp_path):
    """Opens the same database once more, as another server would."""
    stores = []

    async def connect():
        stores.append(await open_store(database_url, tmp_path / "data"))
        return stores[-1]

    yield connect
    for store in stores:
        await store.close()


@pytest.fixture
async def store(connect):
    """In epoch 1."""
    store = await connect()
    assert await store.take_epoch() == 1
    return store
