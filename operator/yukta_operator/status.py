"""The one place that writes a status or an Event."""

import logging
from datetime import UTC, datetime
from enum import StrEnum

from yukta.kubernetes_api import KubeError
from yukta_operator.kube import Kube
from yukta_operator.manifests.names import OPERATOR
from yukta_operator.objects import Json, Kind, condition_of, name_of
from yukta_operator.resources.conditions import OVERRIDDEN, Further, State, Verdict

_MAX_MESSAGE_LENGTH = 1024

log = logging.getLogger(__name__)


class Severity(StrEnum):
    NORMAL = "Normal"
    WARNING = "Warning"


def _status_for(resource: Json, verdict: Verdict, figures: Json, now: str, further: Further | None = None) -> Json:
    generation = resource["metadata"]["generation"]

    def condition(kind: str, status: str, reason: str, message: str) -> Json:
        before = condition_of(resource, kind)
        return {
            "type": kind,
            "status": status,
            "reason": reason,
            "message": message[:_MAX_MESSAGE_LENGTH],
            "observedGeneration": generation,
            "lastTransitionTime": before["lastTransitionTime"] if before.get("status") == status else now,
        }

    conditions = []
    for state in State:
        holds = state is verdict.reason.state
        message = verdict.message if holds or state is State.READY else ""
        conditions.append(condition(state.value, str(holds), verdict.reason.text, message))
    if further:
        conditions.append(condition(further.type, further.status, further.reason, further.message))
    known = {name: value for name, value in figures.items() if value is not None}
    return {"observedGeneration": generation, "conditions": conditions, **known}


async def write_status(
    kube: Kube, resource: Json, verdict: Verdict, figures: Json, further: Further | None = None
) -> None:
    """Writes nothing if nothing changed. A new verdict, or a change of override, is also an Event."""
    status = _status_for(resource, verdict, figures, _now(), further)
    if status == resource.get("status"):
        return
    await kube.replace_status(resource, status)
    before, after = condition_of(resource, State.READY), condition_of({"status": status}, State.READY)
    if any(before.get(part) != after[part] for part in ("reason", "message", "observedGeneration")):
        severity = Severity.WARNING if verdict.reason.state is State.STALLED else Severity.NORMAL
        await record_event(kube, resource, severity, verdict.reason.text, verdict.message)
    before, after = condition_of(resource, OVERRIDDEN), condition_of({"status": status}, OVERRIDDEN)
    if after.get("status") == "True" and before.get("message") != after["message"]:
        await record_event(kube, resource, Severity.WARNING, OVERRIDDEN, after["message"])
    elif (before.get("status"), after.get("status")) == ("True", "False"):
        await record_event(kube, resource, Severity.NORMAL, "OverrideEnded", "The on-call override has ended.")


async def record_event(kube: Kube, resource: Json, severity: Severity, reason: str, message: str) -> None:
    metadata = resource["metadata"]
    subject = f"{resource['kind']} {metadata['namespace']}/{name_of(resource)}"
    log.log(logging.WARNING if severity is Severity.WARNING else logging.INFO, "%s: %s: %s", subject, reason, message)
    now = _now()
    event = Kind.Event.header | {
        "metadata": {"generateName": f"{name_of(resource)}-", "namespace": metadata["namespace"]},
        "involvedObject": Kind[resource["kind"]].header | {key: metadata[key] for key in ("namespace", "name", "uid")},
        "type": severity.value,
        "reason": reason,
        "message": message[:_MAX_MESSAGE_LENGTH],
        "source": {"component": OPERATOR},
        "firstTimestamp": now,
        "lastTimestamp": now,
        "count": 1,
    }
    try:
        await kube.create(event)
    except KubeError as error:
        log.warning("%s: the Event was not recorded: %s", subject, error)


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
