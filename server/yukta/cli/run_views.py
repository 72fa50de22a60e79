"""Runs, as text."""

from collections.abc import Sequence

from yukta.cli.output import note, pairs, print_fields, print_json, print_table, say
from yukta.cli.times import duration, relative
from yukta.client.answers import Accepted, Approval, Blocker, LogLine, Results, Run, Task, Waiting
from yukta.client.operations import is_finished
from yukta.contracts.sizes import about_size
from yukta.contracts.statuses import ControlState, Status


def print_status(run: Run | Accepted) -> None:
    print_fields({"Run": run["executionId"], "Status": _status(run)})


def print_run(run: Run) -> None:
    trigger, parent = run.get("trigger"), run["parentExecutionId"]
    print_fields(
        {
            "Run": run["executionId"],
            "Workflow": f"{run['sessionId']}/{run['workflowId']}",
            "Status": _status(run),
            "Error": run["error"],
            "Compensation": run.get("compensation"),
            "Waits for": run["waiting"] and blockers(run["waiting"]),
            "Trigger": trigger and f"{trigger['nodeId']} ({trigger['type']})",
            "Concurrency key": run.get("concurrencyKey"),
            "Labels": pairs(run.get("labels", {})) or None,
            "Priority": run["priority"],
            "Submitted": run["submitTime"],
            "Duration": _duration(run),
            "Attempt": run["attempt"] if run["attempt"] > 1 else None,
            "Parent": f"{parent} (called to undo or end it)" if run.get("parentNodeId") == "/undo" else parent,
            "Restart of": run["restartOf"],
            "Trace": run.get("traceId"),
        }
    )
    say()
    print_table(
        ["NODE", "TYPE", "STATUS", "DURATION", "ERROR"],
        ([t["nodeId"], t["module"], _task_status(t), _duration(t), t["metadata"].get("error")] for t in run["tasks"]),
    )
    if rows := [approval_cells(each) for each in run.get("approvals", ())]:
        say()
        print_table([*rows[0]], ([*row.values()] for row in rows))


def approval_cells(approval: Approval) -> dict[str, str | None]:
    return {
        "APPROVAL": approval["approvalId"],
        "SIGNAL": approval["signal"],
        "KEY": approval["key"],
        "SINCE": relative(approval["since"]),
        "TIMES OUT": approval["until"] and relative(approval["until"]),
        "MESSAGE": approval["message"],
    }


def print_runs(runs: Sequence[Run]) -> None:
    headings = ["RUN", "SESSION", "WORKFLOW", "STATUS", "SUBMITTED", "DURATION"]
    rows = [
        [r["executionId"], r["sessionId"], r["workflowId"], _status(r), r["submitTime"], _duration(r)] for r in runs
    ]
    if any(map(_due, runs)):
        headings.append("WAITS UNTIL")
        rows = [[*row, _due(run)] for row, run in zip(rows, runs, strict=True)]
    if any(run.get("labels") for run in runs):
        headings.append("LABELS")
        rows = [[*row, pairs(run["labels"])] for row, run in zip(rows, runs, strict=True)]
    print_table(headings, rows, "No runs.")


def print_why(run: Run) -> None:
    waiting = run["waiting"]
    if waiting is None:
        say(f"{run['executionId']} is not waiting: it is {_status(run)}")
        return
    print_fields(
        {
            "Run": run["executionId"],
            "Status": _status(run),
            "Position": waiting["position"],
            "Estimated start": None if run["startTime"] else waiting["estimatedStartTime"] or "unknown",
            "Waits until": _due(run),
            "Slot": "none while it is parked" if run.get("parked") else None,
        }
    )
    say()
    print_table(
        ["LIMIT", "USED", "MAX", "WHY", "HELD BY"],
        ([b["limit"], b["used"], _most(b), _cause(b), b["holders"]] for b in waiting["blockedBy"]),
    )


def print_results(results: Results) -> None:
    """One payload a line, for jq."""
    for event in results["events"]:
        if event["kind"] == "RESULT":
            print_json(event.get("payload"), indent=None)
    if results["truncated"]:
        note("The server kept only some of the results.")
    if results["status"] != Status.SUCCESS:
        note(f"The run is {results['status']}.")


def print_log_line(line: LogLine) -> None:
    first, *rest = line["message"].split("\n")
    say(f"{line['timestamp']} {line['level']:<5} {line['nodeId']}: {first}")
    for more in rest:
        say(f"  | {more}")  # Marked, so that a message cannot pass for another line of the log.


def progress(run: Run) -> str:
    parts = [f"{run['executionId']} {_status(run)}"]
    if run["status"] != Status.QUEUED and not is_finished(run):
        done = sum(task["endTime"] is not None for task in run["tasks"])
        parts.append(f"{done} of {len(run['tasks'])} nodes done")
    if waiting := run["waiting"]:
        if waiting["position"]:
            parts.append(f"position {waiting['position']}")
        parts.append(blockers(waiting))
    return ", ".join(filter(None, parts))


def blockers(waiting: Waiting) -> str:
    return "; ".join(map(_cause, waiting["blockedBy"]))


def _most(blocker: Blocker) -> int | str | None:
    """Only a limit on memory has a figure and no count of what is used."""
    return about_size(blocker["max"]) if blocker["max"] and blocker["used"] is None else blocker["max"]


def _cause(blocker: Blocker) -> str:
    if not (until := blocker.get("until")):
        return blocker["message"]
    message = blocker["message"] if until in blocker["message"] else f"{blocker['message']} until {until}"
    return f"{message} ({relative(until)})"


def _due(run: Run) -> str | None:
    """When its first timed wait ends. A time in the past means that something else keeps it from going on."""
    until = run["waiting"].get("until") if run["waiting"] else None
    return until and f"{until} ({relative(until)})"


def _status(run: Run | Accepted) -> str:
    if run.get("endTime"):
        return run["status"]
    paused = "PAUSED" if run.get("controlState") == ControlState.PAUSED else None
    remarks = ["PARKED" if run.get("parked") else None, "STOPPING" if run.get("stopMode") else paused]
    return f"{run['status']} ({', '.join(filter(None, remarks))})" if any(remarks) else run["status"]


def _task_status(task: Task) -> str:
    return f"{task['status']} (skipped)" if task["metadata"].get("skipped") else task["status"]


def _duration(span: Run | Task) -> str | None:
    return duration(span["startTime"], span["endTime"])
