"""`kubectl apply` of a SchedulerLimits, as a client of the Service feels it."""

from tests.support.cluster import wait_for


def test_applied_limits_cap_queue_and_refuse_with_no_restart(release, database_url):
    release.install(database_url=database_url)
    release.cluster.kubectl("wait", "--for=condition=Ready", "pod/main-0", "pod/main-1", "--timeout=240s")
    client = release.client()
    processes = release.processes()

    release.enforce_limits(maxConcurrent=3, queueCapacity=5)
    answers = client.start(range(12))

    assert [answer.status for answer in answers] == [202] * 8 + [429] * 4
    assert {answer.body["reason"] for answer in answers[8:]} == {"queue_full"}
    client.wait_for_usage(running=3, queued=5)
    assert client.metric("yukta_executions_queued") == 5
    assert client.metric("yukta_executions_rejected_total", reason="queue_full") == 4

    client.release(2)
    client.wait_for_usage(running=3, queued=3)

    release.enforce_limits(maxConcurrent=3, onLimit="REJECT")
    assert [(answer.status, answer.body["reason"]) for answer in client.start("ab")] == [(429, "limit")] * 2
    assert client.metric("yukta_executions_rejected_total", reason="limit") == 2

    client.drain()
    ledger = client.ledger()
    assert (ledger["peak"], sorted(ledger["started"])) == (3, list(range(8)))
    assert len(client.run_ids("SUCCESS")) == 8
    release.enforce_limits(maxConcurrent=3)
    client.assert_cap_refills(3)
    assert release.processes() == processes


def test_scenario_9_the_backlog_obeys_the_current_resource(release):
    release.install(spec={"settings": {"yukta.execution.max-concurrent": "8"}})
    client = release.client()
    release.enforce_limits(maxConcurrent=2)
    assert {answer.status for answer in client.start(range(102))} == {202}
    client.wait_for_usage(running=2, queued=100)

    release.enforce_limits(maxConcurrent=5)
    client.wait_for_usage(running=5, queued=97)
    assert client.ledger()["peak"] == 5

    release.cluster.kubectl("delete", "schedulerlimits", "main")
    client.wait_for_usage(running=8, queued=94)
    assert client.limits()["source"] == "settings"

    release.enforce_limits(maxConcurrent=3)
    client.release(5)
    client.wait_for_usage(running=3, queued=94)
    client.release(1)
    client.wait_for_usage(running=3, queued=93)

    def shown():
        row = release.cluster.kubectl("get", "schedulerlimits", "main", "--no-headers").stdout.split()
        return row[:6] == ["main", "main", "True", "3", "3", "93"]

    wait_for(shown, "kubectl get to show the cap and the usage")

    client.drain()
    ledger = client.ledger()
    assert (ledger["peak"], sorted(ledger["started"])) == (8, list(range(102)))
    client.assert_cap_refills(3)
