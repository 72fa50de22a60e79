"""A release under a uid that the image does not know, as on OpenShift."""

import pytest

from tests.support.cluster import wait_for

UID = 1000680000


@pytest.mark.long
def test_every_pod_works_under_an_unknown_uid(release):
    cluster = release.cluster
    release.install(spec={"workerPools": [{"name": "default", "replicas": 1}]}, podUser=UID)
    wait_for(lambda: release.status()["workers"] == 1, "the worker to connect")
    release.enforce_limits(maxConcurrent=3)
    release.upgrade()  # It fails unless the hook succeeds.
    assert '"maxConcurrent": 3' in cluster.helm("test", "main", "--logs").stdout

    script = "import getpass, os; print(os.getuid(), getpass.getuser(), os.access('.', os.R_OK | os.X_OK))"
    for target in ("main-0", "deployment/main-operator", *release.workers()):
        assert cluster.kubectl("exec", target, "--", "python", "-c", script).stdout == f"{UID} yukta True\n"
    assert cluster.get("pod", "main-test")["spec"]["securityContext"]["runAsUser"] == UID
