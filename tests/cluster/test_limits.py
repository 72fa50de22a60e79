"""`kubectl apply` of a SchedulerLimits, as a client of the Service feels it."""

import pytest

from tests.support.cluster import wait_for

pytestmark = pytest.mark.long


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
    _teams_merge_and_an_override_lapses(release, client)
    assert release.processes() == processes


def _teams_merge_and_an_override_lapses(release, client):
    """The resource `main` already sets maxConcurrent to 3."""

    def condition(name, kind):
        conditions = release.cluster.get("schedulerlimits", name)["status"].get("conditions", ())
        return next((each for each in conditions if each["type"] == kind), {})

    def becomes(name, kind, status):
        return wait_for(lambda: (now := condition(name, kind)).get("status") == status and now, f"{kind}={status}")

    release.enforce_limits("team-a", sessions=[{"sessionId": "shop", "maxConcurrent": 2, "weight": 3}])
    release.enforce_limits("team-b", sessions=[{"sessionId": "bank", "maxConcurrent": 1}])
    release.apply_limits("team-c", queueCapacity=50, sessions=[{"sessionId": "shop", "maxConcurrent": 9}])
    conflict = becomes("team-c", "Stalled", "True")
    assert conflict["reason"] == "Conflict"
    assert "sessions[shop] is already set by the older SchedulerLimits team-a" in conflict["message"]
    assert "sessions[bank]: there is no such session" in condition("team-b", "Ready")["message"]
    assert "bank" not in condition("team-a", "Ready")["message"]
    merged = client.limits()
    assert (merged["maxConcurrent"], merged["queueCapacity"]) == (3, 50)
    assert {each["sessionId"]: each["maxConcurrent"] for each in merged["sessions"]} == {"shop": 2, "bank": 1}

    hold = {"sessions": [{"sessionId": "shop", "hold": True}]}
    refused = client.request("POST", "/api/scheduler/limits", hold)
    assert (refused.status, "for=30m" in refused.body["message"]) == (409, True)
    override = client.request("POST", "/api/scheduler/limits?for=15s", hold).data["override"]
    client.start("xyz")
    client.wait_for_usage(running=0, queued=3)
    assert override["until"] in becomes("team-a", "Overridden", "True")["message"]
    assert condition("team-a", "Ready")["status"] == "True"

    becomes("team-a", "Overridden", "False")
    client.wait_for_usage(running=2, queued=1)
    assert client.limits()["sessions"] == merged["sessions"]
    audit = client.request("GET", "/api/control/audit?limit=3").data
    assert [entry["action"] for entry in audit] == ["limits.override.lapse", "limits.override", "limits.change"]
    assert audit[2]["actor"] == "operator"


def test_the_backlog_obeys_the_current_resource(release):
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
    _a_throttle_obeys_the_current_resource(release, client)


def _a_throttle_obeys_the_current_resource(release, client):
    def apply(**fields):
        release.apply_limits(maxConcurrent=0, throttles=[{"name": "ledger", **fields}])

    apply(maxConcurrent=2)
    client.wait_for_throttle(in_flight=0, waiting=0)
    client.apply_shop(throttle="ledger")
    client.start("abcdefg")
    client.wait_for_throttle(in_flight=2, waiting=5)

    apply(maxConcurrent=5)
    client.wait_for_throttle(in_flight=5, waiting=2)
    assert client.metric("yukta_throttle_limit", throttle="ledger") == 5

    apply(hold=True)
    wait_for(lambda: client.limits()["throttles"][0]["hold"], "the hold")
    client.release(5)
    client.wait_for_throttle(in_flight=0, waiting=2)

    apply(maxConcurrent=1)
    client.wait_for_throttle(in_flight=1, waiting=1)
    client.drain()
