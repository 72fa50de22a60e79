"""Fixtures for the real parts that tests run against. docs/testing.md describes them."""

import pytest

from tests.support.postgres import Postgres
from tests.support.tools import CannotHost


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """Report a test that this machine cannot host as skipped, with the reason."""
    report = yield
    if call.excinfo and call.excinfo.errisinstance(CannotHost):
        report.outcome = "skipped"
        report.longrepr = (str(item.path), 1, str(call.excinfo.value))
    return report


@pytest.fixture(scope="session")
def postgres():
    """The server that this process's tests share. A test that stops a server makes its own `Postgres()`."""
    with Postgres() as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    """The URL of a fresh, empty database."""
    name = postgres.create_database()
    yield postgres.url(name)
    postgres.drop_database(name)
