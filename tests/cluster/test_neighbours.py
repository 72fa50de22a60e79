"""A server pod with little memory, beside one hostile session after another."""

from pathlib import Path

import pytest

from tests.support.in_pod import neighbours

SECONDS = 4


@pytest.mark.long
def test_a_pod_of_512_mib_goes_through_every_case_with_no_restart(release):
    resources = {"requests": {"memory": "256Mi"}, "limits": {"memory": "512Mi"}}
    release.install(spec={"resources": resources, "settings": {"yukta.rate-limit-per-minute": 0}})
    client, processes = release.client(), release.processes()
    address = f"{release.name}.{release.cluster.namespace}.svc:9858"
    own_host, source = release.cluster.get("pod", "client")["status"]["podIP"], Path(neighbours.__file__).read_text()

    for name in neighbours.CASES:
        assert client.script(source, [address, own_host, name, SECONDS])["statuses"] == ["SUCCESS"], name

    (pod,) = release.pods().values()
    assert pod["spec"]["containers"][0]["resources"]["limits"]["memory"] == "512Mi"
    assert (release.processes(), pod["status"]["containerStatuses"][0]["restartCount"]) == (processes, 0)
