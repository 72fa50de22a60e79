"""`stop-all` and `restart-all`, which act on the runs that match a filter."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Annotated

from typer import Context, Option

from yukta.cli import run_filters as filters
from yukta.cli.output import note, print_table, say
from yukta.cli.runs import Mode
from yukta.cli.shared import SessionFilter, connect, show
from yukta.client.answers import BulkOutcome
from yukta.contracts.errors import BadInput, YuktaError
from yukta.contracts.statuses import StopMode

Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask first.")]
DryRun = Annotated[bool, Option("--dry-run", help="Only count the runs.")]
_REFUSALS_SHOWN = 20


def stop_all(
    context: Context,
    session: SessionFilter = None,
    workflow: filters.WorkflowFilter = None,
    status: filters.Statuses = None,
    since: filters.Since = None,
    until: filters.Until = None,
    label: filters.Labels = None,
    concurrency_key: filters.KeyFilter = None,
    idempotency_key: filters.KeyFilter = None,
    parked: filters.Parked = None,
    parent: filters.Parent = None,
    child: filters.Child = None,
    mode: Mode = StopMode.DRAIN,
    dry_run: DryRun = False,
    yes: Yes = False,
) -> None:
    """Count the unfinished runs that match, ask, and stop them."""
    act = partial(connect(context).stop_executions, mode=mode.value, **filters.filter_of(context))
    _count_and_act(context, "Stop", act, dry_run, yes)


def restart_all(
    context: Context,
    session: SessionFilter = None,
    workflow: filters.WorkflowFilter = None,
    status: filters.Statuses = None,
    since: filters.Since = None,
    until: filters.Until = None,
    label: filters.Labels = None,
    concurrency_key: filters.KeyFilter = None,
    idempotency_key: filters.KeyFilter = None,
    parked: filters.Parked = None,
    parent: filters.Parent = None,
    child: filters.Child = None,
    dry_run: DryRun = False,
    yes: Yes = False,
) -> None:
    """Count the runs that match and have no restart yet, ask, and restart them.

    Without --status, it takes those that ended without success.
    """
    act = partial(connect(context).restart_executions, **filters.filter_of(context))
    _count_and_act(context, "Restart", act, dry_run, yes)


def _count_and_act(context: Context, verb: str, act: Callable[..., BulkOutcome], dry_run: bool, yes: bool) -> None:
    counted = act(dry_run=True)
    runs = f"{counted['matched']:,} run{'s' * (counted['matched'] != 1)}"
    if dry_run or not counted["matched"]:
        show(context, counted, lambda _: say(f"{runs} to {verb.lower()}{_skipped(counted)}"))
        return
    if not yes:
        _confirm(f"{verb} {runs}?")
    outcome = act(cursor=counted["cursor"])
    show(context, outcome, _print_outcome)
    if outcome["refused"]:
        raise YuktaError(f"{len(outcome['refused']):,} of {runs} refused; the same command tries them again")


def _confirm(question: str) -> None:
    note(f"{question} [y/N]")
    answer = sys.stdin.readline()
    if not answer:
        raise BadInput.at("--yes", "nobody answered, so nothing was changed; give it to go on without asking")
    if answer.strip().lower() not in ("y", "yes"):
        raise YuktaError("nothing was changed")


def _skipped(outcome: BulkOutcome) -> str:
    return f", {outcome['skipped']:,} done already" if outcome["skipped"] else ""


def _print_outcome(outcome: BulkOutcome) -> None:
    refused = outcome["refused"]
    say(f"{outcome['accepted']:,} accepted, {len(refused):,} refused{_skipped(outcome)}")
    rows = ([each["executionId"], each["reason"], each["message"]] for each in refused[:_REFUSALS_SHOWN])
    print_table(["REFUSED", "REASON", "MESSAGE"], rows)
    if len(refused) > _REFUSALS_SHOWN:
        note("There are more: -o json lists them all.")
