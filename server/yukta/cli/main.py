"""The `yukta` program. Commands import what they need when they run, so that every command starts quickly."""

import gc
import io
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from yukta.cli import admin, batches, bulk, messages, runs, signals
from yukta.cli.blobs import blob
from yukta.cli.local_run import run_locally
from yukta.cli.login import login, logout
from yukta.cli.output import note
from yukta.cli.scheduler import scheduler
from yukta.cli.schedules import schedules
from yukta.cli.serve import serve
from yukta.cli.sessions import schema, session
from yukta.cli.shared import command, examples, group
from yukta.cli.worker import worker
from yukta.client import ClientError, Unauthorized
from yukta.contracts.errors import BadInput, YuktaError

app = group(
    "A workflow server that stays fair, bounded and up under overload.",
    "serve --sessions examples/sessions",
    """workflow start hello greet --payload '{"name": "Ada"}' --wait""",
    "scheduler limits set --max-concurrent 20",
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
app.command(epilog=examples("serve --sessions ./sessions -D yukta.execution.max-concurrent=20"))(serve)
app.command(epilog=examples("worker --server http://127.0.0.1:9858 --pool gpu --nodes my_nodes"))(worker)
app.command("run", epilog=examples("""run shop.yaml order --payload '{"id": 7}' --nodes shop_nodes"""))(run_locally)
app.command(epilog=examples("schema --nodes my_nodes > yukta.schema.json"))(schema)
app.add_typer(session, name="session")
app.add_typer(runs.workflow, name="workflow")
app.add_typer(runs.executions, name="executions")
app.add_typer(signals.signal, name="signal")
app.add_typer(blob, name="blob")
app.add_typer(schedules, name="schedules")
app.add_typer(scheduler, name="scheduler")
app.add_typer(admin.drain, name="drain")
command(runs.workflow, "start-batch", "workflow start-batch starts.yaml --retries 5")(batches.start_batch)
command(runs.executions, "stop-all", "workflow executions stop-all --label batch=7 --mode CANCEL --yes")(bulk.stop_all)
command(runs.executions, "restart-all", "workflow executions restart-all --since 2h --dry-run")(bulk.restart_all)
command(runs.executions, "show", "executions show $ID", "executions show $ID --node charge --failed")(messages.show_run)
command(app, "logs", "logs $ID", "logs shop $ID --no-follow")(runs.logs)
command(app, "result", "result $ID | jq .greeting")(runs.result)
command(app, "approvals", "approvals --session shop")(signals.approvals)
command(app, "workers", "workers -o json")(admin.workers)
command(app, "login", "login --url https://yukta.example")(login)
command(app, "logout", "logout --url https://yukta.example")(logout)
command(app, "whoami", "whoami --url https://yukta.example --token-file key.txt")(admin.whoami)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"yukta {version('yukta')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def run(arguments: Sequence[str]) -> int:
    """The exit code."""
    try:
        return int(app(arguments, standalone_mode=False) or 0)
    except (YuktaError, typer.TyperException) as error:
        for line in _explanation(error):
            note(line)
        return 1


def _explanation(error: YuktaError | typer.TyperException) -> list[str]:
    match error:
        case BadInput():
            causes = list(map(str, error.problems))
        case Unauthorized():
            causes = [f"{error} (set YUKTA_TOKEN, --token or --token-file, or run yukta login)"]
        case ClientError() if error.reason:
            advice = f"; retry in {error.retry_after_s:g} s" if error.retry_after_s else ""
            causes = [f"{error} ({error.reason}{advice})"]
        case YuktaError():
            causes = [str(error)]
        case _:
            message = error.format_message()
            if message.startswith("Usage:"):  # A group with no command answers with its help.
                return message.splitlines()
            causes = [f"{message} (see --help)"]
    return [f"yukta: {cause}" for cause in causes]


def main() -> None:
    gc.freeze()  # The imported modules are never garbage, and scanning them slows a short command.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.exit(run(sys.argv[1:]))
