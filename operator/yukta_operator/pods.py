"""Reads a server's pods and Lease: who leads, who is ready, who is out of date. Pure."""

from dataclasses import dataclass

from yukta.contracts.labels import LEADER_ROLE, ROLE_LABEL, pod_of_holder
from yukta_operator.objects import Json, condition_of, is_terminating, name_of


def is_ready(pod: Json) -> bool:
    return condition_of(pod, "Ready").get("status") == "True" and not is_terminating(pod)


def holder_of(lease: Json | None) -> str:
    """The name of the pod that holds the Lease; empty when none does."""
    return pod_of_holder((lease or {}).get("spec", {}).get("holderIdentity", ""))


def has_taken_over(pod: Json) -> bool:
    """Whether the Lease's holder serves yet. A pod that only has the name of an earlier holder has no label."""
    labelled = pod["metadata"].get("labels", {}).get(ROLE_LABEL) == LEADER_ROLE
    return labelled and "podIP" in pod.get("status", {}) and not is_terminating(pod)


@dataclass(frozen=True, slots=True)
class Fleet:
    """A server's StatefulSet, its pods and its Lease, as last read."""

    stateful_set: Json | None
    pods: dict[str, Json]
    lease: Json | None

    @property
    def leader(self) -> Json | None:
        pod = self.pods.get(holder_of(self.lease))
        return pod if pod and has_taken_over(pod) else None

    @property
    def revision(self) -> str | None:
        """What pods should be labelled with; None until the StatefulSet's controller has seen its latest spec."""
        if self.stateful_set is None:
            return None
        status = self.stateful_set.get("status", {})
        is_current = status.get("observedGeneration") == self.stateful_set["metadata"]["generation"]
        return status.get("updateRevision") if is_current else None

    def is_updated(self, pod: Json) -> bool:
        return bool(pod["metadata"]["labels"].get("controller-revision-hash") == self.revision)

    def figures(self) -> Json:
        """For the status."""
        return {
            "leader": name_of(self.leader) if self.leader else None,
            "replicas": len(self.pods),
            "readyReplicas": sum(map(is_ready, self.pods.values())),
            "updatedReplicas": sum(map(self.is_updated, self.pods.values())),
        }
