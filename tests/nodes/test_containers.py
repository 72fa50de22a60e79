"""What CONTAINER refuses, and how it reads Kubernetes. cluster/test_containers.py runs it."""

import pytest

from tests.support.server import chain, session
from yukta.containers.logs import PAGE_BYTES, Position, new_lines
from yukta.containers.standing import standing_of
from yukta.contracts.containers import Template
from yukta.nodes.builtin.containers import Resources, _resources


def step(**config):
    return {"type": "CONTAINER", "config": {"image": "python:3", **config}}


async def test_mistakes_are_named_and_outside_kubernetes_it_says_so(serve):
    api = (await serve()).api
    mistakes = {
        "image": step(image="${payload.image}"),
        "args": step(args=["--token=${secret.token}"]),
        "env.YUKTA_INPUT": step(env={"YUKTA_INPUT": "/etc/passwd"}),
        "inputs[in.csv]": step(inputs={"in.csv": "${payload}"}),
        "outputs.a": step(outputs={"a": "/out/../yukta/given/orders.json"}),
        "outputs.b": step(outputs={"b": "/yukta/work/b"}),
        "resources.limits.memory": step(resources={"limits": {"memory": "4GB"}}),
        "engine.placement": step(engine={"placement": {"pool": "gpu"}}),
        "engine.checkpoint": step(engine={"checkpoint": "NONE"}),
    }
    refusal = await api.post("/api/sessions", session("shop", work=chain(*mistakes.values())))
    assert [error["field"].partition(".config.")[2] for error in refusal.json["errors"]] == list(mistakes)

    await api.apply(session("shop", work=chain(step())))
    assert (
        "needs a YuktaServer with spec.containers" in (await api.finished(await api.started("shop", "work")))["error"]
    )


@pytest.mark.parametrize(
    ("asked", "requests", "limits"),
    [
        ({}, {"cpu": "100m", "memory": "1Gi"}, {"cpu": "4", "memory": "2Gi"}),
        ({"requests": {"memory": "3Gi"}}, {"cpu": "100m", "memory": "3Gi"}, {"cpu": "4", "memory": "3Gi"}),
        (
            {"limits": {"memory": "500M", "cpu": 0.5}},
            {"cpu": "100m", "memory": "500M"},
            {"cpu": "0.5", "memory": "500M"},
        ),
        (
            {"requests": {"a/gpu": 1}},
            {"cpu": "100m", "memory": "1Gi", "a/gpu": "1"},
            {"cpu": "4", "memory": "2Gi", "a/gpu": "1"},
        ),
    ],
)
def test_resources_stay_within_the_maximum(asked, requests, limits):
    offered = {"requests": {"cpu": "100m", "memory": "1Gi"}, "limits": {"memory": "2Gi"}}
    pod = {"spec": {"containers": [{"name": "step", "resources": offered}]}}
    template = Template(pod=pod, max_resources={"cpu": "4", "memory": "8Gi", "a/gpu": "2"})
    assert _resources(Resources.model_validate(asked), template) == {"requests": requests, "limits": limits}


def ended(name, code, reason="Error"):
    return {"name": name, "state": {"terminated": {"exitCode": code, "reason": reason}}}


DISRUPTED = [{"type": "DisruptionTarget", "status": "True", "reason": "PreemptionByScheduler"}]


@pytest.mark.parametrize(
    ("status", "phase"),
    [
        ({"conditions": DISRUPTED, "phase": "Failed", "initContainerStatuses": [ended("step", 137)]}, "lost"),
        ({"conditions": DISRUPTED, "containerStatuses": [ended("collect", 0)]}, "exited"),
        ({"phase": "Pending", "initContainerStatuses": [ended("step", 137)]}, "running"),
        ({"phase": "Failed", "reason": "OutOfmemory"}, "lost"),
        ({"phase": "Failed", "reason": "Evicted", "message": "It passed its ephemeral storage."}, "broken"),
        ({"phase": "Failed", "initContainerStatuses": [ended("step", 137, "ContainerStatusUnknown")]}, "lost"),
        ({"phase": "Failed", "initContainerStatuses": [ended("fetch", 1)]}, "broken"),
    ],
)
def test_what_befalls_a_pod_is_told_apart_from_what_its_step_does(status, phase):
    assert standing_of({"spec": {}}, {"metadata": {}, "status": status}).phase == phase


def test_a_queue_may_take_a_jobs_pod_away_and_give_it_another():
    going = {"metadata": {"deletionTimestamp": "2020-01-01T00:00:00Z"}}
    assert {standing_of({"spec": {"suspend": True}}, pod).phase for pod in (None, going)} == {"waiting"}


def test_each_line_of_a_log_is_read_once():
    def page(*lines):
        return "".join(f"2020-01-01T01:00:0{line[0]}.123456789+01:00 {line}\n" for line in lines).encode()

    lines, position = new_lines(page("1a", "2a", "2b"), Position())
    assert (lines, position) == (["1a", "2a", "2b"], ("2020-01-01T00:00:02Z", 2))
    assert new_lines(page("2a", "2b"), position) == ([], position)
    assert new_lines(b"unable to retrieve container logs", position) == ([], position)
    assert new_lines(page("2a", "2b", "2c", "3a"), position) == (["2c", "3a"], ("2020-01-01T00:00:03Z", 1))

    lines, position = new_lines(page(*["2a"] * 20_000)[:PAGE_BYTES], position)
    assert "left out" in lines[-1] and position == ("2020-01-01T00:00:03Z", 0)
