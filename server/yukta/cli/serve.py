"""`yukta serve`."""

import os
from pathlib import Path
from typing import Annotated

from typer import Option

from yukta.contracts.labels import API_PORT

NodeModules = Annotated[
    list[str] | None,
    Option("--nodes", metavar="MODULE", help="Load node types from this Python module. May be repeated."),
]
ConfigFile = Annotated[Path | None, Option("--config", metavar="FILE", help="Settings, as YAML or .properties.")]
Definitions = Annotated[list[str] | None, Option("-D", metavar="KEY=VALUE", help="Any setting. May be repeated.")]

_RELOAD_GRACE = "yukta.execution.shutdown-timeout=1s"


def serve(
    host: Annotated[
        str | None, Option(help="Address to listen on. Any but loopback needs an API key.", show_default="127.0.0.1")
    ] = None,
    port: Annotated[int | None, Option(help="Port to listen on; 0 is any.", show_default=str(API_PORT))] = None,
    data_dir: Annotated[
        Path | None, Option(metavar="DIR", help="Folder for SQLite.", show_default="your data directory")
    ] = None,
    database_url: Annotated[
        str | None, Option(metavar="URL", help="Use PostgreSQL: postgresql://USER:PASSWORD@HOST/DATABASE")
    ] = None,
    sessions: Annotated[
        Path | None, Option(metavar="DIR", help="Apply every session file in this folder, and again when one changes.")
    ] = None,
    nodes: NodeModules = None,
    reload: Annotated[
        bool, Option("--reload", help="For development: start again when a module of --nodes changes.")
    ] = False,
    config: ConfigFile = None,
    define: Definitions = None,
) -> None:
    """Run the server."""
    from platformdirs import user_data_path

    from yukta.config.following import GrantsFile
    from yukta.config.loading import load_settings
    from yukta.config.logs import set_up_logging

    named = {"yukta.server.host": host, "yukta.server.port": port, "yukta.database.url": database_url}
    definitions = [*(define or ()), *(f"{key}={value}" for key, value in named.items() if value is not None)]
    set_up_logging()
    settings = load_settings(config, os.environ, definitions)
    if reload and "shutdown_timeout" not in settings.execution.model_fields_set:
        settings = load_settings(config, os.environ, [*definitions, _RELOAD_GRACE])

    from yukta.server import run_server

    grants_file = GrantsFile(config, lambda: load_settings(config, os.environ, definitions)) if config else None
    run_server(settings, data_dir or user_data_path("yukta"), sessions, nodes or (), reload, grants_file)
