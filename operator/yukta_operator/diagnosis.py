"""Says why a pod is not ready, and what to do about it. Pure."""

from datetime import datetime, timedelta

from yukta_operator.objects import Json, condition_of, name_of
from yukta_operator.resources.conditions import Reason, Verdict

GRACE = timedelta(seconds=30)
"""How long trouble that often passes by itself counts as progress."""

_PULL_FAILURES = frozenset({"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName"})
_SETUP_FAILURES = frozenset({"CreateContainerConfigError", "CreateContainerError"})
_CLAIM = "that a StorageClass serves its claim"
_QUOTED_CHARACTERS = 400


def diagnose(pod: Json, now: datetime, warning: str | None, pool: str | None = None) -> Verdict | None:
    """None while the pod may still come up. `warning` is the latest that Kubernetes has recorded for the pod."""
    name = name_of(pod)
    spec = f"spec.workerPools[{pool}]" if pool else "spec"
    statuses = pod.get("status", {}).get("containerStatuses", ())
    container: Json = next((each for each in statuses if not each["ready"]), {})
    if verdict := _container_failure(name, container, spec):
        return verdict

    scheduled = condition_of(pod, "PodScheduled")
    running = container.get("state", {}).get("running")
    ready_changed = condition_of(pod, "Ready").get("lastTransitionTime")
    if now - datetime.fromisoformat(ready_changed or pod["metadata"]["creationTimestamp"]) < GRACE:
        return None
    if scheduled.get("status") == "False":
        cause = scheduled.get("message", "no node fits").rstrip(". ")
        last = f" and {spec}.podTemplate" if pool else f", {spec}.podTemplate and, for SQLite, {_CLAIM}"
        cure = f"Check the nodes, {spec}.resources{last}"
        return Verdict(Reason.UNSCHEDULABLE, f"Pod {name} cannot be scheduled: {cause}. {cure}.")
    if running:
        cause = f"which usually means that it cannot reach {'the leader' if pool else 'its database'}"
        cure = f"Check {'network policies' if pool else 'spec.database'} and `kubectl logs {name}`"
        return Verdict(Reason.POD_NOT_READY, f"Pod {name} runs but is not ready, {cause}. {cure}.")
    if warning:
        return Verdict(Reason.POD_NOT_STARTED, f"Pod {name} does not start: {warning.rstrip('.')}.")
    return None


def _container_failure(pod: str, container: Json, spec: str) -> Verdict | None:
    state = container.get("state", {})
    waiting = state.get("waiting", {})
    if waiting.get("reason") in _PULL_FAILURES:
        cure = f"Correct {spec}.image, or add a pull secret to {spec}.podTemplate.imagePullSecrets"
        return Verdict(Reason.IMAGE_PULL_FAILED, f"Pod {pod} cannot pull the image {container['image']}. {cure}.")
    if waiting.get("reason") in _SETUP_FAILURES:
        cause = waiting.get("message", waiting["reason"])
        return Verdict(Reason.POD_NOT_STARTED, f"Pod {pod} does not start: {cause}. Check {spec}.podTemplate.")
    if waiting.get("reason") == "CrashLoopBackOff" or ("terminated" in state and container["restartCount"] >= 2):
        ending = state.get("terminated") or container.get("lastState", {}).get("terminated", {})
        return Verdict(Reason.POD_CRASHING, f"Pod {pod} keeps exiting. {_exit_cause(pod, ending, spec)}")
    return None


def _exit_cause(pod: str, ending: Json, spec: str) -> str:
    if ending.get("reason") == "OOMKilled":
        return f"It ran out of memory: raise {spec}.resources.limits.memory."
    last_line = ending.get("message", "").strip().rpartition("\n")[2][:_QUOTED_CHARACTERS]
    quote = f" and its last line was: {last_line.rstrip('.')}" if last_line else ""
    return f"Its exit code was {ending.get('exitCode')}{quote}. See `kubectl logs {pod} --previous`."
