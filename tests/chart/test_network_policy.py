"""Who the chart's NetworkPolicies admit. tests/cluster checks them against the labels of running pods."""

import pytest

from tests.chart.test_templates import operator_pod, render
from tests.support.network_policy import admits, in_namespace, pod
from yukta.contracts.labels import API_PORT, HOOKS_PORT, METRICS_PORT
from yukta_operator.manifests import names


def open_ports(operator=True, **options):
    """Each (caller, callee, port) that is admitted, of those that listen."""
    manifests = render(networkPolicy={"enabled": True, **options}, operator={"enabled": operator})
    policies = [each for (kind, _), each in manifests.items() if kind == "NetworkPolicy"]
    operator_labels = operator_pod(render())["metadata"]["labels"]
    pods = {
        "server": pod("team", names.labels("main")),
        "worker": pod("team", names.labels("main") | names.pool_selector("main", "gpu")),
        "operator": pod("team" if operator else "platform", operator_labels),
        "test": manifests["Pod", "main-test"],
        "neighbour": pod("team", names.labels("other")),
        "shop": pod("shop", names.labels("main")),
        "other operator": pod("elsewhere", operator_labels),
        "beside the operator": pod("platform", {}),
        "prometheus": pod("monitoring", {}),
    }
    listeners = [("server", API_PORT), ("server", HOOKS_PORT), ("server", METRICS_PORT), ("worker", METRICS_PORT)]
    listeners += [("operator", METRICS_PORT)] if operator else []
    return {
        (caller, callee, port)
        for caller in pods
        for callee, port in listeners
        if admits(policies, pods[caller], pods[callee], port)
    }


def api_for(*clients):
    return {(caller, "server", API_PORT) for caller in ("server", "worker", "operator", "test", *clients)}


def test_there_is_no_policy_unless_it_is_asked_for():
    assert "NetworkPolicy" not in {kind for kind, _ in render()}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, api_for("neighbour")),
        ({"clients": []}, api_for()),
        ({"clients": None, "scrapers": None}, api_for()),
        ({"clients": [in_namespace("shop")]}, api_for("shop")),
        ({"clients": [], "hookSenders": [in_namespace("shop")]}, api_for() | {("shop", "server", HOOKS_PORT)}),
        ({"clients": [], "operator": False, "operatorNamespace": "platform"}, api_for()),
        (
            {"clients": [], "scrapers": [in_namespace("monitoring")]},
            api_for() | {("prometheus", callee, METRICS_PORT) for callee in ("server", "worker", "operator")},
        ),
    ],
)
def test_only_the_release_and_those_named_are_admitted(options, expected):
    assert open_ports(**options) == expected
