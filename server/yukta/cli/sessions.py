"""`yukta session`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from yukta.cli.output import note, pairs, print_fields, print_json, print_table, say
from yukta.cli.shared import SessionId, command, connect, group, naming_file, show
from yukta.client import Client
from yukta.client.answers import FieldError, Hook, Session, Validation
from yukta.contracts.errors import BadInput, Problem

session = group("Apply and inspect sessions.", "session apply shop.yaml", "session get shop")

File = Annotated[Path, Argument(metavar="FILE", help="JSON or YAML.")]


@command(session, "apply", "session apply shop.yaml")
def apply(context: Context, file: File) -> None:
    """Create or replace a session."""
    client = connect(context)
    with naming_file(file):
        show(context, client.apply_session(_read_object(file)), _print_session)


@command(session, "validate", "session validate shop.yaml")
def validate(context: Context, file: File) -> None:
    """Check a workflow, or each workflow of a session."""
    client, document = connect(context), _read_object(file)
    is_session = "workflows" in document or "sessionId" in document
    with naming_file(file):
        result = _validate_session(client, document) if is_session else client.validate_workflow(document)
    show(context, result, _print_if_valid)
    if not result["valid"]:
        raise BadInput.at(str(file), result["message"])


def _names_throttles(workflow: dict[str, Any]) -> bool:
    engines = ((node.get("config") or {}).get("engine") for node in workflow.get("nodes", ()))
    return any(isinstance(engine, dict) and "throttle" in engine for engine in engines)


def _validate_session(client: Client, document: dict[str, Any]) -> Validation:
    """The server checks one workflow at a time, so what holds between them is checked here."""
    from pydantic import ValidationError

    from yukta.contracts.documents import SessionDocument
    from yukta.contracts.problems import problems_of
    from yukta.nodes.calls import call_problems
    from yukta.nodes.hook_paths import path_problems

    errors: list[FieldError] = []
    warnings: list[FieldError] = []
    try:
        parsed = SessionDocument.model_validate(document)
        problems = [*call_problems(parsed), *path_problems(parsed)]
    except ValidationError as error:
        problems = problems_of(error)
    else:
        for name, workflow in document["workflows"].items():
            if workflow.get("workflowId") not in (None, name):
                problems.append(Problem(f"workflows.{name}.workflowId", "it differs from its key"))
            # Release 0.1.0 refuses the parameter, which only throttles need.
            session_id = document["sessionId"] if _names_throttles(workflow) else None
            verdict = client.validate_workflow(workflow | {"workflowId": name}, session_id=session_id)
            errors += verdict["errors"]
            warnings += verdict.get("warnings", ())
    errors += ({"field": problem.field, "message": problem.message} for problem in problems)
    message = "; ".join(f"{error['field']}: {error['message']}" for error in errors)
    return {"valid": not errors, "message": message or "The session is valid", "errors": errors, "warnings": warnings}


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


def _read_object(file: Path) -> dict[str, Any]:
    from yukta.config.documents import read_document

    document = read_document(file)
    if not isinstance(document, dict):
        raise BadInput.at(str(file), "expected an object with named fields")
    return document


def _print_if_valid(result: Validation) -> None:
    if result["valid"]:
        say(result["message"])
        _warn(result)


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
    _warn(details)


def _warn(answer: Session | Validation) -> None:
    for warning in answer.get("warnings", ()):
        note(f"Warning: {warning['field']}: {warning['message']}")
