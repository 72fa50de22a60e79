"""Runs and their events as the API shows them."""

from collections.abc import Sequence
from typing import Any

import orjson

from yukta.admission.scopes import Usage
from yukta.admission.ticket import Ticket
from yukta.contracts import payloads
from yukta.contracts.statuses import Status
from yukta.contracts.times import format_time
from yukta.engine.journal import Entry, Kind
from yukta.workflow.run import Run, Task

View = dict[str, Any]
"""Ready for orjson."""


def run_view(run: Run, tasks: Sequence[Task], waiting: View | None = None) -> View:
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
        "stopMode": run.stopping,
        "error": run.error,
        "failedNodeId": _failed_node(run.error, tasks) if run.status is Status.FAILURE else None,
        "waiting": waiting or (_waiting_for_workers(tasks) if run.status is Status.RUNNING else None),
        "attempt": run.attempt,
        "definitionVersion": run.definition_version,
        "parentExecutionId": run.parent_id,
        "parentNodeId": run.origin.partition("/")[2] if run.parent_id and run.origin else None,
        "rootExecutionId": run.root_id or run.id,
        "restartOf": run.restart_of,
        "recoveredAs": run.recovered_as,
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


def _failed_node(error: str | None, tasks: Sequence[Task]) -> str | None:
    return next((task.node_id for task in tasks if (error or "").startswith(f"node {task.node_id!r} failed")), None)


def _waiting_for_workers(tasks: Sequence[Task]) -> View | None:
    waiting = (task for task in tasks if "waiting" in task.metadata)
    return started_waiting_view([_blocker("worker", f"node {t.node_id!r}", t.metadata["waiting"]) for t in waiting])


def unrunnable_view(workflow_id: str, cause: str) -> View:
    return _blocker("definition", f"workflow {workflow_id!r}", f"this server cannot run its workflow: {cause}")


def _blocker(limit: str, scope: str, message: str) -> View:
    return {"limit": limit, "scope": scope, "used": None, "max": None, "holders": [], "message": message}


def started_waiting_view(blockers: Sequence[View]) -> View | None:
    return {"position": None, "blockedBy": blockers, "estimatedStartTime": None} if blockers else None


def queued_view(ticket: Ticket, waiting: View) -> View:
    return {
        "executionId": ticket.run_id,
        "sessionId": ticket.session_id,
        "workflowId": ticket.workflow_id,
        "priority": ticket.priority,
        "concurrencyKey": ticket.concurrency_key,
        "submitTime": format_time(ticket.accepted_at_ms),
        "waiting": waiting,
    }


def usage_view(usage: Usage) -> View:
    return {
        "sessionId": usage.session_id,
        "workflowId": usage.workflow_id,
        "running": usage.running,
        "queued": usage.queued,
        "cap": usage.cap,
        "held": usage.held,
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
