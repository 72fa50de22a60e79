import pytest


@pytest.fixture
def release(node_cluster):
    """A `Release` to install, in a fresh namespace. A failing test shows that namespace's events and logs."""
    with node_cluster.release() as release:
        yield release


@pytest.fixture(scope="session")
def cluster_postgres(node_cluster):
    with node_cluster.postgres() as server:
        yield server


@pytest.fixture
def database_url(cluster_postgres):
    """A fresh, empty database that pods can reach. It outlives the test, as its pods do for a moment."""
    return cluster_postgres.url(cluster_postgres.create_database())
