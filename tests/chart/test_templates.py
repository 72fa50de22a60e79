"""What the chart renders for each value, and what it refuses."""

import json
import tomllib
from functools import cache

import pytest
import yaml

from tests.support.local_cluster import client_program
from tests.support.prometheus import DASHBOARD, RULES, alerts
from tests.support.release import CHART
from tests.support.tools import REPOSITORY, run
from yukta_operator.manifests import names


def helm_template(values, name="main", **options):
    command = ("template", name, CHART, "--namespace=team", "--kube-version=1.34.0", "--values=-")
    return run(client_program("helm"), *command, input=json.dumps(values), **options)


@cache
def _rendered(name, values):
    return helm_template(json.loads(values), name).stdout


def render(name="main", **values):
    manifests = filter(None, yaml.load_all(_rendered(name, json.dumps(values)), yaml.CSafeLoader))
    return {(each["kind"], each["metadata"]["name"]): each for each in manifests}


def operator_pod(manifests):
    return manifests["Deployment", "main-operator"]["spec"]["template"]


def test_lint_finds_nothing():
    assert "0 chart(s) failed" in run(client_program("helm"), "lint", "--strict", CHART).stdout


def test_the_chart_has_the_version_of_the_package():
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    assert chart["version"] == chart["appVersion"] == project["version"]


def test_the_defaults_are_an_operator_and_a_server_with_no_limits():
    manifests = render()
    assert manifests["YuktaServer", "main"]["spec"] == {}
    assert manifests["Deployment", "main-operator"]["spec"]["strategy"] == {"type": "Recreate"}
    assert ("SchedulerLimits", "main") not in manifests


def test_a_second_release_is_its_resources_alone():
    manifests = render(operator={"enabled": False}, limits={"spec": {"maxConcurrent": 0}})
    assert set(manifests) == {("YuktaServer", "main"), ("SchedulerLimits", "main"), ("Pod", "main-test")}
    assert manifests["SchedulerLimits", "main"]["spec"] == {"serverRef": {"name": "main"}, "maxConcurrent": 0}


def test_limits_may_name_another_server_and_keep_large_numbers():
    spec = {"serverRef": {"name": "other"}, "queueCapacity": 1_000_000}
    manifests = render(server={"enabled": False}, limits={"spec": spec})
    assert manifests["SchedulerLimits", "main"]["spec"] == spec
    assert ("YuktaServer", "main") not in manifests


@pytest.mark.parametrize(
    ("image", "reference"),
    [
        ({"tag": "1.2"}, "example/yukta:1.2"),
        ({"tag": 20240101}, "example/yukta:20240101"),
        ({"tag": "1.2", "digest": "sha256:" + "a" * 64}, "example/yukta@sha256:" + "a" * 64),
    ],
)
def test_the_operator_hands_on_its_own_image(image, reference):
    manifests = render(image={"repository": "example/yukta", **image}, imagePullSecrets=[{"name": "login"}])
    pod = operator_pod(manifests)["spec"]
    (container,) = pod["containers"]
    assert (container["image"], pod["imagePullSecrets"]) == (reference, [{"name": "login"}])
    assert {f"--image={reference}", "--image-pull-secret=login"} <= set(container["args"])


def test_named_namespaces_need_nothing_cluster_wide():
    manifests = render(operator={"watchNamespaces": ["a", "b"]}, crds={"upgrade": False})
    assert operator_pod(manifests)["spec"]["containers"][0]["args"][-2:] == ["--namespace=a", "--namespace=b"]
    assert not {kind for kind, _ in manifests} & {"ClusterRole", "ClusterRoleBinding", "Job"}


def test_the_upgrade_hook_reaches_the_two_crds_alone():
    (rule,) = render()["ClusterRole", "yukta:team:main-crds"]["rules"]
    crds = {yaml.safe_load(path.read_text())["metadata"]["name"] for path in (CHART / "crds").glob("*.yaml")}
    assert (rule["resources"], set(rule["resourceNames"])) == (["customresourcedefinitions"], crds)


@pytest.mark.parametrize(
    ("values", "flags", "uid"),
    [
        ({}, [], None),
        ({"podUser": "platform"}, ["--pod-user=platform"], None),
        ({"podUser": 1000680000}, ["--pod-user=1000680000"], 1000680000),
    ],
)
def test_the_pod_user_reaches_every_pod_and_the_operator(values, flags, uid):
    manifests = render(**values)
    operator = operator_pod(manifests)
    assert [each for each in operator["spec"]["containers"][0]["args"] if "user" in each] == flags
    for pod in (operator, manifests["Job", "main-crds"]["spec"]["template"], manifests["Pod", "main-test"]):
        assert [pod["spec"]["securityContext"].get(each) for each in ("runAsUser", "runAsGroup", "fsGroup")] == [
            uid
        ] * 3


def test_pods_that_must_end_get_no_sidecar_that_would_outlive_them():
    none = {"sidecar.istio.io/inject": "false", "linkerd.io/inject": "disabled"}.items()
    hook = render()["Job", "main-crds"]["spec"]["template"]["metadata"]
    outside = render(test={"outsideMesh": True})["Pod", "main-test"]["metadata"]
    for metadata in (hook, outside):
        assert none <= metadata["labels"].items() and none <= metadata["annotations"].items()
    inside = render()["Pod", "main-test"]["metadata"]
    assert not none & (inside["labels"] | inside["annotations"]).items()
    for native in ("sidecar.istio.io/nativeSidecar", "config.alpha.linkerd.io/proxy-enable-native-sidecar"):
        assert inside["annotations"][native] == "true"


def test_pod_labels_stay_text_and_cannot_break_the_selector():
    labels = {"team": "true", "app.kubernetes.io/name": "other"}
    pod = operator_pod(render(operator={"podLabels": labels, "nodeSelector": {"pool": "1"}}))
    assert pod["metadata"]["labels"].items() >= {"team": "true", "app.kubernetes.io/name": "yukta-operator"}.items()
    assert pod["spec"]["nodeSelector"] == {"pool": "1"}


def test_a_release_name_that_looks_like_a_boolean_stays_text():
    assert ("YuktaServer", "on") in render("on")


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"sever": {}}, "sever"),
        ({"monitoring": {"podMonitor": {"interval": "5m"}}}, "interval"),
        ({"monitoring": {"prometheusRule": {"enabled": True, "disabled": ["YuktaNope"]}}}, "YuktaNope"),
        ({"image": {"pullPolicy": "Sometimes"}}, "pullPolicy"),
        ({"image": {"tag": 1.10}}, "tag"),
        ({"operator": {"watchNamespaces": ["*"]}}, "watchNamespaces"),
        ({"networkPolicy": {"clients": [{"podSelector": {"app": "shop"}}]}}, "app"),
        ({"networkPolicy": {"scrapers": [{}]}}, "scrapers"),
        ({"networkPolicy": {"enabled": True}, "operator": {"enabled": False}}, "operatorNamespace"),
        ({"podUser": 0}, "podUser"),
        ({"podUser": "root"}, "podUser"),
        ({"limits": {"maxConcurrent": 3}}, "maxConcurrent"),
    ],
)
def test_a_wrong_value_is_refused_by_name(values, named):
    result = helm_template(values, check=False)
    assert result.returncode != 0
    assert named in result.stderr


def monitoring(**rule_options):
    on = {"enabled": True}
    return {"podMonitor": on, "prometheusRule": on | rule_options, "dashboard": on}


def test_monitoring_is_the_plain_files():
    manifests = render(monitoring=monitoring())
    assert manifests["PrometheusRule", "main-alerts"]["spec"] == yaml.safe_load(RULES.read_text())
    assert manifests["ConfigMap", "main-dashboard"]["data"] == {"yukta.json": DASHBOARD.read_text()}


def test_alerts_can_be_labelled_linked_and_left_out():
    options = monitoring(alertLabels={"team": "on"}, disabled=["YuktaQueueOld"], runbookUrl="https://wiki.example/y")
    groups = render(monitoring=options)["PrometheusRule", "main-alerts"]["spec"]["groups"]
    rules = {rule["alert"]: rule for group in groups for rule in group["rules"]}
    assert set(rules) == set(alerts()) - {"YuktaQueueOld"}
    assert rules["YuktaNoLeader"]["labels"] == {"severity": "critical", "team": "on"}
    assert rules["YuktaNoLeader"]["annotations"]["runbook_url"] == "https://wiki.example/y#yuktanoleader"


@pytest.mark.parametrize(
    ("operator", "namespaces", "scrapes_others"),
    [
        ({}, {"any": True}, True),
        ({"watchNamespaces": ["a"]}, {"matchNames": ["a"]}, True),
        ({"enabled": False}, None, False),
    ],
)
def test_the_pod_monitor_selects_servers_and_no_workers(operator, namespaces, scrapes_others):
    spec = render(monitoring=monitoring(), operator=operator)["PodMonitor", "main-servers"]["spec"]
    wanted = spec["selector"]["matchLabels"].items()
    assert spec.get("namespaceSelector") == namespaces
    assert wanted <= names.labels("main").items()
    assert (wanted <= names.labels("other").items()) == scrapes_others
    assert not wanted <= (names.labels("main") | names.pool_selector("main", "gpu")).items()


def test_the_operator_is_scraped_with_its_own_labels():
    manifests = render(monitoring=monitoring())
    spec, pod = manifests["PodMonitor", "main-operator"]["spec"], operator_pod(manifests)
    (endpoint,) = spec["podMetricsEndpoints"]
    assert spec["selector"]["matchLabels"].items() <= pod["metadata"]["labels"].items()
    assert (endpoint["port"], endpoint["honorLabels"]) == (pod["spec"]["containers"][0]["ports"][0]["name"], True)
