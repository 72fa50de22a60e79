import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter, ValidationError

from tests.kube_operator.harness import (
    DATABASE,
    account_kubeconfig,
    apply_from_chart,
    dead_proxy,
    limits,
    server,
    until,
)
from tests.support.tools import REPOSITORY
from yukta.contracts.base import Id
from yukta.contracts.limits import Limits
from yukta_operator import crds
from yukta_operator.resources.fields import ID_PATTERN

KEY = {"name": "shop", "role": "OPERATOR", "secretRef": {"name": "shop-key", "key": "token"}}


def spec_schema(crd):
    return crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]


def test_the_files_match_the_models():
    on_disk = {path: path.read_text() for path in (REPOSITORY / crds.FOLDER).iterdir()}
    expected = {REPOSITORY / path: text for path, text in crds.files().items()}
    assert on_disk == expected, "run `python -m yukta_operator.crds`"


def test_kubectl_explain_describes_every_field():
    def undescribed(schema):
        for name, field in schema.get("items", schema).get("properties", {}).items():
            if not field.get("description"):
                yield name
            yield from undescribed(field)

    roots = [crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"] for crd in crds.definitions()]
    assert [name for root in roots for name in undescribed(root)] == []


def test_the_resource_takes_every_field_of_the_limits_document():
    [limits] = (crd for crd in crds.definitions() if crd["spec"]["names"]["kind"] == "SchedulerLimits")
    fields = spec_schema(limits)["properties"]
    assert fields.keys() == Limits().model_dump().keys() | {"serverRef"}


@settings(derandomize=True, max_examples=300)
@given(st.text("a.é /\\\x00\x1f\x7f\x9f\xa0", max_size=4))
def test_the_schema_and_the_server_accept_the_same_ids(text):
    try:
        accepted = bool(TypeAdapter(Id).validate_python(text))
    except ValidationError:
        accepted = False
    assert bool(re.fullmatch(ID_PATTERN, text)) == accepted


REFUSED = [
    (limits(maxConcurrent=-1), "spec.maxConcurrent"),
    (limits(maxConcurrent=2**31), "spec.maxConcurrent"),
    (limits(maxConcurent=1), "unknown field"),
    (limits(onLimit="DROP"), "spec.onLimit"),
    (limits(timeout="soon"), "spec.timeout"),
    (limits(maxMemory="512M"), "spec.maxMemory"),
    (limits(maxMemoryPerSession=512), "a size needs a unit"),
    (limits(maxStoredBytesPerSession=-1), "spec.maxStoredBytesPerSession"),
    (limits(maxChildrenPerRun=-1), "spec.maxChildrenPerRun"),
    (limits(sessions=[{"sessionId": "a", "maxMemory": "lots"}]), "sessions[0].maxMemory"),
    (limits(sessions=[{"sessionId": "a", "maxStoredBytes": 10}]), "a size needs a unit"),
    (limits(timeout=30), "needs a unit"),
    (limits(sessions=[{"sessionId": "a"}, {"sessionId": "a"}]), "Duplicate value"),
    (limits(sessions=[{"sessionId": "a", "weight": 0}]), "weight"),
    (limits(throttles=[{"name": "a"}, {"name": "a"}]), "Duplicate value"),
    (limits(throttles=[{"name": "a", "adaptive": True}]), "adaptive needs a maxConcurrent"),
    (limits(throttles=[{"name": "a", "sessions": ["b/c"]}]), "throttles[0].sessions[0]"),
    (limits(workflows=[{"sessionId": "a/b", "workflowId": "w"}]), "sessionId"),
    (limits() | {"spec": {"maxConcurrent": 1}}, "serverRef: Required"),
    (server(replicas=2), "needs spec.database"),
    (server("9lives"), "must start with a letter"),
    (server("a" * 53), "at most 52"),
    (server("kubernetes"), "find the Kubernetes API"),
    (server("kubernetes-service"), "find the Kubernetes API"),
    (server(tls={"secretName": "../other/tls"}), "spec.tls.secretName"),
    (server(database={"secretRef": DATABASE["secretRef"] | {"namespace": "other"}}), "unknown field"),
    (limits() | {"spec": {"serverRef": {"name": "main", "namespace": "other"}}}, "unknown field"),
    (server(storage={"size": "big"}), "spec.storage.size"),
    (server(apiKeys=[KEY | {"name": "operator"}]), "are taken"),
    (server(apiKeys=[KEY | {"sessions": []}]), "at least 1"),
    (server(podTemplate={"serviceAccountName": "other"}), "unknown field"),
    (server(podTemplate={"hostNetwork": True}), "unknown field"),
    (server(podTemplate={"volumes": [{"name": "host", "hostPath": {"path": "/srv"}}]}), "unknown field"),
    (server(podTemplate={"volumes": [{"name": "claim", "ephemeral": {}}]}), "unknown field"),
    (server(podTemplate={"annotations": {"container.apparmor.security.beta.kubernetes.io/server": "a"}}), "AppArmor"),
    (server(podTemplate={"volumes": [{"name": "none"}]}), "exactly one of"),
    (server(podTemplate={"volumes": [{"name": "yukta-keys", "emptyDir": {}}]}), "are taken"),
    (server(podTemplate={"volumeMounts": [{"name": "none", "mountPath": "/a"}]}), "must name an entry"),
    (server(podTemplate={"labels": {"yukta.io/role": "leader"}}), "the operator's"),
    (server(podTemplate={"env": [{"name": "POD_NAME", "value": "x"}]}), "the operator sets"),
    (server(workerPools=[{"name": "a", "replicas": 1, "autoscaling": {"maxReplicas": 2}}]), "not both"),
    (server(workerPools=[{"name": "a", "autoscaling": {"minReplicas": 3, "maxReplicas": 2}}]), "cannot be more than"),
    (server(workerPools=[{"name": "a"}, {"name": "a"}]), "Duplicate value"),
    (server(workerPools=[{"name": "a", "nodes": ["$(HOME)"]}]), "nodes[0]"),
]


def test_kubectl_apply_refuses_bad_values_and_names_the_cause(cluster, tmp_path):
    for number, (manifest, _) in enumerate(REFUSED):
        (tmp_path / f"{number}.json").write_text(json.dumps(manifest))
    errors = cluster.kubectl("apply", "-f", tmp_path, check=False).stderr.split("Error from server")
    for number, (manifest, cause) in enumerate(REFUSED):
        [error] = [each for each in errors if f"/{number}.json" in each]
        assert cause in error, manifest
    assert cluster.list("yukta") == []


def test_a_stored_resource_has_only_what_the_user_set(cluster):
    exception = {"sessionId": "Café 1.0", "maxConcurrent": 8, "maxMemory": "1.5Gi", "maxStoredBytes": 2**40}
    written = limits(timeout=0, queueTimeout="1h30m", maxMemory=0, maxMemoryPerSession="512MB", sessions=[exception])
    cluster.apply(written, check=True)
    stored = cluster.get("schedulerlimits/main")
    assert (stored["spec"], stored["status"]) == (written["spec"], {"observedGeneration": -1})


@pytest.mark.parametrize(
    ("before", "after", "cause"),
    [
        (None, {"database": DATABASE}, "cannot be added or removed"),
        ({"database": DATABASE}, None, "cannot be added or removed"),
        ({"storage": {"size": "1Gi"}}, {"storage": {"size": "2Gi"}}, "storage cannot change"),
        ({}, {"storage": {"storageClassName": "fast"}}, "storage cannot change"),
    ],
)
def test_an_edit_that_would_strand_data_is_refused(cluster, before, after, cause):
    cluster.apply(server() | {"spec": before}, check=True)
    assert cause in cluster.apply(server() | {"spec": after}, check=False).stderr


def test_the_upgrade_hook_applies_its_crds_over_older_ones_only(forker, cluster, tmp_path):
    apply_from_chart(cluster, "crd-upgrade.yaml")
    [account] = [a["metadata"]["name"] for a in cluster.list("serviceaccounts") if a["metadata"]["name"] != "default"]
    kubeconfig = account_kubeconfig(cluster, account, tmp_path / "kubeconfig")
    can_patch = ("auth", "can-i", "patch", "crd/yuktaservers.yukta.io")
    identity = f"--as=system:serviceaccount:{cluster.namespace}:{account}"
    until(lambda: cluster.kubectl(*can_patch, identity, check=False).returncode == 0, "the hook's rights")

    in_pod, log = {"KUBECONFIG": kubeconfig, "KUBERNETES_SERVICE_HOST": "127.0.0.1"} | dead_proxy(), tmp_path / "log"

    def release_after_hook(installed):
        cluster.kubectl("annotate", "--overwrite", "crd/yuktaservers.yukta.io", f"yukta.io/release={installed}")
        assert forker.start(["apply-crds"], in_pod, log).wait() == 0, log.read_text()
        return cluster.get("crd/yuktaservers.yukta.io")["metadata"]["annotations"]["yukta.io/release"]

    assert release_after_hook("100.0.0") == "100.0.0"
    assert release_after_hook("0.0.9") == crds.definitions()[0]["metadata"]["annotations"]["yukta.io/release"]
