"""Runs and their events as the API shows them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import orjson

from yukta.admission.explanation import Blocker
from yukta.admission.rules import UNLIMITED
from yukta.admission.scopes import SessionScope, WorkflowScope
from yukta.admission.ticket import Ticket
from yukta.contracts import payloads
from yukta.contracts.limits import Demand
from yukta.contracts.statuses import Compensation, Status
from yukta.contracts.times import NEVER_MS, format_time
from yukta.run.facts import Entry, Kind
from yukta.run.mailbox import Approval
from yukta.run.record import Run, Task
from yukta.workflow.plan import API_TRIGGER

View = dict[str, Any]
"""Ready for orjson."""


def run_view(run: Run, tasks: Sequence[Task], waiting: View | None = None) -> View:
    return {
        "executionId": run.id,
        "sessionId": run.session_id,
        "workflowId": run.workflow_id,
        "status": run.status,
        "parked": run.parking is not None,
        "priority": run.priority,
        "concurrencyKey": run.concurrency_key,
        "labels": run.labels or {},
        "submitTime": format_time(run.submitted_at_ms),
        "startTime": format_time(run.started_at_ms),
        "endTime": format_time(run.ended_at_ms),
        "controlState": run.control_state,
        "stopMode": run.stopping,
        "error": run.error,
        "failedNodeId": _failed_node(run.error, tasks) if run.status is Status.FAILURE else None,
        "waiting": waiting,
        "attempt": run.attempt,
        "definitionVersion": run.definition_version,
        "parentExecutionId": run.parent_id,
        "parentNodeId": run.parent_node_id,
        "rootExecutionId": run.root_id or run.id,
        "restartOf": run.restart_of,
        "recoveredAs": run.recovered_as,
        "traceId": run.trace and run.trace.id,
        "trigger": _trigger(run, tasks),
        "compensation": Compensation.RUNNING if run.ending and not run.finished else run.compensation,
        "approvals": [
            approval_view(run.id, run.session_id, run.workflow_id, each) for each in run.mailbox.unanswered()
        ],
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


def approval_view(run_id: str, session_id: str, workflow_id: str, approval: Approval) -> View:
    return {
        "approvalId": approval.id,
        "executionId": run_id,
        "sessionId": session_id,
        "workflowId": workflow_id,
        "nodeId": approval.node_id,
        "signal": approval.signal,
        "key": approval.key,
        "message": approval.message,
        "since": format_time(approval.since_ms),
        "until": None if approval.until_ms == NEVER_MS else format_time(approval.until_ms),
    }


def _trigger(run: Run, tasks: Sequence[Task]) -> View | None:
    if run.trigger is not None:
        return {"type": run.trigger.type, "nodeId": run.trigger.node_id}
    return next(({"type": task.type, "nodeId": task.node_id} for task in tasks if task.type == API_TRIGGER), None)


def _failed_node(error: str | None, tasks: Sequence[Task]) -> str | None:
    return next((task.node_id for task in tasks if (error or "").startswith(f"node {task.node_id!r} failed")), None)


def waits_of(
    run: Run, tasks: Sequence[Task], blockers_of: Callable[[Sequence[Demand]], Sequence[Blocker]]
) -> list[View]:
    """What a running run's nodes wait for, the wait that ends first at the front."""
    waits: list[View] = []
    for task in tasks:
        if "waitingFor" in (notes := task.metadata):
            noted = blocker_view(
                notes["waitingFor"], f"node {task.node_id!r}", notes["waiting"], notes.get("waitingUntil")
            )
            demands = [Demand(**demand) for demand in notes.get("waitingThrottles", ())]
            waits += [*map(cap_view, blockers_of(demands))] or [noted | {"name": demands[0].name if demands else None}]
    if run.ending is not None:
        message = f"it will end {run.ending.status} once its compensate and finally workflows have ended"
        waits.append(blocker_view("compensation", f"run {run.id}", message))
    for child_id in run.parking.children if run.parking else ():
        until = None if run.wake_at_ms == NEVER_MS else format_time(run.wake_at_ms)
        waits.append(blocker_view("child", f"run {child_id}", f"its child run {child_id} is parked", until))
    return sorted(waits, key=lambda wait: wait["until"] or "never")


def deferred_view(run: Run) -> View:
    assert run.parking is not None
    message = "it waits for more starts with its key" if run.debounced_bytes else "its startAt holds it"
    return blocker_view("start_at", f"run {run.id}", message, format_time(run.parking.due_ms))


def conflict_view(run: Run, earlier_id: str | None) -> View:
    scope = f"workflow {run.workflow_id!r}"
    scope = scope if run.concurrency_key is None else f"key {run.concurrency_key!r} of {scope}"
    if earlier_id is None:
        return blocker_view("on_conflict", scope, f"a new leader is still finding out which runs have {scope}")
    return blocker_view("on_conflict", scope, f"an earlier run with {scope} has yet to end") | {"holders": [earlier_id]}


def unrunnable_view(workflow_id: str, cause: str) -> View:
    return blocker_view("definition", f"workflow {workflow_id!r}", f"this server cannot run its workflow: {cause}")


def blocker_view(limit: str, scope: str, message: str, until: str | None = None) -> View:
    return {
        "limit": limit,
        "name": None,
        "scope": scope,
        "used": None,
        "max": None,
        "holders": [],
        "message": message,
        "until": until,
    }


def suspect_view(run_id: str) -> View:
    return blocker_view("crash", f"run {run_id}", "it was under way in several crashes, and waits to go on alone")


DRAIN_VIEW = blocker_view("drain", "the whole server", "an admin has started a drain, so parked runs stay parked")


def cap_view(blocker: Blocker) -> View:
    bound, used, holders = blocker
    figures = {"used": used, "max": bound.value, "holders": [holder.run_id for holder in holders]}
    return (
        blocker_view(bound.limit, bound.scope, str(bound), format_time(bound.until_ms)) | figures | {"name": bound.name}
    )


def waiting_view(
    blockers: Sequence[View], position: int | None = None, start_ms: int | None = None, wait: View | None = None
) -> View:
    first = wait or (blockers[0] if blockers else {})
    return {
        **{name: first.get(name) for name in ("limit", "message", "until")},
        "position": position,
        "blockedBy": blockers,
        "estimatedStartTime": format_time(start_ms),
    }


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


class Usage(NamedTuple):
    session_id: str
    workflow_id: str | None
    """None for the session as a whole."""
    scope: SessionScope | WorkflowScope


def usage_view(usage: Usage) -> View:
    session_id, workflow_id, scope = usage
    cap = min(each.rules.cap for each in scope.levels) if isinstance(scope, SessionScope) else scope.rules.cap
    return {
        "sessionId": session_id,
        "workflowId": workflow_id,
        "running": scope.running,
        "queued": scope.queued,
        "parked": scope.parked,
        "cap": 0 if cap == UNLIMITED else cap,
        "held": cap == 0,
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


def log_view(entry: Entry) -> View:
    return {
        "sequence": entry["seq"],
        "timestamp": format_time(entry["at"]),
        "nodeId": entry["node"],
        "level": entry["level"],
        "message": entry["line"],
    }


def end_event_view(run: Run, sequence: int) -> View:
    return {
        "kind": "EXECUTION_END",
        "nodeId": None,
        "sequence": sequence,
        "timestamp": format_time(run.ended_at_ms),
        "status": run.status,
    }
