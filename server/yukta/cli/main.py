"""The `yukta` program. Commands import what they need when they run, so that every command starts quickly."""

import sys
from typing import Annotated

import typer

from yukta.cli.serve import serve
from yukta.cli.worker import worker
from yukta.contracts.errors import BadInput, YuktaError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(serve)
app.command()(worker)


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
    """A workflow server that stays fair, bounded and up under overload."""


def main() -> None:
    try:
        app()
    except YuktaError as error:
        for cause in error.problems if isinstance(error, BadInput) else [error]:
            typer.echo(f"yukta: {cause}", err=True)
        sys.exit(1)
