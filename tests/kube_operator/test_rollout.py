import random
from datetime import UTC, datetime, timedelta

import pytest

from yukta_operator.diagnosis import GRACE, diagnose
from yukta_operator.pods import Fleet, is_ready
from yukta_operator.resources.conditions import Reason
from yukta_operator.rollout import Replace, WaitFor, next_step

CREATED = datetime(2030, 1, 1, tzinfo=UTC)


def pod(name, revision="new", ready=True, **status):
    labels = {"controller-revision-hash": revision}
    return {
        "metadata": {"name": name, "labels": labels, "creationTimestamp": CREATED.isoformat()},
        "status": {"conditions": [{"type": "Ready", "status": str(ready)}], **status},
    }


def fleet(pods, holder, observed_generation=2):
    status = {"observedGeneration": observed_generation, "updateRevision": "new"}
    stateful_set = {"metadata": {"generation": 2}, "status": status}
    lease = {"spec": {"holderIdentity": f"{holder}_process"}}
    return Fleet(stateful_set, {each["metadata"]["name"]: each for each in pods}, lease)


@pytest.mark.parametrize("new_pods_work", [True, False])
def test_the_leader_goes_last_and_only_to_ready_successors(new_pods_work):
    for seed in range(50):
        chance = random.Random(seed)
        names = [f"main-{ordinal}" for ordinal in range(chance.randint(2, 5))]
        leader = chance.choice(names)
        pods = {name: pod(name, "old", ready=chance.random() < 0.7) for name in names}
        replaced = []
        for _ in range(200):
            step = next_step(fleet(pods.values(), leader), names)
            if isinstance(step, Replace):
                if step.pod == leader:
                    assert all(name in pods and is_ready(pods[name]) for name in names if name != leader)
                replaced.append(step.pod)
                del pods[step.pod]
            name = chance.choice(names)
            if name in replaced:
                pods[name] = pod(name, ready=name in pods and new_pods_work)
        if new_pods_work:
            assert (step, sorted(replaced), replaced[-1]) == (None, names, leader)
        else:
            assert isinstance(step, WaitFor)
            assert leader not in replaced


def test_a_lone_pod_is_replaced_even_if_it_never_became_ready():
    assert next_step(fleet([pod("main-0", "old", ready=False)], "main-0"), ["main-0"]).pod == "main-0"


def test_nothing_is_replaced_on_a_stale_revision():
    assert next_step(fleet([pod("main-0", "old")], "main-0", observed_generation=1), ["main-0"]) == WaitFor(())


def container(**fields):
    return {"containerStatuses": [{"ready": False, "image": "yukta:1", "restartCount": 3, **fields}]}


def crashed(**ending):
    return container(state={"waiting": {"reason": "CrashLoopBackOff"}}, lastState={"terminated": ending})


NO_NODE = {"conditions": [{"type": "PodScheduled", "status": "False", "message": "Insufficient cpu."}]}


@pytest.mark.parametrize(
    ("status", "warning", "at_once", "reason", "cause"),
    [
        (container(state={"waiting": {"reason": "ImagePullBackOff"}}), None, True, Reason.IMAGE_PULL_FAILED, "yukta:1"),
        (crashed(reason="OOMKilled"), None, True, Reason.POD_CRASHING, "limits.memory"),
        (crashed(exitCode=1, message="starting\nno such module\n"), None, True, Reason.POD_CRASHING, "no such module"),
        (container(state={"running": {"startedAt": "then"}}), "probe failed", False, Reason.POD_NOT_READY, "database"),
        (NO_NODE, None, False, Reason.UNSCHEDULABLE, "Insufficient cpu"),
        ({}, 'secret "extra" not found', False, Reason.POD_NOT_STARTED, '"extra" not found'),
    ],
)
def test_trouble_is_named_at_once_or_when_it_has_lasted(status, warning, at_once, reason, cause):
    troubled = pod("main-0", ready=False, **status)
    assert (diagnose(troubled, CREATED, warning) is not None) == at_once
    verdict = diagnose(troubled, CREATED + GRACE, warning)
    assert verdict.reason is reason
    assert cause in verdict.message


def test_a_long_pull_is_no_trouble():
    pulling = pod("main-0", ready=False, **container(state={"waiting": {"reason": "ContainerCreating"}}))
    assert diagnose(pulling, CREATED + timedelta(minutes=5), None) is None
