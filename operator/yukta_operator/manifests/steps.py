"""The pods that a server may make for container steps, and the rights that it needs for them."""

from datetime import timedelta

from yukta.contracts.containers import HELPER, STEP, Offer, Template
from yukta.contracts.errors import BadInput
from yukta_operator.manifests import names
from yukta_operator.manifests.pod import ImageDefaults, Workload, restricted_pod
from yukta_operator.manifests.workers import Trust
from yukta_operator.objects import Json, Kind, name_of
from yukta_operator.resources.containers import StepTemplate
from yukta_operator.resources.server import ServerSpec

RULES = [
    {"apiGroups": ["batch"], "resources": ["jobs"], "verbs": ["list", "watch", "create", "delete"]},
    {"apiGroups": [""], "resources": ["pods"], "verbs": ["list", "watch"]},
    {"apiGroups": [""], "resources": ["pods/log"], "verbs": ["get"]},
    {"apiGroups": [""], "resources": ["events"], "verbs": ["list"]},
    {"apiGroups": [""], "resources": ["secrets"], "verbs": ["create"]},
]

_HELPER_RESOURCES = {"requests": {"cpu": "50m", "memory": "64Mi"}, "limits": {"cpu": "1", "memory": "256Mi"}}
_GRACE_S = 10
_TAKEN_OVER = ("env", "envFrom", "resources")


def offer_of(server: Json, spec: ServerSpec, images: ImageDefaults, trust: Trust | None) -> Offer | None:
    """Raises BadInput."""
    if spec.containers is None:
        return None
    return Offer(
        allowed_images=spec.containers.allowed_images,
        templates={each.name: _template(each, spec, images, trust) for each in spec.containers.templates},
        default_template=spec.containers.templates[0].name,
        namespace=server["metadata"]["namespace"],
        owner=Kind.YuktaServer.header | {"name": name_of(server), "uid": server["metadata"]["uid"]},
        server_url=names.url(server, trust is not None),
        ca_file=trust and f"{names.TLS_DIR}/{names.TRUST_FILE}",
        max_jobs=spec.containers.max_jobs,
    )


def _template(template: StepTemplate, spec: ServerSpec, images: ImageDefaults, trust: Trust | None) -> Template:
    if (template.service_account_name or "").startswith(names.service_account("")):
        raise BadInput.at(f"spec.containers.templates[{template.name}]", "a step cannot run as a server's account")
    identity = {
        "automountServiceAccountToken": False,
        **({"serviceAccountName": template.service_account_name} if template.service_account_name else {}),
        **({"runtimeClassName": template.runtime_class_name} if template.runtime_class_name else {}),
    }
    volumes = {names.TLS_DIR: trust.volume} if trust else {}
    workload = Workload({"env": []}, identity, {}, {}, {}, volumes, timedelta())
    pod = restricted_pod(workload, template.resources, template.pod_template, images)
    [container] = pod["spec"]["containers"]
    own_mounts = [each for each in container["volumeMounts"] if each["mountPath"] == names.TLS_DIR]
    step = {field: container[field] for field in _TAKEN_OVER} | {
        "name": STEP,
        "securityContext": container["securityContext"] | {"readOnlyRootFilesystem": False},
        "volumeMounts": [each.model_dump(exclude_none=True) for each in template.pod_template.volume_mounts],
    }
    helper = {field: container[field] for field in ("imagePullPolicy", "securityContext") if field in container} | {
        "name": HELPER,
        "image": spec.image or images.image,
        "resources": _HELPER_RESOURCES,
        "volumeMounts": own_mounts,
    }
    # The step must not see the helpers' processes, which have a ticket for the session's blobs.
    pod["spec"] |= {"containers": [step, helper], "shareProcessNamespace": False}
    pod["spec"]["terminationGracePeriodSeconds"] = _GRACE_S
    pod["spec"]["volumes"] = [each for each in pod["spec"]["volumes"] if each["name"] != names.volume("/tmp")]
    if not template.pod_template.topology_spread_constraints:
        del pod["spec"]["topologySpreadConstraints"]
    resources = container["resources"]
    most = resources.get("requests", {}) | resources.get("limits", {}) | template.max_resources
    return Template(pod=pod, max_resources={name: str(amount) for name, amount in most.items()})
