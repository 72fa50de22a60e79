"""The operator against a real API server: SchedulerLimits."""

from tests.kube_operator.harness import DATABASE, database_secret, limits, server, token_of, until, verdict

MAIN = "schedulerlimits/main"


def test_limits_are_ready_only_once_the_leader_has_confirmed_them(cluster, operator, new_leader):
    cluster.apply(limits(maxConcurrent=20))
    verdict(cluster, MAIN, "ServerNotFound")
    cluster.apply(database_secret(), server(database=DATABASE))
    verdict(cluster, MAIN, "NoLeader")

    leader = new_leader()
    leader.lead(cluster, "main-0")
    assert verdict(cluster, MAIN, "Enforced")["type"] == "Ready"
    assert (leader.document, leader.managed_by) == ({"maxConcurrent": 20}, f"{cluster.namespace}/main")
    assert leader.keys == {token_of(cluster, "main-operator")}
    assert cluster.kubectl("get", MAIN, "--no-headers").stdout.split()[1:7] == ["main", "True", "20", "3", "7", "0"]

    leader.refusal = "too many exceptions"
    cluster.apply(limits(maxConcurrent=5))
    assert "too many exceptions" in verdict(cluster, MAIN, "Refused")["message"]
    successor = new_leader()
    successor.lead(cluster, "main-1")
    verdict(cluster, MAIN, "Enforced")
    assert successor.document == {"maxConcurrent": 5}


def test_resources_are_merged_and_deleting_the_last_returns_to_the_settings(cluster, operator, new_leader):
    shop, bank = {"sessionId": "shop", "weight": 3}, {"sessionId": "bank", "hold": True}
    leader = new_leader()
    cluster.apply(server(), limits(maxConcurrent=20, sessions=[shop]))
    leader.lead(cluster, "main-0")
    cluster.apply(limits("team", maxConcurrent=99, sessions=[bank]))
    message = verdict(cluster, "schedulerlimits/team", "Conflict")["message"]
    assert "maxConcurrent is already set by the older SchedulerLimits main" in message
    assert leader.document == {"maxConcurrent": 20, "sessions": [shop, bank]}
    assert leader.managed_by == f"{cluster.namespace}/main,{cluster.namespace}/team"

    # A restart must not pass through a document that lacks one of them.
    operator.stop()
    leader.changes.clear()
    operator.start()
    assert until(lambda: leader.changes, "a push")[0] == {"maxConcurrent": 20, "sessions": [shop, bank]}

    cluster.apply(limits(server="elsewhere", maxConcurrent=20))
    verdict(cluster, "schedulerlimits/team", "Enforced")
    assert leader.document == {"maxConcurrent": 99, "sessions": [bank]}

    operator.stop()
    cluster.kubectl("delete", "schedulerlimits/team")
    operator.start()
    until(lambda: leader.source == "settings", "the reset")


def test_the_last_good_limits_outlast_a_bad_spec_and_the_operator(cluster, operator, new_leader):
    leader, good = new_leader(), {"maxConcurrent": 2, "timeout": "1h"}
    cluster.apply(server(), limits(**good))
    leader.lead(cluster, "main-0")
    verdict(cluster, MAIN, "Enforced")

    operator.stop()
    assert "spec.maxConcurrent" in cluster.apply(limits(maxConcurrent=-1), check=False).stderr
    cluster.apply(limits(maxConcurrent=9, timeout="99999d"))
    operator.start()
    assert "spec.timeout" in verdict(cluster, MAIN, "InvalidSpec")["message"]
    assert leader.changes == [good, good]


def test_limits_set_through_the_api_are_left_alone(cluster, operator, new_leader):
    leader = new_leader()
    leader.source = "api"
    cluster.apply(server())
    leader.lead(cluster, "main-0")
    until(lambda: leader.keys, "the operator to look")
    verdict(cluster, "yuktaserver/main", "Serving")
    # A second look begins only when the first, with whatever it changed, is over.
    leader.keys.clear()
    cluster.patch("pod", "main-0", metadata={"annotations": {"touched": "once"}})
    until(lambda: leader.keys, "the operator to look again")
    assert leader.changes == []


def test_a_leader_that_hangs_is_reported_and_others_are_still_served(cluster, operator, new_leader):
    stuck, healthy = new_leader(), new_leader()
    stuck.answering.clear()
    cluster.apply(server("stuck"), limits("stuck", "stuck", maxConcurrent=1), server())
    stuck.lead(cluster, "stuck-0")
    healthy.lead(cluster, "main-0")
    cluster.apply(limits(maxConcurrent=2))
    verdict(cluster, MAIN, "Enforced")
    assert "stuck-0 cannot be reached" in verdict(cluster, "schedulerlimits/stuck", "LeaderUnreachable")["message"]
    stuck.answering.set()
    verdict(cluster, "schedulerlimits/stuck", "Enforced")
