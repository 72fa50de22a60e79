"""Steers schemathesis for test_description.py: to things that exist, and away from waiting."""

import json
import random
from pathlib import Path

import requests
import schemathesis

from yukta.contracts.durations import parse_duration

SCENE = json.loads(Path("scene.json").read_text())
LIMITS = "/api/scheduler/limits"

chance = random.Random(0)
client = requests.Session()
client.trust_env = False
client.headers["Authorization"] = f"Bearer {SCENE['key']}"
succeeded = set()
disturbed = {"at first"}


def call(method, path, body=None):
    response = client.request(method, SCENE["url"] + path, json=body)
    response.raise_for_status()
    return response.json()["data"]


def restore():
    """Undoes what generated requests did, so that later ones still find a session and can start a run."""
    if not disturbed:
        return
    disturbed.clear()
    call("DELETE", "/api/admin/drain")
    call("DELETE", f"{LIMITS}/override")
    call("DELETE", f"{LIMITS}?managedBy=any/one")
    call("PUT", LIMITS, {"maxConcurrentPerWorkflow": 1})
    call("POST", "/api/sessions", SCENE["session"])


def some_run(case):
    """A stream ends only with its run."""
    if case.path.endswith(("/stream", "/logs")):
        return chance.choice(SCENE["ended"])
    call("POST", "/api/workflow/shop/slow/stop?mode=KILL")
    slow = {"sessionId": "shop", "workflowId": "slow"}
    running, queued = (call("POST", "/api/workflow/start", slow)["executionId"] for _ in range(2))
    return chance.choice([running, running, queued, queued, *SCENE["ended"]])


def is_long(wait):
    try:
        return 0.02 < parse_duration(wait).total_seconds() <= 300
    except (ValueError, TypeError):
        return False


@schemathesis.hook
def before_call(context, case, kwargs):
    if isinstance(case.query, dict) and is_long(case.query.get("wait")):
        case.query["wait"] = "20ms"
    if case.path.startswith("/peer/vigil/") and case.path_parameters.get("identity") == SCENE["leader"]:
        case.path_parameters["identity"] += "-before"  # The leader's own answer lasts as long as it leads.
    if case.operation.label in succeeded and chance.random() < 0.3:
        return
    parameters = case.path_parameters or {}
    real = {"session_id": "shop", "workflow_id": "slow", "node_id": "step1", "name": "yukta.leader", "path": "push"}
    if case.path.startswith("/api/schedules/"):
        real["workflow_id"], case.query = "rare", {}
    if case.path.endswith("/backfill") and chance.random() < 0.7:
        case.body = {"from": "2020-01-01T00:00:00Z", "to": "2021-01-01T00:00:00Z"}
    if "/signal" in case.path:
        real |= {"node_id": "step2", "name": "step2"}
    parameters.update({name: real[name] for name in parameters.keys() & real.keys()})
    restore()
    if "execution_id" in parameters:
        parameters["execution_id"] = some_run(case)
    if case.path == "/api/managed-sessions/{name}":
        parameters["name"], case.body = "ml.a", {"version": "1"} if case.method == "PUT" else case.body
        call(
            "PUT", "/api/managed-sessions/ml.a", {"version": "1", "document": SCENE["session"] | {"sessionId": "ml.a"}}
        )
    if "blob_id" in parameters:
        parameters["blob_id"] = call("POST", "/api/sessions/shop/blobs", {"a": 1})["$blob"]
    if case.operation.label == "DELETE /api/sessions/{session_id}":
        call("POST", "/api/workflow/shop/slow/stop?mode=KILL")
    if case.path == "/api/workflow/start" and isinstance(case.body, dict):
        case.body.update({"sessionId": "shop", "workflowId": "greet"})
    if case.path in ("/api/executions/stop", "/api/executions/restart") and chance.random() < 0.7:
        case.query = {"sessionId": "shop", "cursor": "f", "limit": 3, "dryRun": chance.choice(["true", "false"])}
    if case.path == "/api/sessions" and isinstance(case.body, dict) and chance.random() < 0.5:
        case.body["workflows"] = SCENE["session"]["workflows"]


@schemathesis.hook
def after_call(context, case, response):
    if response.status_code < 300 and case.method != "GET" and not case.path.startswith("/api/executions"):
        disturbed.add(case.operation.label)
    if response.status_code < 300 and case.operation.label not in succeeded:
        succeeded.add(case.operation.label)
        Path("succeeded").write_text("\n".join(succeeded))
