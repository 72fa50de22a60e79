"""`yukta schedules`."""

from collections.abc import Sequence
from typing import Annotated

from typer import Context, Option

from yukta.cli.output import print_table, say
from yukta.cli.shared import Limit, SessionFilter, SessionId, WorkflowId, command, connect, group, show, show_first
from yukta.cli.times import moment
from yukta.client.answers import Backfilled, Schedule, Tick
from yukta.contracts.errors import NotFound

schedules = group("See, pause and backfill schedules.", "schedules list", "schedules pause nightly report")

_Node = Annotated[
    str | None, Option("--node", metavar="NODE", help="Only this trigger. Default: all that the workflow has.")
]


@command(schedules, "list", "schedules list --session nightly")
def list_schedules(context: Context, session: SessionFilter = None, limit: Limit = 100) -> None:
    """List the schedules, each with its next time and its last outcome."""
    show_first(context, limit, connect(context).schedules(session_id=session, limit=limit + 1), _print_schedules)


@command(schedules, "history", "schedules history nightly report")
def history(context: Context, session: SessionId, workflow: WorkflowId) -> None:
    """Show what came of a workflow's last ticks, and of the last that was refused."""
    found = [each for each in connect(context).schedules(session_id=session) if each["workflowId"] == workflow]
    if not found:
        raise NotFound(f"Workflow {workflow!r} of session {session!r} has no SCHEDULE_TRIGGER")
    show(context, found, _print_ticks)


@command(schedules, "pause", "schedules pause nightly report")
def pause(context: Context, session: SessionId, workflow: WorkflowId, node: _Node = None) -> None:
    """Start no runs until it is resumed. Those under way go on."""
    show(context, connect(context).pause_schedule(session, workflow, node_id=node), _print_schedules)


@command(schedules, "resume", "schedules resume nightly report")
def resume(context: Context, session: SessionId, workflow: WorkflowId, node: _Node = None) -> None:
    """Go on with the next tick. Those of the pause are not caught up."""
    show(context, connect(context).resume_schedule(session, workflow, node_id=node), _print_schedules)


@command(schedules, "backfill", "schedules backfill nightly report --from 2025-03-01 --to 2025-03-08")
def backfill(
    context: Context,
    session: SessionId,
    workflow: WorkflowId,
    since: Annotated[str, Option("--from", metavar="TIME", help="A time, in UTC if it has no zone, or an age: 7d.")],
    until: Annotated[str, Option("--to", metavar="TIME", help="Only ticks before this. Default: now.")] = "0s",
    node: _Node = None,
) -> None:
    """Start a run for each past tick that has had none. It is safe to repeat."""
    done = connect(context).backfill(session, workflow, moment(since) or since, moment(until) or until, node_id=node)
    show(context, done, _print_backfill)


def _print_schedules(found: Sequence[Schedule]) -> None:
    rows = (
        [
            each["sessionId"],
            each["workflowId"],
            each["nodeId"],
            f"{each['cron']} ({each['zone']})" if each["cron"] else f"every {(each['intervalMs'] or 0) / 1000:.12g}s",
            "paused" if each["paused"] else each["next"][:1] or None,
            _outcome(each["last"][0]) if each["last"] else None,
        ]
        for each in found
    )
    print_table(["SESSION", "WORKFLOW", "NODE", "WHEN", "NEXT", "LAST"], rows, "No workflow has a SCHEDULE_TRIGGER.")


def _print_ticks(found: Sequence[Schedule]) -> None:
    rows = []
    for each in found:
        refused = each["lastRefused"]
        for tick in [*each["last"], *([refused] if refused and refused not in each["last"] else [])]:
            detail = tick["executionId"] or tick["message"] or (tick["until"] and f"all before {tick['until']}")
            rows.append([each["nodeId"], tick["scheduledTime"], _outcome(tick), detail])
    print_table(["NODE", "TICK", "OUTCOME", "DETAIL"], rows, "It has had no tick yet.")


def _outcome(tick: Tick) -> str:
    note = "backfill" if tick["backfill"] else tick["reason"]
    return f"{tick['outcome']} ({note})" if note else tick["outcome"]


def _print_backfill(done: Backfilled) -> None:
    say(f"Runs started: {done['started']}. Ticks that already had one: {done['alreadyStarted']}.")
