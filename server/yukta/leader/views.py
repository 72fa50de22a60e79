"""Runs and their events as the API shows them."""

from collections.abc import Iterable
from typing import Any

import orjson

from yukta.contracts import payloads
from yukta.contracts.times import format_time
from yukta.engine.journal import Entry, Kind
from yukta.workflow.run import Run, Task

View = dict[str, Any]
"""Ready for orjson."""


def run_view(run: Run, tasks: Iterable[Task]) -> View:
    return {
        "executionId": run.id,
        "sessionId": run.session_id,
        "workflowId": run.workflow_id,
        "status": run.status,
        "priority": run.priority,
        "submitTime": format_time(run.submitted_at_ms),
        "startTime": format_time(run.started_at_ms),
        "endTime": format_time(run.ended_at_ms),
        "controlState": run.control_state,
        "error": run.error,
        "waiting": None,
        "attempt": run.attempt,
        "definitionVersion": run.definition_version,
        "parentExecutionId": run.parent_id,
        "rootExecutionId": run.root_id or run.id,
        "restartOf": run.restart_of,
        "tasks": [
            {
                "nodeId": task.node_id,
                "module": task.type,
                "status": task.status,
                "startTime": format_time(task.started_at_ms),
                "endTime": format_time(task.ended_at_ms),
                "metadata": task.metadata,
            }
            for task in tasks
        ],
    }


def event_view(entry: Entry) -> View:
    event = {
        "kind": Kind(entry["kind"]).name,
        "nodeId": entry["node"],
        "sequence": entry["seq"],
        "timestamp": format_time(entry["at"]),
    }
    if entry["kind"] == Kind.RESULT:
        return {**event, "payload": orjson.Fragment(payloads.encode_stored(entry["payload"]))}
    return {**event, "status": entry["status"]}


def end_event_view(run: Run, sequence: int) -> View:
    return {
        "kind": "EXECUTION_END",
        "nodeId": None,
        "sequence": sequence,
        "timestamp": format_time(run.ended_at_ms),
        "status": run.status,
    }
