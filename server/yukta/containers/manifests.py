"""The Job and the Secret of one attempt. All that a session chose goes in as a value, never as a part of the spec."""

from base64 import b64encode
from dataclasses import asdict, dataclass
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from yukta.contracts import payloads
from yukta.contracts.blobs import Blob, BlobAccess
from yukta.contracts.containers import HELPER, OWN_FOLDER, STEP, STEP_OF_LABEL, Offer
from yukta.contracts.labels import GROUP

Json = dict[str, Any]

FETCH, COLLECT = "fetch", "collect"
RUN_LABEL, FAMILY_LABEL = f"{GROUP}/run", f"{GROUP}/root-run"
SESSION_ANNOTATION = f"{GROUP}/session"
MAX_SECRET_BYTES = 900_000
"""Kubernetes allows 1 MiB."""

_GIVEN, _WORK = f"{OWN_FOLDER}/given", f"{OWN_FOLDER}/work"
_PAYLOAD, _ORDERS = "input.json", "orders.json"
_OUTPUT_FILE = f"{_WORK}/output.json"


class Origin(NamedTuple):
    run_id: str
    root_id: str
    session_id: str
    workflow_id: str = ""
    node_id: str = ""


@dataclass(frozen=True, slots=True)
class Step:
    image: str
    template: str
    command: list[str]
    args: list[str]
    env: dict[str, str]
    resources: Json
    inputs: dict[str, Blob]
    """By path."""
    outputs: dict[str, str]
    """Paths, by name."""
    payload: bytes | Blob
    timeout_s: int
    max_output_bytes: int


def job_of(name: str, origin: Origin, step: Step, offer: Offer) -> Json:
    """The step is an init container, so that a helper runs before it and another after it."""
    template = offer.templates[step.template].pod
    offered = {each["name"]: each for each in template["spec"]["containers"]}
    folders = _folders(step)
    volumes = [
        *({"name": _volume(path), "emptyDir": {}} for path in (_WORK, *folders.values())),
        {"name": _volume(_GIVEN), "secret": {"secretName": name}},
    ]
    helper = offered[HELPER] | {
        "volumeMounts": [*offered[HELPER]["volumeMounts"], *map(_mount, (_GIVEN, _WORK, *folders.values()))]
    }
    fetch, collect = (
        helper | {"name": task, "command": ["python", "-m", "yukta.containers.helper", task, f"{_GIVEN}/{_ORDERS}"]}
        for task in (FETCH, COLLECT)
    )
    labels = {STEP_OF_LABEL: offer.owner["name"], RUN_LABEL: origin.run_id, FAMILY_LABEL: origin.root_id}
    annotations = {
        SESSION_ANNOTATION: origin.session_id,
        f"{GROUP}/workflow": origin.workflow_id,
        f"{GROUP}/node": origin.node_id,
        "kubectl.kubernetes.io/default-container": STEP,
    }
    metadata = {
        "labels": template["metadata"]["labels"] | labels,
        "annotations": template["metadata"]["annotations"] | annotations,
    }
    pod = template["spec"] | {
        "restartPolicy": "Never",
        "activeDeadlineSeconds": step.timeout_s,
        "initContainers": [*([fetch] if _to_fetch(step) else []), _step_container(name, step, offered[STEP])],
        "containers": [collect],
        "volumes": [*template["spec"]["volumes"], *volumes],
    }
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": metadata | {"name": name, "ownerReferences": [offer.owner]},
        "spec": {"backoffLimit": 0, "template": {"metadata": metadata, "spec": pod}},
    }


def secret_of(name: str, job_uid: str, step: Step, access: BlobAccess) -> Json:
    """It goes with its Job. The step itself is given only its variables and the payload."""
    orders = {
        "access": asdict(access),
        "inputs": _to_fetch(step),
        "outputs": {name: [path, _in_helper(step, path)] for name, path in step.outputs.items()},
        "outputFile": _OUTPUT_FILE,
        "maxOutputBytes": step.max_output_bytes,
    }
    entries = {f"env.{variable}": value.encode() for variable, value in step.env.items()}
    entries[_ORDERS] = payloads.encode(orders)
    if isinstance(step.payload, bytes):
        entries[_PAYLOAD] = step.payload
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": name, "uid": job_uid}
    return {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": name, "ownerReferences": [owner]},
        "immutable": True,
        "data": {key: b64encode(value).decode() for key, value in entries.items()},
    }


def _step_container(secret: str, step: Step, offered: Json) -> Json:
    mounts = [_mount(_WORK), *({"name": _volume(own), "mountPath": path} for path, own in _folders(step).items())]
    if isinstance(step.payload, bytes):
        mounts.append({"name": _volume(_GIVEN), "mountPath": f"{_WORK}/{_PAYLOAD}", "subPath": _PAYLOAD})
    owners = {variable["name"] for variable in offered["env"]}
    env: list[Json] = [
        {"name": variable, "valueFrom": {"secretKeyRef": {"name": secret, "key": f"env.{variable}"}}}
        for variable in step.env
        if variable not in owners
    ]
    env += [{"name": "YUKTA_INPUT", "value": f"{_WORK}/{_PAYLOAD}"}, {"name": "YUKTA_OUTPUT", "value": _OUTPUT_FILE}]
    return offered | {
        "image": step.image,
        "command": list(map(_literal, step.command)),
        "args": list(map(_literal, step.args)),
        "env": [*offered["env"], *env],
        "resources": step.resources,
        "volumeMounts": [*offered["volumeMounts"], *mounts],
    }


def _literal(text: str) -> str:
    """The kubelet would replace $(NAME) with a variable, which may be a secret."""
    return text.replace("$", "$$")


def _to_fetch(step: Step) -> dict[str, Blob]:
    wanted = {_in_helper(step, path): blob for path, blob in step.inputs.items()}
    return wanted if isinstance(step.payload, bytes) else wanted | {f"{_WORK}/{_PAYLOAD}": step.payload}


def _folders(step: Step) -> dict[str, str]:
    """Where a helper sees each folder of the step's files."""
    paths = sorted({str(PurePosixPath(path).parent) for path in (*step.inputs, *step.outputs.values())})
    return {path: f"{OWN_FOLDER}/files-{index}" for index, path in enumerate(paths)}


def _in_helper(step: Step, path: str) -> str:
    file = PurePosixPath(path)
    return f"{_folders(step)[str(file.parent)]}/{file.name}"


def _volume(path: str) -> str:
    return path.strip("/").replace("/", "-")


def _mount(path: str) -> Json:
    return {"name": _volume(path), "mountPath": path}
