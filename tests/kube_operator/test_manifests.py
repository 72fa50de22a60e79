import pytest
import yaml

from yukta.contracts.errors import BadInput
from yukta.contracts.setting_keys import settings_from_keys
from yukta_operator.manifests import owned
from yukta_operator.manifests.config import build_config
from yukta_operator.manifests.pod import ImageDefaults, pod_template
from yukta_operator.manifests.steps import offer_of
from yukta_operator.manifests.workers import Trust
from yukta_operator.resources.server import ServerSpec

SERVER = {"metadata": {"name": "main", "namespace": "shop", "uid": "1"}}
DATABASE = {"secretRef": {"name": "pg", "key": "uri"}}
KEY = {"name": "shop", "role": "OPERATOR", "sessions": ["a,b"], "secretRef": {"name": "shop-key", "key": "token"}}


def template(**fields):
    spec = ServerSpec.model_validate(fields)
    return pod_template(
        "main", spec, build_config("main", spec), ImageDefaults("yukta:1", "Never", ("pull",)), "digest", "token"
    )


def test_every_file_that_the_settings_name_is_mounted():
    fields = {"apiKeys": [KEY], "tls": {"secretName": "main-tls"}}
    settings = settings_from_keys(yaml.safe_load(build_config("main", ServerSpec.model_validate(fields)).text))
    pod = template(**fields)["spec"]
    volumes = {volume["name"]: volume for volume in pod["volumes"]}
    mounted = {mount["mountPath"]: volumes.get(mount["name"]) for mount in pod["containers"][0]["volumeMounts"]}

    def secret_behind(path):
        sources = mounted[str(path.parent)]["projected"]["sources"]
        return next(each["secret"]["name"] for each in sources if each["secret"]["items"][0]["path"] == path.name)

    assert [(key.role, key.sessions, secret_behind(key.key_file)) for key in settings.api_keys] == [
        ("ADMIN", None, "main-admin"),
        ("OPERATOR", ("a,b",), "shop-key"),
    ]
    assert secret_behind(settings.operator.key_file) == "main-operator"
    assert mounted[str(settings.server.tls.cert_file.parent)]["secret"]["secretName"] == "main-tls"
    assert (settings.ha.mode, settings.ha.lease_name, settings.restart.auto_resume) == ("kubernetes", "main", True)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"settings": {"yukta.database.url": "postgresql://db"}}, "use spec.database"),
        ({"settings": {"yukta": {"ha": {"leaseName": "other"}}}}, "the operator sets it"),
        ({"settings": {"yukta.api-keys[0].name": "x"}}, "use spec.apiKeys"),
        ({"settings": {"yukta.containers.offer": {}}}, "use spec.containers"),
        ({"blobs": {"url": "/tmp/blobs"}}, "must be on a claim"),
        ({"settings": {"yukta.ha.lease": "soon"}}, "is not a duration"),
        ({"settings": {f"unknown-{number}": 1 for number in range(3000)}}, "at most 32 KiB"),
        ({"podTemplate": {"env": [{"name": "YUKTA_DATABASE_URL", "value": "x"}]}}, "use spec.database"),
        ({"maxResumes": 0, "settings": {"yukta.restart.max-resumes": 5}}, "spec.maxResumes sets it"),
        ({"maxResumes": 1, "podTemplate": {"env": [{"name": "YUKTA_RESTART_MAX_RESUMES"}]}}, "spec.maxResumes sets it"),
    ],
)
def test_settings_that_would_break_the_pods_are_refused(fields, cause):
    with pytest.raises(BadInput, match=cause):
        template(**fields)


@pytest.mark.parametrize(
    ("fields", "written"), [({}, None), ({"maxResumes": 0}, 0), ({"settings": {"yukta.restart.max-resumes": 5}}, 5)]
)
def test_max_resumes_is_written_only_when_it_is_set(fields, written):
    text = build_config("main", ServerSpec.model_validate(fields)).text
    assert yaml.safe_load(text).get("yukta.restart.max-resumes") == written


def test_the_grace_period_outlasts_the_shutdown_timeout():
    assert template(settings={"yukta.execution.shutdown-timeout": "10m"})["spec"]["terminationGracePeriodSeconds"] > 600


def test_scaling_replaces_no_pod():
    assert template(database=DATABASE, replicas=2) == template(database=DATABASE, replicas=5)


def test_the_pod_template_adds_and_cannot_unselect_a_pod():
    labels = {"app.kubernetes.io/component": "other", "team": "shop"}
    pod = template(podTemplate={"labels": labels, "imagePullSecrets": [{"name": "pull"}, {"name": "mine"}]})
    assert pod["metadata"]["labels"].items() >= {"app.kubernetes.io/component": "server", "team": "shop"}.items()
    assert pod["spec"]["imagePullSecrets"] == [{"name": "pull"}, {"name": "mine"}]
    assert pod["spec"]["enableServiceLinks"] is False


def test_the_role_reaches_its_own_lease_and_pods_only():
    _, role, _ = owned.access(SERVER, ["main-1", "main-0"])
    assert [(rule["resources"], rule["resourceNames"], rule["verbs"]) for rule in role["rules"]] == [
        (["leases"], ["main"], ["get", "update"]),
        (["pods"], ["main-0", "main-1"], ["get", "patch"]),
    ]


def offer(**template):
    spec = ServerSpec.model_validate({"containers": {"allowedImages": ["a"], "templates": [{"name": "t", **template}]}})
    made = offer_of(SERVER, spec, ImageDefaults("yukta:1"), Trust("main-tls", "ca.crt", ""))
    return settings_from_keys(yaml.safe_load(build_config("main", spec, made).text)).containers.offer


def test_a_step_gets_its_template_and_nothing_of_the_servers():
    additions = {"labels": {"kueue.x-k8s.io/queue-name": "gpu"}}
    made = offer(serviceAccountName="ml", maxResources={"nvidia.com/gpu": 2}, podTemplate=additions)
    assert made.server_url == "https://main.shop.svc:9858"
    assert made.templates["t"].max_resources == {"cpu": "100m", "memory": "1Gi", "nvidia.com/gpu": "2"}
    metadata, pod = made.templates["t"].pod.values()
    assert metadata["labels"] == additions["labels"]
    assert (pod["serviceAccountName"], pod["automountServiceAccountToken"]) == ("ml", False)
    assert [volume["secret"]["items"] for volume in pod["volumes"]] == [[{"key": "ca.crt", "path": "ca.crt"}]]
    assert [len(container["volumeMounts"]) for container in pod["containers"]] == [0, 1]
    with pytest.raises(BadInput, match="cannot run as a server's account"):
        offer(serviceAccountName="yukta-server-main")
