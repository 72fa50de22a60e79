"""What the state of a Job and its pod means for the attempt."""

from typing import Literal, NamedTuple

from yukta.containers.manifests import COLLECT, FETCH, Json
from yukta.contracts.containers import STEP

Phase = Literal[
    "waiting",
    "running",
    "exited",  # The step has, and with code 0 its files have been collected.
    "timed out",
    "lost",  # Through no fault of the step.
    "broken",
]
_HOPELESS = ("InvalidImageName", "ErrImageNeverPull")
_ORDINARY = ("ContainerCreating", "PodInitializing")


class Standing(NamedTuple):
    phase: Phase
    cause: str = ""
    """In Kubernetes' words. While it waits, an empty one may be told by an Event."""
    exit_code: int | None = None
    report: str = ""
    """A helper's termination message."""
    has_log: bool = False

    @property
    def is_over(self) -> bool:
        return self.phase not in ("waiting", "running")


def standing_of(job: Json, pod: Json | None) -> Standing:
    is_suspended = job["spec"].get("suspend")
    if pod is None:
        if any(_condition(job, name) for name in ("Failed", "Complete")):
            return Standing("lost", "its pod is gone")
        return Standing("waiting", "its Job is suspended, as by a queue" if is_suspended else "")
    status = pod.get("status", {})
    containers = (*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ()))
    states = {each["name"]: each.get("state", {}) for each in containers}
    has_log = bool(states.get(STEP, {}).keys() & {"running", "terminated"})
    if (collected := states.get(COLLECT, {}).get("terminated")) and collected["exitCode"] == 0:
        return Standing("exited", "", 0, collected.get("message", ""), has_log)
    if is_suspended:
        return Standing("waiting", "its Job is suspended, as by a queue")
    return _of_pod(pod, states)._replace(has_log=has_log)


def _of_pod(pod: Json, states: dict[str, Json]) -> Standing:
    status = pod.get("status", {})
    if disruption := _condition(pod, "DisruptionTarget"):
        return Standing("lost", _words(disruption))
    if "deletionTimestamp" in pod["metadata"]:
        return Standing("lost", "its pod was deleted")
    if status.get("reason") == "DeadlineExceeded":
        return Standing("timed out")
    if status.get("phase") == "Failed" and status.get("reason"):
        # Without the condition above, it was evicted for passing a limit of its own.
        return Standing("broken" if status["reason"] == "Evicted" else "lost", _words(status))
    for name in (FETCH, STEP, COLLECT):
        if (ended := states.get(name, {}).get("terminated")) and ended["exitCode"] != 0:
            # At a deadline or an eviction, the container's end may be told before the pod's.
            return _failure(name, ended) if status.get("phase") == "Failed" else Standing("running")
    if any("running" in state for state in states.values()):
        return Standing("running")
    for state in states.values():
        if (waiting := state.get("waiting")) and waiting.get("reason") not in _ORDINARY:
            return Standing("broken" if waiting.get("reason") in _HOPELESS else "waiting", _words(waiting))
    if unscheduled := _condition(pod, "PodScheduled", "False"):
        return Standing("waiting", _words(unscheduled))
    return Standing("running" if "terminated" in states.get(STEP, {}) else "waiting")


def _failure(name: str, ended: Json) -> Standing:
    reason, code = ended.get("reason"), ended["exitCode"]
    if reason == "ContainerStatusUnknown":
        return Standing("lost", _words(ended))
    if name != STEP:
        task = "fetching its inputs" if name == FETCH else "collecting its outputs"
        return Standing("broken", f"{task} failed: {ended.get('message') or reason}")
    if reason == "OOMKilled":
        return Standing("exited", "ran out of memory (OOMKilled)", code)
    if reason == "StartError":
        return Standing("broken", _words(ended))
    return Standing("exited", f"exited with code {code}", code)


def _condition(item: Json, name: str, value: str = "True") -> Json | None:
    conditions = item.get("status", {}).get("conditions", ())
    return next((each for each in conditions if (each["type"], each["status"]) == (name, value)), None)


def _words(told: Json) -> str:
    return ": ".join(filter(None, (told.get("reason"), told.get("message"))))
