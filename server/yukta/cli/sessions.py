"""`yukta session`."""

import sys
from collections.abc import Iterable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from yukta.cli.output import note, pairs, print_fields, print_json, print_table, say
from yukta.cli.serve import NodeModules
from yukta.cli.shared import Format, SessionId, command, connect, group, show
from yukta.client import InvalidRequest
from yukta.client.answers import Hook, Session
from yukta.contracts.errors import BadInput, Problem

session = group("Apply and inspect sessions.", "session apply shop.yaml", "session get shop")

File = Annotated[Path, Argument(metavar="FILE", help="JSON or YAML.")]


@command(session, "apply", "session apply shop.yaml")
def apply(context: Context, file: File) -> None:
    """Create or replace a session."""
    from yukta.cli.checking import refusal_of, reported
    from yukta.control.session_source import SessionSource

    client, source = connect(context), SessionSource(file)
    try:
        applied = client.apply_session(source.value)
    except InvalidRequest as error:
        raise BadInput(source.placed(refusal_of(error))) from None
    show(context, applied, lambda _: _print_session(applied | {"warnings": []}))
    if context.meta.get("yukta.output") != Format.JSON:
        _warn(source.placed(reported(applied.get("warnings", ()))))


@command(session, "validate", "session validate shop.yaml", "session validate --offline --nodes shop sessions/*.yaml")
def validate(
    context: Context,
    files: Annotated[list[Path], Argument(metavar="FILE...", help="JSON or YAML.")],
    offline: Annotated[bool, Option("--offline", help="Check here, with no server.")] = False,
    nodes: NodeModules = None,
) -> None:
    """Check sessions, or single workflows, and change nothing."""
    from yukta.cli.checking import Findings, offline_check, online_check

    if nodes and not offline:
        raise BadInput.at("--nodes", "it needs --offline: a server checks with the node types that it has loaded")
    with redirect_stdout(sys.stderr):  # A module may print as it loads.
        findings = Findings(files, offline_check(nodes or ()) if offline else online_check(connect(context)))

    def print_findings(_: object) -> None:
        for line in findings.passed:
            say(line)
        _warn(findings.warnings)

    show(context, findings.as_json(), print_findings)
    if findings.errors:
        raise BadInput(findings.errors)


def schema(nodes: NodeModules = None) -> None:
    """Print a JSON Schema of session files, for editors."""
    from yukta.control.editor_schema import session_schema
    from yukta.nodes.registry import load_registry

    with redirect_stdout(sys.stderr):  # A module may print as it loads.
        registry = load_registry(nodes or ())
    print_json(session_schema(registry))


@command(session, "hooks", "session hooks shop")
def hooks(context: Context, session_id: SessionId) -> None:
    """List a session's webhooks, with their URLs."""
    show(context, connect(context).hooks(session_id), _print_hooks)


def _print_hooks(found: list[Hook]) -> None:
    rows = ([each["workflowId"], each["nodeId"], each["scheme"] or "API key", each["url"]] for each in found)
    print_table(["WORKFLOW", "NODE", "NEEDS", "URL"], rows, "No workflow has a WEBHOOK_TRIGGER.")
    for each in found:
        if each["problem"]:
            note(f"{each['url']} fails every delivery: {each['problem']}")


@command(session, "list", "session list -o json")
def list_sessions(context: Context) -> None:
    """List the sessions."""
    show(context, connect(context).sessions(), lambda ids: print_table(["SESSION"], zip(ids), "No sessions."))


@command(session, "get", "session get shop", "session get shop --document > shop.json")
def get(
    context: Context,
    session: SessionId,
    document: Annotated[bool, Option("--document", help="Print the document as it was applied.")] = False,
) -> None:
    """Show a session."""
    if document:
        print_json(connect(context).session_document(session))
    else:
        show(context, connect(context).session(session), _print_session)


@command(session, "delete", "session delete shop")
def delete(context: Context, session: SessionId) -> None:
    """Delete a session that has no unfinished runs."""
    show(context, connect(context).delete_session(session), lambda _: say(f"Deleted {session}"))


def _print_session(details: Session) -> None:
    print_fields(
        {
            "Session": details["sessionId"],
            "Name": details["name"],
            "Description": details["description"],
            "Version": details["definitionVersion"],
            "Workflows": details["workflowIds"],
            "Tags": pairs(details["tags"] or {}) or None,
            "File": details["file"],
        }
    )
    _warn(Problem(each["field"], each["message"]) for each in details.get("warnings", ()))


def _warn(warnings: Iterable[Problem]) -> None:
    for warning in warnings:
        note(f"Warning: {warning}")
