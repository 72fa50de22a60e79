"""The options that choose runs."""

from typing import Annotated

from typer import Context, Option

from yukta.cli.times import moment
from yukta.client.filters import RunFilter
from yukta.contracts.errors import BadInput

WorkflowFilter = Annotated[str | None, Option("--workflow", metavar="WORKFLOW", help="Only this workflow.")]
Statuses = Annotated[list[str] | None, Option("--status", metavar="STATUS", help="Only this status. May be repeated.")]
Since = Annotated[str | None, Option(metavar="TIME", help="Submitted since: 2026-01-05T09:30Z, or 2h for 2 hours ago.")]
Until = Annotated[str | None, Option(metavar="TIME", help="Submitted before.")]
Parked = Annotated[bool | None, Option("--parked/--no-parked", help="Only parked runs, or none of them.")]
Parent = Annotated[str | None, Option(metavar="ID", help="Only the children of this run.")]
Child = Annotated[bool | None, Option("--child/--no-child", help="Only child runs, or none of them.")]
Labels = Annotated[list[str] | None, Option(metavar="NAME=VALUE", help="Only with this label. May be repeated.")]
KeyFilter = Annotated[str | None, Option(metavar="KEY", help="Only runs that were started with this key.")]


def filter_of(context: Context) -> RunFilter:
    """From those of the options above that the command has."""
    given = context.params.get
    return RunFilter(
        session_id=given("session"),
        workflow_id=given("workflow"),
        status=given("status") or (),
        since=moment(given("since")),
        until=moment(given("until")),
        labels=parse_labels(given("label")),
        concurrency_key=given("concurrency_key"),
        idempotency_key=given("idempotency_key"),
        parent_execution_id=given("parent"),
        child=given("child"),
        parked=given("parked"),
    )


def parse_labels(texts: list[str] | None) -> dict[str, str]:
    labels: dict[str, str] = {}
    for text in texts or ():
        name, sign, value = text.partition("=")
        if not sign:
            raise BadInput.at("--label", f"write {text[:80]!r} as NAME=VALUE")
        if labels.setdefault(name, value) != value:
            raise BadInput.at("--label", f"{name[:80]!r} is given two values, and a run has only one")
    return labels
