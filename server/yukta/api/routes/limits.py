"""Reading and changing the limits in force."""

import re
from collections.abc import Collection
from datetime import timedelta
from typing import Annotated, Any

from pydantic import Field, ValidationError, create_model
from starlette.responses import Response

from yukta.api.answers import success
from yukta.api.call import Call, validated
from yukta.api.routing import Routes
from yukta.contracts.base import Model
from yukta.contracts.durations import Duration
from yukta.contracts.errors import BadInput, StaleRevision
from yukta.contracts.limits import EXCEPTION_LISTS, MAX_EXCEPTIONS, Count, Limits
from yukta.contracts.settings import Role
from yukta.contracts.wire import LimitsInForce, Success
from yukta.control.limit_edits import Edit, edits, without_override
from yukta.control.limit_warnings import warnings_about
from yukta.queries.throttles import usable_throttles

routes = Routes("limits")

PATH = "/api/scheduler/limits"
IF_MATCH = "If-Match"

_READ_ONLY = frozenset({"running", "queued", "parked", "revision", "source", "managedBy", "override", "warnings"})
_NAME_LISTS = ("lift", "remove")
_Name = Annotated[str, Field(max_length=600)]
_RESOURCE = "[a-z0-9.-]+/[a-z0-9.-]+"
_WRITE: dict[str, Any] = {"gives": Success[LimitsInForce], "errors": (409, 412), "headers": (IF_MATCH,)}


class LimitsChange(Limits):
    """A limits document. The read-only fields of an answer may be left in, and are ignored."""

    max_per_workflow: Count = 0
    """Another name for maxConcurrentPerWorkflow."""


class LimitsEdit(LimitsChange):
    """Some fields of a limits document."""

    lasts: Duration | None = Field(default=None, alias="for")
    """Makes this an override, which lies on top of the document and lapses after this long."""
    lift: tuple[_Name, ...] = Field(default=(), max_length=MAX_EXCEPTIONS)
    """What to take out of the override, such as `maxConcurrent`, `sessions[shop]` or `sessions[shop].hold`."""
    remove: tuple[_Name, ...] = Field(default=(), max_length=MAX_EXCEPTIONS)
    """What to remove: `sessions[shop]`, `workflows[shop/invoice]`, `throttles[api]`. With `for`, only that long."""


_SINGLE_VALUES: dict[str, Any] = {
    name: (field.annotation, field)
    for name, field in LimitsEdit.model_fields.items()
    if name not in EXCEPTION_LISTS + _NAME_LISTS
}
LimitsQuery = create_model("LimitsQuery", __base__=Model, **_SINGLE_VALUES)


class OwnerQuery(Model):
    managed_by: str | None = Field(default=None, max_length=32_768, pattern=f"^{_RESOURCE}(,{_RESOURCE})*$")
    """NAMESPACE/NAME of each SchedulerLimits behind this request, comma separated. The operator sets it."""


class PartQuery(Model):
    part: int | None = Field(default=None, ge=0)
    """The id of one of the override's parts. The others stay."""


@routes.add("GET", PATH, Role.VIEWER, gives=Success[LimitsInForce])
async def get_limits(call: Call) -> Response:
    """The limits in force, and how much of them is used."""
    return await _in_force(call, "Limits")


@routes.add("POST", PATH, Role.ADMIN, takes=LimitsEdit, **_WRITE)
async def change_limits(call: Call, query: LimitsQuery) -> Response:
    """Change the fields given in the query or the body, and keep the rest. With `for`, only for that long."""
    call.caller.require_every_session()
    edit = given_edit(call, query)
    await call.term.limits.edit(edit, call.caller.name, _expected_revision(call))
    return await _in_force(call, "Limits overridden" if edit.lasts else "Limits changed")


@routes.add("PUT", PATH, Role.ADMIN, takes=LimitsChange, **_WRITE)
async def replace_limits(call: Call, query: OwnerQuery) -> Response:
    """Replace the document. Fields that are left out fall back to the settings."""
    call.caller.require_every_session()
    await call.term.limits.replace(given_document(call), call.caller.name, _expected_revision(call), query.managed_by)
    return await _in_force(call, "Limits replaced")


@routes.add("DELETE", PATH, Role.ADMIN, **_WRITE)
async def reset_limits(call: Call, query: OwnerQuery) -> Response:
    """Go back to the settings. With managedBy, only if the source is kubernetes."""
    call.caller.require_every_session()
    await call.term.limits.reset(call.caller.name, _expected_revision(call), query.managed_by)
    return await _in_force(call, "Limits")


@routes.add("DELETE", f"{PATH}/override", Role.ADMIN, **_WRITE | {"errors": (404, 412)})
async def end_override(call: Call, query: PartQuery) -> Response:
    """End the override now, if there is one, or one part of it."""
    call.caller.require_every_session()
    await call.term.limits.end_override(call.caller.name, _expected_revision(call), query.part)
    return await _in_force(call, "No override" if query.part is None else "Part ended")


async def _in_force(call: Call, message: str) -> Response:
    term = call.term
    view = term.limits.view()
    overrides = [view["override"], *view["override"]["parts"]] if view["override"] else []
    if call.caller.sessions is not None:
        usable = set(usable_throttles(term.runs.scheduler.limits, call.caller.sessions))
        for document in (view, *(override["fields"] for override in overrides)):
            _hide_others(document, call.caller.sessions, usable)
    if overrides:
        view["override"]["parts"] = [p for p in overrides[1:] if any(value != [] for value in p["fields"].values())]
    view["warnings"] = await warnings_about(term.limits.in_force, term.sessions, call.caller.sees)
    return success(message, view, headers={"ETag": f'"{view["revision"]}"'})


def _hide_others(document: dict[str, Any], sessions: Collection[str], throttles: Collection[str]) -> None:
    for name in document.keys() & {"sessions", "workflows"}:
        document[name] = [entry for entry in document[name] if entry["sessionId"] in sessions]
    if "throttles" in document:
        document["throttles"] = [entry for entry in document["throttles"] if entry["name"] in throttles]
        for entry in document["throttles"]:
            if "sessions" in entry:
                entry["sessions"] = [each for each in entry["sessions"] if each in sessions]


def given_edit(call: Call, query: Model) -> Edit:
    """The query and the body of a POST."""
    body = call.json() if call.body else {}
    edit = validated(LimitsEdit, _writable(body))
    fields, duration = _merged(edit), _duration(query, edit)
    if duration is None:
        fields = _under_override(call, fields, body)
    elif "revision" in body:
        # Overriding all of a document that was read and sent back would hide every later change to it.
        fields = edits(fields, call.term.limits.in_force)
    return Edit(_merged(query, fields), duration, frozenset(edit.lift), frozenset(edit.remove))


def given_document(call: Call) -> Limits:
    """The body of a PUT: only the fields that it sets count as set."""
    body = call.json()
    return _under_override(call, _merged(validated(LimitsChange, _writable(body))), body)


def _writable(body: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in body.items() if name not in _READ_ONLY}


def _under_override(call: Call, given: Limits, body: dict[str, Any]) -> Limits:
    """Sending back what was read must not make an override last. The body says which it was: it may have lapsed."""
    try:
        override = Limits.model_validate(body["override"]["fields"])
    except (KeyError, TypeError, ValidationError):
        return given
    return without_override(given, override, call.term.limits.document)


def _duration(*parts: Model) -> timedelta | None:
    durations = {vars(part)["lasts"] for part in parts} - {None}
    if len(durations) > 1:
        raise BadInput.at("for", "the query and the body give different durations")
    if timedelta(0) in durations:
        raise BadInput.at("for", "an override needs a duration above 0, such as 30m")
    return durations.pop() if durations else None


def _merged(*parts: Model) -> Limits:
    """The fields that were set in any part, each under one name."""
    fields: dict[str, Any] = {}
    for part in parts:
        for given, value in part.model_dump(
            mode="json", exclude_unset=True, exclude={"lasts", "partial", *_NAME_LISTS}
        ).items():
            name = "maxConcurrentPerWorkflow" if given == "maxPerWorkflow" else given
            if fields.setdefault(name, value) != value:
                raise BadInput.at(given, f"{name} is given as both {fields[name]} and {value}")
    return validated(Limits, fields)


def _expected_revision(call: Call) -> int | None:
    header = call.header(IF_MATCH)
    if header is None or header == "*":
        return None
    tags = [re.fullmatch(r'(?:W/)?"?([0-9]{1,18})"?', tag.strip()) for tag in header.split(",")]
    revisions = [int(tag[1]) for tag in tags if tag]
    if not revisions:
        raise StaleRevision(f"{IF_MATCH} names no revision: send the ETag of GET {PATH}")
    return call.term.limits.revision if call.term.limits.revision in revisions else revisions[0]
