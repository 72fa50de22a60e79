import pytest

from tests.support.nodes import new_environment


@pytest.fixture
async def environment():
    environment = new_environment()
    yield environment
    await environment.close()
