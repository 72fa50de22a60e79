import pytest

from tests.kube_operator.harness import MockLeader, Operator
from tests.support.tools import REPOSITORY


@pytest.fixture(scope="session")
def installed_crds(api_cluster):
    api_cluster.kubectl("apply", "--server-side", "--force-conflicts", "-f", REPOSITORY / "crds")
    api_cluster.kubectl("wait", "--for=condition=Established", "--timeout=60s", "-f", REPOSITORY / "crds")


@pytest.fixture
def cluster(installed_crds, api_namespace):
    return api_namespace


@pytest.fixture
def operator(cluster, tmp_path):
    running = Operator(cluster, tmp_path)
    try:
        running.start()
        yield running
    finally:
        running.process.kill()
        running.process.wait()
    log = running.log_file.read_text()
    print(log)
    assert "Traceback" not in log


@pytest.fixture
def new_leader():
    leaders = []

    def start():
        leaders.append(MockLeader())
        return leaders[-1]

    yield start
    for leader in leaders:
        leader.answering.set()
        leader.shutdown()
        leader.server_close()
