"""Runs, as text."""

from collections.abc import Sequence
from datetime import UTC, datetime

from yukta.cli.output import note, print_fields, print_json, print_table, say
from yukta.client.answers import Accepted, LogLine, Results, Run, Task, Waiting
from yukta.client.operations import is_finished
from yukta.contracts.statuses import ControlState, Status


def print_status(run: Run | Accepted) -> None:
    print_fields({"Run": run["executionId"], "Status": _status(run)})


def print_run(run: Run) -> None:
    print_fields(
        {
            "Run": run["executionId"],
            "Workflow": f"{run['sessionId']}/{run['workflowId']}",
            "Status": _status(run),
            "Error": run["error"],
            "Waits for": run["waiting"] and blockers(run["waiting"]),
            "Priority": run["priority"],
            "Submitted": run["submitTime"],
            "Duration": _duration(run),
            "Attempt": run["attempt"] if run["attempt"] > 1 else None,
            "Parent": run["parentExecutionId"],
            "Restart of": run["restartOf"],
        }
    )
    say()
    print_table(
        ["NODE", "TYPE", "STATUS", "DURATION", "ERROR"],
        ([t["nodeId"], t["module"], t["status"], _duration(t), t["metadata"].get("error")] for t in run["tasks"]),
    )


def print_runs(runs: Sequence[Run]) -> None:
    print_table(
        ["RUN", "SESSION", "WORKFLOW", "STATUS", "SUBMITTED", "DURATION"],
        ([r["executionId"], r["sessionId"], r["workflowId"], _status(r), r["submitTime"], _duration(r)] for r in runs),
        "No runs.",
    )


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
            "Estimated start": waiting["estimatedStartTime"] or "unknown",
        }
    )
    say()
    print_table(
        ["LIMIT", "USED", "MAX", "WHY", "HELD BY"],
        ([b["limit"], b["used"], b["max"], b["message"], b["holders"]] for b in waiting["blockedBy"]),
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
    return "; ".join(blocker["message"] for blocker in waiting["blockedBy"])


def _status(run: Run | Accepted) -> str:
    if run.get("endTime"):
        return run["status"]
    if run.get("stopMode"):
        return f"{run['status']} (STOPPING)"
    return f"{run['status']} (PAUSED)" if run.get("controlState") == ControlState.PAUSED else run["status"]


def _duration(span: Run | Task) -> str | None:
    if span["startTime"] is None:
        return None
    end = datetime.fromisoformat(span["endTime"]) if span["endTime"] else datetime.now(UTC)
    seconds = max(0, (end - datetime.fromisoformat(span["startTime"])).total_seconds())
    if seconds < 60:
        return f"{seconds * 1000:.0f}ms" if seconds < 1 else f"{seconds:.1f}s"
    minutes, seconds = divmod(int(seconds), 60)
    return f"{minutes}m{seconds}s" if minutes < 60 else f"{minutes // 60}h{minutes % 60}m"
