"""What all client commands have in common: options that work at any place in the line, and examples in the help."""

import json
import os
import re
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from enum import StrEnum
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Annotated, Any, TypeVar

from typer import Argument, BadParameter, CallbackParam, Context, Option, Typer
from typer.core import TyperCommand, TyperGroup
from typer.main import get_command

from yukta.cli.output import note, print_json
from yukta.cli.saved_login import SavedLogin
from yukta.cli.times import seconds
from yukta.client import Client, ClientError, InvalidRequest
from yukta.client.calls import read_token
from yukta.contracts.errors import BadInput, Problem
from yukta.contracts.labels import API_PORT

T = TypeVar("T")
FunctionT = TypeVar("FunctionT", bound=Callable[..., None])

_COMPLETION_TIMEOUT_S = 2


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"


def _timeout(text: str) -> float:
    if not (timeout_s := seconds(text)):
        raise BadParameter("expected a time above 0, such as 10 or 10s")
    return timeout_s


def _remember(context: Context, parameter: CallbackParam, value: object) -> None:
    """All contexts of one command line share `meta`, so the last mention of an option wins."""
    if value is not None:
        context.meta[f"yukta.{parameter.name}"] = value


def _option(*names: str, **settings: Any) -> Any:
    return Option(*names, callback=_remember, expose_value=False, **settings)


def _shared_signature(
    url: Annotated[
        str | None,
        _option(
            metavar="URL[,URL]", help=f"The server, or several. Default: YUKTA_SERVER_URL, or 127.0.0.1:{API_PORT}."
        ),
    ] = None,
    token: Annotated[str | None, _option(metavar="KEY", help="The API key. Default: YUKTA_TOKEN.")] = None,
    token_file: Annotated[
        Path | None,
        _option(metavar="FILE", help="Read it from this file, for each request. Default: YUKTA_TOKEN_FILE."),
    ] = None,
    ca_file: Annotated[Path | None, _option(metavar="FILE", help="Trust these certificates for HTTPS.")] = None,
    timeout: Annotated[
        float | None, _option(parser=_timeout, metavar="TIME", help="For each request. Default: 30s.")
    ] = None,
    retries: Annotated[
        int | None, _option(min=0, metavar="N", help="Retries after a network error, 429, or 502 to 504. Default: 0.")
    ] = None,
    output: Annotated[Format | None, _option("--output", "-o", help="json prints the answer's data alone.")] = None,
) -> None:
    """Typer reads options from a signature."""


@cache
def _shared_options() -> list[Any]:
    holder = Typer(add_completion=False)
    holder.command()(_shared_signature)
    return get_command(holder).params


class _Group(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return [*super().get_params(ctx), *_shared_options()]


class _Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return [*super().get_params(ctx), *_shared_options()]


def examples(*lines: str) -> str:
    return "\b\nExamples:\n" + "\n".join(f"  yukta {line}" for line in lines)


def group(description: str, *example_lines: str, **settings: Any) -> Typer:
    defaults: dict[str, Any] = {"no_args_is_help": True, "rich_markup_mode": None, "cls": _Group}
    return Typer(help=description, epilog=examples(*example_lines), **defaults | settings)


def command(parent: Typer, name: str, *example_lines: str, **settings: Any) -> Callable[[FunctionT], FunctionT]:
    return parent.command(name, cls=_Command, epilog=examples(*example_lines), **settings)


@lru_cache(maxsize=1)
def connect(context: Context) -> Client:
    """A command has one client, since a token file that is a pipe can be read only once."""
    given = context.meta
    token: str | Callable[[], str | None] | None = given.get("yukta.token")
    if file := given.get("yukta.token_file"):
        if token is not None:
            raise BadInput.at("--token-file", "give it or --token, not both")
        token = partial(read_token, file) if os.path.isfile(file) else read_token(file)
    elif token is None and not (os.environ.get("YUKTA_TOKEN") or os.environ.get("YUKTA_TOKEN_FILE")):
        token = saved_login(context).token
    return client_with(context, token)


def client_with(context: Context, token: str | Callable[[], str | None] | None) -> Client:
    given = context.meta
    options = {"timeout_s": given.get("yukta.timeout", 30), "retries": given.get("yukta.retries", 0)}
    return Client(given.get("yukta.url"), token, ca_file=given.get("yukta.ca_file"), **options)


def saved_login(context: Context) -> SavedLogin:
    url = context.meta.get("yukta.url") or os.environ.get("YUKTA_SERVER_URL") or f"http://127.0.0.1:{API_PORT}"
    return SavedLogin(url, partial(client_with, context, ""))


def parse_json(option: str, text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadInput.at(option, f"it is not JSON: {error}") from None


def show(context: Context, data: T, as_text: Callable[[T], None], indent: int | None = 2) -> None:
    if context.meta.get("yukta.output") == Format.JSON:
        print_json(data, indent)
    else:
        as_text(data)


def show_first(context: Context, limit: int, items: list[T], as_text: Callable[[list[T]], None]) -> None:
    """Callers ask the server for one item more than `limit`, which tells whether there are more."""
    show(context, items[:limit], as_text)
    if len(items) > limit:
        note("There are more: raise --limit.")


@contextmanager
def naming_file(file: Path | None, from_flags: Container[str] = ()) -> Iterator[None]:
    """Names the file in each problem that the server finds, except in the fields that came from flags."""
    try:
        yield
    except InvalidRequest as error:
        if file is None:
            raise
        problems = [Problem(each["field"], each["message"]) for each in error.errors] or [Problem("", str(error))]
        raise BadInput([p if p.field in from_flags else Problem(str(file), str(p)) for p in problems]) from None


def _completing(names: Callable[[Client, Context], list[str]]) -> Callable[[Context, str], list[str]]:
    def complete(context: Context, incomplete: str) -> list[str]:
        context.meta.update({"yukta.timeout": _COMPLETION_TIMEOUT_S, "yukta.retries": 0})
        try:
            found = names(connect(context), context)
        except (ClientError, BadInput):
            return []
        # Completion scripts hand the words to the shell unquoted.
        return [name for name in found if name.startswith(incomplete) and re.fullmatch(r"[\w.-]+", name)]

    return complete


_sessions = _completing(lambda client, _: client.sessions())
_workflows = _completing(lambda client, context: client.session(context.params["session"] or "")["workflowIds"])

SessionId = Annotated[str, Argument(metavar="SESSION", autocompletion=_sessions)]
WorkflowId = Annotated[str, Argument(metavar="WORKFLOW", autocompletion=_workflows)]
SessionFilter = Annotated[
    str | None, Option("--session", metavar="SESSION", help="Only this session.", autocompletion=_sessions)
]
Limit = Annotated[int, Option(min=1, metavar="N", help="At most this many.")]
