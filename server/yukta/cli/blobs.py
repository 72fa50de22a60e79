"""`yukta blob`, and the files that a start is given."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from yukta.cli.output import print_json, printable
from yukta.cli.shared import SessionId, command, connect, group, parse_json
from yukta.client.answers import Blob
from yukta.client.transfers import Progress
from yukta.contracts.errors import BadInput
from yukta.contracts.sizes import about_size

blob = group("Move files in and out.", "blob put shop orders.csv", "blob get shop $BLOB orders.csv")

_STANDARD = "-"
_REDRAW_S = 0.2


@command(blob, "put", "blob put shop orders.csv", "blob put shop - --content-type text/csv < orders.csv")
def put(
    context: Context,
    session: SessionId,
    file: Annotated[str, Argument(metavar="FILE", help="- is standard input.")],
    content_type: Annotated[str | None, Option(metavar="TYPE", help="Default: by the file's ending.")] = None,
) -> None:
    """Upload a file, and print its reference."""
    print_json(_upload(context, session, file, content_type), None)


@command(blob, "get", "blob get shop $BLOB orders.csv", 'blob get shop "$(yukta result $ID)" - | head')
def get(
    context: Context,
    session: SessionId,
    reference: Annotated[str, Argument(metavar="BLOB", help="Its id, or its reference as JSON.")],
    file: Annotated[str, Argument(metavar="FILE", help="- is standard output.")],
) -> None:
    """Download a blob, and check its hash."""
    wanted: Any = parse_json("BLOB", reference) if reference.lstrip().startswith(("{", '"')) else reference
    with _progress(file) as progress:
        connect(context).get_blob(session, wanted, sys.stdout.buffer if file == _STANDARD else file, progress=progress)


def with_files(context: Context, session: str, payload: object, files: list[str]) -> object:
    """The payload, with a field for each NAME=PATH. Nothing is uploaded unless all are in order."""
    if not isinstance(payload, dict):
        raise BadInput.at("--file", "the payload must be an object, to get a field for the file")
    paths: dict[str, str] = {}
    for given in files:
        name, _, file = given.partition("=")
        if not (name and file):
            raise BadInput.at("--file", f"expected NAME=PATH, but got {given!r}")
        if name in payload or name in paths:
            raise BadInput.at("--file", f"the payload already has a field {name!r}")
        # A shell leaves a tilde alone after the equals sign.
        paths[name] = file if file == _STANDARD else os.path.expanduser(file)
        if file != _STANDARD and not Path(paths[name]).exists():
            raise BadInput.at("--file", f"there is no file {file!r}")
    return payload | {name: _upload(context, session, file) for name, file in paths.items()}


def _upload(context: Context, session: str, file: str, content_type: str | None = None) -> Blob:
    source = sys.stdin.buffer if file == _STANDARD else file
    with _progress(file) as progress:
        return connect(context).put_blob(session, source, content_type=content_type, progress=progress)


@contextmanager
def _progress(name: str) -> Iterator[Progress | None]:
    """One line on a terminal, which is gone afterwards."""
    if not sys.stderr.isatty():
        yield None
        return
    drawn_at = 0.0

    def draw(done: int, size: int | None) -> None:
        nonlocal drawn_at
        if time.monotonic() - drawn_at >= _REDRAW_S:
            drawn_at, share = time.monotonic(), f" of {about_size(size)} ({done / size:.0%})" if size else ""
            _redraw(f"{printable(name)[-40:]}: {about_size(done)}{share}")

    try:
        yield draw
    finally:
        _redraw("")


def _redraw(line: str) -> None:
    print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)
