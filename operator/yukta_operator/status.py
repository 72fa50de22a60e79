"""The one place that writes a status or an Event."""

import logging
from datetime import UTC, datetime
from enum import StrEnum

from yukta_operator.kube import Kube, KubeError, KubeUnreachable
from yukta_operator.manifests.names import OPERATOR
from yukta_operator.objects import Json, Kind, condition_of, name_of
from yukta_operator.resources.conditions import State, Verdict

_MAX_MESSAGE_LENGTH = 1024

log = logging.getLogger(__name__)


class Severity(StrEnum):
    NORMAL = "Normal"
    WARNING = "Warning"


def status_for(resource: Json, verdict: Verdict, figures: Json, now: str) -> Json:
    generation = resource["metadata"]["generation"]
    conditions = []
    for state in State:
        holds = state is verdict.reason.state
        before = condition_of(resource, state)
        conditions.append(
            {
                "type": state.value,
                "status": str(holds),
                "reason": verdict.reason.text,
                "message": verdict.message[:_MAX_MESSAGE_LENGTH] if holds or state is State.READY else "",
                "observedGeneration": generation,
                "lastTransitionTime": before["lastTransitionTime"] if before.get("status") == str(holds) else now,
            }
        )
    known = {name: value for name, value in figures.items() if value is not None}
    return {"observedGeneration": generation, "conditions": conditions, **known}


async def write_status(kube: Kube, resource: Json, verdict: Verdict, figures: Json) -> None:
    """Writes nothing if nothing changed. A new verdict is also an Event."""
    status = status_for(resource, verdict, figures, _now())
    if status == resource.get("status"):
        return
    await kube.replace_status(resource, status)
    before, after = condition_of(resource, State.READY), condition_of({"status": status}, State.READY)
    if any(before.get(part) != after[part] for part in ("reason", "message", "observedGeneration")):
        severity = Severity.WARNING if verdict.reason.state is State.STALLED else Severity.NORMAL
        await record_event(kube, resource, severity, verdict.reason.text, verdict.message)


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
    except (KubeError, KubeUnreachable) as error:
        log.warning("%s: the Event was not recorded: %s", subject, error)


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
