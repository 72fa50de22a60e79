"""`yukta worker`."""

import os
from typing import Annotated

from typer import Option

from yukta.cli.serve import ConfigFile, Definitions, NodeModules
from yukta.client.servers import is_server_url
from yukta.contracts.errors import BadInput


def worker(
    server: Annotated[str, Option(metavar="URL[,URL]", help="The servers; the worker finds the one that leads.")],
    pool: Annotated[str, Option(help="The pool that nodes name in engine.placement.")] = "default",
    capacity: Annotated[int, Option(min=1, max=1024, help="Attempts at once.")] = 4,
    nodes: NodeModules = None,
    config: ConfigFile = None,
    define: Definitions = None,
) -> None:
    """Run placed nodes for a server."""
    from yukta.config.loading import load_settings
    from yukta.config.logs import set_up_logging

    urls = [url.strip().rstrip("/") for url in server.split(",")]
    if not all(map(is_server_url, urls)):
        raise BadInput.at("--server", "expected http://HOST:PORT or https://HOST:PORT, or several with commas between")
    pool = _pool_name(pool)
    set_up_logging()
    settings = load_settings(config, os.environ, define or ())

    from yukta.worker.main import run_worker

    run_worker(settings, urls, pool, capacity, nodes or ())


def _pool_name(name: str) -> str:
    from pydantic import TypeAdapter, ValidationError

    from yukta.contracts.base import Id
    from yukta.contracts.problems import problems_of

    try:
        return TypeAdapter[str](Id).validate_python(name)
    except ValidationError as error:
        raise BadInput(problems_of(error, "--pool")) from None
