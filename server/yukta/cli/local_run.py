"""`yukta run`."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from yukta.cli.output import json_text, note
from yukta.cli.runs import read_payload
from yukta.cli.serve import ConfigFile, Definitions, NodeModules
from yukta.contracts.statuses import Status


def run_locally(
    file: Annotated[Path, Argument(metavar="FILE", help="A session, as YAML or JSON.")],
    workflow: Annotated[str, Argument(metavar="WORKFLOW")],
    payload: Annotated[str | None, Option(metavar="JSON", help="Any JSON value. Default: {}.")] = None,
    payload_file: Annotated[Path | None, Option(metavar="FILE", help="The payload, as JSON or YAML.")] = None,
    nodes: NodeModules = None,
    config: ConfigFile = None,
    define: Definitions = None,
) -> None:
    """Run a workflow without a server, and print its results. Exit 0 only for SUCCESS."""
    import asyncio

    from yukta.config.loading import load_settings
    from yukta.control.offline import load_session
    from yukta.control.services import Services
    from yukta.nodes.registry import load_registry
    from yukta.testing.console import results_alone
    from yukta.testing.one_run import OneRun

    start_payload = read_payload(payload, payload_file)
    settings = load_settings(config, os.environ, define or ())
    with results_alone() as results:

        def print_result(result: object) -> None:
            print(json_text(result, None, results.encoding), file=results, flush=True)

        services = Services(settings, load_registry(nodes or ()))
        session = load_session(file, services.registry, services.environment)
        for warning in session.warnings:
            note(f"warning: {warning}")
        one_run = OneRun(services, session.document, print_result, note)
        status, error, interrupted_by = asyncio.run(one_run.run(workflow, start_payload))
    note(": ".join(filter(None, [f"The run ended {status}", error])))
    if status is not Status.SUCCESS:
        raise Exit(128 + interrupted_by if interrupted_by else 1)
