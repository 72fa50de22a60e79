"""`yukta workflow start-batch`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context

from yukta.cli.output import print_table
from yukta.cli.shared import connect, show
from yukta.client.answers import StartOutcome
from yukta.contracts.errors import BadInput, YuktaError


def start_batch(
    context: Context, file: Annotated[Path, Argument(metavar="FILE", help="A list of start bodies, as JSON or YAML.")]
) -> None:
    """Start many runs. Exit 0 only if every start is accepted."""
    from yukta.config.documents import read_document

    document = read_document(file)
    starts = document["starts"] if isinstance(document, dict) and document.keys() == {"starts"} else document
    if not isinstance(starts, list):
        raise BadInput.at(str(file), "expected a list of starts, or an object with only `starts`")
    for number, start in enumerate(starts, 1):
        if not isinstance(start, dict):
            raise BadInput.at(str(file), f"start {number} is not an object")
    outcomes = connect(context).start_batch(starts)
    rows = [(str(number), *_cells(outcome)) for number, outcome in enumerate(outcomes, 1)]
    show(context, outcomes, lambda _: print_table(["START", "ID", "OUTCOME"], rows, "The file has no starts."))
    if failed := sum("data" not in outcome for outcome in outcomes):
        raise YuktaError(f"{failed} of {len(outcomes)} starts were not accepted")


def _cells(outcome: StartOutcome) -> tuple[str, str]:
    if (run := outcome.get("data")) is None:
        return "", f"{outcome['status']}: {outcome.get('message')}"
    remark = " (skipped)" if run.get("skipped") else " (replayed)" if outcome.get("replayed") else ""
    return run["executionId"], run["status"] + remark
