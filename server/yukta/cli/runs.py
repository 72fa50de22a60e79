"""`yukta workflow`, `yukta logs` and `yukta result`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from yukta.cli import run_views as views
from yukta.cli.blobs import with_files
from yukta.cli.output import note, print_table, say
from yukta.cli.run_filters import (
    Child,
    KeyFilter,
    Labels,
    Parent,
    Parked,
    Since,
    Statuses,
    Until,
    WorkflowFilter,
    filter_of,
    parse_labels,
)
from yukta.cli.shared import (
    Limit,
    SessionFilter,
    SessionId,
    WorkflowId,
    command,
    connect,
    group,
    parse_json,
    show,
    show_first,
)
from yukta.cli.times import moment
from yukta.client.answers import Accepted
from yukta.contracts.errors import BadInput, NotFound, YuktaError
from yukta.contracts.statuses import Status, StopMode

workflow = group("Start, follow and steer runs.", "workflow start shop greet --wait", "workflow history shop")
executions = group("Find runs, and act on one.", "workflow executions search --status QUEUED")
workflow.add_typer(executions, name="executions")

RunId = Annotated[str, Argument(metavar="ID")]
RunName = Annotated[list[str], Argument(metavar="[SESSION] ID", help="The run's id. Its session may come first.")]
Wait = Annotated[bool, Option("--wait", help="Follow the run to its end, also if it parks. Exit 0 only for SUCCESS.")]
Mode = Annotated[StopMode, Option(case_sensitive=False, help="DRAIN lets work in flight finish.")]


@command(
    workflow,
    "start",
    """workflow start shop greet --payload '{"name": "Ada"}' --wait""",
    "workflow start shop greet --payload-file order.yaml --idempotency-key order-17 --retries 5",
    "workflow start shop import --file orders=orders.csv",
)
def start(
    context: Context,
    session: SessionId,
    workflow: WorkflowId,
    payload: Annotated[str | None, Option(metavar="JSON", help="Any JSON value. Default: {}.")] = None,
    payload_file: Annotated[Path | None, Option(metavar="FILE", help="The payload, as JSON or YAML.")] = None,
    idempotency_key: Annotated[str | None, Option(metavar="KEY", help="A repeat gets the first run.")] = None,
    priority: Annotated[int | None, Option(metavar="N", help="Higher starts first. Needs ADMIN.")] = None,
    concurrency_key: Annotated[str | None, Option(metavar="KEY", help="For maxConcurrentPerKey.")] = None,
    start_at: Annotated[
        str | None, Option(metavar="TIME", help="Hold it until 2026-01-05T09:30Z, or 2h for 2 hours from now.")
    ] = None,
    label: Annotated[list[str] | None, Option(metavar="NAME=VALUE", help="To find it by. May be repeated.")] = None,
    file: Annotated[
        list[str] | None, Option(metavar="NAME=PATH", help="Upload it, as this field of the payload. May be repeated.")
    ] = None,
    wait: Wait = False,
) -> None:
    """Start a run."""
    given, start_time, labels = read_payload(payload, payload_file), moment(start_at, ahead=True), parse_labels(label)
    accepted = connect(context).start(
        session,
        workflow,
        with_files(context, session, given, file) if file else given,
        idempotency_key=idempotency_key,
        priority=priority,
        concurrency_key=concurrency_key,
        start_at=start_time,
        labels=labels,
    )
    if accepted.get("skipped"):
        note("Skipped: this earlier run has the same key, and is unfinished")
    _report(context, accepted, wait)


@command(workflow, "status", "workflow status $ID", "workflow status shop $ID --wait")
def status(context: Context, run: RunName, wait: Wait = False) -> None:
    """Show a run and its nodes."""
    if wait:
        _follow(context, _run_id(context, run))
    else:
        show(context, connect(context).execution(_run_id(context, run)), views.print_run)


@command(workflow, "history", "workflow history shop --status FAILURE --since 2h", "workflow history shop --parked")
def history(
    context: Context,
    session: SessionId,
    workflow: WorkflowFilter = None,
    status: Statuses = None,
    since: Since = None,
    until: Until = None,
    limit: Limit = 100,
    parked: Parked = None,
    label: Labels = None,
    concurrency_key: KeyFilter = None,
    idempotency_key: KeyFilter = None,
) -> None:
    """List a session's runs, newest first."""
    connect(context).session(session)  # A mistyped session is an error, not an empty list.
    _list(context, limit)


@command(workflow, "pause", "workflow pause $ID")
def pause(context: Context, run: RunName) -> None:
    """Pause a run. It keeps its slot, unless it is parked."""
    show(context, connect(context).pause(_run_id(context, run)), views.print_status)


@command(workflow, "resume", "workflow resume $ID")
def resume(context: Context, run: RunName) -> None:
    """Resume a paused run, or recover an ABORTED one."""
    show(context, connect(context).resume(_run_id(context, run)), views.print_status)


@command(workflow, "stop", "workflow stop shop greet --mode CANCEL")
def stop_workflow(context: Context, session: SessionId, workflow: WorkflowId, mode: Mode = StopMode.DRAIN) -> None:
    """Stop every unfinished run of a workflow."""
    stopped = connect(context).stop_workflow(session, workflow, mode.value)
    show(context, stopped, lambda _: print_table(["STOPPING"], zip(stopped["executionIds"]), "No unfinished runs."))


@command(executions, "list", "workflow executions list --label order=17")
@command(executions, "search", "workflow executions search --session shop --status QUEUED --status RUNNING")
def search(
    context: Context,
    session: SessionFilter = None,
    workflow: WorkflowFilter = None,
    status: Statuses = None,
    since: Since = None,
    until: Until = None,
    limit: Limit = 100,
    parked: Parked = None,
    parent: Parent = None,
    child: Child = None,
    label: Labels = None,
    concurrency_key: KeyFilter = None,
    idempotency_key: KeyFilter = None,
) -> None:
    """List runs, newest first. `list` and `search` are the same."""
    _list(context, limit)


def _list(context: Context, limit: int) -> None:
    show_first(context, limit, connect(context).executions(**filter_of(context), limit=limit + 1), views.print_runs)


# Unknown options are let through so that -5 is a number.
@command(
    executions, "priority", "workflow executions priority $ID 10", context_settings={"ignore_unknown_options": True}
)
def set_priority(context: Context, run: RunId, priority: Annotated[int, Argument(metavar="N")]) -> None:
    """Change a queued run's priority. Higher starts first."""
    changed = connect(context).set_priority(run, priority)
    show(context, changed, lambda _: say(f"{views.progress(changed)}, priority {changed['priority']}"))


@command(executions, "stop", "workflow executions stop $ID --mode KILL")
def stop(context: Context, run: RunId, mode: Mode = StopMode.DRAIN) -> None:
    """Stop a run."""
    show(context, connect(context).stop(run, mode.value), views.print_status)


@command(executions, "restart", "workflow executions restart $ID", "workflow executions restart $ID charge --wait")
def restart(
    context: Context,
    run: RunId,
    node: Annotated[str | None, Argument(metavar="[NODE]", help="Replay what lies before this node.")] = None,
    from_failure: Annotated[
        bool, Option("--from-failure", help="Keep what succeeded, and go on with what failed.")
    ] = False,
    wait: Wait = False,
) -> None:
    """Start a new run with the same payload."""
    _report(context, connect(context).restart(run, node, from_failure=from_failure), wait)


@command(executions, "recover", "workflow executions recover $ID --wait")
def recover(context: Context, run: RunId, wait: Wait = False) -> None:
    """Carry an ABORTED run on, as a new run."""
    _report(context, connect(context).recover(run), wait)


@command(executions, "why", "workflow executions why $ID")
def why(context: Context, run: RunId) -> None:
    """Say what a run waits for, and until when."""
    show(context, connect(context).execution(run), views.print_why)


def logs(
    context: Context,
    run: RunName,
    follow: Annotated[bool, Option("--follow/--no-follow", "-f", help="Go on until the run ends.")] = True,
) -> None:
    """Print a run's log. With -o json, one object a line."""
    for line in connect(context).logs(_run_id(context, run), follow=follow):
        show(context, line, views.print_log_line, indent=None)


def result(context: Context, run: RunName) -> None:
    """Print a run's results, one JSON value a line."""
    show(context, connect(context).results(_run_id(context, run)), views.print_results)


def _report(context: Context, accepted: Accepted, wait: bool) -> None:
    if wait:
        # Said first, so that the id is known even if the wait is cut short.
        note(f"{accepted['executionId']} accepted")
        _follow(context, accepted["executionId"])
    else:
        show(context, accepted, views.print_status)


def _follow(context: Context, run_id: str) -> None:
    shown = None
    for run in connect(context).watch(run_id):
        if (line := views.progress(run)) != shown and run["endTime"] is None:
            note(shown := line)
    show(context, run, views.print_run)
    if run["status"] != Status.SUCCESS:
        raise YuktaError(": ".join(filter(None, [f"run {run_id} ended {run['status']}", run["error"]])))


def _run_id(context: Context, name: list[str]) -> str:
    *session, run_id = name
    if len(session) > 1:
        raise BadInput.at("", "expected a run's id, or a session and a run's id")
    if session and connect(context).execution(run_id)["sessionId"] != session[0]:
        raise NotFound(f"Session {session[0]!r} has no run {run_id!r}")
    return run_id


def read_payload(text: str | None, file: Path | None) -> object:
    if file is None:
        return {} if text is None else parse_json("--payload", text)
    if text is not None:
        raise BadInput.at("--payload-file", "give it or --payload, not both")
    from yukta.config.documents import read_document

    return read_document(file)
