"""Fixtures for the real parts that tests run against. docs/testing.md describes them."""

import os

import pytest

from tests.support.local_cluster import start_api_cluster
from tests.support.postgres import Postgres
from tests.support.release import open_node_cluster
from tests.support.tools import CannotHost

pytest_plugins = ["tests.support.server", "tests.support.ledger", "tests.support.term", "tests.support.worker"]

# A first run fetches programs and builds images inside the first test's set-up.
_CLUSTER_TIMEOUT_SECONDS = 900


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="also run the tests marked long")


def pytest_configure(config):
    config.addinivalue_line("markers", "long: left to `make test-all`")
    # Nothing that a test starts may fall back on the user's current context.
    os.environ["KUBECONFIG"] = os.devnull


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    if not config.getoption("long"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("long")])
        items[:] = [item for item in items if not item.get_closest_marker("long")]
    for item in items:
        if {"api_cluster", "node_cluster"} & set(item.fixturenames):
            item.add_marker(pytest.mark.timeout(_CLUSTER_TIMEOUT_SECONDS))
        if "node_cluster" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("node-cluster"))
        elif "api_cluster" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("api-cluster"))
    # A group runs in one process, so it must begin at once if it is not to end last.
    items.sort(key=_group, reverse=True)


def _group(item):
    return getattr(item.get_closest_marker("xdist_group"), "args", ())


def pytest_runtest_protocol(item, nextitem):
    """An idle cluster takes a fifth of a core, so each is stopped after the last test of its group."""
    if nextitem is not None and _group(item) not in ((), _group(nextitem)):
        return item.config.hook.pytest_runtest_protocol(item=item, nextitem=None)
    return None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """Report a test that this machine cannot host as skipped, except in CI, and a failure with its cluster."""
    report = yield
    if call.excinfo and call.excinfo.errisinstance(CannotHost) and not os.environ.get("CI"):
        report.outcome = "skipped"
        report.longrepr = (str(item.path), 1, str(call.excinfo.value))
    elif report.failed and call.when == "call" and "release" in item.funcargs and "node_cluster" in item.funcargs:
        report.sections.append(("Cluster diagnostics", item.funcargs["release"].cluster.diagnostics()))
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


@pytest.fixture(scope="session")
def api_cluster():
    """A `Cluster` with a real API server and controllers, and no node. Its tests form one xdist group."""
    with start_api_cluster() as cluster:
        yield cluster


@pytest.fixture
def api_namespace(api_cluster):
    """`api_cluster`, aimed at a fresh namespace."""
    with api_cluster.fresh_namespace() as cluster:
        yield cluster


@pytest.fixture(scope="session")
def node_cluster():
    """The `NodeCluster`. Its tests form one xdist group, so they share it and run one at a time."""
    with open_node_cluster() as cluster:
        yield cluster
