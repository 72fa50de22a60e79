"""Sessions, and the node types that their workflows may use."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from pydantic.alias_generators import to_camel
from starlette.responses import Response

from yukta.api.answers import exact, success
from yukta.api.backlog import Backlog
from yukta.api.call import Call, validated
from yukta.api.routes.paging import PageQuery, page, page_of_names
from yukta.api.routing import Routes
from yukta.contracts.base import Id, Model
from yukta.contracts.documents import SessionDocument, WorkflowDocument
from yukta.contracts.errors import BadInput, Problem
from yukta.contracts.settings import Role
from yukta.contracts.wire import Plugin, Session, Success, Validation
from yukta.control.definitions import Definition
from yukta.nodes.calls import calls_of

routes = Routes("sessions")

_DETAILS = ("sessionId", "name", "description", "initiator", "projectPath", "tags")
_to_apply, _to_check = Backlog("documents", 4 * 2**20), Backlog("documents", 4 * 2**20)
"""Once parsed, a document takes many times its size."""


class ValidationQuery(Model):
    session_id: Id | None = None
    """The session that the workflow is meant for. Its grants are then checked, and its throttles must list it."""


def _details(call: Call, document: dict[str, Any], definition: Definition, file: str | None) -> dict[str, Any]:
    given = {name: document.get(name) for name in _DETAILS}
    inputs = {name: each["input"] for name, each in document["workflows"].items() if each.get("input") is not None}
    granted = call.services.grants.access(definition.session_id).granted
    return given | {
        "workflowIds": list(document["workflows"]),
        "definitionVersion": definition.version,
        "file": file,
        "granted": granted and {to_camel(kind): names for kind, names in granted.items()},
        "managed": call.term.sessions.stored[definition.session_id].managed is not None,
        "inputs": exact(inputs),
        "warnings": call.term.sessions.warnings(definition.plans.values(), definition.session_id),
    }


@routes.add("POST", "/api/sessions", Role.ADMIN, takes=SessionDocument, gives=Success[Session], errors=(404, 409))
async def apply_session(call: Call) -> Response:
    """Create or replace a session. Accepted runs keep the definition that they were accepted with."""
    with _to_apply.holding(call):
        return await call.in_turns(partial(_apply, call))


async def _apply(call: Call) -> Response:
    given = await call.term.sessions.compiling.in_thread(call.owner, call.json)
    document = await call.term.sessions.compiling.in_thread(call.owner, partial(validated, SessionDocument, given))
    call.check_session(document.session_id)
    session = await call.term.sessions.apply(document, call.caller.name, team=call.caller.team_of(document.session_id))
    return success("Session applied", _details(call, given, session.definition, session.file))


@routes.add("POST", "/api/sessions/validate", Role.VIEWER, takes=WorkflowDocument, gives=Success[Validation])
async def validate_workflow(call: Call, query: ValidationQuery) -> Response:
    """Check one workflow, and change nothing. Its calls to other workflows are checked only with their session."""
    session_id = query.session_id if query.session_id and call.caller.sees(query.session_id) else None
    with _to_check.holding(call):
        given = await call.term.sessions.compiling.in_thread(call.owner, call.json)
        try:
            message, warnings = await _check(call, given, session_id)
            verdict = {"valid": True, "message": message, "errors": (), "warnings": warnings}
        except BadInput as error:
            verdict = {"valid": False, "message": str(error), "errors": error.problems, "warnings": ()}
    return success("Workflow checked", verdict)


async def _check(call: Call, given: dict[str, Any], session_id: str | None) -> tuple[str, Sequence[Problem]]:
    workflow = await call.term.sessions.compiling.in_thread(call.owner, partial(validated, WorkflowDocument, given))
    workflow_id = workflow.workflow_id or "workflow"
    warnings = await call.term.sessions.check(workflow, workflow_id, call.caller.name, session_id)
    calls = dict(calls_of(workflow, workflow_id))
    if workflow.workflow_id in calls:
        raise BadInput.at(calls[workflow_id], "a workflow may not call itself")
    if not calls:
        return "The workflow is valid", warnings
    return (
        f"The workflow is valid by itself. Its calls to {', '.join(map(repr, calls))} are not checked: "
        "a missing workflow, a cycle or calls nested too deeply show when the session is applied"
    ), warnings


@routes.add("GET", "/api/sessions", Role.VIEWER, gives=Success[list[str]])
async def list_sessions(call: Call, query: PageQuery) -> Response:
    """The ids, in order."""
    return page("Sessions", *page_of_names(list(filter(call.caller.sees, call.term.sessions.ids())), query))


@routes.add("GET", "/api/sessions/{session_id}", Role.VIEWER, gives=Success[Session])
async def get_session(call: Call, session_id: str) -> Response:
    """Its details and the ids of its workflows."""
    session = call.term.sessions.get(session_id)
    document = await call.term.sessions.document(session_id)
    definition = await call.term.sessions.definitions.load(session.definition)
    return success("Session", _details(call, document, definition, session.file))


@routes.add("GET", "/api/sessions/{session_id}/config", Role.VIEWER, gives=Success[SessionDocument])
async def get_session_document(call: Call, session_id: str) -> Response:
    """The document as it was applied."""
    return success("Session document", exact(await call.term.sessions.document(session_id)))


@routes.add("DELETE", "/api/sessions/{session_id}", Role.ADMIN, gives=Success[None], errors=(409,))
async def delete_session(call: Call, session_id: str) -> Response:
    """Refused while it has unfinished runs. Its finished runs stay readable."""
    await call.term.sessions.delete(session_id, call.caller.name)
    return success("Session deleted", None)


@routes.add("GET", "/api/plugins", Role.VIEWER, gives=Success[list[Plugin]])
async def list_node_types(call: Call, query: PageQuery) -> Response:
    """The node types that this server knows, with the schema of their options."""
    names, next_cursor = page_of_names(call.services.registry.names, query)
    plugins = [
        {
            "type": node_type.name,
            "category": node_type.role.name,
            "description": node_type.description,
            "optionsSchema": node_type.options_schema(),
        }
        for node_type in call.services.registry
        if node_type.name in names
    ]
    return page("Node types", plugins, next_cursor)
