"""The standby takes over."""

from tests.support.cluster import wait_for


def test_deleting_the_leader_gives_a_new_one_with_the_same_limits_and_queue(release, database_url):
    cluster = release.cluster
    # The held run never ends by itself, so the leader would wait for it as long as it may.
    spec = {"autoResume": False, "settings": {"yukta.execution.shutdown-timeout": "1s"}}
    release.install(database_url=database_url, spec=spec)
    cluster.kubectl("wait", "--for=condition=Ready", "pod/main-0", "pod/main-1", "--timeout=240s")
    client = release.client()
    release.enforce_limits(maxConcurrent=1, queueCapacity=20)
    interrupted, *queued = (answer.data["executionId"] for answer in client.start(range(9)))
    client.wait_for_usage(running=1, queued=8)
    limits = client.limits()
    (old,) = release.leaders()
    (standby,) = set(release.pods()) - {old}

    # With the operator away, the new leader can only have the limits from the store.
    cluster.kubectl("scale", "deployment/main-operator", "--replicas=0")
    wait_for(lambda: not cluster.list("pods", "-l", "app.kubernetes.io/name=yukta-operator"), "the operator to stop")
    cluster.kubectl("delete", "pod", old)

    wait_for(lambda: release.leaders() == [standby], "the standby to lead")
    client.wait_for_usage(running=1, queued=7)
    assert client.limits() == {**limits, "queued": 7}
    assert client.run_ids("ABORTED") == [interrupted]
    assert client.run_ids("RUNNING") + client.run_ids("QUEUED") == queued

    client.drain()
    assert client.ledger()["started"] == list(range(9))
    assert client.run_ids("SUCCESS") == queued
    client.assert_cap_refills(1)

    cluster.kubectl("scale", "deployment/main-operator", "--replicas=1")
    wait_for(lambda: release.status().get("leader") == standby, "the status to name the new leader")
    release.wait_until_ready()
