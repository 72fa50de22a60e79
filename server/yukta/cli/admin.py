"""`yukta drain`, `yukta workers` and `yukta whoami`."""

from collections.abc import Sequence

from typer import Context

from yukta.cli.output import print_fields, print_table
from yukta.cli.shared import command, connect, group, show
from yukta.client.answers import DrainState, Identity, WorkerInfo

drain = group("Refuse new starts while the rest finish.", "drain start", "drain status")


@command(drain, "start", "drain start")
def start(context: Context) -> None:
    """Refuse new starts. Queued runs still run, and parked runs stay parked."""
    show(context, connect(context).start_drain(), _print_drain)


@command(drain, "status", "drain status -o json | jq .idle")
def status(context: Context) -> None:
    """Show whether any run is left. Parked runs need not be waited for."""
    show(context, connect(context).drain_status(), _print_drain)


@command(drain, "stop", "drain stop")
def stop(context: Context) -> None:
    """Accept starts again."""
    show(context, connect(context).stop_drain(), _print_drain)


def workers(context: Context) -> None:
    """List the connected workers."""
    show(context, connect(context).workers(), _print_workers)


def whoami(context: Context) -> None:
    """Show the name, role and sessions of your key."""
    show(context, connect(context).whoami(), _print_identity)


def _print_drain(state: DrainState) -> None:
    print_fields({name.capitalize(): value for name, value in state.items()})


def _print_workers(found: Sequence[WorkerInfo]) -> None:
    print_table(
        ["WORKER", "POOL", "STATE", "BUSY", "JOINED"],
        ([w["name"], w["pool"], w["state"], f"{w['busy']}/{w['capacity']}", w["joinTime"]] for w in found),
        "No workers are connected.",
    )


def _print_identity(caller: Identity) -> None:
    sessions = "all" if caller["sessions"] is None else caller["sessions"]
    print_fields({"Name": caller["name"], "Role": caller["role"], "Sessions": sessions})
