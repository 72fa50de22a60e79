"""The operator's series that alerts rest on."""

from prometheus_client.parser import text_string_to_metric_families

from tests.kube_operator.harness import limits, server, until, verdict


def test_gauges_follow_the_resources_and_go_with_them(cluster, operator, new_leader):
    def values(name, **labels):
        labels |= {"namespace": cluster.namespace, "yukta_server": "main"}
        families = text_string_to_metric_families(operator.get("/metrics"))
        return [each.value for family in families for each in family.samples if each[:2] == (name, labels)]

    unapplied, watched = "yukta_operator_limits_unapplied", "yukta_operator_watched"
    cluster.apply(server(), limits(maxConcurrent=20))
    verdict(cluster, "schedulerlimits/main", "NoLeader")
    assert values(unapplied) == [1]
    until(lambda: values(watched, kind="YuktaServer") == [1], "the server's series")

    new_leader().lead(cluster, "main-0")
    verdict(cluster, "schedulerlimits/main", "Enforced")
    assert values(unapplied) == [0]
    cluster.apply(limits("team", maxConcurrent=99))
    verdict(cluster, "schedulerlimits/team", "Conflict")
    assert values(unapplied) == [1]

    cluster.kubectl("delete", "schedulerlimits/main", "schedulerlimits/team", "yuktaserver/main")
    until(lambda: values(unapplied) == values(watched, kind="YuktaServer") == [], "the series to go")
