"""`yukta scheduler`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Context, Option

from yukta.cli.limit_edits import (
    lasting_edit,
    read_limits,
    session_bounds,
    still_overridden,
    throttle_bounds,
    with_bounds,
)
from yukta.cli.output import note, pairs, print_fields, print_table, say
from yukta.cli.run_views import blockers
from yukta.cli.shared import Limit, SessionFilter, command, connect, group, naming_file, show, show_first
from yukta.cli.usage_views import print_key_usage, print_throttles, print_usage
from yukta.client import answers
from yukta.contracts.errors import BadInput

scheduler = group("See and change what may run.", "scheduler limits", "scheduler queue")
limits = group(
    "Show the limits in force, or change them.",
    "scheduler limits",
    "scheduler limits set --max-concurrent 20",
    no_args_is_help=False,
)
scheduler.add_typer(limits, name="limits")

_FIELD_OF_OPTION = {
    "max_concurrent": "maxConcurrent",
    "max_per_session": "maxConcurrentPerSession",
    "max_per_workflow": "maxConcurrentPerWorkflow",
    "max_starts_per_minute": "maxStartsPerMinute",
    "run_timeout": "timeout",
    "on_limit": "onLimit",
    "queue_capacity": "queueCapacity",
    "queue_capacity_per_session": "queueCapacityPerSession",
    "queue_capacity_per_workflow": "queueCapacityPerWorkflow",
    "max_parked_per_session": "maxParkedPerSession",
    "queue_timeout": "queueTimeout",
    "priority_aging": "priorityAging",
    "max_memory": "maxMemory",
    "max_memory_per_session": "maxMemoryPerSession",
    "max_children_per_run": "maxChildrenPerRun",
    "max_stored_bytes_per_session": "maxStoredBytesPerSession",
}
_FILE_HELP = "A limits document or a SchedulerLimits manifest."


def _count(description: str, *names: str) -> Any:
    return Option(*names, metavar="N", help=description)


def _size(description: str) -> Any:
    return Option(metavar="SIZE", help=description)


def _session_size() -> Any:
    return Option(metavar="SESSION=SIZE", help="The same, as an exception for this session. Repeatable.")


@limits.callback(invoke_without_command=True)
def show_limits(context: Context) -> None:
    if context.invoked_subcommand is None:
        show(context, connect(context).limits(), _print_limits)


@command(
    limits,
    "set",
    "scheduler limits set --max-concurrent 20 --max-per-workflow 5 --on-limit QUEUE",
    "scheduler limits set --max-concurrent 50 --for 30m",
    "scheduler limits set --max-concurrent 50 --for 30m --dry-run",
    "scheduler limits set --max-parked-per-session 1000 --max-parked shop=50000",
    "scheduler limits set --max-memory-per-session 256Mi --session-max-memory shop=1Gi",
    "scheduler limits set --throttle vendor.maxConcurrent=5 --throttle vendor.maxPerMinute=300",
    "scheduler limits set --throttle vendor.hold=true --for 30m",
    "scheduler limits set --lift 'sessions[shop].hold'",
)
def set_limits(
    context: Context,
    max_concurrent: Annotated[int | None, _count("Running runs, in all.")] = None,
    max_per_session: Annotated[
        int | None, _count("Running runs of one session.", "--max-per-session", "--max-concurrent-per-session")
    ] = None,
    max_per_workflow: Annotated[
        int | None, _count("Running runs of one workflow.", "--max-per-workflow", "--max-concurrent-per-workflow")
    ] = None,
    max_starts_per_minute: Annotated[int | None, _count("Starts of one workflow in any 60 s.")] = None,
    run_timeout: Annotated[str | None, Option(metavar="TIME", help="Longest a run may run.")] = None,
    on_limit: Annotated[str | None, Option(metavar="QUEUE|REJECT", help="For a start that does not fit.")] = None,
    queue_capacity: Annotated[int | None, _count("Waiting runs, in all.")] = None,
    queue_capacity_per_session: Annotated[int | None, _count("Waiting runs of one session.")] = None,
    queue_capacity_per_workflow: Annotated[int | None, _count("Waiting runs of one workflow.")] = None,
    max_parked_per_session: Annotated[int | None, _count("Parked runs of one session. More keep their slots.")] = None,
    max_parked: Annotated[
        list[str] | None, Option(metavar="SESSION=N", help="The same, as an exception for this session. Repeatable.")
    ] = None,
    queue_timeout: Annotated[str | None, Option(metavar="TIME", help="Longest a run may wait.")] = None,
    priority_aging: Annotated[str | None, Option(metavar="TIME", help="Waiting runs gain a point this often.")] = None,
    max_memory: Annotated[str | None, _size("Memory of all runs, as 512Mi. 0 is half of the container's.")] = None,
    max_memory_per_session: Annotated[str | None, _size("Memory of one session's runs.")] = None,
    session_max_memory: Annotated[list[str] | None, _session_size()] = None,
    max_children_per_run: Annotated[int | None, _count("Unfinished descendants of one run.")] = None,
    max_stored_bytes_per_session: Annotated[str | None, _size("What one session's runs take in the store.")] = None,
    session_max_stored_bytes: Annotated[list[str] | None, _session_size()] = None,
    throttle: Annotated[
        list[str] | None, Option(metavar="NAME.FIELD=VALUE", help="Set one field of a throttle. Repeatable.")
    ] = None,
    file: Annotated[Path | None, Option("--file", "-f", metavar="FILE", help=_FILE_HELP)] = None,
    lasts: Annotated[
        str | None, Option("--for", metavar="TIME", help="Only for this long. Works when Kubernetes owns the limits.")
    ] = None,
    lift: Annotated[
        list[str] | None, Option(metavar="NAME", help="Take a field or an exception out of the override. Repeatable.")
    ] = None,
    remove: Annotated[
        list[str] | None, Option(metavar="NAME", help="Remove an exception or a throttle. Repeatable.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Show what it would do, and change nothing.")] = False,
) -> None:
    """Change some limits and keep the rest. 0 is no limit."""
    flags = {field: value for name, field in _FIELD_OF_OPTION.items() if (value := context.params[name]) is not None}
    fields = (read_limits(file) if file else {}) | flags
    given = {
        "sessions": session_bounds(max_parked or (), session_max_memory or (), session_max_stored_bytes or ()),
        "throttles": throttle_bounds(throttle or ()),
    }
    bounds = {listed_in: by_name for listed_in, by_name in given.items() if by_name}
    if not (fields or bounds or lift or remove):
        raise BadInput.at("", "name a limit, such as --max-concurrent 20; for the longest run, use --run-timeout")
    for listed_in in sorted(bounds.keys() & fields.keys()):
        what = "sessions' exceptions" if listed_in == "sessions" else listed_in
        raise BadInput.at(str(file), f"it lists the {what} too: put those for {', '.join(bounds[listed_in])} there")
    client, revision, exceptions = connect(context), None, with_bounds({}, bounds)
    if bounds and lasts is None:
        before = client.limits()
        exceptions, revision = lasting_edit(before, bounds), before["revision"]
    with naming_file(file, from_flags={*flags, "for", "lift", "remove"}):
        edit: dict[str, Any] = {"lasts": lasts, "lift": lift or (), "remove": remove or ()}
        if dry_run:
            show(context, client.preview_set_limits(fields | exceptions, **edit), _print_plan)
            return
        state = client.set_limits(fields | exceptions, revision=revision, **edit)
    show(context, state, _print_limits)
    if lasts is None and (covered := still_overridden(state, fields, bounds)):
        note(f"Warning: the override still lies on top of {', '.join(covered)}. To take it off, use --lift.")


@command(
    limits, "reset", "scheduler limits reset", "scheduler limits reset --override", "scheduler limits reset --part 7"
)
def reset_limits(
    context: Context,
    override: Annotated[bool, Option("--override", help="Only end the override.")] = False,
    part: Annotated[int | None, Option(metavar="ID", help="Only end this part of the override.")] = None,
) -> None:
    """Go back to the server's settings."""
    client = connect(context)
    show(context, client.end_override(part) if override or part is not None else client.reset_limits(), _print_limits)


@command(scheduler, "queue", "scheduler queue --session shop")
def queue(context: Context, session: SessionFilter = None, limit: Limit = 100) -> None:
    """List the waiting runs in order, with why each waits."""
    show_first(context, limit, connect(context).queue(session_id=session, limit=limit + 1), _print_queue)


@command(scheduler, "usage", "scheduler usage", "scheduler usage --sort load", "scheduler usage --keys")
def usage(
    context: Context,
    session: SessionFilter = None,
    idle: Annotated[bool, Option("--idle", help="Also the sessions that have no unfinished run.")] = False,
    sort: Annotated[
        str | None, Option(metavar="load|cpu|memory|stored", help="Only sessions, idle ones too, the heaviest first.")
    ] = None,
    keys: Annotated[bool, Option("--keys", help="What API keys' reads use instead.")] = False,
) -> None:
    """Show what each session and workflow uses: slots, CPU, memory, the store and more."""
    if not keys:
        show(context, connect(context).usage(session_id=session, idle=idle, sort=sort), print_usage)
    elif session or idle or sort:
        raise BadInput.at("--keys", "it lists no sessions, so it does not go with --session, --idle or --sort")
    else:
        show(context, connect(context).key_usage(), print_key_usage)


@command(scheduler, "throttles", "scheduler throttles")
def throttles(context: Context) -> None:
    """Show what is in flight and what waits at each throttle."""
    show(context, connect(context).throttles(), print_throttles)


@command(scheduler, "plan", "scheduler plan -f limits.yaml")
def plan(context: Context, file: Annotated[Path, Option("--file", "-f", metavar="FILE", help=_FILE_HELP)]) -> None:
    """Show what other limits would do, and change nothing."""
    client = connect(context)
    with naming_file(file):
        show(context, client.preview_limits(read_limits(file)), _print_plan)


def _print_limits(state: answers.LimitsInForce) -> None:
    document: Mapping[str, Any] = state
    override = state["override"]
    print_fields(
        {
            "Running": state["running"],
            "Queued": state["queued"],
            "Parked": state.get("parked"),
            "Source": " ".join(filter(None, [state["source"], state["managedBy"]])),
            "Revision": state["revision"],
            "Override": override and _summary(override),
        }
    )
    if override and (parts := override.get("parts")):
        say()
        print_table(
            ["PART", "UNTIL", "BY", "OVERRIDES"], ([p["id"], p["until"], p["actor"], pairs(p["fields"])] for p in parts)
        )
    values = {field: document[field] for field in _FIELD_OF_OPTION.values() if field in document}
    if values.get("maxMemory") == "0":
        values["maxMemory"] = "default"
    rows = [[field, "off" if value in (0, "0", "0s") else value] for field, value in values.items()]
    for entry in map(dict, state["sessions"] + state["workflows"]):
        name = "/".join(entry.pop(key) for key in ("sessionId", "workflowId") if key in entry)
        rows.append([f"for {name}", pairs(entry)])
    for entry in map(dict, state.get("throttles", ())):
        rows.append([f"throttle {entry.pop('name')}", pairs({k: v for k, v in entry.items() if v}) or "off"])
    say()
    print_table(["LIMIT", "VALUE"], rows)
    _warn(state["warnings"])


def _summary(override: answers.LimitsOverride) -> str:
    if (count := len(override.get("parts", ()))) > 1:
        return f"{count} parts, the last to end at {override['until']}"
    return f"{pairs(override['fields'])} by {override['actor']} until {override['until']}"


def _print_queue(runs: Sequence[answers.QueuedRun]) -> None:
    rows = []
    for run in runs:
        names, waiting = (run["executionId"], run["sessionId"], run["workflowId"]), run["waiting"]
        rows.append([waiting["position"], *names, run["priority"], blockers(waiting)])
    print_table(["#", "RUN", "SESSION", "WORKFLOW", "PRIORITY", "WAITS FOR"], rows, "Nothing is queued.")


def _print_plan(preview: answers.LimitsPreview) -> None:
    window, current, proposed = preview["window"], preview["current"], preview["proposed"]
    print_fields(
        {
            "Would start now": preview["wouldStartNow"]["count"],
            "Would expire now": preview["wouldExpireNow"]["count"],
            "Starts replayed": f"{window['arrivals']}, from {window['since']} to {window['until']}",
            "Waiting runs left out": window["leftOut"] or None,
        }
    )
    say()
    if changes := preview.get("changes"):
        print_table(
            ["LIMIT", "CURRENT", "PROPOSED"],
            ([name, _value(c["before"]), _value(c["after"])] for name, c in changes.items()),
        )
        say()
    before, after = _figures(current), _figures(proposed)
    print_table(
        ["", "CURRENT", "PROPOSED"], ([name, before.get(name, 0), after.get(name, 0)] for name in before | after)
    )
    if proposed["sessions"]:
        say()
    today = {session["sessionId"]: _by_session(session) for session in current["sessions"]}
    print_table(
        ["SESSION", "REFUSED", "WAIT P50 (MS)", "WAIT P95 (MS)"],
        (
            [s["sessionId"], *map("{} -> {}".format, today.get(s["sessionId"], ["-"] * 3), _by_session(s))]
            for s in proposed["sessions"]
        ),
    )
    say()
    for assumption in preview["assumptions"]:
        say(f"* {assumption}")
    _warn(preview["warnings"])


def _value(value: object) -> object:
    return pairs(value) if isinstance(value, dict) else value


def _figures(replay: answers.ReplayFigures) -> dict[str, int | None]:
    return {
        "Started": replay["started"],
        "Peak running": replay["peakRunning"],
        "Queue wait p50 (ms)": replay["queueWaitP50Ms"],
        "Queue wait p95 (ms)": replay["queueWaitP95Ms"],
        "Timed out": replay["timedOut"],
        "Held for good": replay["neverStarted"],
        "Refused": sum(replay["refusals"].values()),
        **{f"  {reason}": count for reason, count in replay["refusals"].items() if count},
    }


def _by_session(replay: answers.ReplayFigures) -> list[int | str]:
    figures = [sum(replay["refusals"].values()), replay["queueWaitP50Ms"], replay["queueWaitP95Ms"]]
    return ["-" if figure is None else figure for figure in figures]


def _warn(warnings: Sequence[answers.LimitsWarning]) -> None:
    for warning in warnings:
        note(f"Warning: {warning['message']}")
